import { type Fields, textIn } from "../api/tables";
import { h } from "../dom";
import { printable, sentence } from "../format";
import { badge, card } from "./controls";

export function notesCard(notes: readonly Fields[]): HTMLElement | null {
  if (notes.length === 0) return null;
  return card(
    "Notes",
    h(
      "div",
      { class: "notes" },
      notes.map((note) => [
        badge(textIn(note, "severity")),
        h(
          "p",
          {},
          printable(sentence(textIn(note, "message"))),
          " ",
          h("code", { class: "muted" }, `[${note.code}]`),
        ),
      ]),
    ),
  );
}
