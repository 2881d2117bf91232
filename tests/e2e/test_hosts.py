"""Hosts whose clocks disagree, and hosts that share a home."""

import itertools
import os
import time

from clocks import CLOCKS, MISPLACEMENT, TRUE_TIME, WithWrongClocks, worst_gap
from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, wait_until
from hosts import Isolated

# For the time between reading the true clock and making the mark.
SLACK_NS = 20_000


class Clocks(WithWrongClocks, FleetTest):
    def assert_aligned(self, hosts):
        rows = self.query(MISPLACEMENT)
        self.assertEqual([row["host"] for row in rows], sorted(hosts))
        for first, second in itertools.combinations(rows, 2):
            self.assertLessEqual(worst_gap(first, second), first["stated"] + second["stated"] + SLACK_NS, rows)
        # An error as wide as the clocks are apart would say nothing.
        self.assertLess(max(row["stated"] for row in rows), 500_000_000)

    def test_agents_line_up_before_and_after_sealing(self):
        self.start_wrong_agents()
        run = self.begin("sh", "-c", f'"{TRUE_TIME}" 4; exec "{STEPS}" wait:go')
        wait_until(lambda: time.sleep(0.5) or self.value("SELECT count(*) FROM marks") == 1200, "the marks")
        self.assertEqual(list(self.folder.glob("data/segments/marks/*/*")), [])
        self.assert_aligned(CLOCKS)
        self.touch("go")
        self.finish(run)
        self.seal_everything()
        self.assert_aligned(CLOCKS)
        self.assertRegex(self.kernwire("show").stdout, r"(?m)^Clocks:.*\d ?[µm]?s")
        self.assertNotIn("clocks_unaligned", self.notes())
        # The hosts' starts and ends are aligned too: 11.4 s lie between their clocks.
        earliest, latest = self.rows("SELECT min(start_ns), max(start_ns + duration_ns) FROM processes")[0]
        self.assertGreater(earliest, -500_000_000)
        self.assertAlmostEqual(self.value("SELECT duration_ns FROM sessions"), latest, delta=1_000_000_000)

    def test_a_jobs_short_tasks_line_up(self):
        runs = [self.spawn(*self.wrong_host(name, *clock), KERNWIRE, "run", "--job", "one", TRUE_TIME, "1")
                for name, clock in CLOCKS.items()]
        for run in runs:
            self.finish(run)
        self.assert_aligned(CLOCKS)


class SharedHome(Isolated, KernwireTest):
    def setUp(self):
        super().setUp()
        self.first, self.second = self.new_host("first"), self.new_host("second")

    def test_the_second_host_makes_a_recording(self):
        self.profile(STEPS, "work:1", prefix=self.first.prefix)
        session = self.profile(STEPS, "work:2", "exit:3", status=3, prefix=self.second.prefix)
        self.assertRegex(self.done.stderr, rf"(?s)first.*kernwire-{session}\.kernwire")
        self.assertIn("first", self.kernwire("sessions", prefix=self.second.prefix, status=1).stderr)
        self.kernwire("shutdown", prefix=self.first.prefix)
        self.kernwire("import", f"kernwire-{session}.kernwire", prefix=self.second.prefix)
        self.assertEqual([s["kernels"] for s in self.json("sessions", prefix=self.second.prefix)], [2, 1])

    def test_a_race_has_one_winner(self):
        runs = [self.spawn(*host.prefix, KERNWIRE, "run", STEPS, "work:1") for host in (self.first, self.second) * 2]
        for run in runs:
            self.finish(run)
        lists = [self.kernwire("sessions", "--format=csv", prefix=host.prefix, status=None) for host in (self.first, self.second)]
        self.assertEqual(sorted((done.returncode, done.stdout.count("\n")) for done in lists), [(0, 3), (1, 0)])
        self.assertEqual(len(list(self.folder.glob("*.kernwire"))), 2)

    def test_a_mount_whose_locks_are_local(self):
        self.profile(STEPS, "work:1", prefix=self.first.prefix)
        # The second host locks a file of its own, as it would with NFS's `nolock`.
        store = self.folder / "home/store"
        self.second.run("mount", "--bind", self.write("own lock", "", 0o600), store / "lock")
        session = self.profile(STEPS, "work:2", prefix=self.second.prefix)
        self.assertTrue((self.folder / f"kernwire-{session}.kernwire").exists())

        self.first.kill_everything()
        self.assertIn("first", self.kernwire("sessions", prefix=self.second.prefix, status=1).stderr)
        os.utime(store / "holder", (time.time() - 90,) * 2)
        self.assertEqual([s["kernels"] for s in self.json("sessions", prefix=self.second.prefix)], [1])

    def test_a_host_that_crashed_takes_its_own_store_back(self):
        self.profile(STEPS, "work:1", prefix=self.first.prefix)
        self.first.kill_everything()
        self.profile(STEPS, "work:2", prefix=self.new_host("first").prefix)
        self.assertEqual(list(self.folder.glob("*.kernwire")), [])
