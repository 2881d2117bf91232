// Columns of the reports. A value's unit is told by its column's name, as in the CLI.
import type { Fields, Value } from "../api/tables";
import { type Child, h, percentage } from "../dom";
import { bandwidth, duration, fixed, percent, printable, real, sentence, size } from "../format";
import type { Column } from "./table";

const IDENTIFIERS =
  /^(process|pid|rank|device|context|stream|thread|correlation|graph|graph_node|event|step|address)$/;

const UNITS = [
  ["_watts", "W"],
  ["_mhz", "MHz"],
  ["_celsius", "°C"],
] as const;

export function formatValue(column: string, value: Value | undefined): string {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return printable(value);
  if (column.endsWith("_ns")) return duration(value);
  if (column === "bytes_per_second") return bandwidth(value);
  if (column.includes("bytes")) return size(value);
  if (/(share|occupancy)$/.test(column)) return percent(value);
  const unit = UNITS.find(([suffix]) => column.endsWith(suffix));
  if (unit) return `${fixed(value, 0)} ${unit[1]}`;
  return IDENTIFIERS.test(column) ? String(value) : real(value);
}

export function headingOf(column: string): string {
  const words = column.replace(/_ns$/, "").replaceAll("_", " ");
  return sentence(words.replace(/\b(gpu|api|sm|uuid|pid)\b/g, (word) => word.toUpperCase()));
}

export function numeric(key: string, title = headingOf(key)): Column<Fields> {
  return {
    key,
    title,
    style: "numeric",
    value: (row) => row[key],
    cell: (row) => formatValue(key, row[key]),
  };
}

export function text(key: string, title = headingOf(key)): Column<Fields> {
  return {
    ...numeric(key, title),
    style: undefined,
    hint: (row) => printable(String(row[key] ?? "")),
  };
}

export function wide(key: string, title: string, hintKey = key): Column<Fields> {
  return { ...text(key, title), style: "wide", hint: text(hintKey).hint };
}

export function share(
  key: string,
  title: string,
  format: (value: number) => string = percent,
): Column<Fields> {
  const meter = (value: number): Child =>
    h(
      "span",
      { class: "share" },
      format(value),
      h("span", { class: "meter" }, h("span", { style: { width: percentage(value) } })),
    );
  return {
    ...numeric(key, title),
    cell: (row) => (typeof row[key] === "number" ? meter(row[key]) : "–"),
  };
}

export function containing(rows: readonly Fields[], search: string): readonly Fields[] {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return rows;
  return rows.filter((row) =>
    Object.values(row).some(
      (value) => typeof value === "string" && value.toLowerCase().includes(wanted),
    ),
  );
}
