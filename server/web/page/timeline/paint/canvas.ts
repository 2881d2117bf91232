import { theme } from "./palette";

export type Pen = CanvasRenderingContext2D;

/** As of the last `begin`. The browser's own is too slow to ask for each box. */
let pixelRatio = 1;

/** Sizes the canvas, and clears it or fills it with `ground`. The pen works in CSS pixels. */
export function begin(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
  ground?: string,
): Pen {
  pixelRatio = devicePixelRatio;
  const [across, down] = [Math.round(width * pixelRatio), Math.round(height * pixelRatio)];
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  }
  const pen = canvas.getContext("2d", { alpha: !ground })!;
  pen.resetTransform();
  if (ground) box(pen, ground, 0, 0, across, down);
  else pen.clearRect(0, 0, across, down);
  pen.scale(pixelRatio, pixelRatio);
  pen.font = `11px ${theme().sans}`;
  pen.textRendering = "optimizeSpeed"; // which also leaves out ligatures
  pen.textBaseline = "middle";
  return pen;
}

/** To a whole pixel of the screen, so that neighbours leave no seam. */
export function snap(position: number): number {
  return Math.round(position * pixelRatio) / pixelRatio;
}

export function hairline(): number {
  return 1 / pixelRatio;
}

export function box(
  pen: Pen,
  colour: string,
  x: number,
  y: number,
  width: number,
  height: number,
  alpha = 1,
): void {
  pen.globalAlpha = alpha;
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

const letterWidths = new Map<string, number>();

/** As much of the text as fits, or nothing if too little would. */
export function fitted(pen: Pen, text: string, width: number): string {
  let [used, kept, length] = [0, 0, 0];
  for (const letter of text) {
    if (!letterWidths.has(letter)) letterWidths.set(letter, pen.measureText(letter).width);
    used += letterWidths.get(letter)!;
    length += letter.length;
    if (used > width) return kept >= 3 ? `${text.slice(0, kept)}…` : "";
    if (used <= width - 8) kept = length;
  }
  return text;
}

/** Text on a plate, centred on `x` but kept within the canvas. */
export function plate(
  pen: Pen,
  text: string,
  x: number,
  y: number,
  limit: number,
  fill: string,
  ink: string,
): void {
  const width = pen.measureText(text).width + 10;
  const left = Math.round(Math.max(0, Math.min(limit - width, x - width / 2)));
  box(pen, fill, left, y - 8, width, 16);
  pen.fillStyle = ink;
  pen.fillText(text, left + 5, y + 0.5);
}
