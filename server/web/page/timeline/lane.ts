// One track's part of a view, ready to draw and to point at.
import {
  type Curve,
  NEVER_ENDED,
  type Name,
  type Place,
  type Span,
  type TrackView,
  type View,
} from "../api/timeline";

const DEEPEST_OVERLAP = 3;

/** Several events that begin within one bucket. */
export interface Crowd extends Span {
  count: number;
  total: number;
  name: Name;
}

export class Lane implements Span {
  private readonly id: string;
  readonly from: number;
  readonly until: number;
  readonly bucket: number;
  readonly names: readonly Name[];
  readonly events: TrackView["events"];
  readonly density: Record<keyof TrackView["density"], Float64Array>;
  readonly curve: Curve | undefined;
  readonly omitted: number;
  /** For each event, how many earlier ones it lies over. */
  readonly levels: Uint8Array;
  /** For each bucket, the share of it in which something ran. */
  readonly busy: Float32Array;
  /** For each bucket, one of the names too short for a box, or -1 if it has none. */
  readonly shortName: Int32Array;

  /** What never ended lasts until `end`. It takes over the memory of `spent`, which is then of no use. */
  constructor(
    track: TrackView,
    view: View,
    private readonly end: number,
    spent?: Lane,
  ) {
    ({
      from_ns: this.from,
      until_ns: this.until,
      bucket_ns: this.bucket,
      names: this.names,
    } = view);
    ({ events: this.events, id: this.id, curve: this.curve, omitted: this.omitted } = track);
    const buckets = Math.ceil((this.until - this.from) / this.bucket);
    this.levels = new Uint8Array(this.events.start_ns.length);
    // Copied, so that the reply is soon garbage: kept until the next one, it would swell the heap.
    const crowds = track.density.bucket.length;
    const bytes = 32 * crowds + 8 * buckets;
    const kept = spent?.busy.buffer;
    const memory = kept && kept.byteLength >= bytes ? kept : new ArrayBuffer(2 * bytes);
    const copy = (values: number[], place: number) => {
      const column = new Float64Array(memory, 8 * crowds * place, crowds);
      column.set(values);
      return column;
    };
    const { bucket, count, total_ns, name } = track.density;
    this.density = {
      bucket: copy(bucket, 0),
      count: copy(count, 1),
      total_ns: copy(total_ns, 2),
      name: copy(name, 3),
    };
    this.busy = new Float32Array(memory, 32 * crowds, buckets).fill(0);
    this.shortName = new Int32Array(memory, 32 * crowds + 4 * buckets, buckets).fill(-1);
    this.addEvents();
    this.addDensity();
  }

  startOf(index: number): number {
    return this.events.start_ns[index]!;
  }

  endOf(index: number): number {
    const duration = this.events.duration_ns[index]!;
    return duration === NEVER_ENDED
      ? Math.max(this.end, this.startOf(index))
      : this.startOf(index) + Math.max(0, duration);
  }

  /** A box a pixel wide would overstate it, so it counts as density. */
  isShort(index: number): boolean {
    const isMark = this.names[this.events.name[index]!]!.category === "mark";
    return !isMark && this.endOf(index) - this.startOf(index) < this.bucket;
  }

  place(index: number): Place {
    const { text, category } = this.names[this.events.name[index]!]!;
    const duration_ns = this.events.duration_ns[index]!;
    return {
      relation: "self",
      track: this.id,
      start_ns: this.startOf(index),
      duration_ns,
      name: text,
      category,
    };
  }

  crowd(index: number): Crowd {
    const from = this.from + this.density.bucket[index]! * this.bucket;
    const { count, total_ns, name } = this.density;
    return {
      from,
      until: from + this.bucket,
      count: count[index]!,
      total: total_ns[index]!,
      name: this.names[name[index]!]!,
    };
  }

  private addEvents(): void {
    let open: number[] = [];
    for (let index = 0; index < this.levels.length; index++) {
      const [start, end] = [this.startOf(index), this.endOf(index)];
      const [first, last] = [(start - this.from) / this.bucket, (end - this.from) / this.bucket];
      const isShort = this.isShort(index);
      // A box's ends count too, or a bucket that it shares would look partly idle.
      for (let bucket = Math.floor(first); ; bucket = Math.floor(last)) {
        const share = Math.min(last, bucket + 1) - Math.max(first, bucket);
        if (share > 0 || start === end)
          this.fill(bucket, share, isShort ? this.events.name[index]! : -1);
        if (bucket === Math.floor(last)) break;
      }
      if (isShort) continue;
      if (open.length > 0) open = open.filter((openEnd) => openEnd > start + this.bucket);
      this.levels[index] = Math.min(DEEPEST_OVERLAP, open.length);
      open = [...open, end].sort((a, b) => b - a).slice(0, DEEPEST_OVERLAP);
    }
  }

  /** Events are counted where they begin, so what a bucket can't hold ran in the next. */
  private addDensity(): void {
    const { bucket, total_ns, name } = this.density;
    for (let index = 0; index < bucket.length; index++) {
      const at = bucket[index]!;
      this.fill(at, total_ns[index]! / this.bucket, name[index]!);
    }
    for (let at = 0; at < this.busy.length; at++) {
      const excess = Math.min(1, this.busy[at]! - 1);
      if (excess <= 0) continue;
      this.busy[at] = 1;
      const next = at + 1;
      if (next >= this.busy.length || this.shortName[at]! < 0) continue;
      const isEmpty = this.shortName[next]! < 0;
      // Overlapping events leave an excess everywhere, which must not run on into a gap.
      this.fill(
        next,
        isEmpty ? Math.min(excess, 1 - this.busy[next]!) : excess,
        isEmpty ? this.shortName[at]! : -1,
      );
    }
  }

  private fill(bucket: number, share: number, name: number): void {
    if (bucket < 0 || bucket >= this.busy.length) return;
    this.busy[bucket]! += share;
    if (name >= 0) this.shortName[bucket] = name;
  }
}
