// Lays out the canvases and the names, and draws each at most once a frame.
import { fill, h } from "../dom";
import { failure } from "../widgets/states";
import { Feed } from "./feed";
import { hitAt } from "./hit";
import { Labels } from "./labels";
import { Minimap } from "./minimap";
import type { Timeline } from "./model";
import { paintLanes } from "./paint/lanes";
import { Overlay } from "./paint/overlay";
import { axisOf, originText, paintRuler } from "./paint/ruler";
import { attachPointer } from "./pointer";
import { showTooltip } from "./tooltip";
import { pathOf } from "./tree";

const DESCRIPTION = "Timeline. W and S zoom, A and D pan, and the arrow keys select events.";

export class Stage {
  readonly element: HTMLElement;
  readonly minimap: Minimap;
  private readonly feed: Feed;
  private readonly labels: Labels;
  private readonly overlay: Overlay;
  private readonly ruler = h("canvas", { class: "ruler", "aria-hidden": "true" });
  private readonly lanes = h("canvas", { class: "lanes" });
  private readonly tooltip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
  private readonly plot = h("div", {
    class: "plot-area",
    tabindex: 0,
    role: "application",
    "aria-label": DESCRIPTION,
  });
  private readonly crumbs = h("span", { class: "grow" });
  private readonly origin = h("span", { class: "origin" });
  private readonly problem = h("div", { class: "problem" });
  private readonly screen = h("div", { class: "screen" });
  private readonly content = h("div", {}, this.screen);
  private readonly scroller = h("div", { class: "rows" }, this.content);
  private shownError: unknown;
  private frame = 0;
  private isStale = true;
  private isSelectionStale = true;
  private scrolled = 0;

  constructor(private readonly timeline: Timeline) {
    this.feed = new Feed(timeline);
    this.labels = new Labels(timeline);
    this.minimap = new Minimap(timeline);
    this.overlay = new Overlay(timeline);
    this.plot.append(this.lanes, ...this.overlay.elements, this.tooltip);
    this.screen.append(h("div", { class: "labels" }, this.labels.element), this.plot);
    this.element = h(
      "div",
      { class: "stage", "aria-busy": "true" },
      h(
        "div",
        { class: "axis" },
        h("div", { class: "corner muted" }, "Whole session"),
        this.minimap.canvas,
      ),
      h(
        "div",
        { class: "axis" },
        h("div", { class: "corner" }, this.crumbs, this.origin),
        this.ruler,
      ),
      this.scroller,
      this.problem,
    );

    attachPointer(timeline, this.plot, this.ruler);
    this.scroller.addEventListener("scroll", () => {
      // Not the echo of what `draw` has set, which may be out of date by now.
      if (this.scroller.scrollTop !== this.scrolled)
        timeline.scrollTo((this.scrolled = this.scroller.scrollTop));
    });
    const observer = new ResizeObserver(() => {
      this.measure();
      this.draw();
    });
    observer.observe(this.scroller);
    timeline.signal.addEventListener("abort", () => observer.disconnect());
    timeline.on(["rows", "view", "data"], () => this.redraw(true));
    timeline.on(["selection"], () => (this.isSelectionStale = true));
    timeline.on(["selection", "pointer"], () => this.redraw(false));
    addEventListener("themechange", () => this.redraw(true), { signal: timeline.signal });
  }

  measure(): void {
    if (!this.element.isConnected) return;
    this.screen.style.height = `${this.scroller.clientHeight}px`;
    this.timeline.resize(this.plot.clientWidth, this.scroller.clientHeight);
  }

  private redraw(rowsToo: boolean): void {
    this.isStale ||= rowsToo;
    if (rowsToo) this.element.ariaBusy = "true";
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  private draw(): void {
    const { timeline } = this;
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    if (timeline.signal.aborted || timeline.view.width === 0) return;
    if (this.isStale || this.isSelectionStale) this.overlay.paint();
    this.isSelectionStale = false;
    if (this.isStale) this.drawRows();
    const hit =
      timeline.pointer && timeline.pointer.y >= 0 && !timeline.brush
        ? hitAt(timeline, timeline.pointer)
        : undefined;
    this.overlay.point(hit);
    paintRuler(this.ruler, timeline);
    this.minimap.paint();
    showTooltip(this.tooltip, timeline, hit);
  }

  private drawRows(): void {
    const { timeline, feed } = this;
    this.isStale = false;
    this.content.style.height = `${Math.max(timeline.height, timeline.rows.height)}px`;
    if (Math.abs(this.scroller.scrollTop - timeline.scroll) >= 1) {
      this.scroller.scrollTop = timeline.scroll;
      this.scrolled = this.scroller.scrollTop;
    }
    this.labels.update();
    paintLanes(this.lanes, timeline);
    const origin = originText(axisOf(timeline.view));
    const crumbs = pathOf(timeline.visibleRows[0]?.node.parent)
      .map((node) => node.title)
      .join(" › ");
    this.origin.textContent = origin;
    this.crumbs.textContent = this.crumbs.title = crumbs;
    if (feed.error !== this.shownError)
      fill(this.problem, !!feed.error && failure(feed.error, () => feed.wake()));
    this.shownError = feed.error;
    this.element.ariaBusy = String(!feed.isCurrent && !feed.error);
  }
}
