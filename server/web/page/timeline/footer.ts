// The line under the timeline: how to move, and whether its gaps can be trusted.
import { h } from "../dom";
import { showHelp } from "../shell/help";

const HINTS = [
  ["Wheel, W, S", "zoom"],
  ["Shift+drag, A, D", "pan"],
  ["Alt+wheel", "scroll"],
  ["Click", "details"],
  ["Drag", "summary"],
];

export function footer(warning: HTMLElement): HTMLElement {
  return h(
    "footer",
    { class: "muted" },
    HINTS.map(([input, effect]) =>
      h("span", { class: "hint" }, h("strong", {}, input), ` ${effect}`),
    ),
    h("button", { class: "plain link", onclick: showHelp }, "All keys"),
    warning,
  );
}
