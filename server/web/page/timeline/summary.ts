// What began in a selected area, by name.
import { type Fields, numberIn, textIn } from "../api/tables";
import { type Category, MOST_SUMMED_TRACKS, getSummary, isCurve } from "../api/timeline";
import { fill, h } from "../dom";
import { count, duration, instant, printable } from "../format";
import { href } from "../route";
import { recall, remember } from "../visit";
import { numeric, share, wide } from "../widgets/columns";
import { tabs } from "../widgets/controls";
import { empty, load } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import type { Area } from "./area";
import type { Timeline } from "./model";
import { colourOf } from "./paint/palette";
import { flameGraphLink } from "./stacks";
import { lengthOf } from "./viewport";

// Times add up only within each of these.
const KINDS: [title: string, categories: Category[]][] = [
  ["GPU work", ["kernel", "communication", "memcpy", "memset"]],
  ["Ranges", ["range"]],
  ["API calls", ["api"]],
  ["Syncs", ["sync"]],
  ["Marks", ["mark"]],
];
const CHOSEN_KIND = "summary kind";

function sum(rows: readonly Fields[], column: string): number {
  return rows.reduce((total, row) => total + numberIn(row, column), 0);
}

function tableOf(rows: readonly Fields[], highlight: (name: string) => void): HTMLElement {
  const total = sum(rows, "total_ns");
  const shares = rows.map((row) => ({
    ...row,
    share: total > 0 && row.total_ns !== null ? numberIn(row, "total_ns") / total : null,
  }));
  return new Table({ label: "Summary", columns: columns(highlight), sort: "-total_ns" }).show(
    shares,
  );
}

function columns(highlight: (name: string) => void): Column<Fields>[] {
  const names = wide("label", "Name", "name");
  const swatch = (row: Fields) => {
    const { fill } = colourOf({ text: textIn(row, "label"), category: row.category as Category });
    return h("span", { class: "swatch", style: { background: fill } });
  };
  return [
    {
      ...names,
      cell: (row) =>
        h(
          "button",
          { class: "plain", onclick: () => highlight(textIn(row, "label")) },
          swatch(row),
          names.cell(row),
          row.name !== row.label &&
            h("span", { class: "muted signature" }, printable(textIn(row, "name").slice(0, 300))),
        ),
    },
    share("share", "Time"),
    ...["total_ns", "count", "mean_ns", "min_ns", "max_ns"].map((key) => numeric(key)),
  ];
}

export function showSummary(
  timeline: Timeline,
  area: Area,
  title: HTMLElement,
  body: HTMLElement,
  signal: AbortSignal,
): void {
  const { session } = timeline;
  const length = lengthOf(area);
  const tracks = timeline.outline.tracks.filter(
    (track) => area.tracks.has(track.id) && !isCurve(track),
  );
  const time = (ns: number) => instant(ns, length / 100, area.until);
  const kindTabs = h("div");
  const highlight = (name: string) => {
    const { text, isExact } = timeline.search;
    if (isExact && name === text) timeline.searchFor("");
    else timeline.searchFor(name, true);
  };
  fill(
    title,
    h("h2", {}, duration(length)),
    h("span", { class: "muted" }, `What began from ${time(area.from)} to ${time(area.until)}`),
    kindTabs,
    h(
      "a",
      { href: href("overview", { session, from: area.from, until: area.until }) },
      "Report on this time",
    ),
    flameGraphLink(timeline, area),
  );
  void load(body, "Adding up", signal, async () => {
    if (tracks.length === 0) return empty("The selection has no lane of events");
    if (tracks.length > MOST_SUMMED_TRACKS)
      return empty(
        `The selection has over ${count(MOST_SUMMED_TRACKS)} lanes`,
        "Select fewer, or report on this time.",
      );
    const ids = tracks.map((track) => track.id);
    const result = await getSummary(session, ids, area, signal);
    const names = result.rows("summary");
    const warning =
      result.table("summary").truncated &&
      h(
        "p",
        { class: "caveat" },
        `Only the ${count(names.length)} names with the most time are counted. Select less to count all.`,
      );
    const kinds = KINDS.map(([title, categories]) => ({
      title,
      rows: names.filter((row) => categories.includes(row.category as Category)),
    })).filter(({ rows }) => rows.length > 0);
    if (!kinds[0]) return empty("Nothing begins in the selection");
    const options = kinds.map(
      ({ title, rows }, index) =>
        [String(index), `${title} (${count(sum(rows, "count"))})`] as const,
    );
    const contents = (index: number) => [warning, tableOf(kinds[index]!.rows, highlight)];
    const chosen = Math.max(
      0,
      kinds.findIndex(({ title }) => title === recall(CHOSEN_KIND)),
    );
    fill(
      kindTabs,
      tabs("Kinds", options, String(chosen), (index) => {
        remember(CHOSEN_KIND, kinds[Number(index)]!.title);
        fill(body, contents(Number(index)));
      }),
    );
    return contents(chosen);
  });
}
