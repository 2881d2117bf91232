// The keyboard, which can do all that the mouse can.
import { isCurve } from "../api/timeline";
import { isTyping } from "../dom";
import { areaOver } from "./area";
import { nearest, pickOfHit } from "./hit";
import { type Timeline, isSame } from "./model";
import type { Finder } from "./search";
import { clamp } from "./viewport";

/** For a key that is held for a second. */
const ZOOM_FACTOR = 24;
const PAN_SCREENS = 1.1;
/** What the shortest press counts as. */
const TAP_SECONDS = 0.08;

/** By their place on the keyboard, whatever its layout. */
const MOTIONS = new Map([
  ["KeyW", { zoom: -1, pan: 0 }],
  ["KeyS", { zoom: 1, pan: 0 }],
  ["KeyA", { zoom: 0, pan: -1 }],
  ["KeyD", { zoom: 0, pan: 1 }],
]);

class Flight {
  private readonly held = new Set<string>();
  private movedUntil = 0;
  private frame = 0;

  constructor(private readonly timeline: Timeline) {}

  press(code: string): void {
    if (this.held.has(code)) return;
    this.held.add(code);
    this.move(code, TAP_SECONDS);
    this.movedUntil = performance.now() + 1000 * TAP_SECONDS;
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.fly());
  }

  release(code?: string): void {
    if (code) this.held.delete(code);
    else this.held.clear();
  }

  private fly(): void {
    if (this.held.size === 0 || this.timeline.signal.aborted) return;
    const seconds = (performance.now() - this.movedUntil) / 1000;
    if (seconds > 0) {
      this.movedUntil = performance.now();
      for (const code of this.held) this.move(code, Math.min(seconds, TAP_SECONDS));
    }
    this.frame = requestAnimationFrame(() => this.fly());
  }

  private move(code: string, seconds: number): void {
    const { zoom, pan } = MOTIONS.get(code)!;
    const { view, pointer, pick } = this.timeline;
    const picked = pick?.place && this.timeline.spanOf(pick.place);
    const anchor =
      pointer?.x ??
      (picked ? clamp(view.x((picked.from + picked.until) / 2), 0, view.width) : undefined);
    this.timeline.moveTo(
      zoom
        ? view.zoomed(ZOOM_FACTOR ** (zoom * seconds), anchor)
        : view.panned(pan * seconds * PAN_SCREENS * view.width),
    );
  }
}

/** Selects the nearest event in the next lane that has any in view. With none selected, in the first. */
function stepDown(timeline: Timeline, direction: number): void {
  const { pick, view, rows, lanes } = timeline;
  const span = pick?.place ? timeline.spanOf(pick.place) : (pick ?? view);
  const time = (Math.max(span.from, view.from) + Math.min(span.until, view.until)) / 2;
  const current = pick && rows.showing(pick.track);
  const ahead = current
    ? rows.all.filter((row) => direction * (row.y - current.y) > 0)
    : timeline.visibleRows;
  if (direction < 0 && current) ahead.reverse();
  for (const row of ahead) {
    const [band] = row.bands;
    if (!band || row.bands.length > 1 || isCurve(band.track)) continue;
    const lane = lanes.get(band.track.id);
    const next =
      lane && pickOfHit(nearest(lane, band, time, Math.max(time - view.from, view.until - time)));
    if (lane && !next) continue;
    if (next) timeline.select(next);
    return timeline.scrollIntoView(row);
  }
}

/** Selects the next event of the lane, or with several to a pixel the longest of the next pixel's. */
function stepAcross(timeline: Timeline, direction: number): void {
  const { pick, view } = timeline;
  const lane = pick && timeline.lanes.get(pick.track);
  const track = pick && timeline.rows.laneOf(pick.track)?.tracks[0];
  if (!pick || !lane || !track) return stepDown(timeline, 1);
  const picks = [
    ...lane.events.start_ns.map((_, index) => pickOfHit({ track, place: lane.place(index) })!),
    ...Array.from(
      lane.density.bucket,
      (_, index) => pickOfHit({ track, crowd: lane.crowd(index) })!,
    ),
  ].filter(({ from, until }) => (direction > 0 ? from > pick.from : until <= pick.from));
  const next = picks.sort((a, b) => direction * (a.from - b.from))[0];
  const x = next ? view.x(next.from) : direction > 0 ? view.width : 0;
  if (x <= 0 || x >= view.width) timeline.moveTo(view.panned(x - view.width / 2));
  if (next) timeline.select(next);
}

export function summariseView(timeline: Timeline): void {
  const { view, scroll, rows, filter } = timeline;
  // The rows under the panel count too, or a second summary would have fewer than the first.
  timeline.select(null);
  timeline.select(null, areaOver(view, rows.within(scroll, scroll + timeline.height), filter));
  timeline.scrollTo(scroll);
}

/** From a launch, it returns to the work that led there. */
function goToLaunchOrWork(timeline: Timeline): void {
  const { pick, launched } = timeline;
  const other = isSame(pick?.place, launched?.launch) ? launched?.work : pick?.related[0];
  if (other) timeline.jumpTo(other);
}

function actionsOf(timeline: Timeline, finder: Finder): Map<string, () => void> {
  return new Map<string, () => void>([
    ["ArrowLeft", () => stepAcross(timeline, -1)],
    ["ArrowRight", () => stepAcross(timeline, 1)],
    ["ArrowUp", () => stepDown(timeline, -1)],
    ["ArrowDown", () => stepDown(timeline, 1)],
    ["PageUp", () => timeline.scrollTo(timeline.scroll - 0.9 * timeline.height)],
    ["PageDown", () => timeline.scrollTo(timeline.scroll + 0.9 * timeline.height)],
    ["0", () => timeline.moveTo(timeline.whole)],
    ["f", () => timeline.zoomToSelection()],
    ["l", () => goToLaunchOrWork(timeline)],
    ["v", () => summariseView(timeline)],
    ["n", () => finder.find("next")],
    ["N", () => finder.find("previous")],
    [
      "Escape",
      () => {
        timeline.mark = null;
        timeline.select(null);
      },
    ],
  ]);
}

export function attachKeys(timeline: Timeline, finder: Finder): void {
  const flight = new Flight(timeline);
  const actions = actionsOf(timeline, finder);
  const options = { signal: timeline.signal };
  addEventListener(
    "keydown",
    (event) => {
      if (
        isTyping(event) ||
        event.ctrlKey ||
        event.metaKey ||
        event.altKey ||
        document.querySelector("dialog[open]")
      )
        return;
      // The details scroll by these keys.
      if (/^(Arrow|Page)/.test(event.key) && (event.target as Element).closest(".panel")) return;
      const action = actions.get(event.key) ?? actions.get(event.key.toLowerCase());
      if (MOTIONS.has(event.code)) flight.press(event.code);
      else if (action) action();
      else return;
      event.preventDefault();
    },
    options,
  );
  addEventListener("keyup", (event) => flight.release(event.code), options);
  addEventListener("blur", () => flight.release(), options);
}
