// Keeps the timeline's view in the URL, and restores it from there.
import { UNKNOWN } from "../api/timeline";
import type { Route } from "../route";
import type { Timeline } from "./model";
import type { Finder } from "./search";
import { FOLLOWED_NS } from "./toolbar";
import { pathOf } from "./tree";
import { between } from "./viewport";

/** What the controls are made with. */
export function restoreSettings(timeline: Timeline, route: Route): void {
  const lanes = route.get("lanes");
  timeline.filter = lanes === "gpus" || lanes === "threads" ? lanes : "";
  timeline.search = route.get("find");
  timeline.mark = route.number("mark");
  for (const id of route.get("toggled").split(".")) if (id) timeline.toggled.add(id);
  timeline.layOut();
}

function showRank(timeline: Timeline, rank: number): void {
  const processes = timeline.outline.processes
    .filter((process) => process.rank === rank)
    .map(({ process }) => process);
  const track = timeline.outline.tracks.find(({ process }) => processes.includes(process));
  const node = pathOf(track && timeline.rows.laneOf(track.id)).find(
    ({ kind }) => kind === "process",
  );
  if (!track || !node) return;
  timeline.reveal(track.id);
  timeline.scrollTo(timeline.rows.withId(node.id)?.y ?? 0);
}

/** Needs the timeline's size. `rank`, `longest` and `work` are for links from other pages. */
export function restoreView(timeline: Timeline, route: Route, finder: Finder): void {
  const number = (name: string) => route.number(name);
  const [from, until, at, start, end, rank] = [
    number("from"),
    number("until"),
    number("at"),
    number("start"),
    number("end"),
    number("rank"),
  ];
  const [longest, top] = [route.get("longest"), route.get("top")];
  if (from !== null && until !== null) timeline.moveTo(between(from, until));
  else if (timeline.isRunning && !route.get("whole"))
    timeline.follow(Math.max(1000, number("follow") ?? FOLLOWED_NS));

  if (at !== null) {
    timeline.select({
      track: route.get("track"),
      from: at,
      until: at + 1,
      duration: Math.round(number("for") ?? UNKNOWN),
      related: [],
    });
  } else if (start !== null && end !== null) {
    timeline.select(null, {
      ...between(start, end),
      first: route.get("first"),
      last: route.get("last"),
    });
  }
  timeline.scrollTo(timeline.rows.withId(top)?.y ?? 0);
  if (rank !== null) showRank(timeline, rank);
  if (longest) void finder.findLongest(longest);
  else if (route.get("work")) void finder.findWork(route.get("work"));
}

export function keepInAddress(timeline: Timeline, route: Route): void {
  timeline.on(["rows", "view", "data", "selection"], () => {
    const { view, isWhole, following, pick, area, scroll } = timeline;
    const isFixed = !isWhole && following === null;
    route.set({
      from: isFixed ? Math.round(view.from) : null,
      until: isFixed ? Math.round(view.until) : null,
      follow: following && Math.round(following),
      whole: timeline.isRunning && isWhole && following === null ? 1 : null,
      top: scroll > 0 ? timeline.rows.at(scroll)?.node.id : null,
      lanes: timeline.filter,
      toggled: [...timeline.toggled].join("."),
      find: timeline.search,
      mark: timeline.mark,
      track: pick?.track,
      at: pick?.from,
      for: pick && pick.duration >= 0 ? pick.duration : null,
      start: area?.from,
      end: area?.until,
      first: area?.first,
      last: area?.last,
      rank: null,
      ...((pick || area) && { longest: null, work: null }),
    });
  });
}
