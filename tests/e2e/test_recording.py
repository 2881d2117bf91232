"""What a run records is what the program did."""

import csv
import json
import subprocess
import sys

from harness import (BUILD, EXAMPLES, PROGRAMS, REPOSITORY, STEPS, FleetTest, KernwireTest,
                     needs_simulation)


class Examples:
    def test_runtime_api_with_nvtx(self):
        session = self.profile(EXAMPLES / "saxpy")
        self.assertRegex(self.done.stderr,
                         f"session {session} finished in .*: 1 process, 10 kernels, nothing dropped")
        self.assertRegex(self.done.stderr, r"GPU \d+ \(.+\) was busy for")
        self.assertNotIn("kernwire", self.done.stdout)
        self.assertEqual(self.rows("SELECT short_name, count(*) FROM kernels GROUP BY 1"),
                         [("saxpy", 10)])
        self.assertEqual(
            self.rows("SELECT direction, count(*), min(bytes) FROM memcpys GROUP BY 1 ORDER BY 1"),
            [("DtoH", 1, 4 << 20), ("HtoD", 2, 4 << 20)])
        self.assertEqual(self.rows("SELECT name FROM ranges ORDER BY start_ns"),
                         [("upload",), ("compute",), ("download",)])
        self.assertEqual(self.value(
            "SELECT count(DISTINCT correlation) FROM kernels JOIN api_calls a USING (process, "
            "correlation), ranges r WHERE a.name LIKE '%LaunchKernel%' AND r.name = 'compute' AND "
            "a.thread = r.thread AND a.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns"), 10)
        self.assertEqual(self.notes(), {})

    def test_driver_api(self):
        self.profile(EXAMPLES / "driver_api")
        self.assertEqual(self.kernels(), {"increment": 5})
        self.assertEqual(self.value("SELECT count(*) FROM api_calls WHERE name = 'cuLaunchKernel'"), 5)

    def test_graph_nodes_share_their_launch(self):
        self.profile(EXAMPLES / "graphs")
        self.assertEqual(
            self.rows("SELECT short_name, count(graph_node) FROM kernels GROUP BY 1 ORDER BY 1"),
            [("add_heat", 20), ("diffuse", 20)])
        self.assertLess(self.value("SELECT count(DISTINCT correlation) FROM kernels"), 40)
        self.assertEqual(self.notes(), {})

    def test_the_slow_pipeline_shows_its_mistake(self):
        for flags, copies in (((), 100), (("--fixed",), 2)):
            self.profile(EXAMPLES / "slow_pipeline", *flags)
            transfers = self.json("report", "--section", "transfers")
            self.assertEqual(sum(t["count"] for t in transfers if t["direction"] != "memset"), copies)

    def test_shapes_streams_and_allocations(self):
        self.profile(PROGRAMS / "timed_kernels")
        truth = json.loads(self.done.stdout)
        for kernel in truth["kernels"]:
            self.assertEqual(
                self.rows("SELECT count(*), grid_x, block_x, s.name FROM kernels LEFT JOIN streams s "
                          f"USING (process, stream) WHERE contains(kernels.name, '{kernel['name']}') GROUP BY ALL"),
                [(kernel["count"], kernel["grid"][0], kernel["block"][0],
                  truth["stream_name"] if kernel["on_named_stream"] else None)])
        self.assertEqual(self.value("SELECT count(*) FROM memcpys"), 5)
        self.assertEqual(self.value("SELECT count(*) FROM memsets"), 2)
        self.assertGreaterEqual(self.value("SELECT count(*) FROM allocations WHERE operation = 'allocate'"), 3)
        self.assertGreater(self.value("SELECT count(*) FROM syncs"), 0)
        self.assertGreater(self.value("SELECT min(sm_count) FROM devices"), 0)


class LocalExamples(Examples, KernwireTest):
    pass


class RemoteExamples(Examples, FleetTest):
    pass


class Nvtx(KernwireTest):
    def test_every_form_from_several_threads_with_no_simulation(self):
        threads, rounds = 6, 20000
        self.profile(PROGRAMS / "nvtx_threads", str(threads), str(rounds),
                     env={"LD_LIBRARY_PATH": None, "SIMULATED_GPU": None})
        workers = json.loads(self.done.stdout)
        expected = {
            (worker["thread"], *rest) for worker in workers for rest in (
                (None, "outer", 0, rounds), (None, "größe 大", 1, rounds),
                ("library", "registered", 0, rounds), (None, "timed", 0, 1),
                (None, "reused", 0, 3), (None, "reuse", 0, 1), (None, "reused too", 0, 1))}
        expected.add((self.program_pid(), None, "handed over", None, threads))
        self.assertEqual(set(self.rows(
            "SELECT thread, domain, name, depth, count(duration_ns) FROM ranges GROUP BY ALL")), expected)
        self.assertEqual(
            self.rows("SELECT count(*), min(n), max(n) FROM (SELECT count(*) n FROM marks GROUP BY name)"),
            [(5000, 4 * threads, 4 * threads)])
        self.assertEqual(dict(self.rows("SELECT thread, name FROM threads")),
                         {w["thread"]: f"worker {i}" for i, w in enumerate(workers)})
        timed = dict(self.rows("SELECT thread, duration_ns FROM ranges WHERE name = 'timed'"))
        for worker in workers:
            self.assertLessEqual(worker["least_ns"], timed[worker["thread"]])
            self.assertLessEqual(timed[worker["thread"]], worker["most_ns"])
        self.assertEqual(self.query("FROM losses"), [])


