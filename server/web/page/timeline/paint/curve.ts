// A value that changes in steps. Where several changes share a pixel, its line spans their extremes.
import type { Curve, Track } from "../../api/timeline";
import { formatValue } from "../../widgets/columns";
import type { Band } from "../rows";
import { type Viewport, clamp } from "../viewport";
import { type Pen, plate } from "./canvas";
import { theme } from "./palette";

export function curveValue(track: Track, value: number): string {
  return formatValue(track.kind === "memory" ? "bytes" : track.name, value);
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

/** The last value holds until `end`. */
export function paintCurve(
  pen: Pen,
  view: Viewport,
  curve: Curve,
  band: Band,
  begin: number,
  end: number,
): void {
  if (curve.before === undefined && curve.time_ns.length === 0) return;
  const [least, most] = rangeOf(curve, view);
  const x = (time: number) => clamp(view.x(time), -2, view.width + 2);
  const y = (value: number) =>
    band.y +
    2 +
    (band.height - 4) * clamp((most - value) / (most - least || 1) + Number(most === least), 0, 1);
  const left = x(curve.before === undefined ? curve.time_ns[0]! : begin);
  let level = y(curve.before ?? curve.last[0]!);
  const line = new Path2D();
  line.moveTo(left, level);
  curve.time_ns.forEach((time, index) => {
    const at = x(time);
    line.lineTo(at, level);
    level = y(curve.last[index]!);
    if (curve.min[index] !== curve.max[index]) {
      line.lineTo(at, y(curve.min[index]!));
      line.lineTo(at, y(curve.max[index]!));
    }
    line.lineTo(at, level);
  });
  line.lineTo(x(end), level);
  pen.strokeStyle = pen.fillStyle = theme().compute;
  pen.lineWidth = 1;
  pen.lineJoin = "bevel";
  pen.stroke(line);
  line.lineTo(x(end), y(0));
  line.lineTo(left, y(0));
  pen.globalAlpha = 0.25;
  pen.fill(line);
  pen.globalAlpha = 1;
  const scale = `${least < 0 ? `${curveValue(band.track, least)} to ` : ""}${curveValue(band.track, most)}`;
  plate(pen, scale, 0, band.y + 8, view.width, `${theme().surface}cc`, theme().muted);
}
