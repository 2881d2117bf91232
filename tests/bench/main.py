"""Runs Kernwire beside each peer that it finds, and prints medians with their least and greatest.

It exits with 1 if a count is wrong or a target is missed. It finds nsys on the PATH or by NSYS, and
Holistic Trace Analysis by HTA_DIR and HTA_PYTHON. See docs/performance.md.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from bench_advice import advice
from bench_commands import nvtx, ranges, trivial
from bench_files import kineto, size, summary
from bench_inputs import Inputs
from bench_listing import listing
from bench_scaling import scaling
from bench_stacks import stacks
from bench_streams import limit, live, record, soak
from bench_support import REPOSITORY, Unavailable, Wrong
from bench_training import diff, fast, gives_way, requests, running, sections, steady, tenfold

BENCHMARKS = {each.__name__: each for each in
              (nvtx, record, ranges, trivial, limit, live, soak, size, summary, kineto, scaling, advice, listing,
               stacks, gives_way, steady, running, fast, sections, diff, tenfold, requests)}
VERDICTS = {True: "ok", False: "MISSED", None: ""}


def passes(name: str, inputs: Inputs) -> bool:
    scale = f", at a scale of {inputs.scale:g}" * (inputs.scale != 1)
    print(f"\n{name}: {BENCHMARKS[name].__doc__}{scale}", flush=True)
    passed = True
    try:
        for result in BENCHMARKS[name](inputs):
            met = result.met if inputs.scale == 1 else None
            print(f"  {VERDICTS[met]:7} {result.text}", flush=True)
            passed = passed and met is not False
    except Unavailable as error:
        print(f"  skipped {error}")
    except Wrong as error:
        print(f"  WRONG   {error}")
        return False
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="of every size. Targets are judged only at 1")
    parser.add_argument("--corpus", type=Path, default=REPOSITORY.parent / "shared/corpus",
                        help="a folder of real profiles")
    parser.add_argument("--trace", type=Path, help="a real PyTorch trace to repeat")
    parser.add_argument("--nsys-export", type=Path, help="a real SQLite export of nsys to repeat")
    parser.add_argument("--seed", type=int, default=100_000, help="of the first generated job")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}. They are: {', '.join(BENCHMARKS)}")
    if options.rounds < 1 or options.scale < 0.01:
        parser.error("give at least one round, and a scale of at least 0.01")
    inputs = Inputs(options.corpus, options.trace, options.nsys_export, options.rounds, options.scale, options.seed)

    processor = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    print(f"{len(os.sched_getaffinity(0))} cores of {processor}")
    print(inputs.run_nsys("--version")[1].strip() if inputs.nsys else "nsys was not found")
    with inputs.cleanup:
        verdicts = [passes(name, inputs) for name in options.names or BENCHMARKS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
