// The session's notes that bear on the picture. Records that were lost leave a gap, which would read as idle.
import { type Fields, tables, textIn } from "../api/tables";
import { fill, h } from "../dom";
import { counted, printable, sentence } from "../format";
import { keepUp } from "../live";
import { href } from "../route";
import { sleep } from "../timing";
import type { Timeline } from "./model";

/** The first picture has the collector to itself, for this long at most. */
const FIRST_LOOK_MS = 1500;
const LOOK_EVERY_MS = 10_000;

export class Notes {
  /** Stays hidden, unless the timeline is not a true one. */
  readonly caveat = h("p", { class: "caveat", role: "note", hidden: true });
  readonly warning = h("span", { class: "warning grow", role: "status" });

  constructor(private readonly timeline: Timeline) {}

  async watch(): Promise<void> {
    const { timeline } = this;
    const { session, signal } = timeline;
    const step = async () => {
      this.show((await tables("Report", { session, sections: ["notes"] }, signal)).rows("notes"));
    };
    await Promise.race([
      sleep(FIRST_LOOK_MS),
      new Promise<void>((resolve) => timeline.on(["data"], resolve)),
    ]);
    const shown = timeline.outline.session;
    const hasFailed = await step().catch(() => true);
    // After a failure, look again even if the session has ended.
    keepUp(hasFailed ? { ...shown, state: "running" } : shown, signal, LOOK_EVERY_MS, step);
  }

  private show(notes: readonly Fields[]): void {
    const messageOf = (note: Fields) => printable(sentence(textIn(note, "message")));
    const caveat = notes.find(({ code }) => code === "counter_run");
    this.caveat.hidden = !caveat;
    fill(this.caveat, caveat && messageOf(caveat));

    const warnings = notes.filter((note) => note.severity !== "info" && note !== caveat);
    const [first] = warnings;
    fill(
      this.warning,
      first &&
        h(
          "a",
          { href: href("overview", { session: this.timeline.session }), title: messageOf(first) },
          warnings.length > 1 && `${counted(warnings.length, "warning")}: `,
          messageOf(first),
        ),
    );
  }
}
