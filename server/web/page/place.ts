// The user's place in a part of the page: what is scrolled, unfolded, selected and focused. A place
// names elements by selectors, so it can be found again after the elements have been made anew.

/** An element, the index of its text node or else -1, and an offset. */
type Point = [selector: string, child: number, offset: number];

export interface Place {
  scrolled: [selector: string, left: number, top: number][];
  unfolded: string[];
  focused?: string;
  selected?: [Point, Point];
}

/** Prefers a name to a position, since rows and cards come and go. */
function stepTo(element: Element): string {
  const tag = element.localName;
  const named = (one: Element | null, name: string) =>
    one?.hasAttribute(name) ? `[${name}="${CSS.escape(one.getAttribute(name)!)}"]` : "";
  const own = named(element, "data-key") || named(element, "aria-label");
  if (own) return tag + own;
  const inner = element.matches("tr, li") && named(element.querySelector("[data-key]"), "data-key");
  if (inner) return `${tag}:has(${inner})`;
  const alike = [...element.parentElement!.children].filter((one) => one.localName === tag);
  return `${tag}:nth-of-type(${alike.indexOf(element) + 1})`;
}

function selectorOf(root: Element, element: Element): string {
  if (element === root) return ":scope";
  return `${selectorOf(root, element.parentElement!)} > ${stepTo(element)}`;
}

function find(root: HTMLElement, selector: string): HTMLElement | null {
  return selector === ":scope" ? root : root.querySelector(selector);
}

function pointOf(root: Element, node: Node, offset: number): Point {
  if (node instanceof Element) return [selectorOf(root, node), -1, offset];
  const parent = node.parentElement!;
  return [selectorOf(root, parent), [...parent.childNodes].indexOf(node as ChildNode), offset];
}

function findPoint(root: HTMLElement, [selector, child, offset]: Point): [Node, number] | null {
  const element = find(root, selector);
  const node = child < 0 ? element : element?.childNodes[child];
  if (!node) return null;
  return [node, Math.min(offset, node instanceof Text ? node.length : node.childNodes.length)];
}

function selectionIn(root: Element): Place["selected"] {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return undefined;
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  if (!root.contains(anchorNode) || !root.contains(focusNode)) return undefined;
  return [pointOf(root, anchorNode!, anchorOffset), pointOf(root, focusNode!, focusOffset)];
}

export function placeIn(root: HTMLElement): Place {
  const focused = document.activeElement;
  return {
    scrolled: [root, ...root.querySelectorAll("*")]
      .filter((element) => element.scrollLeft || element.scrollTop)
      .map((element) => [selectorOf(root, element), element.scrollLeft, element.scrollTop]),
    unfolded: [...root.querySelectorAll("details[open]")].map((one) => selectorOf(root, one)),
    focused: focused && root.contains(focused) ? selectorOf(root, focused) : undefined,
    selected: selectionIn(root),
  };
}

export function returnTo(root: HTMLElement, place: Place): void {
  for (const selector of place.unfolded) find(root, selector)?.setAttribute("open", "");
  const [anchor, focus] = place.selected?.map((point) => findPoint(root, point)) ?? [];
  if (anchor && focus) getSelection()?.setBaseAndExtent(...anchor, ...focus);
  if (place.focused) find(root, place.focused)?.focus({ preventScroll: true });
  for (const [selector, left, top] of place.scrolled) {
    const element = find(root, selector);
    // Scrolling to where it already is would stop a smooth scroll.
    if (element && (element.scrollLeft !== left || element.scrollTop !== top))
      element.scrollTo(left, top);
  }
}

/** Runs `change`, which may replace anything in `root`, and puts the user back. */
export function keepingPlace(root: HTMLElement, change: () => void): void {
  const place = placeIn(root);
  change();
  returnTo(root, place);
}

/** As `keepingPlace`. If rows come or go above the window, what is in the window stays still. */
export function keepingStill(root: HTMLElement, change: () => void): void {
  const { left, top, width, height } = root.getBoundingClientRect();
  const middle = document.elementFromPoint(left + width / 2, top + height / 2);
  const anchor = root.scrollTop > 0 && root.contains(middle) ? selectorOf(root, middle!) : ":scope";
  const level = () => find(root, anchor)?.getBoundingClientRect().top ?? NaN;
  const before = level();
  keepingPlace(root, change);
  const moved = level() - before;
  if (moved) root.scrollBy(0, moved);
}
