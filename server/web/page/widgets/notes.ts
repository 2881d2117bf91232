import { type Fields, textIn } from "../api/tables";
import { h } from "../dom";
import { printable, sentence } from "../format";
import { badge, card } from "./controls";
import { withCode } from "./states";

export function notesCard(notes: readonly Fields[], title = "Notes"): HTMLElement | null {
  if (notes.length === 0) return null;
  return card(
    title,
    h(
      "div",
      { class: "notes" },
      notes.map((note) => [
        badge(textIn(note, "severity")),
        h(
          "p",
          {},
          withCode(printable(sentence(textIn(note, "message")))),
          " ",
          h("code", { class: "muted" }, `[${note.code}]`),
        ),
      ]),
    ),
  );
}
