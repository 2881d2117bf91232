// Points at the timeline by time and lane, and reads back what it drew.
import assert from "node:assert/strict";
import { eventually, nanoseconds } from "./browser.mjs";

export class Canvas {
  constructor(tab) {
    this.tab = tab;
    this.page = tab.page;
  }

  async show(session, from, until, settings = {}) {
    await this.tab.go("timeline", { session, from, until, ...settings });
    Object.assign(this, { from, until });
  }

  /** Waits for the URL to hold another view than the last, and returns that. */
  moved() {
    return eventually(async () => {
      const { from, until } = await this.tab.settings();
      const view = { from: Number(from), until: Number(until) };
      assert.ok(
        view.until > view.from && (view.from !== this.from || view.until !== this.until),
        "the view has not moved",
      );
      Object.assign(this, view);
      return { ...view, length: view.until - view.from };
    });
  }

  /** The selected event's name, its rank and its start in microseconds. */
  async selected() {
    await this.page.locator(".panel .facts").waitFor();
    await this.tab.settle();
    const [, rank] = /Rank (\d+) ›/.exec(await this.tab.text(".panel-title")) ?? [];
    const start = nanoseconds((await this.tab.facts(".panel")).Start);
    return [await this.tab.text(".panel-title h2"), Number(rank), start / 1000];
  }

  labels(kind) {
    return this.page.locator(`.label.${kind} > span:first-of-type`).allTextContents();
  }

  bounds() {
    return this.page.locator(".plot-area").boundingBox();
  }

  laneBounds(title) {
    return this.page
      .locator(".label.lane", { has: this.page.getByText(title, { exact: true }) })
      .first()
      .boundingBox();
  }

  async point(time, title) {
    const [plot, lane] = [await this.bounds(), await this.laneBounds(title)];
    return [
      plot.x + (plot.width * (time - this.from)) / (this.until - this.from),
      lane.y + lane.height / 2,
    ];
  }

  async drag(from, to) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 2 });
    await this.page.mouse.up();
    await this.tab.settle();
  }

  /** In each of `parts` equal stretches of a lane, the share that is in a strong colour. */
  async ink(title, parts = 1) {
    const [plot, lane] = [await this.bounds(), await this.laneBounds(title)];
    return this.page.locator("canvas.lanes").evaluate(
      (canvas, { top, height, parts }) => {
        const { data, width } = canvas.getContext("2d").getImageData(0, top, canvas.width, height);
        const inked = Array(parts).fill(0);
        for (let pixel = 0; pixel < data.length / 4; pixel++) {
          const darkest = Math.min(data[4 * pixel], data[4 * pixel + 1], data[4 * pixel + 2]);
          if (darkest < 160) inked[Math.floor(((pixel % width) * parts) / width)]++;
        }
        return inked.map((pixels) => (pixels * parts) / (width * height));
      },
      { top: lane.y - plot.y + 2, height: lane.height - 3, parts },
    );
  }

  /** How far up its lane a curve's line is, in the middle of the view. */
  async level(title) {
    const [plot, lane] = [await this.bounds(), await this.laneBounds(title)];
    return this.page.locator("canvas.lanes").evaluate(
      (canvas, { top, height }) => {
        const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, top, 1, height);
        return 1 - data.findIndex((value) => value < 100) / data.length;
      },
      { top: lane.y - plot.y, height: lane.height },
    );
  }

  /** Whether the selection's frames and arrows touch each of these points. */
  async isMarked(...points) {
    const plot = await this.bounds();
    return this.page.locator("canvas.lanes + canvas").evaluate(
      (canvas, points) =>
        points.map(([x, y]) =>
          canvas
            .getContext("2d")
            .getImageData(x - 2, y - 2, 5, 5)
            .data.some(Boolean),
        ),
      points.map(([x, y]) => [x - plot.x, y - plot.y]),
    );
  }

  picture() {
    return this.page
      .locator(".plot-area canvas")
      .evaluateAll((canvases) => canvases.map((canvas) => canvas.toDataURL()).join());
  }
}
