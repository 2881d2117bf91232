"""Whether ten times the job costs at most ten times the time and memory."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from bench_inputs import Inputs
from bench_streams import FEED_TRACE
from bench_support import RECORD_TABLES, Home, Result, printed, require, sampling
from patterns import write_pattern

RATE = 2_000_000
# Beyond the factor of ten, for noise and for sorting.
ALLOWANCE = 1.25


@dataclass(frozen=True)
class Job:
    records: int  # in all
    name_variants: int = 1
    ranks: int = 1
    sessions: int = 1


def cost(job: Job, trace: Path) -> dict[str, float]:
    with Home() as home:
        pattern = write_pattern(trace, home.folder / "pattern", job.name_variants)
        each = job.records // job.ranks // job.sessions
        ranks = f'for r in $(seq 0 {job.ranks - 1}); do RANK=$r "$0" "$1" {each} {RATE // job.ranks} & done; wait'
        home.kernwire("sessions")
        kernels = 0
        with sampling(home.collector_mib) as memory:
            began = time.monotonic()
            for _ in range(job.sessions):
                fed = printed(home.kernwire("run", "--quiet", "sh", "-c", ranks, FEED_TRACE, pattern)[1])
                kernels += sum(rank["kernels"] for rank in fed)
            home.wait_until_sealed()
            costs = {"recording": time.monotonic() - began}
            home.wait_until_quiet()
            home.forget_summaries()
            costs["report"] = home.kernwire("report", "--section", "overview,hang,step_summary,utilization,kernels")[0]
            seconds, total = home.kernwire("query", "--all", "--format", "csv", "SELECT count(name) FROM kernels")
        home.require_stored({table: sum(rank[table] for rank in fed) for table in RECORD_TABLES})
        require(int(total.split()[-1]), kernels, "kernels of all sessions")
    return {**costs, "query of all": seconds, "collector's MiB": max(memory)}


def scaling(inputs: Inputs) -> Iterator[Result]:
    """Ten times the job: seconds, and memory, before and after"""
    usual = Job(inputs.scaled(1_000_000))
    for what, small, large in [
            ("distinct names", replace(usual, name_variants=4), replace(usual, name_variants=40)),
            ("ranks", replace(usual, ranks=8), replace(usual, ranks=80, records=10 * usual.records)),
            ("sessions", replace(usual, sessions=10), replace(usual, sessions=100, records=10 * usual.records))]:
        before, after = cost(small, inputs.trace()), cost(large, inputs.trace())
        yield Result(f"{what}: " + ", ".join(f"{key} {before[key]:.3g} to {after[key]:.3g}" for key in before),
                     all(after[key] <= 10 * ALLOWANCE * before[key] for key in before))
