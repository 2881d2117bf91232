// The whole session in a strip, with the view's place in it.
import { type View, getView } from "../api/timeline";
import { h } from "../dom";
import { onDrag } from "./drag";
import { Lane } from "./lane";
import type { Timeline } from "./model";
import { begin, box, snap } from "./paint/canvas";
import { theme } from "./paint/palette";
import { previewOf } from "./tree";
import { Viewport, around, between, lengthOf } from "./viewport";

const HEIGHT = 30;
const BUCKETS = 700;
const MOST_TRACKS = 8;
const LEAST_HANDLE = 3;

/** For each bucket, how busy the busiest of the tracks was. */
function activityOf(view: View, end: number): number[] {
  const activity: number[] = [];
  for (const track of view.tracks) {
    const lane = new Lane(track, view, end);
    const bucket = (time: number) => Math.max(0, (time - lane.from) / lane.bucket);
    lane.levels.forEach((_, index) =>
      lane.busy.fill(
        1,
        Math.ceil(bucket(lane.startOf(index))),
        Math.floor(bucket(lane.endOf(index))),
      ),
    );
    lane.busy.forEach((share, at) => (activity[at] = Math.max(share, activity[at] ?? 0)));
  }
  return activity;
}

export class Minimap {
  readonly canvas = h("canvas", { class: "minimap", "aria-hidden": "true" });
  private data: { from: number; bucket: number; activity: number[] } | undefined;

  constructor(private readonly timeline: Timeline) {
    onDrag(this.canvas, (start) => {
      const { scale } = this;
      const { view, isWhole } = timeline;
      const grabs =
        !isWhole &&
        start.x >= scale.x(view.from) - LEAST_HANDLE &&
        start.x <= scale.x(view.until) + LEAST_HANDLE;
      return {
        click: () => timeline.moveTo(around(scale.time(start.x), lengthOf(view))),
        move: ({ x }) =>
          timeline.moveTo(
            grabs
              ? view.panned(((x - start.x) * scale.pixelNs) / view.pixelNs)
              : between(scale.time(start.x), scale.time(x)),
          ),
      };
    });
  }

  private get scale(): Viewport {
    return new Viewport(this.timeline.whole, this.timeline.view.width);
  }

  async refresh(): Promise<void> {
    const { session, outline, whole, signal } = this.timeline;
    // Ranks are much alike, and the busiest streams of them all may be only those that communicate.
    const { process } = previewOf(outline.tracks, 1)[0] ?? {};
    const own = outline.tracks.filter((track) => track.process === process);
    const tracks = previewOf(own, MOST_TRACKS).map((track) => track.id);
    // The rows show the same failure.
    const view = await getView(session, tracks, whole, BUCKETS, signal).catch(() => undefined);
    if (!view) return;
    this.data = {
      from: view.from_ns,
      bucket: view.bucket_ns,
      activity: activityOf(view, outline.until_ns),
    };
    this.timeline.changed("pointer");
  }

  paint(): void {
    const { scale, data } = this;
    const { view, isWhole } = this.timeline;
    const pen = begin(this.canvas, view.width, HEIGHT);
    const edge = (bucket: number) => snap(scale.x(data!.from + bucket * data!.bucket));
    pen.fillStyle = theme().muted;
    pen.globalAlpha = 0.5;
    data?.activity.forEach((share, bucket) => {
      const height = share > 0 ? Math.max(3, Math.round(share * (HEIGHT - 8))) : 0;
      pen.fillRect(edge(bucket), HEIGHT - 2 - height, edge(bucket + 1) - edge(bucket), height);
    });
    pen.globalAlpha = 1;
    if (isWhole && this.timeline.following === null) return;
    const width = Math.max(LEAST_HANDLE, scale.x(view.until) - scale.x(view.from));
    const left = snap(scale.x((view.from + view.until) / 2) - width / 2);
    box(pen, theme().accent, left, 1, width, HEIGHT - 2, 0.22);
    pen.strokeStyle = theme().accent;
    pen.strokeRect(left + 0.5, 1.5, Math.round(width) - 1, HEIGHT - 3);
  }
}
