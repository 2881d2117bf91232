// The line under the timeline: how to move, and whether its gaps can be trusted.
import { tables, textIn } from "../api/tables";
import { fill, h } from "../dom";
import { counted, printable, sentence } from "../format";
import { href } from "../route";
import { showHelp } from "../shell/help";
import { repeat, sleep } from "../timing";
import type { Timeline } from "./model";

/** The first picture has the collector to itself. */
const FIRST_LOOK_MS = 1500;
const LOOK_EVERY_MS = 10_000;

const HINTS = [
  ["Wheel, W, S", "zoom"],
  ["Shift+drag, A, D", "pan"],
  ["Alt+wheel", "scroll"],
  ["Click", "details"],
  ["Drag", "summary"],
];

export class Footer {
  readonly element: HTMLElement;
  private readonly warning = h("span", { class: "warning grow", role: "status" });

  constructor(private readonly timeline: Timeline) {
    this.element = h(
      "footer",
      { class: "muted" },
      HINTS.map(([input, effect]) =>
        h("span", { class: "hint" }, h("strong", {}, input), ` ${effect}`),
      ),
      h("button", { class: "plain link", onclick: showHelp }, "All keys"),
      this.warning,
    );
  }

  /** Records that were lost leave a gap, which would read as idle. */
  async watchNotes(): Promise<void> {
    const step = async () => {
      const wasRunning = this.timeline.isRunning;
      await this.showWarnings();
      return wasRunning;
    };
    await sleep(FIRST_LOOK_MS);
    if (await step().catch(() => true)) await repeat(this.timeline.signal, LOOK_EVERY_MS, step);
  }

  private async showWarnings(): Promise<void> {
    const { session, signal } = this.timeline;
    const notes = (await tables("Report", { session, sections: ["notes"] }, signal))
      .rows("notes")
      .filter(({ severity }) => severity !== "info");
    const [first] = notes;
    if (!first) return fill(this.warning);
    const message = printable(sentence(textIn(first, "message")));
    fill(
      this.warning,
      h(
        "a",
        { href: href("overview", { session }), title: message },
        notes.length > 1 && `${counted(notes.length, "warning")}: `,
        message,
      ),
    );
  }
}
