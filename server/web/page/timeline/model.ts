// What the timeline shows. Its parts change this, and draw from it.
import { NEVER_ENDED, type Outline, type Place, type Span, isCurve } from "../api/timeline";
import type { Lane } from "./lane";
import { type Row, Rows } from "./rows";
import { type LaneFilter, type Node, buildTree, pathOf } from "./tree";
import { Viewport, around, between, clamp, confined, lengthOf, padded, wholeOf } from "./viewport";

export type Change = "rows" | "view" | "data" | "selection" | "pointer";

/** A stretch of time over the rows from one to another. */
export interface Area extends Span {
  first: string;
  last: string;
}

/** The longest event that begins in a span. `place` is there once it is known. */
export interface Pick extends Span {
  track: string;
  duration: number;
  place?: Place;
  /** Its launch, or the work that it launched. */
  related: Place[];
}

export function pickOf(place: Place): Pick {
  const { track, start_ns, duration_ns } = place;
  return { track, from: start_ns, until: start_ns + 1, duration: duration_ns, place, related: [] };
}

export class Timeline {
  rows!: Rows;
  view: Viewport;
  filter: LaneFilter = "";
  readonly toggled = new Set<string>();
  readonly lanes = new Map<string, Lane>();
  scroll = 0;
  height = 0;
  /** Until the user moves it, the view is the whole session, however that grows. */
  isWhole = true;
  /** While a running session is followed, the length of the view. */
  following: number | null = null;

  pick: Pick | null = null;
  area: Area | null = null;
  /** An area that is still being dragged out, or with no rows a span to zoom to. */
  brush: Area | Span | null = null;
  pointer: { x: number; y: number } | null = null;
  mark: number | null = null;
  search = "";

  private readonly listeners: [Change[], () => void][] = [];

  constructor(
    public outline: Outline,
    readonly signal: AbortSignal,
  ) {
    this.view = new Viewport(this.whole, 0);
    this.layOut();
  }

  get session(): string {
    return this.outline.session.id;
  }

  get isRunning(): boolean {
    return this.outline.session.state === "running";
  }

  get whole(): Span {
    return wholeOf({ from: this.outline.from_ns, until: this.outline.until_ns });
  }

  get visibleRows(): Row[] {
    return this.rows.within(this.scroll, this.scroll + this.height);
  }

  on(changes: Change[], listener: () => void): void {
    this.listeners.push([changes, listener]);
  }

  changed(change: Change): void {
    if (this.signal.aborted) return;
    for (const [changes, listener] of this.listeners) if (changes.includes(change)) listener();
  }

  update(outline: Outline): void {
    const top = this.rows.at(this.scroll);
    this.outline = outline;
    this.layOut();
    // New tracks above must not push aside what is being read.
    if (top && this.scroll > 0)
      this.scrollTo(this.scroll - top.y + (this.rows.withId(top.node.id) ?? top).y);
    this.refit(this.view.width);
    if (!this.isRunning && this.following !== null) this.moveTo(this.view);
  }

  layOut(): void {
    this.rows = new Rows(buildTree(this.outline, this.filter), this.toggled);
    this.changed("rows");
    this.scrollTo(this.scroll);
  }

  resize(width: number, height: number): void {
    this.height = height;
    this.refit(width);
    this.scrollTo(this.scroll);
  }

  moveTo(span: Span): void {
    this.view = new Viewport(confined(span, this.whole), this.view.width);
    this.isWhole = lengthOf(this.view) >= lengthOf(this.whole) * (1 - 1e-9);
    this.following = null;
    this.changed("view");
  }

  follow(length: number): void {
    this.following = length;
    this.refit(this.view.width);
  }

  scrollTo(y: number): void {
    this.scroll = Math.round(clamp(y, 0, this.rows.height - this.height));
    this.changed("view");
  }

  scrollIntoView({ y, height }: Row): void {
    const room = Math.min(48, this.height / 4);
    if (y < this.scroll || y + height > this.scroll + this.height) {
      this.scrollTo(clamp(this.scroll, y + height + room - this.height, y - room));
    }
  }

  /** With `alike`, every group of its kind goes the same way. */
  toggle(node: Node, alike = false): void {
    const folded = this.rows.isFolded(node);
    const nodes = alike
      ? this.rows.all.map((row) => row.node).filter(({ kind }) => kind === node.kind)
      : [node];
    for (const other of nodes) if (this.rows.isFolded(other) === folded) this.flip(other);
    this.layOut();
  }

  select(pick: Pick | null, area: Area | null = null): void {
    this.pick = pick;
    this.area = area;
    this.changed("selection");
  }

  /** Dims what does not match. */
  searchFor(text: string): void {
    this.search = text;
    this.changed("data");
  }

  /** Opens what hides the track, and scrolls to it. */
  reveal(track: string): void {
    if (!this.rows.laneOf(track)) {
      this.filter = "";
      this.layOut();
    }
    const folded = pathOf(this.rows.laneOf(track)).filter((node) => this.rows.isFolded(node));
    folded.forEach((node) => this.flip(node));
    if (folded.length > 0) this.layOut();
    const row = this.rows.withId(track);
    if (row) this.scrollIntoView(row);
  }

  /** Selects it, and brings it into view at the present zoom. */
  goTo(place: Place): void {
    const { from, until } = this.spanOf(place);
    const length = lengthOf(this.view);
    if (until < this.view.from || from > this.view.until)
      this.moveTo(around(from + Math.min(until - from, length / 2) / 2, length));
    this.select(pickOf(place));
    this.reveal(place.track);
  }

  spanOf({ start_ns, duration_ns }: Place): Span {
    const end = duration_ns === NEVER_ENDED ? this.outline.until_ns : start_ns + duration_ns;
    return between(start_ns, Math.max(start_ns, end));
  }

  zoomToSelection(): void {
    const span = this.area ?? (this.pick?.place ? this.spanOf(this.pick.place) : this.pick);
    if (!span) return;
    this.moveTo(
      lengthOf(span) > 0 ? padded(span, this.area ? 0.05 : 0.5) : around(span.from, 10e3),
    );
  }

  /** None if folding or a filter has hidden either end. */
  rowsOf(area: Area): Row[] {
    const [first, last] = [area.first, area.last].map(
      (id) => this.rows.withId(id) ?? this.rows.showing(id),
    );
    return first && last
      ? this.rows.within(Math.min(first.y, last.y), Math.max(first.y, last.y))
      : [];
  }

  /** Readings of a GPU's health come sooner than its work does, and go on without any. */
  private get newestEvent(): number {
    const ends = this.outline.tracks
      .filter((track) => !isCurve(track))
      .map((track) => track.last_end_ns);
    return ends.length > 0 ? Math.max(...ends) : this.outline.until_ns;
  }

  private flip(node: Node): void {
    if (!this.toggled.delete(node.id)) this.toggled.add(node.id);
  }

  private refit(width: number): void {
    let span: Span = this.isWhole ? this.whole : this.view;
    if (this.following !== null) {
      const until = Math.min(this.whole.until, this.newestEvent + this.following / 50);
      span = { from: Math.max(this.whole.from, until - this.following), until };
    }
    this.view = new Viewport(span, width);
    this.changed("view");
  }
}
