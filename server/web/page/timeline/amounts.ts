// Samples of an import that are each the amount of one event, and no level that holds until the next.
import type { Track } from "../api/timeline";

export interface Amount {
  group: string;
  title: string;
  /** A column's name that tells the unit. */
  column: string;
}

const DURATIONS: Record<string, string> = {
  backtrace: "Backtraces",
  overhead: "Overhead",
  migration: "Migration times",
};

export function amountOf({ kind, name }: Track): Amount | undefined {
  if (kind !== "sample") return undefined;
  if (name === "allocator_refused_bytes")
    return { group: "Out of memory", title: "Failed requests", column: "bytes" };
  const [, direction] = /^unified_memory_(\w+)_bytes$/.exec(name) ?? [];
  if (direction) return { group: "Migrations", title: direction, column: "bytes" };
  const [, what, title] = /^(backtrace|overhead|migration)_ns:(.*)/s.exec(name) ?? [];
  return what && title ? { group: DURATIONS[what]!, title, column: "duration_ns" } : undefined;
}
