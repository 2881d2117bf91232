// Made-up PyTorch traces, for tests that need to know which event is which. Times are microseconds.
import { writeFileSync } from "node:fs";
import { kernwire } from "./browser.mjs";

export const RANKS = 12;
export const PLAIN = "void elementwise_kernel<float>(int)";
export const VECTORIZED = "void vectorized_elementwise_kernel<AddFunctor>(int)";

export function onThread(cat, name, ts, dur, args = {}) {
  return { ph: "X", cat, name, pid: 5, tid: 5, ts, dur, args };
}

export function onStream(cat, name, ts, dur, args = {}) {
  const stream = args.stream ?? 7;
  return { ph: "X", cat, name, pid: 0, tid: stream, ts, dur, args: { device: 0, stream, ...args } };
}

/** Each list of events is one rank's. Returns the session. */
export function importRanks(name, ...ranks) {
  const files = ranks.map((traceEvents, rank) => {
    const file = `${name}-${rank}.json`;
    const distributedInfo = { rank, world_size: ranks.length };
    writeFileSync(file, JSON.stringify({ schemaVersion: 1, distributedInfo, traceEvents }));
    return file;
  });
  return kernwire("import", ...files, "--name", name);
}

function eventsOf(rank) {
  const launch = (ts, dur, correlation) =>
    onThread("cuda_runtime", "cudaLaunchKernel", ts, dur, { correlation });
  const allReduce = (sequence, start, end) =>
    onStream("kernel", "ncclDevKernel_AllReduce_Sum_f32", start, end - start, {
      stream: 20,
      correlation: 10 + sequence,
      "Collective name": "allreduce",
      "In msg nelems": 1024,
      "Out msg nelems": 1024,
      dtype: "Float",
      "Group size": RANKS,
      "Process Group Name": "tensor",
      Seq: sequence,
    });
  // Rank 7 is late.
  const delay = rank === 7 ? 1400 : 0;
  return [
    onThread("cpu_op", "forward", 0, 400),
    onThread("cpu_op", "aten::copy_", 10, 20 + rank),
    launch(100, 5 + rank, 1),
    onStream("kernel", PLAIN, 120, 50 + rank, { correlation: 1 }),
    onThread("cpu_op", "backward", 500, 2000),
    // As long as rank 5's in `forward`.
    onThread("cpu_op", "aten::copy_", 510, rank === 3 ? 25 : 5),
    launch(600 + delay, 5, 2),
    onStream("kernel", VECTORIZED, 620 + delay, 30, { correlation: 2 }),
    allReduce(1, 3000 + 10 * rank, 3300),
    allReduce(2, 3400 + 10 * rank, 3800),
    launch(3900, 4, 3),
    onStream("kernel", PLAIN, 3920, rank === 2 ? 20 : 10, { correlation: 3 }),
  ];
}

export function importJob() {
  return importRanks("job", ...Array.from({ length: RANKS }, (_, rank) => eventsOf(rank)));
}
