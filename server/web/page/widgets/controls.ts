import { type Child, h } from "../dom";
import { type IconName, icon } from "./icons";

export function iconButton(name: IconName, label: string, onclick: () => void): HTMLButtonElement {
  return h(
    "button",
    { class: "quiet", title: label, "aria-label": label, "data-key": label, onclick },
    icon(name),
  );
}

/** The shell gives it the focus when `/` is typed. */
export function searchBox(
  label: string,
  value: string,
  changed: (text: string) => void,
): HTMLInputElement {
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value,
    spellcheck: "false",
    autocomplete: "off",
    oninput: () => changed(input.value),
  });
  return input;
}

export type Option = readonly [value: string, text: string];

export function choice(
  label: string,
  options: readonly Option[],
  chosen: string,
  changed: (value: string) => void,
): HTMLSelectElement {
  const known = options.some(([value]) => value === chosen);
  const select = h(
    "select",
    { "aria-label": label, "data-key": label, onchange: () => changed(select.value) },
    (known ? options : [...options, [chosen, chosen]]).map(([value, text]) =>
      h("option", { value, selected: value === chosen }, text),
    ),
  );
  return select;
}

/** One stop for the Tab key; the arrow keys move within it. */
export function tabs(
  label: string,
  options: readonly Option[],
  chosen: string,
  changed: (value: string) => void,
): HTMLElement {
  const mark = (value: string) => {
    buttons.forEach((button, index) => {
      const selected = options[index]![0] === value;
      button.setAttribute("aria-selected", String(selected));
      button.tabIndex = selected ? 0 : -1;
    });
  };
  const buttons: HTMLButtonElement[] = options.map(([value, text], index) =>
    h(
      "button",
      {
        role: "tab",
        onclick: () => {
          mark(value);
          changed(value);
        },
        onkeydown: (event) => {
          const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
          const next = step ? buttons.at((index + step) % buttons.length) : undefined;
          next?.focus();
          next?.click();
        },
      },
      text,
    ),
  );
  mark(chosen);
  return h("div", { class: "tabs", role: "tablist", "aria-label": label }, buttons);
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), children);
}

/** A word on a colour, which only repeats what the word says. */
export function badge(word: string): HTMLElement {
  return h("span", { class: "badge", "data-word": word }, word);
}

export function facts(entries: readonly (readonly [string, Child])[]): HTMLElement {
  return h(
    "dl",
    { class: "facts" },
    entries.map(([name, value]) =>
      value ? h("div", {}, h("dt", {}, name), h("dd", {}, value)) : null,
    ),
  );
}
