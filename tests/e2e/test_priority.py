"""The collector's background work gives way to the profiled program."""

import os
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, KernwireTest, wait_until

AUTOGROUP = Path("/proc/self/autogroup")


@unittest.skipUnless(AUTOGROUP.exists() and AUTOGROUP.read_text() and os.geteuid() == 0,
                     "needs autogroups, and root, since the kernel limits how often others may change one")
class Priority(KernwireTest):
    def test_work_of_low_priority_is_low_among_sessions_too(self):
        ours = AUTOGROUP.read_text()
        with subprocess.Popen(["nice", "-n", "19", BUILD / "lib/kernwire/kernwire-sql"], stdin=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as engine:
            its = Path(f"/proc/{engine.pid}/autogroup")
            wait_until(lambda: its.read_text().split()[1:] == ["nice", str(os.getpriority(os.PRIO_PROCESS, engine.pid))]
                       and os.getsid(engine.pid) == engine.pid, "a session of its own, at its niceness")
        self.assertEqual(AUTOGROUP.read_text(), ours)
