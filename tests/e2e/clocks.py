"""Agents whose clocks are wrong, and a way to see how well a session lines them up."""

from __future__ import annotations

import time

from harness import PROGRAMS
from hosts import Isolated, faked_clock

# Seconds off, and drift in ppm: about as much as the stated error allows for between measurements.
CLOCKS = {"ahead": (7.3, 45), "behind": (-4.1, -45), "right": (0, 0)}
TRUE_TIME = PROGRAMS / "true_time"

# A mark is named after the true time just before it, so the least difference in each burst is
# where that host's events stand against the truth.
MISPLACEMENT = """
    WITH seen AS (SELECT host, clock_error_ns, time_ns, m.name::BIGINT AS truth
                  FROM marks m JOIN processes USING (process)),
         bursts AS (SELECT host, clock_error_ns, min(time_ns - truth + (SELECT min(truth) FROM seen)) AS shift
                    FROM seen GROUP BY host, clock_error_ns, truth // 50000000 HAVING count(*) >= 5)
    SELECT host, min(shift) AS least, max(shift) AS most, clock_error_ns AS stated FROM bursts GROUP BY ALL ORDER BY 1"""


def worst_gap(first: dict, second: dict) -> int:
    """How far apart the session may put two events that were simultaneous on these hosts."""
    return max(first["most"] - second["least"], second["most"] - first["least"])


class WithWrongClocks(Isolated):
    def wrong_host(self, name: str, seconds: float, ppm: int) -> list:
        """What to start a command under."""
        # libfaketime shares a clock among a host's processes through /dev/shm.
        return [*self.new_host(name).prefix, *faked_clock(self, f"FAKETIME={seconds:+}"),
                f"CLOCK_DRIFT={ppm} {time.monotonic_ns()}"]

    def start_wrong_agents(self, clocks: dict[str, tuple[float, int]] = CLOCKS) -> None:
        for name, clock in clocks.items():
            self.agent_prefix = self.wrong_host(name, *clock)
            self.start_agent(name, "--label", "clock=wrong")
        self.where = ("--on", "clock=wrong", "--count", "all", "--cwd", self.folder)

    def seal_everything(self) -> None:
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)
        self.assertEqual(list(self.folder.glob("data/journal/*/*")), [])
        self.start_server()
