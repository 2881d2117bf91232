// The curves that the agent reads from NVML, in the order that they are shown.
import type { Track } from "../api/timeline";

const TITLES = new Map([
  ["gpu_utilization_share", "Utilization"],
  ["memory_utilization_share", "Memory activity"],
  ["memory_used_bytes", "Memory in use"],
  ["power_watts", "Power"],
  ["temperature_celsius", "Temperature"],
  ["sm_clock_mhz", "SM clock"],
  ["memory_clock_mhz", "Memory clock"],
  ["throttled_by_power", "Throttled by power"],
  ["throttled_by_heat", "Throttled by heat"],
  ["throttled_by_hardware", "Throttled by hardware"],
  ["throttled_by_setting", "Clock held by a setting"],
  ["other_processes", "Other processes"],
  ["power_limit_watts", "Power limit"],
  ["sm_clock_max_mhz", "Highest SM clock"],
  ["memory_total_bytes", "Total memory"],
]);

export function healthTitle(metric: string): string | undefined {
  return TITLES.get(metric);
}

/** Its readings are 1 for yes and 0 for no. */
export function isFlag({ kind, name }: Track): boolean {
  return kind === "sample" && TITLES.has(name) && name.startsWith("throttled_by_");
}

/** Its scale ends at 1, so that a GPU that is half busy looks half full. */
export function isShare(track: Track): boolean {
  return isFlag(track) || (TITLES.has(track.name) && track.name.endsWith("_share"));
}

/** From 1; 0 for any other curve. */
export function healthOrder(metric: string): number {
  return [...TITLES.keys()].indexOf(metric) + 1;
}
