import { h } from "../dom";
import { showDialog } from "../widgets/dialog";

const CONTROLS: Record<string, [inputs: string[], effect: string][]> = {
  Everywhere: [
    [["1", "…", "6"], "Go to a page"],
    [["/"], "Search"],
    [["?"], "Show this"],
    [["Ctrl+Enter"], "Run the SQL"],
  ],
  "Timeline, by mouse": [
    [["Wheel"], "Zoom; with Alt or over the names, scroll"],
    [["Shift+drag", "Shift+wheel"], "Pan"],
    [["Drag"], "Summarise a selection; on the ruler, zoom to it"],
    [["Click"], "Show an event, and its launch"],
    [["Double click"], "Zoom to an event"],
  ],
  "Timeline, by keyboard": [
    [["W", "S"], "Zoom in and out"],
    [["A", "D"], "Pan"],
    [["←", "→", "↑", "↓"], "Select the next event that way"],
    [["L"], "Go between a launch and its work"],
    [["Alt+←"], "Return from a jump"],
    [["F"], "Zoom to the selection"],
    [["0"], "Show the whole session"],
    [["V"], "Summarise the view"],
    [["N", "Shift+N"], "Next and previous match"],
    [["Esc"], "Clear the selection"],
  ],
};

export function showHelp(): void {
  showDialog(
    "Keyboard and mouse",
    Object.entries(CONTROLS).map(([title, controls]) =>
      h(
        "section",
        {},
        h("h3", {}, title),
        h(
          "dl",
          { class: "controls" },
          controls.map(([inputs, effect]) => [
            h(
              "dt",
              {},
              inputs.map((input) => (input === "…" ? input : h("kbd", {}, input))),
            ),
            h("dd", {}, effect),
          ]),
        ),
      ),
    ),
  );
}
