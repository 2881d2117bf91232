// One track's events: boxes for those that last a pixel or so, and density for the rest.
import { NEVER_ENDED, type Name } from "../../api/timeline";
import { printable } from "../../format";
import type { Lane } from "../lane";
import type { Band } from "../rows";
import { type Viewport, clamp } from "../viewport";
import { type Pen, box, fitted, hairline, snap } from "./canvas";
import { colourOf, densityColour, theme } from "./palette";

const DIMMED = 0.18;
/** The wash that shows where there is anything at all. */
const PRESENCE = 0.28;
const LEAST_LABEL_WIDTH = 26;
const LEAST_LABEL_HEIGHT = 12;

export type Matcher = (name: Name) => boolean;

/** An event that lies over others is drawn lower, so that they still show. */
export function insetOf(band: Band, level: number): number {
  return Math.round(level * band.height * 0.22);
}

/** A column is as tall as its bucket was busy. Equal neighbours are drawn as one. */
function paintColumns(
  pen: Pen,
  view: Viewport,
  lane: Lane,
  band: Band,
  matches: Matcher,
  isWash: boolean,
): void {
  const first = Math.max(0, Math.floor((view.from - lane.from) / lane.bucket));
  const last = Math.min(lane.busy.length, Math.ceil((view.until - lane.from) / lane.bucket));
  const edge = (bucket: number) =>
    snap(clamp(view.x(lane.from + bucket * lane.bucket), -1, view.width + 1));
  let [start, colour, alpha, height] = [first, "", 0, 0];
  let penColour = "";
  for (let bucket = first; bucket <= last; bucket++) {
    const index = bucket < last ? lane.shortName[bucket]! : -1;
    const name = index < 0 ? undefined : lane.names[index];
    const newColour = name ? densityColour(name.category) : "";
    const newAlpha = !name || matches(name) ? 1 : DIMMED;
    const isFull = isWash || name?.category === "mark";
    const newHeight = !name
      ? 0
      : isFull
        ? band.height
        : Math.max(1, Math.round(lane.busy[bucket]! * band.height));
    if (newColour === colour && newAlpha === alpha && newHeight === height) continue;
    if (height > 0) {
      if (penColour !== colour) pen.fillStyle = penColour = colour;
      pen.globalAlpha = isWash ? alpha * PRESENCE : alpha;
      const x = edge(start);
      // A bucket of one nanosecond holds only instants, however wide it is.
      const width = lane.bucket === 1 && bucket - start === 1 ? 2 : Math.max(1, edge(bucket) - x);
      pen.fillRect(x, band.y + band.height - height, width, height);
    }
    start = bucket;
    colour = newColour;
    alpha = newAlpha;
    height = newHeight;
  }
  pen.globalAlpha = 1;
}

function paintBox(
  pen: Pen,
  view: Viewport,
  lane: Lane,
  band: Band,
  index: number,
  matches: Matcher,
): void {
  const [from, until] = [view.x(lane.startOf(index)), view.x(lane.endOf(index))];
  if (until < 0 || from > view.width) return;
  const name = lane.names[lane.events.name[index]!]!;
  const left = snap(Math.max(-1, from));
  const width = Math.max(1, snap(Math.min(view.width + 1, until)) - left);
  const inset = insetOf(band, lane.levels[index]!);
  const [top, height] = [band.y + inset, band.height - inset];
  const { fill, text } = colourOf(name);
  const isMatch = matches(name);
  pen.globalAlpha = isMatch ? 1 : DIMMED;
  pen.fillStyle = width < 4 ? densityColour(name.category) : fill;
  pen.fillRect(left, top, width, height);
  if (name.category === "mark") pen.fillRect(left - 2, top, 5, Math.min(5, height));
  // Too faint to be taken for a gap, and enough to part two of one colour.
  if (width >= 6) box(pen, "#000000", left, top, hairline(), height, isMatch ? 0.3 : 0.05);
  if (width < LEAST_LABEL_WIDTH || height < LEAST_LABEL_HEIGHT) return;
  const ending = lane.events.duration_ns[index] === NEVER_ENDED ? " (not ended)" : "";
  pen.fillStyle = isMatch ? text : theme().muted;
  pen.fillText(
    fitted(pen, printable(name.text.slice(0, 500)) + ending, width - 7),
    left + 4,
    top + height / 2 + 0.5,
  );
}

export function paintEvents(
  pen: Pen,
  view: Viewport,
  lane: Lane,
  band: Band,
  matches: Matcher,
): void {
  paintColumns(pen, view, lane, band, matches, true);
  paintColumns(pen, view, lane, band, matches, false);
  for (let index = 0; index < lane.levels.length; index++) {
    if (!lane.isShort(index)) paintBox(pen, view, lane, band, index, matches);
  }
  pen.globalAlpha = 1;
}
