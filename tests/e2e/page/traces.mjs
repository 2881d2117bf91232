// Made-up traces, for tests that need a long page more than they need real kernels.
import { writeFileSync } from "node:fs";
import { kernwire } from "./browser.mjs";

/** Imports 300 kernels of different names, each launched inside three nested ranges. */
export function importManyKernels(name, slowdown = 1) {
  const traceEvents = Array.from({ length: 300 }, (_, index) => {
    const [ts, args] = [1000 * index, { correlation: index + 1 }];
    const onThread = (cat, name, depth) => ({
      ...{ ph: "X", cat, name, pid: 1, tid: 1, args },
      ...{ ts: ts + depth, dur: 100 - 2 * depth },
    });
    return [
      onThread("user_annotation", "forward", 0),
      onThread("user_annotation", `layer_${index % 5}`, 1),
      onThread("user_annotation", "attention", 2),
      onThread("cuda_runtime", "cudaLaunchKernel", 3),
      {
        ...{ ph: "X", cat: "kernel", name: `kernel_number_${index}`, pid: 0, tid: 7 },
        ...{ ts: ts + 100, dur: (10 + index) * slowdown, args: { ...args, device: 0, stream: 7 } },
      },
    ];
  }).flat();
  writeFileSync(`${name}.json`, JSON.stringify({ traceEvents }));
  return kernwire("import", `${name}.json`, "--name", name);
}
