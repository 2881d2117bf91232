// Each kernel's arithmetic rate against its arithmetic for each byte of DRAM, on logarithmic axes.
import { h, svg } from "../dom";
import { percent, printable, real, sentence, size } from "../format";

export interface Point {
  name: string;
  label: string;
  precision: string;
  roof: string | null;
  roof_share: number | null;
  flops_per_byte: number | null;
  flops_per_second: number;
  peak_flops_per_second: number | null;
  peak_bytes_per_second: number | null;
}

type Placed = Point & { flops_per_byte: number };
type Box = readonly [left: number, top: number, right: number, bottom: number];

const [WIDTH, HEIGHT] = [900, 380];
const [LEFT, TOP, RIGHT, BOTTOM] = [62, 12, WIDTH - 20, HEIGHT - 42];
const MOST_POINTS = 200;
const MOST_TICKS = 8;
const LONGEST_LABEL = 28;
const LETTER_WIDTH = 6.5;
// A shape as well as a colour tells each precision.
const SHAPES: Record<string, string> = {
  single: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  double: "M-4.5-4.5h9v9h-9z",
  half: "M0-6l6 10h-12z",
  tensor: "M0-6.5l6.5 6.5-6.5 6.5-6.5-6.5z",
};

function prefixed(value: number, unit: string): string {
  const step = Math.min(6, Math.max(0, Math.floor(Math.log10(value) / 3 + 1e-9)));
  const number = real(Number((value / 1000 ** step).toPrecision(3)));
  return `${number} ${step > 0 ? "kMGTPE"[step - 1] : ""}${unit}`.trim();
}

/** Whole decades, with some room around the values. */
class Axis {
  private readonly first: number;
  private readonly last: number;

  constructor(
    values: readonly number[],
    private readonly start: number,
    private readonly end: number,
  ) {
    this.first = Math.floor(Math.log10(Math.min(...values) / 1.5));
    this.last = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  }

  get least(): number {
    return 10 ** this.first;
  }

  at(value: number): number {
    const share = (Math.log10(value) - this.first) / (this.last - this.first);
    return this.start + share * (this.end - this.start);
  }

  ticks(): number[] {
    const step = Math.ceil((this.last - this.first) / MOST_TICKS);
    const length = Math.floor((this.last - this.first) / step) + 1;
    return Array.from({ length }, (_, index) => 10 ** (this.first + index * step));
  }
}

/** Keeps texts off each other and inside the plot. */
class Room {
  private readonly taken: Box[] = [];

  reserve(box: Box): void {
    this.taken.push(box);
  }

  /** The text at the first free place around the point, if there is one. */
  write(text: string, x: number, y: number, attributes = {}): SVGElement | undefined {
    const width = text.length * LETTER_WIDTH;
    const place = [y, y + 13, y - 13]
      .flatMap((middle) =>
        [x + 9, x - 9 - width].map((left): Box => [left, middle - 6, left + width, middle + 6]),
      )
      .find((box) => box[0] > LEFT && box[2] < RIGHT && box[3] < BOTTOM && this.isFree(box));
    if (!place) return undefined;
    this.reserve(place);
    const [edge, anchor] = place[0] > x ? [place[0], "start"] : [place[2], "end"];
    return svg("text", { x: edge, y: place[3] - 2, "text-anchor": anchor, ...attributes }, text);
  }

  private isFree([left, top, right, bottom]: Box): boolean {
    return this.taken.every(
      (box) => box[2] <= left || box[0] >= right || box[3] <= top || box[1] >= bottom,
    );
  }
}

function frame(x: Axis, y: Axis): SVGElement[] {
  const caption = (text: string, transform: string) =>
    svg("text", { transform, "text-anchor": "middle" }, text);
  return [
    ...x
      .ticks()
      .flatMap((tick) => [
        svg("path", { class: "grid", d: `M${x.at(tick)} ${TOP}V${BOTTOM}` }),
        caption(
          tick < 1e3 ? real(tick) : prefixed(tick, ""),
          `translate(${x.at(tick)} ${BOTTOM + 16})`,
        ),
      ]),
    ...y
      .ticks()
      .flatMap((tick) => [
        svg("path", { class: "grid", d: `M${LEFT} ${y.at(tick)}H${RIGHT}` }),
        svg("text", { x: LEFT - 6, y: y.at(tick) + 4, "text-anchor": "end" }, prefixed(tick, "")),
      ]),
    caption(
      "Floating-point operations for each byte of DRAM",
      `translate(${(LEFT + RIGHT) / 2} ${HEIGHT - 6})`,
    ),
    caption("FLOP/s", `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)`),
  ];
}

