"""Checks Kernwire on this machine's GPU and writes a report; see docs/gpu-check.md."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bundle
import evidence
import plan
import report
import tar_pieces
from layout import BUILD, ROOT
from machine import Gpu, NoGpu, find_gpu
from runner import Runner
from stages import STAGE_SECONDS, STAGES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("choices", nargs="*", metavar="STAGE|MODULE[.CLASS[.TEST]]",
                        help=f"run only these; * matches anything. The stages: {', '.join(s.name for s in STAGES)}")
    parser.add_argument("--list", action="store_true", help="run nothing, and print the chosen tests in order")
    parser.add_argument("--bundle", action="store_true",
                        help=f"run nothing, and pack {bundle.NAME}.tar.xz for another machine")
    parser.add_argument("--jobs", type=int, default=min(16, len(os.sched_getaffinity(0))),
                        help="untimed tests to run at once (default: %(default)s)")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS",
                        help=f"fail whatever is unfinished by then (default: {STAGE_SECONDS} for each stage)")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    try:
        arguments.parts = [] if arguments.bundle else plan.choose(arguments.choices)
    except plan.NoMatch as error:
        parser.error(str(error))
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


def check(gpu: Gpu, arguments: argparse.Namespace, output: Path) -> int:
    version = subprocess.check_output([BUILD / "bin/kernwire", "--version"], text=True).strip()
    path = output / "gpu-check-report.md"
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as folder:
        kept = evidence.Evidence(Path(folder))
        runner = Runner(arguments.parts, arguments.jobs, kept)

        def write_report() -> None:
            left_out = kept.write(output / f"{evidence.NAME}.tar.xz")
            text = report.render(gpu, version, runner.outcomes(), time.monotonic() - start, left_out)
            tar_pieces.write_whole(path, [text.encode(errors="backslashreplace")])

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, runner.interrupt)
        runner.run(arguments.time_limit, write_report)
    sys.stdout.buffer.write(path.read_bytes())
    sys.stdout.flush()
    print(f"gpu-check: wrote {path}", file=sys.stderr)
    if runner.signal:
        return 128 + runner.signal
    return 0 if report.has_passed(runner.outcomes()) else 1


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for part in arguments.parts:
            for test in part.tests:
                print(f"{part.module.stage.name:12}{'alone' if part.module.alone else '':7}{part.module.name}.{test}")
        return 0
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
    return check(gpu, arguments, output)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"gpu-check: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
