// Samples of an import that are each the amount of one event, and no level that holds until the next.
import type { Track } from "../api/timeline";

export interface Amount {
  group: string;
  title: string;
  /** A column's name that tells the unit. */
  column: string;
}

export function amountOf({ kind, name }: Track): Amount | undefined {
  if (kind !== "sample") return undefined;
  if (name === "allocator_refused_bytes")
    return { group: "Out of memory", title: "Failed requests", column: "bytes" };
  const [, direction] = /^unified_memory_(\w+)_bytes$/.exec(name) ?? [];
  if (direction) return { group: "Migrations", title: direction, column: "bytes" };
  const [, call] = /^backtrace_ns:(.*)/s.exec(name) ?? [];
  return call ? { group: "Backtraces", title: call, column: "duration_ns" } : undefined;
}
