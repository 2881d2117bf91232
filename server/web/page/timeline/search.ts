// Finds events by name on the lanes that are shown, anywhere in the session.
import {
  type Place,
  type Search,
  type Track,
  type Wanted,
  find,
  getMatches,
} from "../api/timeline";
import { fill, h } from "../dom";
import { counted } from "../format";
import { keepUp } from "../live";
import { Latest, sleep } from "../timing";
import { iconButton, searchBox } from "../widgets/controls";
import { messageOf } from "../widgets/states";
import { type Timeline, isSame } from "./model";
import type { LaneFilter } from "./tree";
import { around, lengthOf } from "./viewport";

const LEAST_MATCH_PIXELS = 8;
const TYPING_MS = 200;
const RECOUNT_MS = 2000;
const KINDS: Record<LaneFilter, Track["kind"][]> = {
  "": [],
  gpus: ["stream", "sync"],
  threads: ["range", "api", "mark"],
};

export class Finder {
  readonly element: HTMLElement;
  private readonly status = h("span", { class: "muted", role: "status" });
  private readonly counts: Latest;
  private readonly searches: Latest;
  /** It aborts when something else is wanted. */
  private signal: AbortSignal;
  private queue = Promise.resolve();
  private waiting = 0;
  private total = "";
  private problem = "";
  private lastMatch: Place | undefined;

  constructor(private readonly timeline: Timeline) {
    this.counts = new Latest(timeline.signal);
    this.searches = new Latest(timeline.signal);
    this.signal = this.searches.next();
    const input = searchBox("Find by name", "", (text) => timeline.searchFor(text));
    let shown: string | undefined;
    const refresh = () => {
      const wanted = JSON.stringify(this.wanted ?? null);
      if (input.value !== timeline.search.text) input.value = timeline.search.text;
      if (wanted === shown) return;
      shown = wanted;
      this.signal = this.searches.next();
      this.total = this.problem = "";
      void this.count();
    };
    timeline.on(["data", "rows"], refresh);
    refresh();
    keepUp(timeline.outline.session, timeline.signal, RECOUNT_MS, async () => {
      if (this.wanted) await this.count();
    });
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.find(event.shiftKey ? "previous" : "next");
      if (event.key !== "Escape") return;
      // The text stays, for N to search by.
      event.preventDefault();
      input.blur();
    });
    this.element = h(
      "div",
      { class: "finder", role: "search" },
      input,
      iconButton("up", "Previous match", () => this.find("previous")),
      iconButton("down", "Next match", () => this.find("next")),
      h(
        "button",
        { class: "quiet", title: "The longest match", onclick: () => this.find("longest") },
        "Longest",
      ),
      this.status,
    );
  }

  /** Goes on from the selection or the view, and around the end. */
  find(order: Search["order"]): void {
    const { timeline, wanted } = this;
    if (!wanted) return;
    void this.run(async (signal) => {
      const { session, pick, view } = timeline;
      const from_ns = pick?.from ?? Math.floor(order === "next" ? view.from : view.until);
      const onward =
        order !== "longest" &&
        (await find(session, { ...wanted, order, from_ns, from_track: pick?.track }, signal));
      const place = onward || (await find(session, { ...wanted, order }, signal));
      const show = () => this.show(place, order === "longest");
      // Back returns to where the search began, and not to each match.
      if (!place || isSame(pick?.place, place) || isSame(pick?.place, this.lastMatch)) show();
      else timeline.jump(show);
      this.lastMatch = place;
    });
  }

  /** Searches run in turn, so that each of several quick Enters goes one match further. */
  run(search: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this;
    this.waiting++;
    this.problem = "";
    this.showStatus();
    return (this.queue = this.queue.then(async () => {
      try {
        await search(signal);
      } catch (error) {
        if (!signal.aborted) this.problem = messageOf(error);
      }
      this.waiting--;
      this.showStatus();
    }));
  }

  show(place: Place | undefined, alwaysZoom: boolean): void {
    const { timeline } = this;
    if (!place) return void (this.problem = this.noMatch);
    const span = timeline.spanOf(place);
    const length = lengthOf(span);
    if (length > 0 && (alwaysZoom || length < LEAST_MATCH_PIXELS * timeline.view.pixelNs)) {
      timeline.moveTo(around(span.from + length / 2, length * (alwaysZoom ? 4 : 20)));
    }
    timeline.goTo(place);
  }

  private get wanted(): Wanted | undefined {
    const { search, filter } = this.timeline;
    const kinds = KINDS[filter];
    if (search.isExact) return { kinds, where: { label: search.text } };
    return search.text.trim() ? { kinds, text: search.text.trim() } : undefined;
  }

  private get noMatch(): string {
    return this.timeline.filter ? "No match on these lanes" : "No match";
  }

  private async count(): Promise<void> {
    const { timeline, wanted, status } = this;
    const signal = this.counts.next();
    status.ariaBusy = wanted ? "true" : null;
    this.showStatus();
    if (!wanted) return void (timeline.hiddenMatches = new Set());
    try {
      await sleep(TYPING_MS);
      const { count, labels, isCut } = await getMatches(timeline.session, wanted, signal);
      const matches = `${isCut ? "Over " : ""}${counted(count, "match", "matches")}`;
      this.total = count > 0 ? matches : this.noMatch;
      if (count > 0 && this.problem === this.noMatch) this.problem = "";
      timeline.hiddenMatches = new Set(labels);
      timeline.changed("data");
    } catch (error) {
      if (signal.aborted) return;
      this.total = messageOf(error);
    }
    status.ariaBusy = null;
    this.showStatus();
  }

  private showStatus(): void {
    const text = this.problem || this.total;
    this.status.title = text;
    fill(this.status, this.waiting > 0 ? h("span", { class: "loading" }, "Searching…") : text);
  }
}
