// Takes a link from another page to its lanes and its event. widgets/links.ts makes those links.
import { type Track, type Wanted, find } from "../api/timeline";
import type { Route } from "../route";
import type { Timeline } from "./model";
import type { Finder } from "./search";
import { pathOf } from "./tree";

/** Once a link has been followed, the URL holds the view and the selection that it led to. */
const FOLLOWED = { process: null, rank: null, kind: null, longest: null, where: null };

function processesOf({ outline }: Timeline, route: Route): number[] {
  const [process, rank] = [route.number("process"), route.number("rank")];
  if (process !== null) return [process];
  return outline.processes.filter((one) => one.rank === rank).map((one) => one.process);
}

function showLanes(timeline: Timeline, processes: readonly number[]): void {
  const track = timeline.outline.tracks.find(({ process }) => processes.includes(process));
  const node = pathOf(track && timeline.rows.laneOf(track.id)).find(
    ({ kind }) => kind === "process",
  );
  if (!track || !node) return;
  timeline.reveal(track.id);
  timeline.scrollTo(timeline.rows.withId(node.id)?.y ?? 0);
}

export function arrive(timeline: Timeline, route: Route, finder: Finder): void {
  const processes = processesOf(timeline, route);
  const [text, where, kind] = [route.get("longest"), route.get("where"), route.get("kind")];
  const [from, until] = [route.number("from"), route.number("until")];
  if (timeline.pick || timeline.area) return route.set(FOLLOWED);
  showLanes(timeline, processes);
  if (!text && !where) return route.set(FOLLOWED);
  const wanted: Wanted = {
    text,
    exact: true,
    kinds: kind ? [kind as Track["kind"]] : [],
    processes,
    where: Object.fromEntries(new URLSearchParams(where)),
  };
  const longest = (more: Wanted, signal: AbortSignal) =>
    find(timeline.session, { ...wanted, ...more, order: "longest" }, signal);
  // The view is the row's already. A row of SQL may have a name of its own, or be no event at all.
  const selectMarked = async (signal: AbortSignal) => {
    const place = (await longest({}, signal)) ?? (text && (await longest({ text: "" }, signal)));
    if (!place) return;
    timeline.mark = null;
    timeline.goTo(place);
  };
  // A launch is counted where its work began, so one that the link names may be outside the window.
  const window =
    from === null || until === null || wanted.where?.start_ns
      ? {}
      : { window_from_ns: Math.floor(from), window_until_ns: Math.ceil(until) };
  void finder.run(async (signal) => {
    if (timeline.mark !== null) await selectMarked(signal);
    else finder.show(await longest(window, signal), true);
    route.set(FOLLOWED);
  });
}
