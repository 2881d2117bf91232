"""Compares profiles with what the programs say they did."""

from __future__ import annotations

import statistics

import findings
from gpu_test import GpuTest, printed_json
from layout import PROGRAMS
from machine import on_simulated_gpu

US = 1_000
MS = 1_000_000
# It leaves no record of cudaDeviceSynchronize's wait. Update 1 does.
CUPTI_13_0 = 130000


class TimedKernels(GpuTest):
    def setUp(self) -> None:
        super().setUp()
        self.done = printed_json(self.record(PROGRAMS / "timed_kernels"))

    def kernels_of(self, series: dict) -> list[dict]:
        return self.query(f"SELECT * FROM kernels WHERE contains(name, '{series['name']}')")

    def test_cupti_is_named_and_nothing_is_amiss(self) -> None:
        [process] = self.query("SELECT * FROM processes WHERE cupti_path IS NOT NULL")
        findings.facts["CUPTI"] = f"version {process['cupti_version']}, `{process['cupti_path']}`"
        self.assertEqual(self.query("SELECT * FROM notes WHERE severity <> 'info'"), [])

    def test_counts_and_shapes(self) -> None:
        for series in self.done["kernels"]:
            shapes = [([k[f"grid_{axis}"] for axis in "xyz"], [k[f"block_{axis}"] for axis in "xyz"])
                      for k in self.kernels_of(series)]
            with self.subTest(series["name"]):
                self.assertEqual(shapes, [(series["grid"], series["block"])] * series["count"])
        self.assertEqual(self.column("SELECT count(*) FROM kernels"),
                         [sum(series["count"] for series in self.done["kernels"])])

    def test_times_agree_with_cuda_events(self) -> None:
        rows = []
        for series in self.done["kernels"]:
            durations = [kernel["duration_ns"] for kernel in self.kernels_of(series)]
            total, events, spin = sum(durations), series["event_total_ns"], series["duration_ns"]
            rows.append((f"`{series['name']}`", series["count"], len(durations), spin // US,
                         f"{total / US:,.1f}", f"{events / US:,.1f}", f"{total / events - 1:+.2%}"))
            with self.subTest(series["name"]):
                # The GPU's timer, on which the kernel spins, may tick only every microsecond.
                self.assertGreaterEqual(min(durations), 0.99 * spin - 2 * US)
                self.assertLessEqual(statistics.median(durations), 1.02 * spin + 20 * US)
                # An interval between events also holds the launch's latency.
                self.assertLessEqual(total, 1.01 * events + 2 * US * len(durations))
                self.assertGreaterEqual(total, 0.8 * events - 2 * MS)
        findings.add_section(
            "Kernels against CUDA events" + (" (simulated times)" if on_simulated_gpu() else ""),
            findings.table(["Kernel", "Launched", "Recorded", "Spin, µs", "Recorded total, µs",
                            "Events' total, µs", "Difference"], rows))

    def test_kernels_follow_their_launches_and_each_other(self) -> None:
        leads = self.column("""
            SELECT k.start_ns - min(c.start_ns) FROM kernels k
            LEFT JOIN api_calls c USING (process, correlation) GROUP BY k.stream, k.start_ns""")
        self.assertNotIn(None, leads, "a kernel has no launching call")
        self.assertGreater(min(leads), -MS)  # CUPTI only estimates the GPU clock's offset
        [gap] = self.column("""
            SELECT min(gap) FROM (SELECT start_ns - lag(start_ns + duration_ns)
                OVER (PARTITION BY stream ORDER BY start_ns) AS gap FROM kernels)""")
        self.assertGreater(gap, -2 * US)

    def test_graph_nodes(self) -> None:
        nodes_of_each_launch = self.column(
            "SELECT count(DISTINCT graph_node) FROM kernels WHERE graph IS NOT NULL "
            "GROUP BY correlation")
        graph = self.done["graph"]
        self.assertEqual(nodes_of_each_launch, [graph["nodes"]] * graph["launches"])

    def test_memory(self) -> None:
        self.assertCountEqual(
            self.query("SELECT source_kind AS source, destination_kind AS destination, bytes "
                       "FROM memcpys WHERE duration_ns > 0"), self.done["copies"])
        self.assertCountEqual(self.query("SELECT bytes FROM memsets"), self.done["memsets"])
        # The runtime makes allocations of its own.
        recorded = self.query(
            "SELECT memory_kind AS kind, bytes FROM allocations WHERE operation = 'allocate'")
        self.assertCountEqual([a for a in recorded if a in self.done["allocations"]],
                              self.done["allocations"])

    def test_synchronisations(self) -> None:
        kinds = {"event": "event", "stream": "stream", "device": "context",
                 "stream_wait": "stream_wait_event"}
        recorded = self.column("SELECT kind FROM syncs")
        [version] = self.column("SELECT cupti_version FROM processes")
        for kind, count in self.done["synchronizations"].items():
            if kind == "device" and version == CUPTI_13_0:
                continue
            self.assertGreaterEqual(recorded.count(kinds[kind]), count, kind)

    def test_nvtx(self) -> None:
        self.assertEqual(self.column("SELECT name FROM ranges ORDER BY start_ns"),
                         self.done["ranges"])
        self.assertEqual(
            self.query("SELECT s.name, count(*) AS kernels FROM kernels "
                       "JOIN streams s USING (process, stream) GROUP BY s.name"),
            [{"name": self.done["stream_name"],
              "kernels": sum(s["count"] for s in self.done["kernels"] if s["on_named_stream"])}])


class LaunchStorm(GpuTest):
    def test_every_launch_is_recorded(self) -> None:
        count = 40_000 if on_simulated_gpu() else 1_000_000
        done = printed_json(self.record(PROGRAMS / "launch_storm", count, 200_000))
        [seen] = self.query("""
            SELECT count(*) AS kernels, count(duration_ns) AS timed,
                   max(start_ns + duration_ns) - min(start_ns) AS span_ns,
                   (SELECT count(*) FROM api_calls WHERE name LIKE 'cuLaunchKernel%') AS calls
            FROM kernels""")
        rate = "" if on_simulated_gpu() else f" at {done['rate_per_second']:,.0f} a second"
        findings.add_section("A storm of launches",
                             f"Of {done['launches']:,} launches{rate}, {seen['kernels']:,} kernels "
                             f"and {seen['calls']:,} calls were recorded.")
        for what in ("kernels", "timed", "calls"):
            self.assertEqual(seen[what], done["launches"], what)
        self.assertEqual(self.column("SELECT count(*) FROM kernels GROUP BY name"), [count // 4] * 4)
        elapsed_ns = done["seconds"] * 1e9
        self.assertLessEqual(seen["span_ns"], 1.01 * elapsed_ns + MS)
        self.assertGreaterEqual(seen["span_ns"], 0.8 * elapsed_ns - 200 * MS)
