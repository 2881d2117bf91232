// What began in a selected area, by name.
import { type Fields, numberIn, textIn } from "../api/tables";
import { type Category, getSummary, isCurve } from "../api/timeline";
import { fill, h } from "../dom";
import { counted, duration, instant } from "../format";
import { href } from "../route";
import { numeric, share, text, wide } from "../widgets/columns";
import { empty, load } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import type { Area, Timeline } from "./model";
import { colourOf } from "./paint/palette";
import { lengthOf } from "./viewport";

function columns(): Column<Fields>[] {
  const names = wide("label", "Name", "name");
  const swatch = (row: Fields) => {
    const { fill } = colourOf({ text: textIn(row, "label"), category: row.category as Category });
    return h("span", { class: "swatch", style: { background: fill } });
  };
  return [
    { ...names, cell: (row) => [swatch(row), names.cell(row)] },
    text("category", "Kind"),
    share("share", "Of the selection"),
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
  const rows = timeline.rowsOf(area).filter(({ node, folded }) => folded || node.kind === "lane");
  const tracks = rows.flatMap((row) => row.node.tracks).filter((track) => !isCurve(track));
  const time = (ns: number) => instant(ns, length / 100, area.until);
  const tally = h("span", { class: "muted" }, `${time(area.from)} to ${time(area.until)}`);
  fill(
    title,
    h("h2", {}, `${duration(length)} of ${counted(tracks.length, "lane")}`),
    tally,
    h(
      "a",
      { href: href("overview", { session, from: area.from, until: area.until }) },
      "Report on this time",
    ),
  );
  void load(body, "Adding up", signal, async () => {
    if (tracks.length === 0) return empty("The selection has no lane of events");
    const names = (
      await getSummary(
        session,
        tracks.map((track) => track.id),
        area,
        signal,
      )
    ).rows("summary");
    if (names.length === 0) return empty("Nothing begins in the selection");
    tally.append(
      ` · ${counted(
        names.reduce((sum, row) => sum + numberIn(row, "count"), 0),
        "event",
      )} began`,
    );
    const shares = names.map((row) => ({
      ...row,
      share: row.total_ns === null ? null : numberIn(row, "total_ns") / length,
    }));
    return new Table({ label: "Summary", columns: columns(), sort: "-total_ns" }).show(shares);
  });
}
