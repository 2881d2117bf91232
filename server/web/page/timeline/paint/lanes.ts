// The rows, with all that does not follow the pointer.
import { type Name, endOfCurve } from "../../api/timeline";
import { count } from "../../format";
import type { Timeline } from "../model";
import type { Band } from "../rows";
import { type Pen, begin, box, plate, snap } from "./canvas";
import { paintCurve } from "./curve";
import { type Matcher, paintEvents } from "./events";
import { paintPauses, shade } from "./pauses";
import { theme } from "./palette";
import { axisOf } from "./ruler";

function matcher({ search, hiddenMatches }: Timeline): Matcher {
  if (search.isExact) return (name) => name.text === search.text;
  const wanted = search.text.trim().toLowerCase();
  if (!wanted) return () => true;
  const known = new Map<Name, boolean>();
  return (name) => {
    if (!known.has(name))
      known.set(name, hiddenMatches.has(name.text) || name.text.toLowerCase().includes(wanted));
    return known.get(name)!;
  };
}

function paintBand(pen: Pen, timeline: Timeline, band: Band, matches: Matcher): void {
  const { view, outline } = timeline;
  const lane = timeline.lanes.get(band.track.id);
  // What has not arrived yet must not read as idle either.
  if (!lane) return void shade(pen, view, view, band);
  if (lane.from > view.from) shade(pen, view, { from: view.from, until: lane.from }, band);
  if (lane.until < view.until) shade(pen, view, { from: lane.until, until: view.until }, band);
  if (lane.curve)
    paintCurve(pen, view, lane, band, Math.min(lane.until, endOfCurve(band.track, outline)));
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
  const pen = begin(canvas, view.width, height, colours.surface);
  for (const tick of axisOf(view).ticks)
    box(pen, colours["faint-line"], snap(view.x(tick)), 0, 1, height);
  pen.translate(0, -scroll);
  for (const {
    node: { kind },
    y,
    height,
    folded,
    continues,
  } of visibleRows) {
    const isOuter = kind === "host" || kind === "process";
    if (kind !== "lane" && !folded)
      box(pen, isOuter ? colours.raised : colours.page, 0, y, view.width, height);
    if (!continues) box(pen, isOuter ? colours.line : colours["faint-line"], 0, y, view.width, 1);
  }
  paintPauses(pen, timeline);
  const matches = matcher(timeline);
  for (const band of visibleRows.flatMap((row) => row.bands))
    paintBand(pen, timeline, band, matches);
}
