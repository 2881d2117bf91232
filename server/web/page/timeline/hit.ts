// What is under a point.
import { type Place, type Span, type Track, UNKNOWN, endOfCurve } from "../api/timeline";
import { amountOf } from "./amounts";
import type { Crowd, Lane } from "./lane";
import { type Pick, type Timeline, pickOf } from "./model";
import { insetOf } from "./paint/events";
import type { Band } from "./rows";

/** How far from something thin a click still finds it, in pixels. */
const REACH = 3;

export type Hit = { track: Track } & (
  | { place: Place }
  | { crowd: Crowd }
  | { value: number; least: number; most: number }
);

function distance(time: number, { from, until }: Span): number {
  return Math.max(0, from - time, time - until);
}

function onCurve({ curve, bucket }: Lane, track: Track, time: number): Hit | undefined {
  if (!curve) return undefined;
  const index = curve.time_ns.filter((change) => change <= time).length - 1;
  const value = curve.last[index] ?? curve.before;
  if (value === undefined) return undefined;
  const isNear = time - (curve.time_ns[index] ?? -Infinity) < bucket;
  return {
    track,
    value,
    least: isNear ? curve.min[index]! : value,
    most: isNear ? curve.max[index]! : value,
  };
}

function onSpike({ curve }: Lane, track: Track, time: number, reach: number): Hit | undefined {
  const away = curve?.time_ns.map((spike) => Math.abs(spike - time)) ?? [];
  const index = away.indexOf(Math.min(...away));
  if (!curve || index < 0 || away[index]! > reach) return undefined;
  return { track, value: curve.max[index]!, least: curve.min[index]!, most: curve.max[index]! };
}

/** The nearest within `reach` nanoseconds. Of overlapping events, the one that shows at `y`. */
export function nearest(
  lane: Lane,
  band: Band,
  time: number,
  reach: number,
  y = band.y,
): Hit | undefined {
  const { track } = band;
  let found: (() => Hit) | undefined;
  let best = reach;
  for (let index = 0; index < lane.density.bucket.length; index++) {
    const from = lane.from + lane.density.bucket[index]! * lane.bucket;
    const away = distance(time, { from, until: from + lane.bucket });
    if (away > best) continue;
    best = away;
    found = () => ({ track, crowd: lane.crowd(index) });
  }
  for (let index = 0; index < lane.levels.length; index++) {
    const away = distance(time, { from: lane.startOf(index), until: lane.endOf(index) });
    const isAbove = lane.levels[index]! > 0 && y < band.y + insetOf(band, lane.levels[index]!);
    if (away > best || (isAbove && best === 0)) continue;
    best = away;
    found = () => ({ track, place: lane.place(index) });
  }
  return found?.();
}

/** The point is on the canvas. */
export function hitAt(timeline: Timeline, point: { x: number; y: number }): Hit | undefined {
  const { rows, view, lanes, scroll, outline } = timeline;
  const y = point.y + scroll;
  const band = rows.at(y)?.bands.find((band) => y >= band.y - 1 && y <= band.y + band.height + 1);
  const lane = band && lanes.get(band.track.id);
  if (!band || !lane) return undefined;
  const time = view.time(point.x);
  const reach = REACH * view.pixelNs;
  if (!lane.curve) return nearest(lane, band, time, reach, y);
  if (amountOf(band.track)) return onSpike(lane, band.track, time, reach);
  return time > endOfCurve(band.track, outline) + reach
    ? undefined
    : onCurve(lane, band.track, time);
}

export function pickOfHit(hit: Hit | undefined): Pick | null {
  if (hit && "place" in hit) return pickOf(hit.place);
  if (!hit || !("crowd" in hit)) return null;
  return {
    track: hit.track.id,
    from: hit.crowd.from,
    until: hit.crowd.until,
    duration: UNKNOWN,
    related: [],
  };
}
