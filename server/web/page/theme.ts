// Light or dark: the system's choice, until the user makes their own.

const KEY = "kernwire.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function isDark(): boolean {
  return document.documentElement.dataset.theme === "dark";
}

function apply(): void {
  const theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

export function startTheme(): void {
  system.addEventListener("change", apply);
  apply();
}

export function toggleTheme(): void {
  if (isDark() !== system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, isDark() ? "light" : "dark");
  apply();
}
