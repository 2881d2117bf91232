// A section's columns, as its header describes them.
import type { Section, SectionColumn } from "../api/sections";
import type { Fields } from "../api/tables";
import { bandwidth, count, duration, fixed, percent, real, size, withPrefix } from "../format";
import { numeric, share, text, wide } from "../widgets/columns";
import { placeOfRow, timelineLink } from "../widgets/links";
import type { Column } from "../widgets/table";

/** By the unit that a header names. Any other value is shown as it is. */
const FORMATS: Record<string, (value: number) => string> = {
  count,
  number: real,
  ratio: (value) => fixed(value, 2),
  duration,
  time: (ns) => `${fixed(ns / 1e9, 6)} s`,
  bytes: size,
  bandwidth,
  flops: withPrefix,
};

const UNITS_BY_NAME: [RegExp, string][] = [
  [/(start|time)_ns$/, "time"],
  [/_ns$/, "duration"],
  [/bytes$/, "bytes"],
  [/share$/, "share"],
  [/^(count|kernels)$/, "count"],
];

/** The column that has the whole of a name. */
const FULL_NAMES: Record<string, string> = { label: "name" };

/** Of the section `occupancy`. It takes the place of the two columns that it tells of. */
const RAISED_BY: Column<Fields> = {
  key: "raised_by",
  title: "Raised by",
  cell: ({ better_occupancy, better_block_size, better_registers }) => {
    if (typeof better_occupancy === "number")
      return `${better_block_size} threads: ${percent(better_occupancy, 0)}`;
    return better_registers === null ? "–" : `${better_registers} registers`;
  },
};

function toColumn({ name, unit, heading }: SectionColumn, all: readonly string[]): Column<Fields> {
  if (unit === "name") return wide(name, heading, all.includes("path") ? "path" : FULL_NAMES[name]);
  if (unit === "share") return share(name, `${heading} %`, (value) => fixed(100 * value, 1));
  if (unit === "percent") return share(name, heading);
  const plain = unit === "text" ? text(name, heading) : numeric(name, heading);
  const format = FORMATS[unit] ?? String;
  const cell = (row: Fields) => {
    const value = row[name];
    if (typeof value === "number") return format(value);
    return typeof value === "boolean" ? String(value) : plain.cell(row);
  };
  return { ...plain, cell };
}

/** Of a section whose header lists no columns. */
function guessColumn(name: string, rows: readonly Fields[]): SectionColumn {
  const isNumber = rows.every((row) => !Number.isNaN(Number(row[name])));
  const unit = UNITS_BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
  const heading = name.replace(/_ns$/, "").replaceAll("_", " ");
  return {
    name,
    unit: unit ?? (isNumber ? "id" : "text"),
    heading: heading.replace(/^./, (letter) => letter.toUpperCase()),
    is_optional: false,
  };
}

/** The columns that the CLI leaves out for these rows, though they are not optional. */
function needless(section: string, rows: readonly Fields[]): string[] {
  if (section === "occupancy") return ["better_block_size", "better_occupancy"];
  if (section === "ranges" && !rows.some((row) => row.gpu_operations))
    return ["gpu_share", "gpu_ns"];
  if (section === "memory" && !rows.every((row) => row.recorded_only))
    return ["live_at_exit", "allocated_bytes"];
  return [];
}

/** `all` has the names of the result's columns. */
export function columnsOf(
  section: Section,
  all: readonly string[],
  rows: readonly Fields[],
): Column<Fields>[] {
  if (section.columns.length === 0)
    return all.map((name) => toColumn(guessColumn(name, rows), all));
  const hasValue = (name: string) => rows.some((row) => (row[name] ?? null) !== null);
  const leftOut = needless(section.name, rows);
  const columns = section.columns.filter(
    ({ name, is_optional }) => !leftOut.includes(name) && (!is_optional || hasValue(name)),
  );
  // A terminal needs long texts last. Here they lead, unless numbers such as the rank tell the rows apart.
  const units = columns.map(({ unit }) => unit);
  let words = units.length;
  while (units[0] !== "id" && ["text", "name"].includes(units[words - 1] ?? "")) words--;
  return [
    ...[...columns.slice(words), ...columns.slice(0, words)].map((one) => toColumn(one, all)),
    ...(hasValue("better_occupancy") || hasValue("better_registers") ? [RAISED_BY] : []),
  ];
}

/** The column of links to the timeline, if its rows have a place there. */
export function linkColumns(session: string, { timeline }: Section): Column<Fields>[] {
  const cell = (row: Fields) => {
    const settings = placeOfRow(session, timeline, row);
    return settings && timelineLink("Show on the timeline", settings);
  };
  return timeline.length > 0 ? [{ key: "timeline", title: "", style: "tight", cell }] : [];
}
