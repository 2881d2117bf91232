// Imports files that are dropped anywhere on the page, or picked.
import { type Identity, importFiles } from "../api/sessions";
import { fill, h } from "../dom";
import { counted, printable, sentence, size } from "../format";
import { href } from "../route";
import { isTabPrivate, keepTabPrivate, store, stored } from "../stored";
import { showDialog } from "../widgets/dialog";
import { icon } from "../widgets/icons";
import { failure, loading } from "../widgets/states";

const MOST_FILES = 4096;
const MOST_BYTES = 8 * 2 ** 30;

/** What this tab shows and does. A new tab begins with the user's last choice. */
let isPrivate = false;

function setPrivate(identity: Identity, choice: boolean): void {
  isPrivate = choice;
  keepTabPrivate(choice ? identity.user : null);
}

function audience(identity: Identity): string {
  if (identity.local) return "";
  return `, which ${isPrivate ? "only you and admins" : "all users"} can read`;
}

function fileOf(entry: FileSystemEntry): Promise<File> {
  return new Promise((...ends) => (entry as FileSystemFileEntry).file(...ends));
}

/** A folder gives the files directly in it, as FOLDER/NAME. The collector picks the profiles. */
async function collect(entry: FileSystemEntry, files: File[]): Promise<void> {
  if (entry.isFile) {
    files.push(await fileOf(entry));
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  while (files.length <= MOST_FILES) {
    const children = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    if (children.length === 0) return;
    for (const child of children) {
      if (child.isFile && !child.name.startsWith("."))
        files.push(new File([await fileOf(child)], `${entry.name}/${child.name}`));
    }
  }
}

async function filesOf(transfer: DataTransfer): Promise<File[]> {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry());
  if (!entries.some((entry) => entry?.isDirectory)) return [...transfer.files];
  const files: File[] = [];
  for (const entry of entries) if (entry) await collect(entry, files);
  return files;
}

// A browser shows no answer that comes before the end of an upload, so the limits are checked here too.
function check(identity: Identity, files: readonly File[], bytes: number): void {
  if (!identity.may_import)
    throw new Error(
      `the role '${identity.role}' can't add sessions. Sign in with a token of the role 'write'.`,
    );
  if (files.length === 0)
    throw new Error(
      "there is no file in what was dropped. Drop the files, or the folder that they are directly in.",
    );
  if (files.length > MOST_FILES || bytes > MOST_BYTES) {
    throw new Error(
      `the page takes ${counted(MOST_FILES, "file")} and ${size(MOST_BYTES)} at most. Use \`kernwire import\`.`,
    );
  }
}

async function runImport(identity: Identity, chosen: Promise<File[]> | File[]): Promise<void> {
  const body = h("div", { class: "stack" }, loading("Listing the files"));
  const dialog = showDialog("Import", body);
  const closed = new AbortController();
  dialog.addEventListener("close", () => closed.abort());
  try {
    const files = await chosen;
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    check(identity, files, bytes);
    const what = `${files.length === 1 ? printable(files[0]!.name) : counted(files.length, "file")} (${size(bytes)})`;
    const bar = h("progress", { value: 0, "aria-label": "Sent" });
    fill(body, `Sending ${what}${audience(identity)}`, bar);
    const { sessions, messages, remarks } = await importFiles(
      files,
      isPrivate,
      closed.signal,
      (share) => {
        if (share < 1) bar.value = share;
        else fill(body, loading(`Reading ${what}`));
      },
    );
    // The session's own notes say what was skipped or cut short.
    if (sessions.length > 1)
      return fill(
        body,
        h("pre", {}, printable(messages)),
        sessions.map((session) =>
          h(
            "a",
            { href: href("overview", { session }), onclick: () => dialog.close() },
            `Open ${session}`,
          ),
        ),
      );
    if (remarks.length === 0) dialog.close();
    fill(
      body,
      remarks.map((remark) => h("p", {}, printable(sentence(remark)))),
    );
    location.hash = href("overview", { session: sessions[0] });
  } catch (error) {
    fill(body, failure(error));
  }
}

function privacyChoice(identity: Identity): HTMLElement {
  const box = h("input", {
    type: "checkbox",
    checked: isPrivate,
    onchange: () => {
      setPrivate(identity, box.checked);
      store("private", isPrivate ? "true" : null);
    },
  });
  const title = "Hide what you pick or drop from all but you and admins";
  return h("label", { title }, box, "Import privately");
}

export function importButton(identity: Identity): HTMLElement {
  const onchange = () => {
    if (input.files?.length) void runImport(identity, [...input.files]);
    input.value = "";
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  return h(
    "span",
    { class: "row" },
    input,
    !identity.local && privacyChoice(identity),
    h("button", { onclick: () => input.click() }, icon("upload"), "Import files"),
  );
}

/** Returns the veil that shows while files are over the page. */
export function acceptDrops(identity: Identity, signal: AbortSignal): HTMLElement {
  if (!identity.local)
    setPrivate(identity, isTabPrivate(identity.user) || stored("private") !== null);
  const veil = h("div", { class: "drop", hidden: true });
  const invite = () => {
    veil.textContent = identity.may_import
      ? `Drop profile files to make one session of them${audience(identity)}`
      : `Your role, '${identity.role}', can't add sessions`;
  };
  const listen = (type: "dragover" | "dragleave" | "drop", act: (transfer: DataTransfer) => void) =>
    addEventListener(
      type,
      (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        veil.hidden = type === "drop" || (type === "dragleave" && !event.relatedTarget);
        act(event.dataTransfer);
      },
      { signal },
    );
  listen("dragover", invite);
  listen("dragleave", () => {});
  listen("drop", (transfer) => void runImport(identity, filesOf(transfer)));
  return veil;
}
