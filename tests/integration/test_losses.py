"""Collectors that are lost, and storage that is away."""

import contextlib
import signal
import time

from harness import KERNWIRE, PROGRAMS, STEPS, matching, wait_until
from pool import PoolTest
from test_http import TRACE

STORM = PROGRAMS / "launch_storm"
COUNTS = """
    SELECT count(*) AS kernels, count(DISTINCT (process, correlation)) AS different, count(DISTINCT host) AS hosts,
           (SELECT count(*) FROM api_calls WHERE name = 'cuLaunchKernel') AS calls,
           (SELECT count(*) FROM losses) + (SELECT count(*) FROM missing_batches) AS losses
    FROM kernels"""
BY_HOST_AND_NAME = """
    SELECT host, rank, short_name, grid_x, count(*) AS launches, sum(duration_ns) AS total, min(start_ns) AS earliest,
           max(start_ns) AS latest, sum(correlation) AS correlations, max(occupancy) AS occupancy
    FROM kernels GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""


class LostCollector(PoolTest):
    pool_options = ("--grace", "5s")

    def test_sixty_four_agents_lose_nothing_with_a_collector_and_its_disk(self):
        agents, each = 64, 3000
        trino = self.start_trino()
        for number in range(agents):
            self.start_agent(f"load{number}", "--label", "load=yes", knows=self.collectors)
        self.where = ("--on", "load=yes", "--count", "all", "--cwd", self.folder)
        # The second half waits for the loss, so that it comes in mid-stream however slow the machine is.
        run = self.begin("sh", "-c", f'"{STORM}" {each // 2} 100 >/dev/null; echo half $RANK; "{STEPS}" wait:lost; '
                                     f'exec "{STORM}" {each // 2} 500 >/dev/null')
        self.wait_for_kernels(1)
        victim = max(self.collectors, key=lambda name: self.metric(name, "live_sources"))

        def freeze_with_unsealed_batches():
            self.servers[victim].send_signal(signal.SIGSTOP)
            if len(matching(self.folder / self.data_of(victim), "pool/journal/*/*")) >= agents // 8:
                return True
            self.servers[victim].send_signal(signal.SIGCONT)

        wait_until(freeze_with_unsealed_batches, "batches that only it and the agents have")
        self.destroy(victim)
        self.touch("lost")
        self.finish(run)

        self.assertEqual(sorted(self.done.stdout.splitlines()), sorted(f"half {rank}" for rank in range(agents)))
        self.assertEqual([(s["state"], s["kernels"]) for s in self.json("sessions")], [("finished", agents * each)])
        exact = [{"kernels": agents * each, "different": agents * each, "hosts": agents, "calls": agents * each, "losses": 0}]
        answer = self.query(BY_HOST_AND_NAME, "--all")
        self.assertEqual(len(answer), agents * 4)
        # While replaced files lie beside the listed ones, and again when they have gone.
        for is_tidy in (False, True):
            if is_tidy:
                wait_until(lambda: time.sleep(1) or self.catalogue_column(
                    "SELECT count(DISTINCT segment) FROM segment_files") == [str(agents)], "compaction")
                self.wait_until_tidy()
            for engine in ("trino", "duckdb"):
                self.assertEqual(self.query(COUNTS, "--all", "--engine", engine), exact, engine)
                self.assertEqual(self.query(BY_HOST_AND_NAME, "--all", "--engine", engine), answer, engine)
        self.assertEqual(trino.query("SELECT count(*) FROM kernels"), [(agents * each,)])
        self.assertEqual(matching(self.folder, "*.spool/*"), [])


class Outages(PoolTest):
    @contextlib.contextmanager
    def run_through_outage(self, service, cause):
        run = self.begin(STEPS, "work:1", "wait:away", "work:10", "touch:worked", "wait:back", "work:100")
        self.wait_for_kernels(1)
        service.stop()
        self.touch("away")
        self.wait_for("worked")
        wait_until(lambda: cause in (self.folder / "node17.log").read_text(), "the agent to say why")
        self.assertIn(cause, self.log("a"))
        self.assertEqual(self.metric("a", "storage_outage"), 1)
        yield
        service.start()
        self.touch("back")
        self.finish(run)
        self.assertIn(cause, self.done.stderr)
        self.assertEqual((self.kernels(), self.notes()), ({"work": 111}, {}))
        self.assertIn("is back", self.log("a"))
        self.assertEqual(self.metric("a", "storage_outage"), 0)
        self.wait_until_tidy()

    def test_s3(self):
        with self.run_through_outage(self.minio, "cannot use its bucket"), self.through("b"):
            self.assertEqual(self.json("sessions")[0]["state"], "running")
            # It has no copies, and must not take the objects for lost.
            self.assertIn("cannot use its bucket", self.kernwire("query", "FROM kernels", status=1).stderr)
            follower = self.spawn(KERNWIRE, "logs", "--follow")
            self.assertIn(self.store, follower.stderr.readline())

    def test_postgresql(self):
        with self.run_through_outage(self.postgres, "cannot use its catalogue"):
            refusal = self.kernwire("sessions", status=1).stderr
            self.assertIn("cannot use its catalogue, PostgreSQL at", refusal)
            self.assertNotIn(self.postgres.password, refusal + self.log("a"))
        wait_until(lambda: self.json("agents"), "the agent")
        with self.through("c"):
            self.profile(STEPS, "work:2")

    def test_a_run_that_ends_in_an_outage_keeps_its_records(self):
        self.where = ()
        self.minio.stop()
        session = self.profile(STEPS, "work:7", "exit:3", status=3)
        self.assertIn("cannot use its bucket", self.done.stderr)
        self.assertIn("kernwire import", self.done.stderr)
        # One collector still has those batches, but that does not make them stored.
        holder = max(self.collectors, key=lambda name: self.metric(name, "unsealed_bytes"))
        recording = next(self.folder.glob(f"*{session}*.kernwire"))
        self.assertIn("cannot use its bucket", self.kernwire("import", "--server", self.address(holder), recording, status=1).stderr)
        for name in self.collectors:
            self.destroy(name)
        self.minio.start()
        self.start_server()
        self.kernwire("import", recording)
        self.assertEqual((self.kernels(), self.notes(), self.value("SELECT exit_code FROM sessions")), ({"work": 7}, {}, 3))
        self.wait_until_tidy()

    def test_an_agent_that_comes_too_late_for_a_launch_starts_nothing(self):
        late = self.start_agent("node18")
        late.send_signal(signal.SIGSTOP)
        run = self.spawn(KERNWIRE, "run", "--server", self.address("c"), *self.where, "--on", "node18", "touch", "ran")
        wait_until(lambda: self.catalogue_column("SELECT host FROM sources WHERE header IS NOT NULL"), "the first agent")
        # As after an outage, but with nobody to call it off first.
        for name in "ac":
            self.servers[name].send_signal(signal.SIGSTOP)
        self.postgres.sql(self.catalogue, "UPDATE sources SET active_at_ns = active_at_ns - 55000000000")
        late.send_signal(signal.SIGCONT)
        wait_until(lambda: "was not started" in (self.folder / "node18.log").read_text(), "the refusal")
        for name in "ac":
            self.servers[name].send_signal(signal.SIGCONT)
        self.finish(run, 125)
        self.assertFalse((self.folder / "ran").exists())

    def test_an_import_is_stored_when_it_returns(self):
        self.write("trace.json", TRACE)
        self.kernwire("import", "--server", self.address("b"), "trace.json")
        self.destroy("b")
        self.assertEqual(self.kernels(), {"<b>scale</b>": 1})

    def test_a_collector_that_stalls_and_comes_back_adds_nothing_twice(self):
        self.start_agent("node18", knows="bc")
        self.where = ("--on", "node18", "--cwd", self.folder)
        run = self.begin("sh", "-c", f'"{STORM}" 2000 500 >/dev/null; "{STEPS}" wait:go')
        self.wait_for_kernels(1)
        stalled = max("bc", key=lambda name: self.metric(name, "live_sources"))
        run.kill()
        self.servers[stalled].send_signal(signal.SIGSTOP)
        with self.through("a"):
            self.wait_for_kernels(2000)
            self.servers[stalled].send_signal(signal.SIGCONT)
            self.touch("go")
            self.kernwire("logs", "--follow")
        with self.through(stalled):
            self.assertEqual(self.query(COUNTS), [{"kernels": 2000, "different": 2000, "hosts": 1, "calls": 2000, "losses": 0}])
            self.kernwire("run", STEPS, "work:3")
            self.assertEqual(self.kernels(), {"work": 3})
        self.wait_until_tidy()
