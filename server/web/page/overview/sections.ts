// The report's sections that the overview has a table for.
import { type Fields, numberIn, textIn } from "../api/tables";
import type { Settings } from "../route";
import { numeric, share, statistics, text, wide } from "../widgets/columns";
import { longest, stretch } from "../widgets/links";
import type { Column } from "../widgets/table";

export interface Section {
  name: string;
  title: string;
  columns: Column<Fields>[];
  /** Why it may have no rows. */
  absence: string;
  costly?: boolean;
  /** Where a row is on the timeline. */
  place?: (session: string, row: Fields) => Settings | undefined;
}

const numerics = (...keys: string[]) => keys.map((key) => numeric(key));
const byName = (session: string, row: Fields) => longest(session, textIn(row, "name"));
const byRank = (session: string, row: Fields) => ({ session, rank: textIn(row, "rank") });

function byTime(start: string, length: (row: Fields) => number): Section["place"] {
  return (session, row) =>
    row[start] === null
      ? undefined
      : stretch(
          session,
          numberIn(row, start),
          Math.max(1000, length(row)),
          row.rank as number | null,
        );
}

export const SECTIONS: Section[] = [
  {
    name: "kernels",
    title: "Kernels",
    absence: "No kernel was recorded.",
    place: byName,
    columns: [wide("label", "Kernel", "name"), share("share", "Time"), ...statistics()],
  },
  {
    name: "occupancy",
    title: "Occupancy",
    absence:
      "No kernel has all of its block size, registers, shared memory and a known NVIDIA architecture.",
    place: byName,
    columns: [
      wide("label", "Kernel", "name"),
      numeric("share", "Time"),
      numeric("count"),
      share("occupancy", "Occupancy"),
      text("limiter"),
      numeric("waves"),
      numeric("block_size", "Block"),
      numeric("registers"),
      numeric("shared_bytes", "Shared"),
      numeric("better_block_size", "Better block"),
      numeric("better_occupancy", "Would have"),
    ],
  },
  {
    name: "transfers",
    title: "Transfers",
    absence: "No copy or memset was recorded.",
    place: (session, { direction, source_kind, destination_kind }) =>
      direction === "memset"
        ? longest(session, "Memset")
        : { session, work: ["memcpy", direction, source_kind, destination_kind].join() },
    columns: [
      wide("direction", "Direction"),
      text("source_kind", "From"),
      text("destination_kind", "To"),
      share("share", "Time"),
      ...statistics().slice(0, -1),
      numeric("bytes", "Size"),
      numeric("bytes_per_second", "Bandwidth"),
    ],
  },
  {
    name: "ranges",
    title: "Ranges",
    costly: true,
    place: byName,
    absence:
      "No NVTX range or operator was recorded. kernwire run --pytorch adds them to a script.",
    columns: [
      wide("name", "Range", "path"),
      share("gpu_share", "GPU time"),
      numeric("gpu_ns", "GPU"),
      numeric("own_gpu_ns", "Own GPU"),
      share("share", "Host time"),
      numeric("total_ns", "Host"),
      ...numerics("count", "mean_ns", "median_ns", "max_ns"),
    ],
  },
  {
    name: "api_calls",
    title: "API calls",
    absence: "No API call was recorded.",
    place: byName,
    columns: [wide("name", "Call"), share("share", "Time"), ...statistics()],
  },
  {
    name: "steps",
    title: "Steps",
    costly: true,
    place: byTime("start_ns", (row) => numberIn(row, "duration_ns")),
    absence: "No range looks like an iteration. kernwire run --pytorch marks them.",
    columns: [
      wide("name", "Step"),
      ...numerics("rank", "start_ns", "duration_ns"),
      numeric("times_median", "× median"),
      text("outlier"),
      ...numerics("host_ns", "gpu_ns", "kernels"),
    ],
  },
  {
    name: "idle",
    title: "Idle",
    costly: true,
    place: byTime("longest_start_ns", (row) => numberIn(row, "max_ns")),
    absence: "No GPU had a gap, or no GPU work has a start time.",
    columns: [
      text("cause"),
      text("call"),
      wide("range", "Range"),
      share("share", "Idle time"),
      ...numerics("total_ns", "count"),
      numeric("max_ns", "Longest"),
    ],
  },
  {
    name: "launches",
    title: "Launches",
    costly: true,
    absence: "No GPU work was recorded with the call that launched it.",
    place: (session, row) => longest(session, textIn(row, "call")),
    columns: [
      wide("call", "Call"),
      ...numerics("rank", "device", "stream", "count", "call_total_ns", "call_median_ns"),
      ...numerics("delay_median_ns", "delay_max_ns", "depth_mean", "depth_max"),
    ],
  },
  {
    name: "memory",
    title: "Memory",
    absence: "No allocation was recorded.",
    place: byTime("peak_time_ns", () => 10e6),
    columns: [
      wide("memory_kind", "Kind"),
      ...numerics("rank", "process", "device"),
      numeric("peak_bytes", "Peak"),
      numeric("peak_time_ns", "Peak at"),
      numeric("reserved_bytes", "Reserved"),
      numeric("held_at_start_bytes", "At start"),
      numeric("held_at_end_bytes", "At end"),
      numeric("live_at_exit_bytes", "Not freed"),
      ...numerics("allocations", "frees"),
      numeric("allocated_bytes", "Allocated"),
      numeric("churn"),
      {
        ...text("recorded_only", "The peak counts"),
        cell: (row) => (row.recorded_only ? "Only what was recorded" : "All tensors"),
        hint: undefined,
      },
    ],
  },
  {
    name: "ranks",
    title: "Ranks",
    costly: true,
    absence: "No communication kernel was recorded.",
    place: byRank,
    columns: [
      ...numerics("rank", "device"),
      text("host"),
      text("state"),
      ...numerics("collectives", "communication_ns"),
      numeric("overlap_share", "Overlapped"),
      ...numerics("waited_ns", "waited_for", "times_last", "delayed_others_ns"),
      text("matched_by"),
      wide("last_collective", "Last collective"),
    ],
  },
  {
    name: "processes",
    title: "Processes",
    absence: "No process was recorded.",
    place: byRank,
    columns: [
      ...numerics("process", "rank"),
      text("host"),
      ...numerics("pid", "exit_code", "kernels", "copies", "api_calls", "ranges"),
      wide("command", "Command"),
    ],
  },
  {
    name: "devices",
    title: "Devices",
    absence: "No GPU was recorded.",
    columns: [
      text("host"),
      numeric("device"),
      wide("name", "Name"),
      text("compute_capability"),
      numeric("sm_count", "SMs"),
      numeric("memory_bytes", "Memory"),
      text("uuid"),
    ],
  },
];
