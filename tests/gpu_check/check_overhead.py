"""Measures what each profiler adds to a launch."""

from __future__ import annotations

import findings
import overhead
from layout import PROGRAMS
from machine import on_simulated_gpu

SECONDS = 80


class Launches(overhead.OverheadTest):
    argv = [str(PROGRAMS / "launch_patterns"), "1000" if on_simulated_gpu() else "20000"]

    def test_launch_overhead(self) -> None:
        runs = self.take_turns(SECONDS, {"--stacks": self.with_stacks,
                                         "--trace kernels": lambda: self.under_kernwire("--trace", "kernels")})
        self.assertEqual(self.value("SELECT count(*) FROM kernels"), runs[overhead.BARE][0]["launches"])
        if on_simulated_gpu():
            findings.add_section("Launch overhead", "Not measured. The program ran bare, under a "
                                 "bare CUPTI client and under kernwire, but its launches are simulated.")
            return
        patterns = [name for name in runs[overhead.BARE][0] if name != "launches"]
        findings.add_section(
            "Launch overhead",
            "Nanoseconds for a bare launch, and what each profiler adds: the median, least and greatest. "
            "The bare CUPTI client enables the same records and throws them away, so it is the floor.",
            overhead.table(runs, patterns),
            "\n".join(overhead.launch_verdict(runs, pattern, ["nsys"]) for pattern in patterns))
