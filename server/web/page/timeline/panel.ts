// The panel under the rows, which is open while something is selected.
import { h } from "../dom";
import { Latest } from "../timing";
import { recall, remember } from "../visit";
import { iconButton } from "../widgets/controls";
import type { Area } from "./area";
import { showDetails } from "./details";
import { onDrag } from "./drag";
import type { Pick, Timeline } from "./model";
import { showSummary } from "./summary";

const HEIGHT = "panel height";

/** `resized` is called as soon as it opens or closes. */
export function selectionPanel(timeline: Timeline, resized: () => void): HTMLElement {
  const title = h("div", { class: "panel-title grow", "aria-live": "polite" });
  const body = h("div", { class: "panel-body", tabindex: 0 });
  const handle = h("div", { class: "handle" });
  const panel = h(
    "section",
    { class: "panel", "aria-label": "Selection", hidden: true },
    handle,
    h(
      "div",
      { class: "panel-bar" },
      title,
      iconButton("fit", "Zoom to the selection", () => timeline.zoomToSelection()),
      iconButton("close", "Clear the selection", () => timeline.select(null)),
    ),
    body,
  );
  panel.style.height = recall(HEIGHT) ?? "";
  onDrag(handle, (start) => ({
    move: ({ y }) => {
      panel.style.height = `${panel.offsetHeight + start.y - y}px`;
      remember(HEIGHT, panel.style.height);
    },
  }));

  const loads = new Latest(timeline.signal);
  let shown: Pick | Area | null = null;
  timeline.on(["selection"], () => {
    const { pick, area } = timeline;
    if ((pick ?? area) === shown) return;
    shown = pick ?? area;
    const signal = loads.next();
    if (pick) showDetails(timeline, pick, title, body, signal);
    else if (area) showSummary(timeline, area, title, body, signal);
    if (panel.hidden === !shown) return;
    panel.hidden = !shown;
    resized();
    // The panel may have covered it.
    timeline.showSelection();
  });
  return panel;
}
