// How far an event that never ended is drawn: to the end of its own process's recording.
import { type Outline, isCurve } from "../api/timeline";

const known = new WeakMap<Outline, Map<string, number>>();

function endsOf({ windows, tracks, until_ns }: Outline): Map<string, number> {
  const ends = new Map<number, number>();
  const reach = (process: number, time = -Infinity) =>
    ends.set(process, Math.max(time, ends.get(process) ?? time));
  for (const { process, end_ns } of windows) reach(process, end_ns);
  // A GPU's health is still read after its process has died.
  for (const track of tracks) if (!isCurve(track)) reach(track.process, track.last_end_ns);
  return new Map(
    tracks.map(({ id, process }) => [id, Math.min(until_ns, ends.get(process) ?? until_ns)]),
  );
}

export function openEndOf(outline: Outline, track: string): number {
  if (!known.has(outline)) known.set(outline, endsOf(outline));
  return known.get(outline)!.get(track) ?? outline.until_ns;
}
