"""Checks Kernwire on this machine's GPU and writes a report; see docs/gpu-check.md."""

from __future__ import annotations

import argparse
import fnmatch
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bundle
import report
from layout import BUILD, CHECKS, E2E, ROOT
from machine import Gpu, NoGpu, find_gpu
from modules import Outcome, run_module

CHECK_LIMIT_SECONDS = 120


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="MODULE", default=["*"],
                        help="run only these, such as check_accuracy or 'test_*'")
    parser.add_argument("--bundle", action="store_true",
                        help=f"run nothing, and pack {bundle.NAME}.tar.xz for another machine")
    parser.add_argument("--jobs", type=int, default=min(4, len(os.sched_getaffinity(0))),
                        help="end-to-end modules to run at once (default: %(default)s)")
    parser.add_argument("--time-limit", type=float, default=570, metavar="SECONDS",
                        help="fail whatever is unfinished by then (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    modules = sorted(CHECKS.glob("check_*.py")) + sorted(E2E.glob("test_*.py"))
    names = [module.stem for module in modules]
    for pattern in arguments.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no module matches '{pattern}'. There are: {', '.join(names)}")
    arguments.modules = [module for module in modules
                         if any(fnmatch.fnmatch(module.stem, p) for p in arguments.patterns)]
    return arguments


def build() -> None:
    """Builds a checkout. A bundle, or a build folder that the user names, is used as it is."""
    if "KERNWIRE_BUILD_DIR" not in os.environ and (ROOT / "scripts/build").exists():
        subprocess.run([ROOT / "scripts/build", "programs", "simulated_gpu", "bare_cupti_client",
                        "examples/all", "tests/programs/all"], check=True, stdout=sys.stderr)
    if not (BUILD / "bin/kernwire").exists():
        sys.exit(f"gpu-check: there is no bin/kernwire in {BUILD}.")


def require_matching_driver(gpu: Gpu) -> None:
    runtime = bundle.cuda_runtime().name
    major = int(runtime.rpartition(".")[2])
    if major > gpu.cuda_version // 1000:
        sys.exit(f"gpu-check: the test programs need a driver for CUDA {major}, and this one is "
                 f"for {gpu.cuda_version // 1000}. Build with an older toolkit (set CUDA_HOME).")


def run_modules(modules: list[Path], jobs: int, deadline: float) -> list[Outcome]:
    def run(module: Path, limit: float = float("inf")) -> Outcome:
        outcome = run_module(module, min(limit, deadline - time.monotonic()))
        failures = "".join(f"\n--- {test}\n{text}" for test, text in outcome.failures)
        print(f"gpu-check: {outcome.name}: {outcome.passed} passed, {len(outcome.failures)} failed, "
              f"{len(outcome.skipped)} skipped in {outcome.seconds:.0f} s{failures}", file=sys.stderr)
        return outcome

    # The checks measure times, so each has the GPU to itself.
    outcomes = [run(module, CHECK_LIMIT_SECONDS) for module in modules if module.parent == CHECKS]
    with ThreadPoolExecutor(jobs) as pool:
        return outcomes + list(pool.map(run, [m for m in modules if m.parent == E2E]))


def main() -> int:
    arguments = parse_arguments()
    output = Path(os.environ.get("OUT") or ".")
    output.mkdir(parents=True, exist_ok=True)
    if arguments.bundle:
        if not (ROOT / "CMakeLists.txt").exists():
            sys.exit("gpu-check: --bundle works only in a checkout.")
        build()
        return bundle.pack(output)

    try:
        gpu = find_gpu()
    except NoGpu as reason:
        sys.exit(f"gpu-check: this machine has no usable GPU ({reason}).\n"
                 "Pack the check for another machine with `scripts/gpu-check --bundle`, or try it "
                 "with `scripts/with-simulated-gpu scripts/gpu-check`.")
    if gpu.simulated:
        os.environ["SIMULATED_GPU"] = "1"
    build()
    require_matching_driver(gpu)
    version = subprocess.check_output([BUILD / "bin/kernwire", "--version"], text=True).strip()

    start = time.monotonic()
    outcomes = run_modules(arguments.modules, arguments.jobs, start + arguments.time_limit)
    text = report.render(gpu, version, outcomes, time.monotonic() - start)
    path = output / "gpu-check-report.md"
    path.write_text(text, encoding="utf-8")
    print(text, flush=True)
    print(f"gpu-check: wrote {path}", file=sys.stderr)
    return 0 if report.has_passed(outcomes) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"gpu-check: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
