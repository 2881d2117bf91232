import { NEVER_ENDED, type Place, UNKNOWN } from "../api/timeline";
import { type Child, fill, h } from "../dom";
import { counted, duration, percent, printable } from "../format";
import type { Hit } from "./hit";
import type { Timeline } from "./model";
import { curveValue } from "./paint/curve";
import { pathOf } from "./tree";
import { lengthOf } from "./viewport";

const GAP = 14;

export function lengthText({ duration_ns, category }: Place): string {
  if (category === "mark") return "mark";
  if (duration_ns === NEVER_ENDED) return "not ended";
  return duration_ns === UNKNOWN ? "duration unknown" : duration(duration_ns);
}

export function whereText(timeline: Timeline, track: string): string {
  return pathOf(timeline.rows.laneOf(track))
    .map((node) => node.title)
    .join(" › ");
}

function describe(hit: Hit): Child {
  const short = (name: string) => printable(name.slice(0, 300));
  if ("place" in hit)
    return h("p", {}, h("strong", {}, lengthText(hit.place)), " ", short(hit.place.name));
  if ("crowd" in hit) {
    const { count, total, name } = hit.crowd;
    const length = lengthOf(hit.crowd);
    return [
      h(
        "p",
        {},
        h("strong", {}, counted(count, "event")),
        ` in ${duration(length)}, ${total < length / 2000 ? "<0.1%" : percent(Math.min(1, total / length))} busy`,
      ),
      h("p", {}, `such as ${short(name.text)}`),
    ];
  }
  const [value, least, most] = [hit.value, hit.least, hit.most].map((value) =>
    curveValue(hit.track, value),
  );
  return h(
    "p",
    {},
    h("strong", {}, value),
    least !== most && `, and from ${least} to ${most} within this pixel`,
  );
}

export function showTooltip(tooltip: HTMLElement, timeline: Timeline, hit: Hit | undefined): void {
  const { pointer, view, height } = timeline;
  tooltip.hidden = !hit || !pointer;
  if (!hit || !pointer) return;
  fill(tooltip, describe(hit), h("p", { class: "muted" }, whereText(timeline, hit.track.id)));
  const place = (at: number, size: number, room: number) =>
    Math.max(0, at + GAP + size > room ? at - GAP - size : at + GAP);
  tooltip.style.translate = `${place(pointer.x, tooltip.offsetWidth, view.width)}px ${place(pointer.y, tooltip.offsetHeight, height)}px`;
}
