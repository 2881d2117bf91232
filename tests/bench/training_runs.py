"""Made-up training jobs, fed through the probe, the agent and one collector. Benchmarks share them."""

from __future__ import annotations

import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench_support import BUILD, RECORD_TABLES, Home, printed, require, sampling

FEED_TRAINING = BUILD / "tests/bench/feed_training"
RANKS = 8
# For every rank to load the probe.
START_DELAY = 0.5


def rank_commands(records: int, rate: int, seed: int = 1, request_ids: int = 0) -> str:
    """For sh, under `kernwire run`."""
    return (f"start=$(($(date +%s%N) + {START_DELAY * 1e9:.0f})); for rank in $(seq 0 {RANKS - 1}); do "
            f"RANK=$rank WORLD_SIZE={RANKS} {shlex.quote(str(FEED_TRAINING))} $start {records} {rate} {seed} "
            f"{request_ids} & done; wait")


@dataclass(frozen=True)
class Job:
    records: int
    rate: int  # records a second
    seed: int = 1
    request_ids: int = 0
    live_reports: int = 0  # at even intervals


@dataclass(frozen=True)
class Run:
    home: Home
    session: str
    records: int
    rate: float  # that was reached
    live_reports: list[float]  # their seconds
    exit_to_report: float
    report: str
    mib: list[float]  # of the collector and its SQL processes, up to that report


class Runs:
    """Records each job when it is first wanted."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.done: dict[Job, Run] = {}

    def of(self, job: Job) -> Run:
        if job not in self.done:
            self.done[job] = self.record(job, f"job-{len(self.done)}")
        return self.done[job]

    def record(self, job: Job, name: str) -> Run:
        home = self.home
        home.kernwire("sessions")
        home.wait_until_quiet()
        live_reports = []
        with sampling(home.collector_mib) as mib, ThreadPoolExecutor() as background:
            began = time.monotonic()
            program = background.submit(home.kernwire, "run", "--quiet", "--name", name, "sh", "-c",
                                        rank_commands(job.records, job.rate, job.seed, job.request_ids))
            for number in range(1, job.live_reports + 1):
                due = began + START_DELAY + job.records / job.rate * number / (job.live_reports + 1)
                time.sleep(max(0, due - time.monotonic()))
                live_reports.append(home.kernwire("report", name)[0])
                if program.done():
                    break
            ranks = printed(program.result()[1])
            report = home.kernwire("report", name)[1]
            reported = time.monotonic()
        require(len(ranks), RANKS, "ranks that ended well")
        counts = {table: sum(rank[table] for rank in ranks) for table in RECORD_TABLES}
        home.require_stored(counts)
        require(f"{counts['kernels']:,} kernels" in report, True, "the report has every kernel")
        exited = max(rank["ended_ns"] for rank in ranks) / 1e9
        records = sum(counts.values())
        rate = records / (exited - min(rank["began_ns"] for rank in ranks) / 1e9)
        return Run(home, name, records, rate, live_reports, reported - exited, report, mib)