@needs_simulation
class Cupti(KernwireTest):
    def test_every_release_gives_the_same_records(self):
        for version in (18, 20, 22, 24, 26, 28, 130001, 130101, 130200, 130300, 130402):
            with self.subTest(version):
                self.profile(PROGRAMS / "timed_kernels", options=["--strict"],
                             variables={"SIMULATED_GPU_CUPTI_VERSION": version})
                self.assertEqual(self.rows(
                    "SELECT count(*), sum(duration_ns), (SELECT count(*) FROM memcpys), "
                    "(SELECT cupti_version FROM processes) FROM kernels"), [(90, 62_000_000, 5, version)])

    def test_trivial_calls_are_recorded_only_when_asked_for(self):
        # 22 has no switch for single calls.
        for version in (22, 130001):
            calls = {}
            for level in ("standard", "all"):
                self.profile(PROGRAMS / "timed_kernels", options=["--strict", "--trace", level],
                             variables={"SIMULATED_GPU_CUPTI_VERSION": version})
                calls[level] = dict(self.rows("SELECT name, count(*) FROM api_calls GROUP BY 1"))
            self.assertGreater(calls["all"].pop("cudaGetLastError"), 0)
            self.assertEqual({name: count for name, count in calls["all"].items() if not name.startswith("cuKernelGet")},
                             calls["standard"])

    def test_the_lowest_level_has_kernels_and_ranges_alone(self):
        counts = "SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in (
            "kernels", "ranges", "api_calls", "memcpys", "memsets", "syncs", "allocations"))
        self.profile(PROGRAMS / "timed_kernels")
        [usual] = self.rows(counts)
        self.profile(PROGRAMS / "timed_kernels", options=["--strict", "--trace", "kernels"])
        self.assertEqual(self.rows(counts), [(*usual[:2], 0, 0, 0, 0, 0)])
        self.assert_note("kernels_only", "copies reads as idle")
        self.assertIn("90 kernels", self.kernwire("report").stdout)
        self.profile(STEPS, "init", options=["--trace", "kernels"])
        self.assert_note("no_kernels", "without --trace kernels")
        for other in (("--capture-range", "nvtx:a"), ("--counters", "overview")):
            refusal = self.kernwire("run", "--trace", "kernels", *other, "true", status=125).stderr
            self.assertIn("Leave out --trace", refusal)

    def test_an_older_driver_gets_the_cupti_that_fits_it(self):
        self.profile(STEPS, "work:3", variables={"SIMULATED_GPU_DRIVER_VERSION": 12040})
        self.assertEqual(self.kernels(), {"work": 3})
        self.assertEqual(self.value("SELECT driver_version FROM processes"), 12040)
        self.assertIn("libcupti.so.12", self.value("SELECT cupti_path FROM processes"))

    def test_the_programs_own_cupti_is_preferred_and_its_path_untouched(self):
        own = BUILD / "simulated_gpu/libcupti.so.12"
        self.profile("sh", "-c", f'echo "$LD_LIBRARY_PATH"; LD_PRELOAD="{own}" "{STEPS}" work:3')
        self.assertEqual(self.done.stdout.strip(), self.env["LD_LIBRARY_PATH"])
        self.assertEqual(self.value("SELECT max(cupti_path) FROM processes"), str(own))
        self.assertEqual(self.kernels(), {"work": 3})

    def test_a_virtual_environments_cupti_is_found_without_activating_it(self):
        wheel = self.write("venv/lib/python3.12/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12",
                           (BUILD / "simulated_gpu/libcupti.so.12").read_bytes())
        (self.folder / "venv/bin").mkdir()
        (self.folder / "venv/bin/python").symlink_to(STEPS)
        self.profile("venv/bin/python", "work:3", options=["--strict"])
        self.assertEqual(self.value("SELECT cupti_path FROM processes"), str(wheel))

    def test_devices_are_numbered_as_the_host_does(self):
        self.profile(STEPS, "work:1", variables={"SIMULATED_GPU_COUNT": 4, "CUDA_VISIBLE_DEVICES": "3,1"})
        self.assertEqual(self.value("SELECT device FROM kernels"), 3)
        self.assertEqual(self.rows("SELECT device FROM devices ORDER BY 1"), [(1,), (3,)])

    def test_odd_records_cost_nothing_else(self):
        self.profile(STEPS, "work:100", variables={"SIMULATED_GPU_FAULTS": "null-names=10,unknown-kinds=3"})
        self.assertEqual(self.kernels(), {"work": 90, "(unnamed)": 10})

    def test_a_fast_program_loses_nothing(self):
        self.profile(PROGRAMS / "launch_storm", "600000", "0", options=["--strict"])
        self.assertEqual(self.rows("SELECT count(duration_ns), count(DISTINCT correlation) FROM kernels"),
                         [(600000, 600000)])


@needs_simulation
class Corpus(KernwireTest):
    def test_replayed_kineto_traces_match_exactly(self):
        corpus = self.corpus()
        with (corpus / "expected.tsv").open() as file:
            traces = [row for row in csv.DictReader(file, delimiter="\t")
                      if row["file"].startswith("kineto/") and int(row["kernel_count"] or 0)]
        self.assertTrue(traces)
        for trace in traces:
            with self.subTest(trace["file"]):
                subprocess.run([sys.executable, REPOSITORY / "tests/simulated_gpu/kineto_replay.py",
                                corpus / trace["file"], self.folder / "replay"], check=True)
                self.profile(BUILD / "simulated_gpu/replay", "replay", options=["--quiet"])
                self.assertEqual(
                    self.rows("SELECT count(*), sum(duration_ns), (SELECT count(*) FROM memcpys) FROM kernels"),
                    [tuple(int(trace[c]) for c in ("kernel_count", "kernel_total_ns", "memcpy_count"))])
