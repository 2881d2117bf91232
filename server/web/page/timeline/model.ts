// What the timeline shows. Its parts change this, and draw from it.
import { NEVER_ENDED, type Outline, type Place, type Span, isCurve } from "../api/timeline";
import type { Route } from "../route";
import type { Area } from "./area";
import type { Lane } from "./lane";
import { openEndOf } from "./open_ends";
import { type Row, Rows } from "./rows";
import { type LaneFilter, type Node, buildTree, pathOf } from "./tree";
import { Viewport, around, between, clamp, confined, lengthOf, padded, wholeOf } from "./viewport";

export type Change = "rows" | "view" | "data" | "selection" | "pointer";

/** The longest event that begins in a span. `place` is there once it is known. */
export interface Pick extends Span {
  track: string;
  duration: number;
  place?: Place;
  /** Its launch, or the work that it launched. */
  related: Place[];
  /** What was selected before the jump to this. */
  origin?: Place;
}

export function isSame(a: Place | undefined, b: Place | undefined): boolean {
  return !!a && !!b && a.track === b.track && a.start_ns === b.start_ns;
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
  /** With `isExact`, it is one whole name as the lanes show it. Otherwise it is any part of a name. */
  search = { text: "", isExact: false };
  /** Names on the lanes that match only by what they leave out, such as a template's arguments. */
  hiddenMatches: ReadonlySet<string> = new Set();
  /** The last work that was selected, and its launch. A graph's launch has much other work. */
  launched: { work: Place; launch: Place } | null = null;

  private readonly listeners: [Change[], () => void][] = [];

  constructor(
    public outline: Outline,
    private readonly route: Route,
  ) {
    this.view = new Viewport(this.whole, 0);
    this.layOut();
  }

  get signal(): AbortSignal {
    return this.route.signal;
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
    const mayGoOn = this.isRunning || outline.session.state === "interrupted";
    if (!mayGoOn && this.following !== null) this.moveTo(this.view);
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
  searchFor(text: string, isExact = false): void {
    this.search = { text, isExact };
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
  goTo(place: Place, origin?: Place): void {
    const { from, until } = this.spanOf(place);
    const length = lengthOf(this.view);
    if (until < this.view.from || from > this.view.until)
      this.moveTo(around(from + Math.min(until - from, length / 2) / 2, length));
    this.select({ ...pickOf(place), origin });
    this.reveal(place.track);
  }

  /** Back undoes what `move` does. */
  jump(move: () => void): void {
    this.route.push(move);
  }

  jumpTo(place: Place): void {
    this.jump(() => this.goTo(place, this.pick?.place));
  }

  /** Scrolls to it, unless some of it shows. */
  showSelection(): void {
    const { pick, area, rows, scroll, height } = this;
    const shown = [...(pick ? [pick.track] : (area?.tracks ?? []))].flatMap(
      (track) => rows.showing(track) ?? [],
    );
    if (shown[0] && !shown.some((row) => row.y >= scroll && row.y + row.height <= scroll + height))
      this.scrollIntoView(shown[0]);
  }

  spanOf({ track, start_ns, duration_ns }: Place): Span {
    const end =
      duration_ns === NEVER_ENDED ? openEndOf(this.outline, track) : start_ns + duration_ns;
    return between(start_ns, Math.max(start_ns, end));
  }

  zoomToSelection(): void {
    const span = this.area ?? (this.pick?.place ? this.spanOf(this.pick.place) : this.pick);
    if (!span) return;
    this.moveTo(
      lengthOf(span) > 0 ? padded(span, this.area ? 0.05 : 0.5) : around(span.from, 10e3),
    );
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
