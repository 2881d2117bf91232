"""Whether a section that lists every record streams as an export does."""

from __future__ import annotations

import os
import subprocess
import time
from dataclasses import dataclass
from typing import Iterator

from bench_inputs import Inputs
from bench_support import (BUILD, KERNWIRE, Home, Result, against, at_most, require, resident_mib, run, sampling,
                           spread)

TRAINING_RECORDING = BUILD / "tests/bench/training_recording"
RECORDS = 100_000_000
RANKS = 8
GPU_WORK = "SELECT " + " + ".join(f"(SELECT count(*) FROM {t})" for t in ("kernels", "memcpys", "memsets")) + " AS n"
# That export is the quickest, and unlike the section it does not sort.
SLOWEST_AGAINST_EXPORT = 0.8


@dataclass(frozen=True)
class Cost:
    seconds: float
    lines: int
    cli_mib: float
    collector_mib: float


def stream(home: Home, *args: str) -> Cost:
    """Of a command whose output is counted and thrown away."""
    began = time.monotonic()
    command = subprocess.Popen([KERNWIRE, *args], env=home.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with command, sampling(lambda: resident_mib(command.pid)) as cli, sampling(home.collector_mib) as collector:
        lines = int(subprocess.check_output(["wc", "-l"], stdin=command.stdout))
    require(command.returncode, 0, f"the status of {args}")
    return Cost(time.monotonic() - began, lines, max(cli, default=0), max(collector))


def listing(inputs: Inputs) -> Iterator[Result]:
    """cuda_gpu_trace as CSV, of 100,000,000 records of eight ranks, beside an export of their kernels as CSV"""
    with Home() as home:
        recordings = home.folder / "recordings"
        os.mkdir(recordings)
        run(TRAINING_RECORDING, recordings, inputs.scaled(RECORDS), RANKS)
        home.kernwire("import", recordings)
        home.wait_until_sealed()
        rows = home.query(GPU_WORK)[0]["n"]
        ours, exports = [], []
        for _ in range(inputs.rounds):
            ours.append(stream(home, "report", "--section", "cuda_gpu_trace", "--format", "csv"))
            require(ours[-1].lines - 1, rows, "rows")
            exports.append(stream(home, "export", "--to", "csv", "--table", "kernels", "-o", "-"))
        first_rows = [home.kernwire("report", "--section", "cuda_gpu_trace")[0] for _ in range(inputs.rounds)]
    yield Result(f"{rows:,} rows in {spread([cost.seconds for cost in ours], ' s')}")
    yield against("the export", [1e6 * cost.seconds / cost.lines for cost in ours],
                  [1e6 * cost.seconds / cost.lines for cost in exports], " µs a row", SLOWEST_AGAINST_EXPORT)
    yield at_most("the CLI's memory", [cost.cli_mib for cost in ours], 64, " MiB")
    yield at_most("the collector's memory", [cost.collector_mib for cost in ours], 1024, " MiB")
    yield at_most("the first rows, as a table", first_rows, 2, " s")
