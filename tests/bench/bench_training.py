"""How soon a large training job is explained, and what that costs the collector and the program."""

from __future__ import annotations

import csv
import json
import os
import statistics
import sys
import time
from typing import Iterator

from bench_inputs import Inputs
from bench_support import REPOSITORY, Home, Result, Wrong, at_most, printed, require, sampling, spread
from training_runs import RANKS, Job, Run, rank_commands

RECORDS = 100_000_000
STEADY_RATE = 500_000
FAST_RATE = 3_000_000
REQUEST_IDS = 1_000_000
MOST_MIB = 1024
# They have a row for each record, so they go at the speed of an export.
ROW_BY_ROW = {"cuda_gpu_trace"}
# Prints the share of a core that it got.
BUSY_THREAD = """
import sys, time
time.sleep(1)
began, used = time.monotonic(), time.process_time()
while time.monotonic() < began + float(sys.argv[1]):
    pass
print('{"share": %f}' % ((time.process_time() - used) / (time.monotonic() - began)))
"""


def steady_run(inputs: Inputs) -> Run:
    return inputs.training.of(Job(inputs.scaled(RECORDS), STEADY_RATE, live_reports=4))


def fast_run(inputs: Inputs, records: int = RECORDS, seed: int = 1) -> Run:
    return inputs.training.of(Job(inputs.scaled(records), FAST_RATE, seed))


def memory(mib: list[float]) -> Result:
    return at_most("the collector and its SQL processes, at their peak", [max(mib)], MOST_MIB, " MiB")


def explained(run: Run, rate: int, limit: float) -> Iterator[Result]:
    yield Result(f"{run.records:,} records at {run.rate:,.0f} a second, and none dropped", run.rate >= 0.99 * rate)
    yield at_most("from the program's exit to the default report", [run.exit_to_report], limit, " s")
    findings = json.loads(run.home.output("report", run.session, "--section", "findings", "--format", "json"))
    shown = [row["rule"] for row in findings if row["rule"] in run.report]
    yield Result(f"its findings: {', '.join(shown) or 'none'}", bool(shown))
    yield memory(run.mib)


def steady(inputs: Inputs) -> Iterator[Result]:
    """100,000,000 records of eight ranks at 500,000 a second, and then the default report"""
    yield from explained(steady_run(inputs), STEADY_RATE, 3)


def running(inputs: Inputs) -> Iterator[Result]:
    """The default report while that job runs"""
    seconds = steady_run(inputs).live_reports
    yield Result(f"{', '.join(f'{each:.2f}' for each in seconds)} s as it goes on; target at most 2 s",
                 max(seconds) <= 2)


def fast(inputs: Inputs) -> Iterator[Result]:
    """100,000,000 records of eight ranks at 3,000,000 a second, and then the default report"""
    yield from explained(fast_run(inputs), FAST_RATE, 30)


def sections(inputs: Inputs) -> Iterator[Result]:
    """Each section of 100,000,000 records, asked for the first time"""
    run = fast_run(inputs)
    run.home.wait_until_quiet()
    # Its edges fall inside steps and segments.
    window = [f"{share * run.records / run.rate * 1e6:.0f}us" for share in (0.313, 0.737)]
    filters = {"whole": (), "window": ("--from", window[0], "--until", window[1]), "rank": ("--ranks", "3"),
               "one step": ("--range", "step 7")}
    names = sorted({path.stem for path in (REPOSITORY / "server/analysis/sections").glob("*.sql")} - ROW_BY_ROW)
    with sampling(run.home.collector_mib) as mib:
        for name in names:
            try:
                seconds = {what: run.home.kernwire("report", run.session, "--section", name, *options)[0]
                           for what, options in filters.items()}
            except Wrong as failure:
                yield Result(f"{name}: {failure}", False)
                continue
            yield Result(f"{name}: " + ", ".join(f"{what} {each:.2f} s" for what, each in seconds.items())
                         + "; target at most 2 s", max(seconds.values()) <= 2)
        for name in ("kernels", "ranges", "advice"):
            took = run.home.kernwire("report", run.session, "--section", name, "--range", "layer 7")[0]
            yield at_most(f"{name}, for a range that is in every step", [took], 2, " s")
    yield memory(mib)


def diff(inputs: Inputs) -> Iterator[Result]:
    """diff of two sessions of 100,000,000 records"""
    base, new = fast_run(inputs), fast_run(inputs, seed=2)
    base.home.wait_until_quiet()
    with sampling(base.home.collector_mib) as mib:
        seconds = base.home.kernwire("diff", base.session, new.session)[0]
    yield at_most("asked for the first time", [seconds], 3, " s")
    yield memory(mib)


def tenfold(inputs: Inputs) -> Iterator[Result]:
    """The default report of 100,000,000 records, beside that of 10,000,000"""
    runs = [fast_run(inputs, RECORDS // 10), fast_run(inputs)]
    home = runs[0].home
    home.wait_until_quiet()
    small, large = zip(*([home.kernwire("report", run.session)[0] for run in runs] for _ in range(inputs.rounds)))
    ratio = statistics.median(large) / statistics.median(small)
    yield Result(f"{spread(small, ' s')} and {spread(large, ' s')}: {ratio:.2f} times; target under 2", ratio < 2)


def requests(inputs: Inputs) -> Iterator[Result]:
    """A job with 1,000,000 distinct range names"""
    ids = inputs.scaled(REQUEST_IDS)
    run = inputs.training.of(Job(6 * ids, STEADY_RATE, request_ids=ids))
    with sampling(run.home.collector_mib) as mib:
        for name in ("ranges", "range_totals"):
            began = time.monotonic()
            text = run.home.output("report", run.session, "--section", name, "--format", "csv", "--limit", "0")
            seconds = time.monotonic() - began
            rows = [row for row in csv.DictReader(text.splitlines()) if row["name"].startswith("request")]
            require(sum(int(row["count"]) for row in rows), ids, f"requests in {name}")
            yield Result(f"{name}: {seconds:.2f} s, with the requests in {len(rows):,} rows; target at most 2 s, "
                         "and rows that group them", seconds <= 2 and len(rows) < ids / 100)
    yield memory([*run.mib, *mib])


def busy_share(threads: int, seconds: float, *options: str) -> float:
    """The least share of a core that a busy process gets, in a program that also makes records."""
    busy = f'"$0" -c "$1" {seconds} & ' * threads
    script = busy + rank_commands(round((seconds + 1) * STEADY_RATE), STEADY_RATE)
    with Home() as home:
        output = home.kernwire("run", "--quiet", *options, "sh", "-c", script, sys.executable, BUSY_THREAD)[1]
    lines = printed(output)
    require(len(lines), threads + RANKS, "processes that ended well")
    return min(float(line["share"]) for line in lines if "share" in line)


def gives_way(inputs: Inputs) -> Iterator[Result]:
    """What a collector on its host takes from a program that makes 500,000 records a second"""
    cores, seconds = len(os.sched_getaffinity(0)), max(1, 10 * inputs.scale)
    for threads in sorted({max(1, cores - 1), cores}):
        without = busy_share(threads, seconds, "-o", "recording.kernwire")
        loss = 100 * (1 - busy_share(threads, seconds) / without)
        what = f"with {threads} of {cores} cores busy, less processor time than when it is recorded to a file"
        yield at_most(what, [loss], 3, "%") if threads < cores else Result(f"{what}: {loss:.1f}%")
