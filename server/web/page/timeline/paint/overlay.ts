// What lies over the rows: the selection, its arrows, and the pointer's line.
import type { Place, Span } from "../../api/timeline";
import { h } from "../../dom";
import { type Area, rowsOf } from "../area";
import type { Hit } from "../hit";
import type { Timeline } from "../model";
import { clamp } from "../viewport";
import { type Pen, begin, box, snap } from "./canvas";
import { theme } from "./palette";

const MOST_ARROWS = 200;
const OFFSTAGE = 12;

interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

function rectangleOf(timeline: Timeline, track: string, span: Span): Rectangle | undefined {
  const { view, rows } = timeline;
  const row = rows.showing(track);
  if (!row) return undefined;
  const { y, height } = row.bands.find((band) => band.track.id === track) ?? row;
  // An arrow from far away enters at the height of its row.
  const [left, right] = [span.from, span.until].map((time) =>
    snap(clamp(view.x(time), -OFFSTAGE, view.width + OFFSTAGE)),
  ) as [number, number];
  return { x: left, y, width: Math.max(1, right - left), height };
}

function stroke(pen: Pen, path: Path2D, width: number): void {
  pen.lineJoin = pen.lineCap = "round";
  for (const [colour, extra] of [
    [`${theme().surface}b0`, 2],
    [theme().text, 0],
  ] as const) {
    pen.strokeStyle = colour;
    pen.lineWidth = width + extra;
    pen.stroke(path);
  }
}

function frame(pen: Pen, rectangle: Rectangle | undefined, width: number): void {
  if (!rectangle) return;
  const path = new Path2D();
  path.rect(
    rectangle.x - width / 2,
    rectangle.y - width / 2,
    rectangle.width + width,
    rectangle.height + width,
  );
  stroke(pen, path, width);
}

function addArrow(path: Path2D, call: Rectangle, work: Rectangle): void {
  const [fromX, fromY] = [
    clamp(work.x - 12, call.x, call.x + call.width),
    call.y + call.height / 2,
  ];
  const [toX, toY] = [work.x - 2, work.y + work.height / 2];
  const bend = clamp(Math.abs(toX - fromX) / 2, 28, 160);
  path.moveTo(fromX, fromY);
  path.bezierCurveTo(fromX + bend / 2, fromY, toX - bend, toY, toX, toY);
  path.moveTo(toX - 6, toY - 4);
  path.lineTo(toX, toY);
  path.lineTo(toX - 6, toY + 4);
}

function paintPick(pen: Pen, timeline: Timeline, place: Place, related: readonly Place[]): void {
  const locate = (place: Place) => rectangleOf(timeline, place.track, timeline.spanOf(place));
  const own = locate(place);
  const arrows = new Path2D();
  for (const other of related.slice(0, MOST_ARROWS)) {
    const theirs = locate(other);
    frame(pen, theirs, 1);
    if (own && theirs && other.relation === "launch") addArrow(arrows, theirs, own);
    else if (own && theirs) addArrow(arrows, own, theirs);
  }
  frame(pen, own, 2);
  stroke(pen, arrows, 1.5);
}

function paintArea(pen: Pen, { view, rows, scroll, height }: Timeline, area: Area | Span): void {
  const near = rows.within(scroll - height, scroll + 2 * height);
  const [left, right] = [area.from, area.until].map((time) =>
    snap(clamp(view.x(time), -2, view.width + 2)),
  ) as [number, number];
  pen.strokeStyle = theme().accent;
  pen.lineWidth = 1;
  for (const run of "tracks" in area ? rowsOf(area, near) : [near]) {
    const [first, last] = [run[0], run.at(-1)];
    if (!first || !last) continue;
    const height = last.y + last.height - first.y;
    box(pen, theme().accent, left, first.y, right - left, height, 0.18);
    pen.strokeRect(left + 0.5, first.y + 0.5, right - left, height - 1);
  }
}

function move(element: HTMLElement, rectangle: Rectangle | null | undefined): void {
  element.hidden = !rectangle;
  if (!rectangle) return;
  const { x, y, width, height } = rectangle;
  Object.assign(element.style, {
    translate: `${x}px ${y}px`,
    width: `${width}px`,
    height: `${height}px`,
  });
}

export class Overlay {
  private readonly canvas = h("canvas");
  // What follows the pointer is no part of the canvas, which costs a screenful to draw again.
  private readonly line = h("div", { class: "pointer-line", hidden: true });
  private readonly frame = h("div", { class: "pointed", hidden: true });
  readonly elements = [this.canvas, this.line, this.frame];

  constructor(private readonly timeline: Timeline) {}

  point(hit: Hit | undefined): void {
    const { timeline } = this;
    const { pointer, height, scroll } = timeline;
    const pointed =
      hit && "place" in hit
        ? rectangleOf(timeline, hit.track.id, timeline.spanOf(hit.place))
        : undefined;
    move(this.line, pointer && { x: snap(pointer.x), y: 0, width: 1, height });
    move(this.frame, pointed && { ...pointed, y: pointed.y - scroll });
  }

  paint(): void {
    const { timeline, canvas } = this;
    const { view, height, pick, mark } = timeline;
    const area = timeline.brush ?? timeline.area;
    canvas.hidden = !area && !pick?.place && mark === null;
    if (canvas.hidden) return;
    const pen = begin(canvas, view.width, height);
    if (mark !== null) box(pen, theme().bad, snap(view.x(mark)) - 1, 0, 2, height);
    pen.translate(0, -timeline.scroll);
    if (area) paintArea(pen, timeline, area);
    if (pick?.place) paintPick(pen, timeline, pick.place, pick.related);
  }
}
