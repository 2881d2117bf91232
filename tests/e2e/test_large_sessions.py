"""What makes large sessions quick must never change an answer."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import BUILD, KERNWIRE, STEPS, FleetTest, KernwireTest, matching, wait_until


class GrowingSessions(KernwireTest):
    def report(self, *options):
        return [(row["name"], row["count"]) for row in self.json("report", "--section", "kernels", *options)]

    def wait_until_sealed(self):
        wait_until(lambda: not matching(self.folder, "home/store/journal/*/*"), "sealing")

    def test_a_session_that_grows_is_reported_anew(self):
        for launches, total in ((2, 2), (5, 7)):
            self.profile(STEPS, f"work:{launches}", options=["--quiet", "--job", "one"],
                         env={"RANK": total % 2, "WORLD_SIZE": 2})
            self.wait_until_sealed()
            self.assertEqual(self.report(), [("work", total)])


class Summaries(FleetTest):
    store_folder = "data"

    def collector_process(self):
        return self.server

    def summaries(self, name="*"):
        return matching(self.folder, f"{self.store_folder}/cache/reports/*/{name}.*")

    def hurry_engines(self):
        """Yields the niceness of each of the collector's SQL processes, and undoes it if this user may.

        On a busy machine they would hardly run otherwise.
        """
        for children in matching(Path("/proc"), f"{self.collector_process().pid}/task/*/children"):
            with contextlib.suppress(OSError):
                for pid in children.read_text().split():
                    yield os.getpriority(os.PRIO_PROCESS, int(pid))
                    for thread in os.listdir(f"/proc/{pid}/task"):
                        os.setpriority(os.PRIO_PROCESS, int(thread), 0)
                    if os.getsid(int(pid)) == int(pid):
                        Path(f"/proc/{pid}/autogroup").write_text("0")

    def test_a_large_session_is_explained_from_its_summaries(self):
        (self.folder / "job").mkdir()
        made = subprocess.check_output([BUILD / "tests/bench/training_recording", "job", "7000000", "8", "1", "20000"],
                                       cwd=self.folder, text=True)
        counts = {table: int(count) for table, count in map(str.split, made.splitlines())}
        self.kernwire("import", "job")
        nicenesses = set()
        wait_until(lambda: nicenesses.update(self.hurry_engines()) or self.summaries("kernel_times"),
                   "summaries that nobody asked for")
        self.assertIn(19, nicenesses)
        report = self.json("report", "--limit", "0")
        self.assertEqual(sum(row["count"] for row in report["kernels"]), counts["kernels"])
        self.assertEqual([note["code"] for note in report["notes"]], ["medians_estimated"])
        self.assertTrue(report["findings"])
        exact = dict(self.rows("SELECT name, median(duration_ns) FROM kernels GROUP BY name"))
        for row in report["kernels"]:
            self.assertAlmostEqual(row["median_ns"] / exact[row["name"]], 1, delta=0.01)
        totals = self.json("report", "--section", "range_totals")
        self.assertEqual([(row["name"], row["count"]) for row in totals if "request" in row["name"]],
                         [("request *", 20000)])

        # As in an older store, or after a crash.
        self.collector_process().terminate()
        self.collector_process().wait()
        for number, path in enumerate(self.summaries()):
            path.unlink() if number % 2 else path.write_bytes(path.read_bytes()[:-9] + b"damaged!!")
        self.start_server()
        status, screen = self.on_terminal("report")
        self.assertEqual(status, 0)
        self.assertIn("Summarising [", screen)
        again = self.json("report", "--limit", "0")
        for section in ("findings", "utilization", "step_summary", "notes"):
            self.assertEqual(again[section], report[section])


class Slices(FleetTest):
    def restart_server(self, *options):
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)
        self.start_server(*options)

    def test_reading_kernels_holds_none_of_them(self):
        self.restart_server("--query-memory", "64MiB")
        events = (f'{{"ph":"X","cat":"kernel","name":"k{number % 2000}","ts":{10 * number},"dur":5,'
                  f'"args":{{"correlation":{number + 1},"device":0,"stream":7}}}}' for number in range(800_000))
        self.kernwire("import", self.write("trace.json", '{"traceEvents":[' + ",".join(events) + "]}"))
        wait_until(lambda: not matching(self.folder, "data/journal/*/*"), "sealing")
        every_column = "count(*), max(hash(session, host, device, context, stream, correlation, start_ns, duration_ns))"
        for condition, count in (("true", 800_000), ("name LIKE '%k1999%'", 400)):
            self.assertEqual(self.rows(f"SELECT {every_column} FROM kernels WHERE {condition}")[0][0], count)

    def test_a_query_has_small_journals_sealed_if_together_they_are_large(self):
        self.restart_server("--query-memory", "1GiB", "--seal-after", "1h")
        for task in range(4):
            self.spawn(KERNWIRE, "run", "--quiet", "--job", "one", "--buffer-size", "64MiB", "--", STEPS, "marks:600000",
                       "wait:never", env={"RANK": task, "WORLD_SIZE": 4})
        wait_until(lambda: self.json("sessions") and self.value("SELECT count(*) FROM marks") == 2_400_000, "the marks")
        self.assertTrue(matching(self.folder, "data/segments/marks/*/*"))
