// The rows, with all that does not follow the pointer.
import type { Name, Span } from "../../api/timeline";
import { count } from "../../format";
import type { Timeline } from "../model";
import type { Band, Row } from "../rows";
import { type Viewport, clamp } from "../viewport";
import { type Pen, begin, box, plate, snap } from "./canvas";
import { paintCurve } from "./curve";
import { type Matcher, paintEvents } from "./events";
import { theme } from "./palette";
import { axisOf } from "./ruler";

function matcher(search: string): Matcher {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return () => true;
  const known = new Map<Name, boolean>();
  return (name) => {
    if (!known.has(name)) known.set(name, name.text.toLowerCase().includes(wanted));
    return known.get(name)!;
  };
}

/** When a process was not being recorded. Its lanes are empty then, which must not read as idle. */
function pausesOf({ outline, whole }: Timeline, process: number): Span[] {
  const windows = outline.windows
    .filter((window) => window.process === process)
    .sort((a, b) => a.start_ns - b.start_ns);
  if (windows.length === 0) return [];
  const ends = [outline.from_ns, ...windows.map((window) => window.end_ns ?? whole.until)];
  return ends
    .map((from, index) => ({ from, until: windows[index]?.start_ns ?? outline.until_ns }))
    .filter(({ from, until }) => from < until);
}

function shade(pen: Pen, view: Viewport, span: Span, { y, height }: Band | Row, label = ""): void {
  const [left, right] = [span.from, span.until].map((time) =>
    snap(clamp(view.x(time), 0, view.width)),
  ) as [number, number];
  box(pen, theme().muted, left, y, right - left, height, 0.14);
  pen.fillStyle = theme().muted;
  if (label && right - left > 90) pen.fillText(label, left + 6, y + height / 2);
}

function paintBand(pen: Pen, timeline: Timeline, band: Band, matches: Matcher): void {
  const { view, outline } = timeline;
  const lane = timeline.lanes.get(band.track.id);
  // What has not arrived yet must not read as idle either.
  if (!lane) return shade(pen, view, view, band);
  if (lane.from > view.from) shade(pen, view, { from: view.from, until: lane.from }, band);
  if (lane.until < view.until) shade(pen, view, { from: lane.until, until: view.until }, band);
  if (lane.curve)
    paintCurve(pen, view, lane.curve, band, lane.from, Math.min(lane.until, outline.until_ns));
  else paintEvents(pen, view, lane, band, matches);
  if (lane.omitted > 0)
    plate(
      pen,
      `${count(lane.omitted)} more overlap here`,
      0,
      band.y + 8,
      view.width,
      theme().surface,
      theme().bad,
    );
}

export function paintLanes(canvas: HTMLCanvasElement, timeline: Timeline): void {
  const { view, height, scroll, visibleRows } = timeline;
  const colours = theme();
  const pen = begin(canvas, view.width, height);
  box(pen, colours.surface, 0, 0, view.width, height);
  for (const tick of axisOf(view).ticks)
    box(pen, colours["faint-line"], snap(view.x(tick)), 0, 1, height);
  pen.translate(0, -scroll);
  const matches = matcher(timeline.search);
  const pauses = new Map<number, Span[]>();
  for (const row of visibleRows) {
    const {
      kind,
      process: { process },
    } = row.node;
    if (kind !== "lane" && !row.folded)
      box(
        pen,
        kind === "gpu" || kind === "thread" ? colours.page : colours.raised,
        0,
        row.y,
        view.width,
        row.height,
      );
    if (!row.continues)
      box(
        pen,
        kind === "host" || kind === "process" ? colours.line : colours["faint-line"],
        0,
        row.y,
        view.width,
        1,
      );
    if (!pauses.has(process)) pauses.set(process, pausesOf(timeline, process));
    for (const pause of kind === "host" ? [] : pauses.get(process)!)
      shade(pen, view, pause, row, kind === "process" ? "Not recording" : "");
    for (const band of row.bands) paintBand(pen, timeline, band, matches);
  }
}
