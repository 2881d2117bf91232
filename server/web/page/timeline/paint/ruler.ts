// The time axis.
import { duration, instant } from "../../format";
import type { Timeline } from "../model";
import { type Viewport, lengthOf } from "../viewport";
import { begin, box, plate, snap } from "./canvas";
import { theme } from "./palette";

export const RULER_HEIGHT = 24;
const TICK_SPACING = 90;
const MINUTE = 60e9;
const CLOCK_STEPS = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440].map(
  (minutes) => minutes * MINUTE,
);

export interface Axis {
  ticks: number[];
  step: number;
  /** Deep in a session, ticks count from here, which keeps their labels short. */
  origin: number;
}

export function axisOf(view: Viewport): Axis {
  const least = Math.max(1, TICK_SPACING * view.pixelNs);
  const power = 10 ** Math.floor(Math.log10(least));
  const step =
    (least > 10e9 && CLOCK_STEPS.find((step) => step >= least)) ||
    [1, 2, 5, 10].find((times) => times * power >= least)! * power;
  const ticks: number[] = [];
  for (let tick = Math.ceil(view.from / step); tick * step <= view.until; tick++)
    ticks.push(tick * step + 0);
  const round = 10 ** Math.ceil(Math.log10(lengthOf(view)));
  const isDeep = Math.abs(view.from) / step > 5000;
  return { ticks, step, origin: isDeep ? Math.floor(view.from / round) * round : 0 };
}

export function originText({ origin, step }: Axis): string {
  if (origin === 0) return "";
  let precision = 10 ** Math.floor(Math.log10(step));
  while (origin % (precision * 10) === 0) precision *= 10;
  return instant(origin, precision);
}

function tickText(time: number, { origin, step }: Axis, view: Viewport): string {
  if (step < CLOCK_STEPS[0]!) {
    const largest = Math.max(Math.abs(view.from - origin), Math.abs(view.until - origin));
    return `${origin ? "+" : ""}${instant(time - origin, step, largest)}`;
  }
  const seconds = Math.round(Math.abs(time - origin) / 1e9);
  const parts = [
    [Math.floor(seconds / 3600), "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [seconds % 60, "s"],
  ];
  return (
    (time < origin ? "-" : origin ? "+" : "") +
    (parts
      .filter(([number]) => number)
      .flat()
      .join(" ") || "0")
  );
}

export function paintRuler(canvas: HTMLCanvasElement, timeline: Timeline): void {
  const { view, pointer } = timeline;
  const colours = theme();
  const pen = begin(canvas, view.width, RULER_HEIGHT);
  const axis = axisOf(view);
  for (const tick of axis.ticks) {
    const x = snap(view.x(tick));
    box(pen, colours.line, x, 5, 1, RULER_HEIGHT);
    pen.fillStyle = colours.muted;
    const text = tickText(tick, axis, view);
    // A number that the edge cuts would read as another.
    if (x + 5 + pen.measureText(text).width <= view.width)
      pen.fillText(text, x + 5, RULER_HEIGHT / 2 + 1);
  }
  const span = timeline.brush ?? timeline.area;
  if (span && span.until > view.from && span.from < view.until) {
    const [left, right] = [
      Math.max(0, view.x(span.from)),
      Math.min(view.width, view.x(span.until)),
    ];
    box(pen, colours.accent, left, RULER_HEIGHT - 3, right - left, 3);
    plate(
      pen,
      duration(lengthOf(span)),
      (left + right) / 2,
      11,
      view.width,
      colours.accent,
      colours["on-accent"],
    );
  } else if (pointer) {
    plate(
      pen,
      instant(view.time(pointer.x), view.pixelNs),
      pointer.x,
      13,
      view.width,
      colours.text,
      colours.surface,
    );
  }
}
