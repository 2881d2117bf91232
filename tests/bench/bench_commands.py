"""What NVTX costs the program, and how long a user waits for a summary."""

from __future__ import annotations

from typing import Iterator

from bench_inputs import NSYS_NVTX, Inputs
from bench_support import BUILD, Home, Result, against, at_most, printed, require, spread

NVTX_COST = BUILD / "tests/bench/nvtx_cost"
RANGES = 1_000_000


def nvtx(inputs: Inputs) -> Iterator[Result]:
    """One NVTX push and pop"""
    pairs = inputs.scaled(RANGES)
    ours, stalls, theirs = [], [], []
    for _ in range(inputs.rounds):
        for figures, how in ((ours, ()), (stalls, ("stalls",))):
            with Home() as home:
                figures += printed(home.kernwire("run", "--quiet", NVTX_COST, pairs, *how)[1])
                home.require_stored({"ranges": pairs})
        if inputs.nsys:
            theirs += printed(inputs.run_nsys(*NSYS_NVTX, NVTX_COST, pairs)[1])
    yield against("nsys", [run["mean_ns"] for run in ours], [run["mean_ns"] for run in theirs], " ns", 8)
    yield at_most(f"over two clock reads, of {spread([run['two_clocks_ns'] for run in ours], ' ns')}",
                  [run["mean_ns"] / run["two_clocks_ns"] for run in ours], 2, " times")
    yield at_most("99.99th percentile", [run["p9999_ns"] / 1000 for run in stalls], 100, " µs")
    yield Result(f"longest: {spread([run['longest_ns'] / 1000 for run in stalls], ' µs')}")


def command_to_summary(inputs: Inputs, ranges: int, nsys_options: tuple[str, ...], times: int) -> Result:
    """Each round has a new store, and starts its collector."""
    ours, theirs = [], []
    for _ in range(inputs.rounds):
        with Home() as home:
            seconds, summary = home.kernwire("run", NVTX_COST, ranges)
            ours.append(seconds)
            require("forward" in summary, True, "the summary names a range")
            home.require_stored({"ranges": ranges})
        if inputs.nsys:
            seconds, summary = inputs.run_nsys(*NSYS_NVTX, *nsys_options, NVTX_COST, ranges)
            theirs.append(seconds)
            require("forward" in summary, True, "nsys's summary names a range")
    return against("nsys", ours, theirs, " s", times)


def ranges(inputs: Inputs) -> Iterator[Result]:
    """1,000,000 ranges, from command to summary"""
    yield command_to_summary(inputs, inputs.scaled(RANGES), ("--stats=true",), 15)


def trivial(inputs: Inputs) -> Iterator[Result]:
    """A program of one range, from command to summary"""
    yield command_to_summary(inputs, 1, ("--stats=true",), 4)
