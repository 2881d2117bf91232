// Builds elements. A string is always a text node, so no name is ever read as markup.

export type Child = Node | string | null | undefined | false | readonly Child[];

type Handlers = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};
type Attributes = Handlers & Record<string, unknown>;

function nodes(children: readonly Child[]): (Node | string)[] {
  return children.flatMap((child) => {
    if (typeof child === "string" || child instanceof Node) return [child];
    return child ? nodes(child) : [];
  });
}

/** `style` is an object of CSS properties, since the content policy forbids the attribute. */
function assign(element: HTMLElement | SVGElement, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), value as EventListener);
    } else if (name === "style") {
      for (const [property, setting] of Object.entries(value)) {
        element.style.setProperty(property, String(setting));
      }
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  assign(element, attributes);
  element.append(...nodes(children));
  return element;
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  assign(element, attributes);
  element.append(...nodes(children));
  return element;
}

/** Replaces the contents. If that removes the focus, it goes to the new one of its `data-key`. */
export function fill(parent: Element, ...children: Child[]): void {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) && focused.dataset.key;
  parent.replaceChildren(...nodes(children));
  if (!key) return;
  parent
    .querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)
    ?.focus({ preventScroll: true });
}

export function isTyping(event: Event): boolean {
  return event.target instanceof Element && event.target.matches("input, textarea, select");
}

export function percentage(share: number): string {
  return `${100 * Math.min(1, Math.max(0, share))}%`;
}
