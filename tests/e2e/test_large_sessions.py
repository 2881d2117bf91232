"""What makes large sessions quick must never change an answer."""

import json
import random

from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, matching, wait_until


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


class Slices(FleetTest):
    def restart_server(self, *options):
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)
        self.start_server(*options)

    def write_trace(self, steps=40, launches=2000):
        """Returns the time in which any kernel ran. Some outlast many others, and so cross a slice's end."""
        chance, events, busy, reach = random.Random(7117), [], 0, 0
        for number in range(steps * launches):
            time = 1000 + 50 * number
            if number % launches == 0:
                events.append({"cat": "user_annotation", "name": f"ProfilerStep#{number // launches}", "ts": time - 1,
                               "dur": 50 * launches - 1})
            length = 30_000 if number % 1111 == 0 else chance.randrange(1, 70)
            # Pairs share a stream, so some overlap there. No kernel can run over many others of its own stream.
            stream = 10 if number % 1111 == 0 else 7 + number // 2 % 3
            events.append({"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": time, "dur": 3,
                           "args": {"correlation": number + 1}})
            events.append({"cat": "kernel", "name": chance.choice(["gemm", "relu", "ncclDevKernel_AllReduce"]),
                           "ts": time + 9, "dur": length,
                           "args": {"correlation": number + 1, "device": 0, "stream": stream}})
            busy += max(0, time + length - max(time, reach))
            reach = max(reach, time + length)
        self.write("trace.json", json.dumps({"traceEvents": [{"ph": "X", "pid": 5, "tid": 5, **e} for e in events]}))
        return 1000 * busy

    def test_a_report_in_slices_is_the_same(self):
        busy = self.write_trace()
        self.kernwire("import", "trace.json")
        wait_until(lambda: not matching(self.folder, "data/journal/*/*"), "sealing")
        sections = ("report", "--section", "utilization,busy,step_summary,kernels,hang")
        whole = self.json(*sections)
        self.assertEqual((whole["busy"][0]["busy_ns"], whole["step_summary"][0]["count"]), (busy, 40))

        self.restart_server("--query-memory", "128MiB")  # slices of 8,192 kernels
        self.assertEqual(self.json(*sections), whole)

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
