import { type Child, h } from "../dom";
import { iconButton } from "./controls";

export function showDialog(title: string, ...children: Child[]): HTMLDialogElement {
  const dialog: HTMLDialogElement = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "div",
      { class: "stack" },
      h(
        "div",
        { class: "row" },
        h("h2", { class: "grow" }, title),
        iconButton("close", "Close", () => dialog.close()),
      ),
      children,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
