// The ranges that a call was made in, which say what part of the program launched a kernel.
import { MOST_VIEWED_TRACKS, type Place, getView } from "../api/timeline";
import { Lane } from "./lane";
import type { Timeline } from "./model";
import { openEndOf } from "./open_ends";
import { lengthOf } from "./viewport";

/** Outermost first. `inner` is an event of a thread. */
export async function enclosingRanges(
  timeline: Timeline,
  inner: Place,
  signal: AbortSignal,
): Promise<Place[]> {
  const { session, outline } = timeline;
  const own = outline.tracks.find(({ id }) => id === inner.track);
  if (!own || own.thread === undefined) return [];
  const tracks = outline.tracks
    .filter(
      ({ kind, process, thread, depth }) =>
        kind === "range" && process === own.process && thread === own.thread && depth !== undefined,
    )
    .filter(
      ({ name, depth }) =>
        own.kind !== "range" || name !== own.name || depth! < (own.depth ?? Infinity),
    )
    .slice(0, MOST_VIEWED_TRACKS);
  if (tracks.length === 0) return [];
  const span = timeline.spanOf(inner);
  const view = await getView(
    session,
    tracks.map(({ id }) => id),
    { from: span.from, until: span.from + 1 },
    1,
    signal,
  );
  const length = (place: Place) => lengthOf(timeline.spanOf(place));
  return view.tracks
    .map((track) => new Lane(track, view, openEndOf(outline, track.id)))
    .flatMap((lane) => lane.events.start_ns.map((_, index) => lane.place(index)))
    .filter((range) => range.start_ns <= span.from && timeline.spanOf(range).until >= span.until)
    .sort((a, b) => length(b) - length(a));
}
