"""Looking at a file while logged in to a shared collector, which must never get it."""

import json
import os
import signal
from pathlib import Path

from harness import KERNWIRE, STEPS, FleetTest, is_alive, wait_until
from link import Link

BY_NAME = "SELECT name, count(*) AS n FROM kernels GROUP BY 1 ORDER BY 1"


def trace(name, duration):
    return json.dumps({"traceEvents": [
        {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 1000 * i, "dur": duration,
         "args": {"device": 0, "stream": 7, "correlation": i + 1}} for i in range(20)]})


class OwnFiles(FleetTest):
    def setUp(self):
        super().setUp()
        self.write("mine.json", trace("secret", 200))
        self.admin = {"KERNWIRE_TOKEN": self.admin_token}

    def shared(self):
        return [session["session"] for session in self.json("sessions", env=self.admin)]

    def become_reader(self):
        self.env["KERNWIRE_TOKEN"] = self.token("read", "grace")

    def temporary_stores(self):
        """Of this test's collectors, by pid."""
        stores = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                argv = (process / "cmdline").read_text(errors="replace").split("\0")
            except OSError:
                continue
            if f"{self.folder}/home/collector.toml" in argv and any("--temporary-for" in word for word in argv):
                stores[int(process.name)] = Path(argv[argv.index("--data") + 1])
        return stores

    def look_in_every_way(self):
        self.assertIn("To share it: kernwire import mine.json", self.kernwire("report", "mine.json").stderr)
        self.assertIn("mine.json", self.kernwire("show", "./mine.json").stdout)
        self.assertEqual(self.kernels("--session", "mine.json"), {"secret": 20})
        self.write("slower.json", trace("secret", 300))
        self.kernwire("diff", "mine.json", "slower.json")
        self.assertEqual(self.kernwire("export", "mine.json", "--to", "csv", "-o", "-").stdout.count("\n"), 21)
        self.assertIn("http://127.0.0.1:", self.kernwire("ui", "mine.json", "--no-browser").stdout)
        for command in ("top", "logs", "rerun"):
            self.assertIn("no session", self.kernwire(command, "mine.json", status=None).stderr)
        refused = self.kernwire("query", "SELECT 1", "--engine", "trino", "--session", "mine.json", status=2)
        self.assertIn("Trino reads only sessions on the shared collector", refused.stderr)
        self.assertEqual(self.shared(), [])
        self.assertEqual(len(self.json("sessions", "--server", "local")), 2)

    def test_only_import_shares(self):
        self.look_in_every_way()
        self.assertEqual(self.kernwire("import", "mine.json").stdout.split(), self.shared())

    def test_a_reader_opens_their_own_files(self):
        self.become_reader()
        self.look_in_every_way()

    def test_a_file_opens_while_the_shared_collector_is_away(self):
        self.end(self.server)
        self.assertEqual(self.kernels("--session", "mine.json"), {"secret": 20})

    def test_a_shared_sessions_name_wins_over_a_file(self):
        self.profile(STEPS, "work:3", options=["--name", "mine.json"])
        self.assertEqual(self.kernels("--session", "mine.json"), {"work": 3})
        self.assertEqual(self.kernels("--session", "./mine.json"), {"secret": 20})

    def test_a_reader_compares_a_file_with_a_shared_session(self):
        self.write("base.json", trace("secret", 100))
        base = self.kernwire("import", "base.json", "--name", "base").stdout.strip()
        expected = self.json("diff", "base.json", "mine.json")["kernels"]
        local = self.json("sessions", "--server", "local")
        self.become_reader()
        found = self.json("diff", "base", "mine.json")
        self.assertEqual((found["kernels"], found["verdict"][0]["base_session"]), (expected, base))
        self.assertEqual(self.rows("SELECT sum(duration_ns) FROM kernels GROUP BY session ORDER BY 1",
                                   "--session", "mine.json", "--session", base), [(2000000,), (4000000,)])
        self.assertEqual(self.shared(), [base])
        self.assertEqual([each["session"] for each in self.json("sessions", "--server", "local")],
                         [each["session"] for each in local])
        self.assertEqual(self.temporary_stores(), {})

    def test_the_shared_collector_gets_far_fewer_bytes_than_the_file_has(self):
        session = self.profile(STEPS, "work:3")
        self.write("noise.json", json.dumps({"traceEvents": [
            {"ph": "X", "cat": "kernel", "name": os.urandom(500).hex(), "pid": 0, "tid": 7, "ts": i, "dur": 1}
            for i in range(1000)]}))
        link, sent = Link(self.host, self.port), [0]
        self.addCleanup(link.close)
        link.on_sent = lambda _, total: sent.append(total)
        self.kernwire("diff", session, "noise.json", "--server", f"{self.host}:{link.port}")
        self.assertTrue(0 < max(sent) < 20000, sent)

    def test_a_run_is_compared_with_a_file(self):
        session = self.profile(STEPS, "work:3", options=["--compare", "mine.json"])
        self.assertIn("secret", self.done.stderr)
        self.assertEqual(self.shared(), [session])

    def test_the_copy_of_an_incomplete_session_passes_no_gate(self):
        self.where = ()
        task = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_NTASKS": "2",
                "SLURM_STEP_NUM_TASKS": "2"}
        session = self.profile(STEPS, "work:3", env=task)
        self.assertIn("tasks_missing", self.notes())
        self.assertEqual(self.rows("SELECT session, code FROM notes WHERE code = 'tasks_missing'",
                                   "--session", session, "--session", "mine.json"), [(session, "tasks_missing")])
        gate = self.kernwire("diff", session, "mine.json", "--fail-over", "5%", status=4)
        self.assertIn("tasks_missing", gate.stdout)

    def test_the_copy_goes_though_the_command_is_killed(self):
        run = self.begin(STEPS, "work:3", "wait:never")
        self.wait_for_kernels(3)
        query = self.spawn(KERNWIRE, "query", "FROM range(1000000)", "--session", "last", "--session", "mine.json")
        self.assertTrue(query.stdout.readline())
        ((collector, store),) = self.temporary_stores().items()
        self.assertTrue(store.exists())
        query.send_signal(signal.SIGKILL)
        self.assertIn("is still running, and its copy", query.communicate()[1])
        wait_until(lambda: not is_alive(collector), "the temporary collector to exit")
        self.assertFalse(store.exists())
        self.touch("never")
        self.finish(run)
