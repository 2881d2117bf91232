// Draws a tree of calls, with each caller above its callees and as wide as its weight.
import { fill, h, percentage } from "../dom";
import { percent } from "../format";
import { lastPart, nameOf, placeOf } from "./frames";
import { type Call, type Tree, ancestorsOf, childrenOf, weightOfMatches, widthOf } from "./tree";

/** Of the width. Narrower calls are drawn only once the user zooms in. */
const NARROWEST_SHARE = 0.002;
const SMALLEST_CHANGE = 0.005;

export interface Look {
  /** Writes a weight, such as "1.20 ms". */
  amount: (weight: number) => string;
  /** The call that fills the width. */
  top: Call;
  search: string;
}

interface Box {
  call: Call;
  depth: number;
  left: number;
  width: number;
}

function layOut(top: Call): Box[] {
  const boxes = [...ancestorsOf(top), top].map((call, depth) => ({
    call,
    depth,
    left: 0,
    width: 1,
  }));
  for (let index = boxes.length - 1; index < boxes.length; index++) {
    const { call, depth } = boxes[index]!;
    let { left } = boxes[index]!;
    for (const child of childrenOf(call)) {
      const width = widthOf(child) / widthOf(top);
      if (!(width >= NARROWEST_SHARE)) break;
      boxes.push({ call: child, depth: depth + 1, left, width });
      left += width;
    }
  }
  return boxes;
}

function weightText(call: Call, tree: Tree, { amount }: Look): string {
  const { value, base } = call;
  if (!tree.isComparison) return `${amount(value)}, ${percent(value / (tree.root.value || 1))}`;
  if (base === 0) return `${amount(value)}, only in the new session`;
  if (value === 0) return `${amount(base)}, only in the base`;
  if (Math.abs(value / base - 1) < 0.0005) return `${amount(value)} in both`;
  const change = `${value < base ? "−" : "+"}${percent(Math.abs(value / base - 1))}`;
  return `from ${amount(base)} to ${amount(value)}, ${change}`;
}

function kindOf(call: Call, tree: Tree): string {
  if (!tree.isComparison) return call.language;
  if (Math.abs(call.value - call.base) <= SMALLEST_CHANGE * call.base) return "";
  return call.value > call.base ? "more" : "less";
}

function neighbour(boxes: readonly Box[], { call, depth }: Box, key: string): Box | undefined {
  if (key === "ArrowUp") return boxes.find((box) => box.call === call.parent);
  if (key === "ArrowDown") return boxes.find((box) => box.call.parent === call);
  const row = boxes.filter((box) => box.depth === depth);
  return row[row.findIndex((box) => box.call === call) + (key === "ArrowLeft" ? -1 : 1)];
}

/** `zoom` is called with the call that was clicked. */
export function flameGraph(tree: Tree, look: Look, zoom: (call: Call) => void): HTMLElement {
  const wanted = look.search.toLowerCase();
  const matches = ({ frame }: Call) =>
    `${nameOf(frame)} ${placeOf(frame)}`.toLowerCase().includes(wanted);
  const boxes = layOut(look.top);
  const caption = h("p", { class: "flame-caption" });
  const describe = (call: Call) =>
    fill(
      caption,
      h("strong", {}, weightText(call, tree, look)),
      h("span", {}, nameOf(call.frame), " ", h("span", { class: "muted" }, placeOf(call.frame))),
    );
  const onkeydown = (box: Box) => (event: KeyboardEvent) => {
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const next = neighbour(boxes, box, event.key);
    if (next) buttons[boxes.indexOf(next)]!.focus();
  };
  const buttons: HTMLElement[] = boxes.map((box) => {
    const { call, depth, left, width } = box;
    const [name, place] = [nameOf(call.frame), placeOf(call.frame)];
    const change = Math.abs(call.value - call.base) / (Math.max(call.value, call.base) || 1);
    return h(
      "button",
      {
        class: wanted && !matches(call) ? "dimmed" : null,
        title: [name, place, weightText(call, tree, look)].filter(Boolean).join("\n"),
        "data-key": `call ${call.id}`,
        "data-kind": kindOf(call, tree),
        // One stop for the Tab key. The arrow keys move within the graph.
        tabindex: call === look.top ? 0 : -1,
        style: {
          ...{ left: percentage(left), width: percentage(width) },
          ...{ "--depth": depth, "--strength": percentage(0.15 + 0.5 * change) },
        },
        onclick: () => zoom(call),
        onpointerenter: () => describe(call),
        onfocus: () => describe(call),
        onkeydown: onkeydown(box),
      },
      h("span", {}, name, call.frame.file && h("small", {}, ` ${lastPart(place)}`)),
    );
  });
  describe(look.top);
  const matched = wanted ? weightOfMatches(tree.root, matches) : 0;
  return h(
    "div",
    { class: "flame-view" },
    wanted &&
      h(
        "p",
        { role: "status" },
        matched > 0
          ? `Stacks with a matching frame have ${look.amount(matched)}, ${percent(matched / tree.root.value)}.`
          : `No frame matches${tree.isComparison ? " in the new session" : ""}.`,
      ),
    caption,
    h(
      "div",
      {
        ...{ class: "flame", role: "group", "aria-label": "Flame graph" },
        style: { "--depth": boxes.at(-1)!.depth + 1 },
      },
      buttons,
    ),
  );
}
