// Keeps the timeline's view in the URL, and restores it from there.
import { UNKNOWN } from "../api/timeline";
import type { Route } from "../route";
import { recall, remember } from "../visit";
import { areaBetween } from "./area";
import { arrive } from "./arrival";
import type { Timeline } from "./model";
import type { Finder } from "./search";
import { FOLLOWED_NS } from "./toolbar";
import type { LaneFilter } from "./tree";
import { between } from "./viewport";

/**
 * How the view moves as a running session grows. Only this tab knows that. The URL has the time on
 * the screen, so that a copy of it shows the same time later.
 */
const MOTION = "timeline motion";
type Motion = Pick<Timeline, "following" | "isWhole">;

function filterIn(route: Route, name: string): LaneFilter {
  const filter = route.get(name);
  return filter === "gpus" || filter === "threads" ? filter : "";
}

/** What the controls are made with. */
export function restoreSettings(timeline: Timeline, route: Route): void {
  timeline.filter = filterIn(route, "lanes");
  timeline.searchFor(route.get("find"), !!route.get("exact"));
  timeline.mark = route.number("mark");
  for (const id of route.get("toggled").split(".")) if (id) timeline.toggled.add(id);
  timeline.layOut();
}

function restoreTime(timeline: Timeline, route: Route): void {
  const [from, until] = [route.number("from"), route.number("until")];
  const motion = recall<Motion>(MOTION);
  if (timeline.isRunning && motion?.following) timeline.follow(motion.following);
  else if (motion?.isWhole) timeline.moveTo(timeline.whole);
  else if (from !== null && until !== null) timeline.moveTo(between(from, until));
  else if (timeline.isRunning)
    timeline.follow(Math.max(1000, route.number("follow") ?? FOLLOWED_NS));
}

function restoreSelection(timeline: Timeline, route: Route): void {
  const [at, start, end] = [route.number("at"), route.number("start"), route.number("end")];
  if (at !== null) {
    timeline.select({
      track: route.get("track"),
      from: at,
      until: at + 1,
      duration: Math.round(route.number("for") ?? UNKNOWN),
      related: [],
    });
  } else if (start !== null && end !== null) {
    const ends = [route.get("first"), route.get("last")];
    const filter = filterIn(route, "of");
    timeline.select(null, areaBetween(between(start, end), timeline.outline, ends, filter));
  }
}

/** Needs the timeline's size. */
export function restoreView(timeline: Timeline, route: Route, finder: Finder): void {
  restoreTime(timeline, route);
  // First, since its panel changes how far the rows scroll.
  restoreSelection(timeline, route);
  timeline.scrollTo(timeline.rows.withId(route.get("top"))?.y ?? 0);
  // This window may be smaller than the one that the link came from.
  timeline.showSelection();
  arrive(timeline, route, finder);
}

export function keepInAddress(timeline: Timeline, route: Route): void {
  timeline.on(["rows", "view", "data", "selection"], () => {
    const { view, isRunning, following, pick, area, scroll, search } = timeline;
    const isWhole = timeline.isWhole && following === null;
    const hasTime = isRunning || !isWhole;
    const tracks = [...(area?.tracks ?? [])];
    remember(MOTION, { following, isWhole } satisfies Motion);
    route.set({
      from: hasTime ? Math.round(view.from) : null,
      until: hasTime ? Math.round(view.until) : null,
      follow: null,
      top: scroll > 0 ? timeline.rows.at(scroll)?.node.id : null,
      lanes: timeline.filter,
      toggled: [...timeline.toggled].join("."),
      find: search.text,
      exact: search.isExact ? 1 : null,
      mark: timeline.mark,
      track: pick?.track,
      at: pick?.from,
      for: pick && pick.duration >= 0 ? pick.duration : null,
      start: area?.from,
      end: area?.until,
      first: tracks[0],
      last: tracks.at(-1),
      of: area?.filter,
    });
  });
}
