#!/usr/bin/env python3
"""Measures how well hosts line up whose clocks are seconds apart and drift by 500 ppm each way.

Run it as root on a quiet machine, under scripts/with-simulated-gpu. It fails if the target is missed.
"""

from __future__ import annotations

import itertools
import os
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from clocks import MISPLACEMENT, TRUE_TIME, WithWrongClocks, worst_gap
from harness import STEPS, FleetTest

SECONDS = int(os.environ.get("CLOCK_SECONDS", 30))
TARGET_NS = 200_000
# As fast and as slow as NTP ever steers a clock.
CLOCKS = {"ahead": (7.3, 500), "behind": (-4.1, -500), "right": (0, 0)}


class ClockAlignment(WithWrongClocks, FleetTest):
    def measure(self, when: str) -> int:
        rows = self.query(MISPLACEMENT)
        gap = max(itertools.starmap(worst_gap, itertools.combinations(rows, 2)))
        stated = max(row["stated"] for row in rows)
        print(f"{when}: {len(rows)} hosts at most {gap / 1000:.0f} µs apart; each stated within {stated / 1000:.0f} µs")
        return gap

    def test_hosts_line_up(self) -> None:
        self.start_wrong_agents(CLOCKS)
        run = self.begin("sh", "-c", f'"{TRUE_TIME}" {SECONDS}; exec "{STEPS}" sleep:1000 print:made wait:go')
        run.stdout.readline()
        gaps = [self.measure("while running")]
        self.touch("go")
        self.finish(run)
        self.seal_everything()
        gaps.append(self.measure("after sealing"))
        self.assertLess(max(gaps), TARGET_NS)


if __name__ == "__main__":
    unittest.main(defaultTest="ClockAlignment")
