// What a flame graph can be weighted by, and how its stacks are read.
import type { Session } from "../api/sessions";
import { MOST_ROWS, type Result } from "../api/tables";
import type { Child } from "../dom";
import { counted, duration } from "../format";
import { tablesWithProgress } from "../widgets/progress";
import { code } from "../widgets/states";

export interface Weight {
  name: string;
  title: string;
  section: string;
  column: string;
  amount: (weight: number) => string;
  /** Completes "This session has no". */
  missing: string;
  howToRecord: () => Child;
}

export const GPU_TIME: Weight = {
  name: "gpu",
  title: "GPU time",
  section: "gpu_stacks",
  column: "gpu_ns",
  amount: duration,
  missing: "stacks of GPU work",
  howToRecord: () => [
    ["Record with ", code("kernwire run --stacks"), ", or import a PyTorch trace that was made "],
    ["with ", code("with_stack=True"), "."],
  ],
};

export const CPU_SAMPLES: Weight = {
  name: "cpu",
  title: "CPU samples",
  section: "cpu_stacks",
  column: "samples",
  amount: (samples) => counted(Math.round(samples), "sample"),
  missing: "CPU samples",
  howToRecord: () => [
    "Import a profile that nsys recorded with ",
    code("--sample=process-tree"),
    ".",
  ],
};

export const WEIGHTS = [GPU_TIME, CPU_SAMPLES];

const MOST_KEPT = 4;

/** The stacks of sessions that have ended, so that Back from a zoom waits for nothing. */
const kept = new Map<string, Result>();

/** `place` holds the loading state, which gets a progress bar. */
export async function readStacks(
  session: Session,
  { section }: Weight,
  filter: object,
  signal: AbortSignal,
  place: HTMLElement,
): Promise<Result> {
  const key = JSON.stringify([session, section, filter]);
  const request = { session: session.id, sections: [section], filter, limit: MOST_ROWS };
  const result = kept.get(key) ?? (await tablesWithProgress("Report", request, signal, place));
  kept.delete(key);
  if (session.state !== "running") kept.set(key, result);
  if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]!);
  return result;
}
