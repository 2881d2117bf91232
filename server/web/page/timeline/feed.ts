// Keeps the lanes on the screen supplied. One request is out at a time, always for the latest view.
import { MOST_VIEWED_TRACKS, type Outline, type Span, getView } from "../api/timeline";
import { Lane } from "./lane";
import type { Timeline } from "./model";
import { openEndOf } from "./open_ends";
import { padded } from "./viewport";

/** How much is fetched past each edge, as a share of the view, so that a small move shows no gap. */
const SPARE = 0.15;

export class Feed {
  error: unknown;
  private isFetching = false;
  /** What the lanes were last fetched for. A running session's go stale with each new outline. */
  private last: { outline: Outline; span: Span; pixelNs: number; tracks: Set<string> } | undefined;

  constructor(private readonly timeline: Timeline) {
    timeline.on(["rows", "view"], () => this.wake());
  }

  get isCurrent(): boolean {
    const { view, outline } = this.timeline;
    const { last } = this;
    const tracks = this.tracks(0);
    if (tracks.length === 0) return true;
    if (last?.outline !== outline || last.span.from > view.from || last.span.until < view.until)
      return false;
    return view.pixelNs >= last.pixelNs * 0.99 && tracks.every((track) => last.tracks.has(track));
  }

  wake(): void {
    if (this.isFetching) return;
    this.isFetching = true;
    // After whatever else this event changes.
    queueMicrotask(async () => {
      this.error = undefined;
      try {
        while (this.timeline.view.width > 0 && !this.isCurrent) await this.fetch();
      } catch (error) {
        this.error = error;
        this.timeline.changed("data");
      }
      this.isFetching = false;
    });
  }

  private tracks(spare: number): string[] {
    const { rows, scroll, height } = this.timeline;
    const within = rows.within(scroll - spare * height, scroll + (1 + spare) * height);
    const tracks = within.flatMap((row) => row.bands.map((band) => band.track.id));
    return spare > 0 && tracks.length > MOST_VIEWED_TRACKS
      ? this.tracks(0)
      : tracks.slice(0, MOST_VIEWED_TRACKS);
  }

  private async fetch(): Promise<void> {
    const { session, view, outline, lanes, signal } = this.timeline;
    const [tracks, span] = [this.tracks(SPARE), padded(view, SPARE)];
    const reply = await getView(session, tracks, span, view.width * (1 + 2 * SPARE), signal);
    const spent = [...lanes.values()];
    lanes.clear();
    for (const track of reply.tracks)
      lanes.set(track.id, new Lane(track, reply, openEndOf(outline, track.id), spent.pop()));
    this.last = { outline, span, pixelNs: view.pixelNs, tracks: new Set(tracks) };
    this.timeline.changed("data");
  }
}
