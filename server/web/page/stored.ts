// All that the page keeps in the browser. Its tabs share this, so each tab works from a copy of
// its own: what another tab stores must not change what this one does.

const NAMES = ["token", "user", "private", "theme"] as const;
type Name = (typeof NAMES)[number];

// A proxy may serve several collectors under one origin.
function keyOf(name: Name | "visits"): string {
  return `kernwire.${name} ${new URL(".", location.href).pathname}`;
}

export function stored(name: Name): string | null {
  return localStorage.getItem(keyOf(name));
}

export function store(name: Name, value: string | null): void {
  if (value === null) localStorage.removeItem(keyOf(name));
  else localStorage.setItem(keyOf(name), value);
}

/** Outlasts a reload, by when another tab may have stored another choice. */
export function isTabPrivate(user: string): boolean {
  return sessionStorage.getItem(keyOf("private")) === user;
}

export function keepTabPrivate(user: string | null): void {
  if (user === null) sessionStorage.removeItem(keyOf("private"));
  else sessionStorage.setItem(keyOf("private"), user);
}

/** What visit.ts remembers, kept over a reload. */
export function tabVisits(): string | null {
  return sessionStorage.getItem(keyOf("visits"));
}

export function keepTabVisits(visits: string | null): void {
  if (visits === null) sessionStorage.removeItem(keyOf("visits"));
  else sessionStorage.setItem(keyOf("visits"), visits);
}

export function forgetUser(): void {
  for (const name of NAMES) store(name, null);
}

export function isSignOut(event: StorageEvent): boolean {
  return event.key === keyOf("user") && event.newValue === null;
}

/** Keeps the settings only if they are this user's. */
export function storeSignIn(user: string, token: string): void {
  if (stored("user") !== user) {
    store("private", null);
    store("theme", null);
  }
  store("user", user);
  store("token", token);
}
