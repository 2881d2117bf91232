"""Real PyTorch traces give the reference values, and those of their publishers' own tools."""

import csv
import json

from harness import KernwireTest

TOTALS = """
SELECT count(*) AS kernel_count, coalesce(sum(duration_ns), 0) AS kernel_total_ns,
       count(DISTINCT name) AS distinct_kernels, (SELECT count(*) FROM memcpys) AS memcpy_count,
       (SELECT coalesce(sum(bytes), 0) FROM memcpys) AS memcpy_bytes,
       (SELECT count(*) FROM memsets) AS memset_count, (SELECT count(*) FROM api_calls) AS api_calls
FROM kernels"""

# The innermost range of a kind around each kernel's, copy's or memset's launch.
LAUNCHED_IN = """
SELECT w.kind, w.name, w.stream, w.duration_ns, arg_max(r.name, r.depth) AS parent
FROM (SELECT 'kernel' AS kind, name, stream, duration_ns, correlation FROM kernels UNION ALL
      SELECT 'memcpy', NULL, stream, duration_ns, correlation FROM memcpys UNION ALL
      SELECT 'memset', NULL, stream, duration_ns, correlation FROM memsets) w
JOIN api_calls a USING (correlation)
JOIN ranges r ON a.start_ns >= r.start_ns AND a.start_ns < r.start_ns + r.duration_ns AND {}
GROUP BY w.kind, w.name, w.stream, w.duration_ns, correlation"""


class KinetoCorpus(KernwireTest):
    def ask(self, trace, sql):
        return self.rows(sql, "--session", self.corpus() / "kineto" / trace)

    def truth(self, name):
        text = (self.corpus() / "kineto" / name).read_text(encoding="utf-8")
        return json.loads(text) if name.endswith(".json") else list(csv.reader(text.splitlines()))[1:]

    def test_totals_match_exactly(self):
        with (self.corpus() / "expected.tsv").open() as file:
            traces = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith("kineto/")]
        self.assertGreaterEqual(len(traces), 15)
        for expected in traces:
            path = self.corpus() / expected.pop("file")
            with self.subTest(path.name):
                self.assertEqual(self.query(TOTALS, "--session", path),
                                 [{key: int(value) for key, value in expected.items()}])

    def test_tracelens_kernels_by_operator(self):
        launches = LAUNCHED_IN.format("r.kind = 'operator' AND r.thread = a.thread")
        self.assertCountEqual(
            self.ask("h100-bert-small.json.gz",
                     "SELECT parent, name, stream, sum(duration_ns), count(*), min(duration_ns), "
                     f"max(duration_ns) FROM ({launches}) WHERE kind = 'kernel' GROUP BY ALL"),
            [(row[1], row[2], int(row[3]), round(float(row[4]) * 1000), int(row[5]),
              round(float(row[7]) * 1000), round(float(row[8]) * 1000))
             for row in self.truth("h100-bert-small.truth-kernels.csv")])

    def test_tracelens_timelines(self):
        for name in ("h100-bert-small", "mi210-rocm-gpu-only"):
            truth = {row[0]: float(row[1]) * 1e6 for row in self.truth(name + ".truth-timeline.csv")}
            spans = self.ask(name + ".json.gz", """
                SELECT start_ns + epoch_ns(started_at), w.duration_ns, is_kernel
                FROM (SELECT start_ns, duration_ns, true AS is_kernel FROM kernels UNION ALL
                      SELECT start_ns, duration_ns, false FROM memcpys) w, sessions""")
            # TraceLens adds microseconds as doubles, so each end can be off by half a nanosecond.
            near = {"delta": len(spans) / 2, "msg": name}
            self.assertAlmostEqual(sum(s[1] for s in spans if s[2]), truth["computation_time"], **near)
            self.assertAlmostEqual(sum(s[1] for s in spans if not s[2]), truth["total_memcpy_time"], delta=0.5)
            self.assertAlmostEqual(max(s[0] + s[1] for s in spans) - min(s[0] for s in spans),
                                   truth["total_time"], delta=1)

    def test_tensorboard_kernels(self):
        truth = self.truth("v100-resnet50-2021-old-cats.truth-kernels.json")["data"]["rows"]
        self.assertCountEqual(
            self.ask("v100-resnet50-2021-old-cats.json.gz", """
                SELECT name, count(*), sum(duration_ns) // 1000, max(duration_ns) // 1000,
                       min(duration_ns) // 1000,
                       round(100 * sum(estimated_occupancy * duration_ns) / sum(duration_ns), 2)
                FROM kernels GROUP BY name"""),
            [(row[0], row[2], row[3], row[5], row[6], row[8]) for row in truth])

    def test_tensorboard_steps(self):
        truth = self.truth("v100-resnet50-2021-old-cats.truth-overview.json")["steps"]["rows"]
        launches = LAUNCHED_IN.format("r.kind = 'annotation' AND r.name LIKE 'ProfilerStep#%'")
        totals = ", ".join(f"sum(duration_ns) FILTER (kind = '{kind}') // 1000"
                           for kind in ("kernel", "memcpy", "memset"))
        self.assertCountEqual(
            self.ask("v100-resnet50-2021-old-cats.json.gz",
                     f"SELECT parent, {totals} FROM ({launches}) GROUP BY parent"),
            [("ProfilerStep#" + row[0], row[1], row[3], row[5]) for row in truth])

    def test_polls_are_calls_and_no_waits(self):
        self.assertCountEqual(
            self.ask("a100-event-sync-multistream.json.gz",
                     "SELECT name, kind, count(*) FROM api_calls LEFT JOIN syncs USING (correlation) "
                     "WHERE kind IS NOT NULL OR name LIKE '%Query' GROUP BY ALL"),
            [("cudaEventQuery", None, 3), ("cudaStreamWaitEvent", "stream_wait_event", 1),
             ("cudaDeviceSynchronize", "context", 1)])

    def test_collectives_and_counters(self):
        self.assertEqual(
            self.ask("a100-nccl-metadata.json.gz",
                     "SELECT operation, bytes, group_name, group_size, group_ranks FROM collectives "
                     "WHERE correlation = 60047"),
            [("allreduce", 4 * 6637568, "0", 2, "[0, 1]")])
        self.assertEqual(
            self.ask("cupti-range-counters.json.gz",
                     "SELECT count(*), max(value) FROM counters WHERE launch = 0"), [(9, 38731776)])
