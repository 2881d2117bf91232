import { tables, textIn } from "../api/tables";
import { h } from "../dom";
import { printable } from "../format";

/** Stays hidden, unless the session's notes say that its timeline is not a true one. */
export function caveat(session: string, signal: AbortSignal): HTMLElement {
  const element = h("p", { class: "caveat", role: "note", hidden: true });
  tables("Report", { session, sections: ["notes"] }, signal).then(
    (result) => {
      const note = result.rows("notes").find(({ code }) => code === "counter_run");
      if (!note) return;
      element.textContent = printable(textIn(note, "message"));
      element.hidden = false;
    },
    // The overview shows the notes, or why they can't be read.
    () => {},
  );
  return element;
}
