/** How far a press may move and still be a click, in pixels. */
const SLACK = 4;

export interface Point {
  x: number;
  y: number;
}

export interface Gesture {
  move: (point: Point) => void;
  /** After a drag, or when the browser takes the pointer away. */
  end?: (isDone: boolean) => void;
  click?: () => void;
}

export function pointIn(element: Element, event: MouseEvent): Point {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Each press on the element begins the gesture that `begin` returns. */
export function onDrag(
  element: HTMLElement,
  begin: (start: Point, event: PointerEvent) => Gesture,
): void {
  element.addEventListener("pointerdown", (press) => {
    if (press.button > 1) return;
    const start = pointIn(element, press);
    const gesture = begin(start, press);
    const released = new AbortController();
    const listen = (
      type: "pointermove" | "pointerup" | "pointercancel",
      act: (event: PointerEvent) => void,
    ) => element.addEventListener(type, act, { signal: released.signal });
    let hasMoved = false;
    element.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => {
      hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > SLACK;
      if (hasMoved) gesture.move(pointIn(element, event));
    });
    listen("pointerup", () => {
      released.abort();
      if (hasMoved) gesture.end?.(true);
      else gesture.click?.();
    });
    listen("pointercancel", () => {
      released.abort();
      gesture.end?.(false);
    });
  });
}
