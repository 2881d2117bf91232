// Reads what the CLI prints for people, and holds the page's tables against it.
import assert from "node:assert/strict";
import { kernwire } from "./browser.mjs";

function plain(markdown) {
  return markdown
    .replace(/\\(.)|(`+) ?(.*?) ?\2/g, (_, escaped, _ticks, code) => escaped ?? code)
    .trim();
}

/** Each table of a command's output, by its title: its rows by heading, and the lines under it. */
export function printedTables(...args) {
  const parts = kernwire(...args, "--format", "markdown").split(/^### /m);
  return Object.fromEntries(
    parts.slice(1).map((part) => {
      const [title, ...lines] = part.split("\n");
      const [headings, , ...rows] = lines
        .filter((line) => line.startsWith("| "))
        .map((line) => line.slice(1, -1).split(/ \|/).map(plain));
      const table = {
        rows: rows.map((row) => Object.fromEntries(headings.map((name, at) => [name, row[at]]))),
        notes: lines.filter((line) => line.startsWith("- ")).map((line) => plain(line.slice(2))),
      };
      return [title, table];
    }),
  );
}

/** The page's row, less its link and with its long texts cut, as the CLI prints `printed`. */
export function asPrinted({ "": _link, ...shown }, printed) {
  for (const [heading, text] of Object.entries(shown)) {
    const start = printed?.[heading]?.endsWith("…") && printed[heading].slice(0, -1);
    if (start && text.startsWith(start)) shown[heading] = printed[heading];
    else shown[heading] = text === "–" ? "" : text.replaceAll("–", "-").trim();
  }
  return shown;
}

/** The page may hold back all but its first 40 rows. */
export function assertSameRows(shown, printed, what) {
  assert.ok(shown.length >= Math.min(40, printed.length), what);
  shown.forEach((row, index) => {
    const [actual, expected] = [asPrinted(row, printed[index]), printed[index]];
    assert.deepEqual({ what, ...actual }, { what, ...expected });
  });
}
