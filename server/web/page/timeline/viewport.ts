// The stretch of time on the screen.
import type { Span } from "../api/timeline";

const SHORTEST_NS = 10;
/** The room around the records, as a share of their extent. */
const MARGIN = 0.01;

export function lengthOf({ from, until }: Span): number {
  return until - from;
}

export function padded(span: Span, share: number): Span {
  const room = lengthOf(span) * share;
  return { from: span.from - room, until: span.until + room };
}

export function between(a: number, b: number): Span {
  return { from: Math.min(a, b), until: Math.max(a, b) };
}

export function around(middle: number, length: number): Span {
  return { from: middle - length / 2, until: middle + length / 2 };
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** Maps a span to the pixels from 0 to `width`. */
export class Viewport implements Span {
  readonly from: number;
  readonly until: number;

  constructor(
    span: Span,
    readonly width: number,
  ) {
    ({ from: this.from, until: this.until } = span);
  }

  get pixelNs(): number {
    return lengthOf(this) / Math.max(1, this.width);
  }

  x(time: number): number {
    return (time - this.from) / this.pixelNs;
  }

  time(x: number): number {
    return this.from + x * this.pixelNs;
  }

  panned(pixels: number): Span {
    return { from: this.time(pixels), until: this.time(pixels + this.width) };
  }

  /** The time at `x` stays there. */
  zoomed(factor: number, x = this.width / 2): Span {
    const length = Math.max(SHORTEST_NS, lengthOf(this) * factor);
    const from = this.time(x) - (length * x) / Math.max(1, this.width);
    return { from, until: from + length };
  }
}

export function wholeOf(extent: Span): Span {
  return padded(
    { from: extent.from, until: Math.max(extent.until, extent.from + SHORTEST_NS) },
    MARGIN,
  );
}

/** The nearest span that is within `whole`, and not too short. */
export function confined(span: Span, whole: Span): Span {
  const length = clamp(lengthOf(span), SHORTEST_NS, lengthOf(whole));
  const from = clamp((span.from + span.until - length) / 2, whole.from, whole.until - length);
  return { from, until: from + length };
}
