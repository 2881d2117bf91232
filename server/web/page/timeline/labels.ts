// The names beside the rows. Only those near the screen exist.
import { isCurve } from "../api/timeline";
import { fill, h } from "../dom";
import { icon } from "../widgets/icons";
import type { Timeline } from "./model";
import type { Row } from "./rows";

const INDENT = 12;
/** So that the Tab key always has a next one to go to. */
const SPARE_PIXELS = 800;

export class Labels {
  readonly element = h("div");
  private shown: readonly Row[] = [];

  constructor(private readonly timeline: Timeline) {}

  update(): void {
    const { rows, scroll, height } = this.timeline;
    this.element.style.translate = `0 ${-scroll}px`;
    const near = rows.within(scroll - SPARE_PIXELS, scroll + height + SPARE_PIXELS);
    const key = (row: Row) => `${row.node.id} ${row.y} ${row.folded} ${row.node.note}`;
    if (near.map(key).join() === this.shown.map(key).join()) return;
    this.shown = near;
    fill(
      this.element,
      near.map((row) => this.label(row)),
    );
  }

  private label(row: Row): HTMLElement {
    const { node, y, height, level, folded, continues } = row;
    const style = {
      top: `${y}px`,
      height: `${height}px`,
      "padding-left": `${6 + INDENT * level}px`,
    };
    const attributes = {
      class: `label ${node.kind}${continues ? " continues" : ""}`,
      style,
      title: `${node.title} ${node.note}`,
      "data-key": node.id,
    };
    const showsCurve = folded && row.bands.some((band) => isCurve(band.track));
    const text = !continues && [
      h("span", {}, node.title),
      h("span", { class: "muted" }, showsCurve ? node.children[0]?.title : node.note),
    ];
    if (node.kind === "lane") return h("div", attributes, text);
    const onclick = (event: MouseEvent) => this.timeline.toggle(node, event.shiftKey);
    const onkeyup = (event: KeyboardEvent) =>
      event.key === "Tab" && this.timeline.scrollIntoView(row);
    return h(
      "button",
      { ...attributes, "aria-expanded": String(!folded), onclick, onkeyup },
      icon(folded ? "right" : "down"),
      text,
    );
  }
}
