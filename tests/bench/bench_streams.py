"""A real trace, fed through the probe, the agent and the collector."""

from __future__ import annotations

import bisect
import contextlib
import functools
import subprocess
import time
from pathlib import Path
from typing import Any, Iterator

from bench_inputs import Inputs
from bench_support import (BUILD, KERNWIRE, Home, Json, Result, Wrong, at_most, child_named, growth, printed, require,
                           resident_mib, sampling, size_of, spread)
from patterns import write_pattern

FEED_TRACE = BUILD / "tests/bench/feed_trace"
TARGET_RATE = 3_000_000
USUAL_RATE = 200_000
GROWTH_LIMIT_MIB = 8


class Dropped(Wrong):
    pass


class Feed(contextlib.AbstractContextManager):
    """One run of feed_trace."""

    def __init__(self, home: Home, *args: Any) -> None:
        self.home = home
        self.cli = subprocess.Popen([KERNWIRE, "run", "--quiet", FEED_TRACE, *map(str, args)], env=home.env,
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.agent = child_named(self.cli.pid, "kernwire-agent")

    def __exit__(self, *_: object) -> None:
        self.cli.terminate()
        self.cli.wait()

    def wait_until_durable(self) -> None:
        """The agent ends once the collector has synced its last batch."""
        while resident_mib(self.agent) is not None:
            time.sleep(0.005)
        self.durable_at = time.monotonic()

    def finish(self) -> Json:
        output = self.cli.communicate()[0]
        require(self.cli.returncode, 0, f"the run's status, after {output}")
        return printed(output)[0]


def feed_at(pattern: Path, records: int, rate: int) -> tuple[Json, float]:
    """Returns what feed_trace printed, and the records a second that reached the collector's disk."""
    with Home() as home, Feed(home, pattern, records, rate) as feed:
        feed.wait_until_durable()
        fed = feed.finish()
        home.wait_until_sealed()
        if home.query("FROM losses"):
            raise Dropped(f"records were dropped at {rate:,} a second, and the session says so")
        home.require_stored(fed)
    return fed, records / (feed.durable_at - fed["began_ns"] / 1e9)


def record(inputs: Inputs) -> Iterator[Result]:
    """The probe's work for one CUPTI record"""
    records = inputs.scaled(2_000_000)
    with Home() as scratch:
        pattern = write_pattern(inputs.trace(), scratch.folder / "pattern")
        runs = [feed_at(pattern, records, 1_000_000)[0] for _ in range(inputs.rounds)]
    yield at_most("processor time", [run["probe_ns"] / records for run in runs], 40, " ns")
    allocations = sum(run["allocations"] for run in runs)
    yield Result(f"{allocations} allocations while a launching thread asks for a buffer", allocations == 0)


def limit(inputs: Inputs) -> Iterator[Result]:
    """The highest rate that reaches durable storage, in steps of 1,000,000 records a second for 5 s"""
    best = 0.0
    with Home() as scratch:
        pattern = write_pattern(inputs.trace(), scratch.folder / "pattern")
        for rate in range(TARGET_RATE, 10 * TARGET_RATE, 1_000_000):
            try:
                reached = feed_at(pattern, inputs.scaled(5 * rate), rate)[1]
            except Dropped as dropped:
                if not best:
                    raise
                yield Result(str(dropped))
                break
            best = max(best, reached)
            if reached < 0.95 * rate:
                break
    yield Result(f"{best:,.0f} records a second, with none dropped; target {TARGET_RATE:,}", best >= TARGET_RATE)


def live(inputs: Inputs) -> Iterator[Result]:
    """From CUPTI's handing a record over to a query's answer that has it, at 200,000 records a second"""
    with Home() as home:
        pattern, log = write_pattern(inputs.trace(), home.folder / "pattern"), home.folder / "handed"
        answers = []
        with Feed(home, pattern, inputs.scaled(20 * USUAL_RATE), USUAL_RATE, log) as feed:
            time.sleep(0.5)
            while feed.cli.poll() is None:
                answers.append((home.query("SELECT count(*) AS n FROM kernels")[0]["n"], time.monotonic()))
            home.require_stored(feed.finish())
        handed = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    # The oldest record that one answer lacked is in the next.
    waits = [answered - handed[bisect.bisect(handed, (seen + 1, 0))][1] / 1e9
             for (seen, _), (more, answered) in zip(answers, answers[1:]) if more > seen]
    yield Result(f"{spread(waits, ' s')} over {len(waits)} queries, one after another; target at most 2 s",
                 max(waits) <= 2)


def soak(inputs: Inputs) -> Iterator[Result]:
    """Whether the probe, the agent or the collector grows, over 100,000,000 records at 3,000,000 a second"""
    records = inputs.scaled(100_000_000)
    with Home() as home, Feed(home, write_pattern(inputs.trace(), home.folder / "pattern"), records,
                              TARGET_RATE) as feed:
        parts = {"probe, with its program": child_named(feed.agent, FEED_TRACE.name), "agent": feed.agent,
                 "collector": home.collector()}
        with contextlib.ExitStack() as samplers:
            memory = {name: samplers.enter_context(sampling(functools.partial(resident_mib, pid)))
                      for name, pid in parts.items()}
            feed.wait_until_durable()
        fed = feed.finish()
        home.wait_until_sealed()
        sealed_at = time.monotonic()
        home.require_stored(fed)
        stored = size_of(home.store / "segments") / records

    exited = fed["ended_ns"] / 1e9
    rate = records / (exited - fed["began_ns"] / 1e9)
    yield Result(f"{rate:,.0f} records a second, none dropped, {stored:.2f} bytes each", rate >= 0.99 * TARGET_RATE)
    for name, values in memory.items():
        yield Result(f"{name}: at most {max(values):.0f} MiB, and {growth(values):+.1f} MiB from the second quarter "
                     "to the last", growth(values) < GROWTH_LIMIT_MIB)
    yield Result(f"after the program's exit: durable at {feed.durable_at - exited:.1f} s, "
                 f"sealed at {sealed_at - exited:.1f} s")
