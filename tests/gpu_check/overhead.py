"""Runs a program under each profiler in turn, and tabulates what each adds. Nothing here is judged."""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import tempfile
import time
from typing import Callable, Dict, List, Sequence

import findings
from gpu_test import GpuTest, printed_json
from layout import BUILD
from machine import find_nsys, on_simulated_gpu

ROUNDS = 1 if on_simulated_gpu() else 8
NSYS_SECONDS = 30
BARE, OURS, FLOOR = "Bare", "kernwire", "Bare CUPTI client"

# What the program printed in each round, by profiler.
Runs = Dict[str, List[dict]]


def added(runs: Runs, way: str, figure: str) -> list[float]:
    return [under[figure] - bare[figure] for under, bare in zip(runs[way], runs[BARE])]


def table(runs: Runs, figures: Sequence[str]) -> str:
    def cell(way: str, figure: str) -> str:
        values, sign = ([run[figure] for run in runs[way]], "") if way == BARE else (added(runs, way, figure), "+")
        return f"{statistics.median(values):{sign},.0f} ({min(values):,.0f} to {max(values):,.0f})"

    return findings.table(["", *(f"{way}, {len(runs[way])} runs" for way in runs)],
                          [(figure, *(cell(way, figure) for way in runs)) for figure in figures])


def launch_verdict(runs: Runs, figure: str, peers: Sequence[str]) -> str:
    cost = {way: statistics.median(added(runs, way, figure)) for way in runs}
    targets = {"within 10% of the bare CUPTI client": cost[OURS] <= 1.1 * cost[FLOOR],
               **{f"below {peer}": cost[OURS] < cost[peer] for peer in peers if peer in cost}}
    return f"- {figure}: " + "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items())


def stacks_verdict(runs: Runs, figure: str) -> str:
    cost = statistics.median(added(runs, "--stacks", figure)) - statistics.median(added(runs, OURS, figure))
    return f"- {figure}: --stacks adds {cost:,.0f} ns; under 2,000 ns: {'met' if cost < 2000 else 'MISSED'}"


class OverheadTest(GpuTest):
    argv: list[str]

    def bare(self) -> dict:
        return printed_json(subprocess.check_output(self.argv, text=True))

    def under_kernwire(self, *options: str) -> dict:
        self.profile(*self.argv, options=["--strict", *options])
        done = printed_json(self.done.stdout)
        self.assertGreaterEqual(self.value("SELECT count(*) FROM kernels"), done["launches"])
        return done

    def with_stacks(self) -> dict:
        done = self.under_kernwire("--stacks")
        self.assertEqual(self.value("""
            SELECT count(*) FROM kernels ANTI JOIN (
              SELECT process, correlation FROM api_calls SEMI JOIN frames USING (process, stack)
            ) USING (process, correlation)"""), 0, "kernels whose launch has no stack")
        return done

    def under_bare_client(self) -> dict:
        [cupti] = self.column("SELECT cupti_path FROM processes WHERE cupti_path IS NOT NULL")
        client = BUILD / "tests/gpu_check/libbare_cupti_client.so"
        result = subprocess.run(
            self.argv, capture_output=True, text=True, check=True,
            env={**os.environ, "CUDA_INJECTION64_PATH": str(client), "KERNWIRE_CUPTI": cupti})
        done, received = printed_json(result.stdout), re.search(r"received (\d+) bytes", result.stderr)
        self.assertTrue(received and int(received[1]) > done["launches"], f"it traced nothing: {result}")
        return done

    def under_nsys(self) -> dict | None:
        """A broken nsys is no failure of ours. Its own records are not checked."""
        try:
            with tempfile.TemporaryDirectory() as folder:
                return printed_json(subprocess.run(
                    [str(find_nsys()), "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", *self.argv],
                    cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                    errors="replace", timeout=NSYS_SECONDS).stdout)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            findings.facts["nsys"] = f"did not run: {error}"
            return None

    def take_turns(self, seconds: float, more: dict[str, Callable[[], dict | None]]) -> Runs:
        """Turns spread any drift evenly, and the second bare run shows the noise."""
        ways = {BARE: self.bare, OURS: self.under_kernwire, FLOOR: self.under_bare_client, **more,
                "Bare again": self.bare}
        if find_nsys() and not on_simulated_gpu():
            ways["nsys"] = self.under_nsys
        runs: Runs = {}
        began = time.monotonic()
        for done in range(1, ROUNDS + 1):
            for way, run in list(ways.items()):
                if figures := run():
                    runs.setdefault(way, []).append(figures)
                else:
                    del ways[way]
            if (time.monotonic() - began) * (done + 1) / done > seconds:
                break
        return runs
