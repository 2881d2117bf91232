// The mouse, on the rows and on the ruler.
import { areaOver } from "./area";
import { type Gesture, type Point, onDrag, pointIn } from "./drag";
import { hitAt, pickOfHit } from "./hit";
import type { Timeline } from "./model";
import { between, clamp } from "./viewport";

const ZOOM_PER_PIXEL = 0.003;
/** A pinch comes as a wheel with Ctrl, in far smaller steps. */
const PINCH_GAIN = 4;
const LINE_PIXELS = 32;

function onWheel(timeline: Timeline, element: HTMLElement, event: WheelEvent): void {
  event.preventDefault();
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [across, down] = [event.deltaX * scale, event.deltaY * scale];
  if (event.altKey) return timeline.scrollTo(timeline.scroll + down);
  if (event.shiftKey || Math.abs(across) > Math.abs(down))
    return timeline.moveTo(timeline.view.panned(across || down));
  const steps = clamp(down * (event.ctrlKey ? PINCH_GAIN : 1), -240, 240);
  timeline.moveTo(
    timeline.view.zoomed(Math.exp(steps * ZOOM_PER_PIXEL), pointIn(element, event).x),
  );
}

function pan(timeline: Timeline, start: Point): Gesture {
  const { view, scroll } = timeline;
  return {
    move: ({ x, y }) => {
      timeline.moveTo(view.panned(start.x - x));
      timeline.scrollTo(scroll + start.y - y);
    },
  };
}

/** Drags out an area of the rows, or on the ruler a span to zoom to. */
function brush(timeline: Timeline, start: Point, onRows: boolean): Gesture {
  const rowY = (y: number) => timeline.scroll + clamp(y, 0, timeline.height);
  const [anchor, anchorY] = [timeline.view.time(start.x), rowY(start.y)];
  return {
    move: ({ x, y }) => {
      const span = between(anchor, timeline.view.time(clamp(x, 0, timeline.view.width)));
      const { from: top, until: bottom } = between(anchorY, rowY(y));
      timeline.brush =
        onRows && span.from < span.until
          ? areaOver(span, timeline.rows.within(top, bottom), timeline.filter)
          : span;
      timeline.changed("selection");
    },
    end: (isDone) => {
      const { brush } = timeline;
      timeline.brush = null;
      if (!isDone || !brush || brush.from === brush.until) timeline.changed("selection");
      else if ("tracks" in brush) timeline.select(null, brush);
      else timeline.moveTo(brush);
    },
  };
}

/**
 * A first click may open the panel under the pointer, or scroll the rows. So the second counts
 * wherever it lands, and does nothing else there. The result tells whether a press is that one.
 */
function onDoubleClick(rows: HTMLElement, signal: AbortSignal, act: () => void): () => boolean {
  let [beganOnRows, isSecond] = [false, false];
  const listen = (type: "mousedown" | "mouseup" | "click", note: (isRepeat: boolean) => void) =>
    addEventListener(
      type,
      (event) => {
        if (type === "mousedown" && event.detail === 1)
          beganOnRows = rows.contains(event.target as Node);
        const isRepeat = beganOnRows && event.detail > 1;
        note(isRepeat);
        if (!isRepeat) return;
        event.preventDefault();
        event.stopPropagation();
      },
      { capture: true, signal },
    );
  listen("mousedown", (isRepeat) => (isSecond = isRepeat));
  listen("mouseup", () => {
    if (isSecond) act();
    isSecond = false;
  });
  listen("click", () => {});
  return () => isSecond;
}

export function attachPointer(timeline: Timeline, rows: HTMLElement, ruler: HTMLElement): void {
  const hover = (point: Point | null) => {
    timeline.pointer = point;
    timeline.changed("pointer");
  };
  for (const element of [rows, ruler]) {
    element.addEventListener("wheel", (event) => onWheel(timeline, element, event), {
      passive: false,
    });
    element.addEventListener("pointermove", (event) => hover(pointIn(rows, event)));
    element.addEventListener("pointerleave", () => hover(null));
  }
  onDrag(ruler, (start) => brush(timeline, start, false));
  const isSecondClick = onDoubleClick(rows, timeline.signal, () => timeline.zoomToSelection());
  onDrag(rows, (start, event) => {
    const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
    // Now, since a followed session moves on before the button is up.
    const pick = pickOfHit(hitAt(timeline, start));
    const click = () => isSecondClick() || timeline.select(pick);
    return { ...(pans ? pan(timeline, start) : brush(timeline, start, true)), click };
  });
}
