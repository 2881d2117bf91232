// A value that changes in steps. Where several changes share a pixel, its line spans their extremes.
import type { Curve, Track } from "../../api/timeline";
import { formatValue } from "../../widgets/columns";
import { amountOf } from "../amounts";
import { isFlag, isShare } from "../health";
import type { Lane } from "../lane";
import type { Band } from "../rows";
import { type Viewport, clamp } from "../viewport";
import { type Pen, plate, snap } from "./canvas";
import { theme } from "./palette";

const SPREAD_ALPHA = 0.5;

export function curveValue(track: Track, value: number): string {
  if (isFlag(track)) return value ? "yes" : "no";
  return formatValue(
    track.kind === "memory" ? "bytes" : (amountOf(track)?.column ?? track.name),
    value,
  );
}

/** Scaled to what is in view, and always with zero in it. */
function rangeOf(curve: Curve, view: Viewport): [least: number, most: number] {
  let [least, most, entering] = [0, 0, curve.before ?? 0];
  curve.time_ns.forEach((time, index) => {
    if (time < view.from) entering = curve.last[index]!;
    if (time < view.from || time > view.until) return;
    least = Math.min(least, curve.min[index]!);
    most = Math.max(most, curve.max[index]!);
  });
  return [Math.min(least, entering), Math.max(most, entering)];
}

function paintScale(pen: Pen, view: Viewport, band: Band, least: number, most: number): void {
  const scale = `${least < 0 ? `${curveValue(band.track, least)} to ` : ""}${curveValue(band.track, most)}`;
  plate(pen, scale, 0, band.y + 8, view.width, `${theme().surface}cc`, theme().muted);
}

/** A spike for the largest amount in each bucket, and nothing in between. */
function paintAmounts(pen: Pen, view: Viewport, { time_ns, max }: Curve, band: Band): void {
  const isInView = (index: number) => time_ns[index]! >= view.from && time_ns[index]! <= view.until;
  const most = Math.max(0, ...max.filter((_, index) => isInView(index)));
  if (most === 0) return;
  pen.fillStyle = theme().compute;
  max.forEach((amount, index) => {
    const height = Math.max(2, snap(((band.height - 4) * amount) / most));
    if (isInView(index))
      pen.fillRect(snap(view.x(time_ns[index]!)) - 1, band.y + band.height - 1 - height, 2, height);
  });
  paintScale(pen, view, band, 0, most);
}

/** The last value holds until `end`. It is all boxes, since a path this jagged is slow to draw. */
export function paintCurve(pen: Pen, view: Viewport, lane: Lane, band: Band, end: number): void {
  const { curve, bucket } = lane;
  if (!curve || end < view.from || (curve.before === undefined && curve.time_ns.length === 0))
    return;
  if (amountOf(band.track)) return paintAmounts(pen, view, curve, band);
  const { time_ns, min, max, last } = curve;
  const [least, most] = isShare(band.track) ? [0, 1] : rangeOf(curve, view);
  const x = (time: number) => snap(clamp(view.x(time), -2, view.width + 2));
  const y = (value: number) =>
    snap(
      band.y +
        2 +
        (band.height - 4) * (most === least ? 1 : clamp((most - value) / (most - least), 0, 1)),
    );
  // Several changes in a bucket take all of its width.
  const hasSpread = (index: number) => min[index] !== max[index];
  const startOf = (index: number) =>
    hasSpread(index) ? Math.floor(time_ns[index]! / bucket) * bucket : (time_ns[index] ?? end);

  const steps: { left: number; right: number; level: number }[] = [];
  const hold = (from: number, until: number, value: number) => {
    const [left, right, level, previous] = [x(from), x(until), y(value), steps.at(-1)];
    if (previous?.level === level) previous.right = right;
    else if (right > left) steps.push({ left, right, level });
  };
  if (curve.before !== undefined) hold(lane.from, startOf(0), curve.before);
  // The last reading shows, though it holds for no time.
  const endOf = (index: number) =>
    index + 1 < last.length ? startOf(index + 1) : Math.max(end, startOf(index) + 2 * view.pixelNs);
  last.forEach((value, index) => hold(startOf(index), endOf(index), value));
  const zero = y(0);
  pen.fillStyle = theme().compute;
  pen.globalAlpha = 0.25;
  for (const { left, right, level } of steps) pen.fillRect(left, level, right - left, zero - level);
  pen.globalAlpha = 1;
  for (const { left, right, level } of steps) pen.fillRect(left, level, right - left, 1);
  last.forEach((value, index) => {
    const before = last[index - 1] ?? curve.before ?? value;
    const [top, bottom] = [y(Math.max(before, max[index]!)), y(Math.min(before, min[index]!))];
    const left = x(startOf(index));
    const width = hasSpread(index) ? x(startOf(index) + bucket) - left : 1;
    if (bottom === top) return;
    pen.globalAlpha = hasSpread(index) ? SPREAD_ALPHA : 1;
    pen.fillRect(left, top, Math.max(1, width), bottom - top + 1);
  });
  pen.globalAlpha = 1;
  if (!isShare(band.track)) paintScale(pen, view, band, least, most);
}
