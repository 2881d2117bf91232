// Finds events by name, anywhere in the session.
import { type Place, type Search, find } from "../api/timeline";
import { fill, h } from "../dom";
import { Latest } from "../timing";
import { iconButton, searchBox } from "../widgets/controls";
import { messageOf } from "../widgets/states";
import { longestWork } from "./longest_work";
import type { Timeline } from "./model";
import { around, lengthOf } from "./viewport";

const LEAST_MATCH_PIXELS = 8;

export class Finder {
  readonly element: HTMLElement;
  private readonly status = h("span", { class: "muted", role: "status" });
  private readonly searches: Latest;

  constructor(private readonly timeline: Timeline) {
    this.searches = new Latest(timeline.signal);
    const input = searchBox("Find by name", timeline.search, (text) => {
      this.searches.next();
      fill(this.status);
      timeline.searchFor(text);
    });
    timeline.on(["data"], () => {
      if (input.value !== timeline.search) input.value = timeline.search;
    });
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") void this.find(event.shiftKey ? "previous" : "next");
      if (event.key !== "Escape") return;
      // The text stays, for N to search by.
      event.preventDefault();
      input.blur();
    });
    this.element = h(
      "div",
      { class: "finder", role: "search" },
      input,
      iconButton("up", "Previous match", () => void this.find("previous")),
      iconButton("down", "Next match", () => void this.find("next")),
      h(
        "button",
        { class: "quiet", title: "The longest match", onclick: () => void this.find("longest") },
        "Longest",
      ),
      this.status,
    );
  }

  /** Goes on from the selection or the view, and around the end. */
  async find(order: Search["order"]): Promise<void> {
    const { session, search, pick, view } = this.timeline;
    const text = search.trim();
    if (!text) return;
    const from_ns = pick?.from ?? Math.floor(order === "next" ? view.from : view.until);
    const anywhere = { text, exact: false, order };
    await this.run(order === "longest", async (signal) => {
      const onward =
        order !== "longest" &&
        (await find(session, { ...anywhere, from_ns, from_track: pick?.track }, signal));
      if (onward) return onward;
      if (order !== "longest")
        fill(this.status, h("span", { class: "loading" }, "Searching from the other end…"));
      return find(session, anywhere, signal);
    });
  }

  /** For a row of a report. */
  findLongest(text: string): Promise<void> {
    return this.run(true, (signal) =>
      find(this.timeline.session, { text, exact: true, order: "longest" }, signal),
    );
  }

  findWork(kind: string): Promise<void> {
    return this.run(true, (signal) => longestWork(this.timeline.outline, kind, signal));
  }

  private async run(
    alwaysZoom: boolean,
    search: (signal: AbortSignal) => Promise<Place | undefined>,
  ): Promise<void> {
    const signal = this.searches.next();
    fill(this.status, h("span", { class: "loading" }, "Searching…"));
    try {
      const place = await search(signal);
      fill(this.status, !place && "No match");
      if (place) this.show(place, alwaysZoom);
    } catch (error) {
      if (!signal.aborted) fill(this.status, messageOf(error));
    }
  }

  private show(place: Place, alwaysZoom: boolean): void {
    const { timeline } = this;
    const span = timeline.spanOf(place);
    const length = lengthOf(span);
    if (length > 0 && (alwaysZoom || length < LEAST_MATCH_PIXELS * timeline.view.pixelNs)) {
      timeline.moveTo(around(span.from + length / 2, length * (alwaysZoom ? 4 : 20)));
    }
    timeline.goTo(place);
  }
}
