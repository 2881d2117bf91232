// What the page remembers for each entry in the tab's history, so that Back, Forward and a reload
// find it as it was left. What a colleague should see too belongs in the URL instead (route.ts).
import { keepTabVisits, tabVisits } from "./stored";

const MOST_VISITS = 100;

type Memory = Record<string, unknown>;

let visits: Map<string, Memory> | undefined;
let memory: Memory = {};

/** What was remembered under this name on this entry of the history. */
export function recall<Value>(name: string): Value | undefined {
  return memory[name] as Value | undefined;
}

/** The value must survive JSON. */
export function remember(name: string, value: unknown): void {
  memory[name] = value;
}

/** Takes up the memory of the history's current entry. A new entry has none. */
export function beginVisit(): void {
  visits ??= new Map(JSON.parse(tabVisits() ?? "[]"));
  const visit: string = history.state?.visit ?? Math.random().toString(36);
  history.replaceState({ ...history.state, visit }, "");
  memory = visits.get(visit) ?? {};
  visits.delete(visit);
  visits.set(visit, memory);
}

export function saveVisits(): void {
  keepTabVisits(JSON.stringify([...(visits ?? [])].slice(-MOST_VISITS)));
}
