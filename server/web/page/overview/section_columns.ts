// A section's columns, as its header describes them.
import type { Section, SectionColumn } from "../api/sections";
import { type Fields, numberIn, textIn } from "../api/tables";
import { duration, real, size } from "../format";
import type { Settings } from "../route";
import { bandwidth, numeric, share, text, wide } from "../widgets/columns";
import { longest, stretch, timelineLink } from "../widgets/links";
import type { Column } from "../widgets/table";

/** Shown around a row that has a time and no length. */
const MOMENT_NS = 10e6;
const SHORTEST_STRETCH_NS = 1000;

const FORMATS: Record<string, (value: number) => string> = {
  id: String,
  ratio: (value) => value.toFixed(2),
  duration,
  time: duration,
  bytes: size,
  bandwidth,
};

/** The column that has the whole of a name. */
const FULL_NAMES: Record<string, string> = { label: "name" };

function toColumn({ name, unit, heading }: SectionColumn, all: readonly string[]): Column<Fields> {
  if (unit === "text") return text(name, heading);
  if (unit === "name") return wide(name, heading, all.includes("path") ? "path" : FULL_NAMES[name]);
  if (unit === "share" || unit === "percent") return share(name, heading);
  const plain = numeric(name, heading);
  const format = FORMATS[unit] ?? real;
  return {
    ...plain,
    cell: (row) => (typeof row[name] === "number" ? format(row[name]) : plain.cell(row)),
  };
}

/** `all` has the names of the result's columns. */
export function columnsOf({ columns }: Section, all: readonly string[]): Column<Fields>[] {
  if (columns.length === 0) return all.map((name) => ({ ...numeric(name), style: undefined }));
  // A terminal needs long texts last. Here they lead, unless numbers such as the rank tell the rows apart.
  const units = columns.map(({ unit }) => unit);
  let words = units.length;
  while (units[0] !== "id" && ["text", "name"].includes(units[words - 1] ?? "")) words--;
  return [...columns.slice(words), ...columns.slice(0, words)].map((one) => toColumn(one, all));
}

function placeOf(
  session: string,
  [how, first, second]: string[],
  row: Fields,
): Settings | undefined {
  if (how === "longest") return longest(session, textIn(row, first!));
  if (how === "rank") return { session, rank: textIn(row, "rank") };
  if (how === "transfer") {
    const { direction, source_kind, destination_kind } = row;
    if (direction === "memset") return longest(session, "Memset");
    return { session, work: ["memcpy", direction, source_kind, destination_kind].join() };
  }
  if (how !== "time" || row[first!] === null) return undefined;
  const length = second ? Math.max(SHORTEST_STRETCH_NS, numberIn(row, second)) : MOMENT_NS;
  return stretch(session, numberIn(row, first!), length, row.rank as number | null);
}

/** The column of links to the timeline, if its rows have a place there. */
export function linkColumns(session: string, { timeline }: Section): Column<Fields>[] {
  const cell = (row: Fields) => {
    const settings = placeOf(session, timeline, row);
    return settings && timelineLink("Show on the timeline", settings);
  };
  return timeline.length > 0 ? [{ key: "timeline", title: "", style: "tight", cell }] : [];
}