function roofs(
  peaks: ReadonlyMap<string, number>,
  bandwidth: number,
  x: Axis,
  y: Axis,
  room: Room,
): SVGElement[] {
  if (peaks.size === 0) return [];
  const onSlope = (rate: number) => [x.at(rate / bandwidth), y.at(rate)] as const;
  const [footX, footY] = onSlope(Math.max(y.least, x.least * bandwidth));
  const [ridgeX, ridgeY] = onSlope(Math.max(...peaks.values()));
  const angle = (Math.atan2(ridgeY - footY, ridgeX - footX) * 180) / Math.PI;
  const transform = `translate(${footX} ${footY}) rotate(${angle})`;
  return [
    svg("path", { class: "roof", d: `M${footX} ${footY}L${ridgeX} ${ridgeY}` }),
    svg("text", { x: 16, y: -8, transform }, `DRAM, ${size(bandwidth)}/s`),
    ...[...peaks].flatMap(([precision, peak]) => {
      const [left, level] = onSlope(peak);
      const text = room.write(
        `${sentence(precision)}, ${prefixed(peak, "FLOP/s")}`,
        RIGHT,
        level - 9,
      );
      room.reserve([left, level - 1, RIGHT, level + 1]);
      const line = svg("path", {
        class: "roof",
        "data-precision": precision,
        d: `M${left} ${level}H${RIGHT}`,
      });
      return text ? [line, text] : [line];
    }),
  ];
}

function marker(point: Placed, x: number, y: number, choose: (name: string) => void): SVGElement {
  const { label, name, precision, roof, roof_share, flops_per_second, flops_per_byte } = point;
  const title =
    `${printable(label)}: ${prefixed(flops_per_second, "FLOP/s")} (${precision}) at ${real(flops_per_byte)} FLOP/B` +
    (roof_share === null ? "" : `, ${percent(roof_share)} of the ${roof} roof`);
  return svg(
    "path",
    {
      class: "point",
      "data-precision": precision,
      d: SHAPES[precision],
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: 0,
      "aria-label": title,
      onclick: () => choose(name),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        // Or the key would also press the button that gets the focus.
        event.preventDefault();
        choose(name);
      },
    },
    svg("title", {}, title),
  );
}

/** Peaks follow the clock, which varies. Each roof is drawn at its highest. */
export function roofline(
  all: readonly Point[],
  choose: (name: string) => void,
): HTMLElement | undefined {
  const points = all
    .filter((point): point is Placed => (point.flops_per_byte ?? 0) > 0)
    .slice(0, MOST_POINTS);
  if (points.length === 0) return undefined;
  const bandwidth = Math.max(...points.map((point) => point.peak_bytes_per_second ?? 0));
  const peaks = new Map<string, number>();
  for (const { precision, peak_flops_per_second: peak } of points) {
    if (peak && bandwidth) peaks.set(precision, Math.max(peak, peaks.get(precision) ?? 0));
  }
  // Each roof shows a decade of its slope.
  const ridges = [...peaks.values()].flatMap((peak) => [
    peak / bandwidth / 10,
    (2 * peak) / bandwidth,
  ]);
  const x = new Axis([...points.map((point) => point.flops_per_byte), ...ridges], LEFT, RIGHT);
  const rates = [...peaks.values()].flatMap((peak) => [peak / 10, peak]);
  const y = new Axis([...points.map((point) => point.flops_per_second), ...rates], BOTTOM, TOP);
  const places = points.map(
    (point) => [point, x.at(point.flops_per_byte), y.at(point.flops_per_second)] as const,
  );
  const room = new Room();
  const lines = roofs(peaks, bandwidth, x, y, room);
  for (const [, left, top] of places) room.reserve([left - 5, top - 5, left + 5, top + 5]);
  const labels = places.map(([{ label }, left, top]) => {
    const text = printable(label);
    const brief = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
    return room.write(brief, left, top, { class: "name" });
  });
  const leftOut = all.length - points.length;
  return h(
    "figure",
    { class: "roofline" },
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": "Roofline" },
      frame(x, y),
      lines,
      labels,
      places.map(([point, left, top]) => marker(point, left, top, choose)),
    ),
    h(
      "figcaption",
      { class: "muted" },
      "A kernel near the slope is held back by DRAM, and one near its flat roof by arithmetic. Far below both, something else limits it.",
      leftOut > 0 && ` Left out, for having no DRAM traffic or the least time: ${leftOut}.`,
    ),
  );
}
