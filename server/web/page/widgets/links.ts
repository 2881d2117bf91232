import type { Fields, Value } from "../api/tables";
import { h } from "../dom";
import { type Settings, href } from "../route";
import { icon } from "./icons";

export function timelineLink(label: string, settings: Settings): HTMLElement {
  return h(
    "a",
    { href: href("timeline", settings), title: label, "aria-label": label },
    icon("timeline"),
  );
}

/** Shown around a row that has a time and no length. */
const MOMENT_NS = 10e6;
const SHORTEST_STRETCH_NS = 1000;
const KINDS: Record<string, string> = { kernel: "stream", transfer: "stream" };

/** The time that the report on this page is of, if that is not the whole session. */
export function reportWindow(): Settings {
  const settings = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  return { from: settings.get("from"), until: settings.get("until") };
}

// The rest give the timeline's settings. timeline/arrival.ts reads them.

function ownerOf({ process, rank }: Fields): Settings {
  return isInteger(process) ? { process } : { rank: isInteger(rank) ? rank : null };
}

function isInteger(value: Value | undefined): value is number {
  return Number.isSafeInteger(value);
}

function asSetting(values: [string, Value | undefined][]): string {
  return String(
    new URLSearchParams(values.map(([column, value]) => [column, String(value ?? "")])),
  );
}

/** The lanes of a row's process or rank. */
export function lanesOf(session: string, row: Fields): Settings {
  return { session, ...reportWindow(), ...ownerOf(row) };
}

/** A stretch of time on those lanes, with some room around it. */
export function stretch(session: string, start: number, length: number, row: Fields): Settings {
  const [from, until] = [Math.floor(start - length / 4), Math.ceil(start + length * 1.25)];
  return { session, ...ownerOf(row), from, until, mark: start };
}

/** The longest event that has these values, within the report's window. */
export function longest(session: string, kind: string, fields: Fields): Settings {
  const { name, process, rank, ...others } = fields;
  const where: Record<string, Value | undefined> =
    others.direction === "memset" ? { category: "memset" } : others;
  if (kind === "transfer") where.category ??= "memcpy";
  // A report's name for ranges may stand for many names.
  if (kind !== "range" && name !== undefined) where.name = name;
  const isKnown = ([column, value]: [string, unknown]) => value !== null || !column.endsWith("_ns");
  return {
    ...lanesOf(session, fields),
    kind: KINDS[kind] ?? kind,
    longest: kind === "range" ? String(name ?? "") : null,
    where: asSetting(Object.entries(where).filter(isKnown)),
  };
}

function timeOf(session: string, fields: Fields): Settings | undefined {
  const { start_ns, duration_ns } = fields;
  if (typeof start_ns !== "number") return undefined;
  const length =
    typeof duration_ns === "number" ? Math.max(SHORTEST_STRETCH_NS, duration_ns) : MOMENT_NS;
  return stretch(session, start_ns, length, fields);
}

/** A row's time, and the event that began then, if the row turns out to be one. */
export function eventOf(session: string, row: Fields): Settings | undefined {
  const time = timeOf(session, row);
  if (!isInteger(row.start_ns)) return time;
  const known = ["start_ns", "duration_ns", "thread", "device", "stream", "correlation"].filter(
    (column) => isInteger(row[column]),
  );
  return {
    ...time,
    longest: String(row.name ?? row.short_name ?? ""),
    where: asSetting(known.map((column) => [column, row[column]])),
  };
}

/** Where a section's row leads, by the `timeline` line of its header. See docs/sections.md. */
export function placeOfRow(
  session: string,
  [how = "", ...columns]: readonly string[],
  row: Fields,
): Settings | undefined {
  const fields: Record<string, Value | undefined> = { process: row.process, rank: row.rank };
  for (const [field = "", column = field] of columns.map((text) => text.split("=")))
    fields[field] = row[column];
  if (how === "rank") return lanesOf(session, fields);
  if (how === "time") return timeOf(session, fields);
  return how === "event" ? eventOf(session, fields) : longest(session, how, fields);
}
