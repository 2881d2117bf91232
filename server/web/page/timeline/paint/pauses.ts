// When a process was not being recorded. Its lanes are empty then, which must not read as idle.
import type { Outline, Span } from "../../api/timeline";
import type { Timeline } from "../model";
import { type Viewport, clamp } from "../viewport";
import { type Pen, box, snap } from "./canvas";
import { theme } from "./palette";

const LABEL_WIDTH = 100;

const known = new WeakMap<Outline, Map<number, Span[]>>();

/** By process. */
function pausesOf(outline: Outline): Map<number, Span[]> {
  let pauses = known.get(outline);
  if (pauses) return pauses;
  known.set(outline, (pauses = new Map()));
  for (const { process, start_ns, end_ns } of [...outline.windows].sort(
    (a, b) => a.start_ns - b.start_ns,
  )) {
    const own = pauses.get(process) ?? [{ from: outline.from_ns, until: outline.until_ns }];
    own.at(-1)!.until = Math.min(start_ns, outline.until_ns);
    own.push({ from: end_ns ?? outline.until_ns, until: outline.until_ns });
    pauses.set(process, own);
  }
  return pauses;
}

/** Returns its left edge and its width. */
export function shade(
  pen: Pen,
  view: Viewport,
  span: Span,
  { y, height }: { y: number; height: number },
): [number, number] {
  const edge = (time: number) => snap(clamp(view.x(time), 0, view.width));
  const [left, width] = [edge(span.from), edge(span.until) - edge(span.from)];
  if (width > 0) box(pen, theme().muted, left, y, width, height, 0.14);
  return [left, width];
}

export function paintPauses(pen: Pen, { outline, view, visibleRows }: Timeline): void {
  const blocks = new Map<number, { y: number; height: number }>();
  for (const { node, y, height } of visibleRows.filter((row) => row.node.kind !== "host")) {
    const top = blocks.get(node.process.process)?.y ?? y;
    blocks.set(node.process.process, { y: top, height: y + height - top });
  }
  for (const [process, block] of blocks) {
    for (const pause of pausesOf(outline).get(process) ?? []) {
      const [left, width] = shade(pen, view, pause, block);
      if (width > LABEL_WIDTH) pen.fillText("Not recording", left + 6, block.y + 12);
    }
  }
}
