"""`run --counters` and `kernwire counters`. On the simulated GPU, values test only the plumbing."""

import os
import signal
import subprocess

from counter_support import real_cupti, require_counters
from harness import PROGRAMS, STEPS, FleetTest, KernwireTest, needs_simulation, parent_of

BLOCKS = "sm__ctas_launched.sum"
DURATION = "gpu__time_duration.sum"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
USED = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"
GREEN = PROGRAMS / "green_contexts"
CHIPS = ("GA100", "GH100", "AD102", "GB202")


class Measuring:
    def setUp(self):
        super().setUp()
        require_counters(self)

    def measure(self, steps, counters="overview", options=(), **how):
        return self.profile(STEPS, *steps.split(), options=["--counters", counters, *options], **how)

    def with_fault(self, fault, steps="work:5 print:unharmed", **how):
        self.measure(steps, variables={"SIMULATED_GPU_FAULTS": fault}, **how)


class LocalCounters(Measuring, KernwireTest):
    def test_each_kernel_is_sampled_and_timed_by_its_counter(self):
        self.measure("work:50 other:2 spin:3", options=["--strict"])
        self.assertEqual(self.kernels(), {"work": 3, "other": 2, "spin": 1})
        joined = self.query(f"""
            SELECT launch, value = k.duration_ns AS same, k.duration_ns, block_x, registers, c.name AS call
            FROM counters JOIN kernels k USING (process, correlation) JOIN api_calls c USING (process, correlation)
            WHERE metric = '{DURATION}' ORDER BY launch""")
        self.assertEqual([(r["launch"], r["same"], r["block_x"], r["call"]) for r in joined],
                         [(launch, True, 32, "cuLaunchKernel") for launch in range(6)])
        self.assertAlmostEqual(joined[-1]["duration_ns"], 3e6, delta=3e5)
        self.assertGreater(joined[0]["registers"], 0)
        self.assertEqual(self.rows(f"SELECT DISTINCT value FROM counters WHERE metric = '{BLOCKS}'"), [(1,)])
        self.assert_note("counter_run", "no true timeline", DURATION, "up to 3 launches", "1 pass")
        self.assertEqual(list(self.notes()), ["counter_run"])
        self.assert_note("counter_run", self.value("SELECT name FROM devices ORDER BY device LIMIT 1"))

    def test_what_is_collected_is_what_the_reports_read(self):
        self.profile(PROGRAMS / "counted_kernels", options=["--counters", "memory,branching,roofline"])
        report = self.json("report")["counters"]
        self.assertEqual([(row["limited_by"] != "unknown", row["collect"]) for row in report], [(True, None)] * 4)
        for row in report:
            self.assertNotIn(None, (row["memory_share"], row["compute_share"], row["achieved_occupancy"]))
        (placed,) = self.json("report", "--section", "roofline", "--kernel", "multiply_add")
        self.assertGreater(placed["roof_share"], 0)
        self.assertEqual(len(self.json("report", "--section", "occupancy")), 4)

    def test_launches_are_chosen_by_name_skip_and_count(self):
        self.measure("spin:1 spin:2 work:2 spin:3 spin:4",
                     options=["--kernel", "^sp.n$", "--launch-skip", "1", "--launch-count", "2"])
        self.assertEqual(self.rows("SELECT name, round(duration_ns / 1e6) FROM kernels ORDER BY start_ns"),
                         [("spin", 2), ("spin", 3)])
        self.measure("work:40 push:hot other:7 pop work:1", options=["--launch-count=all", "--capture-range=nvtx:hot"])
        self.assertEqual(self.kernels(), {"other": 7})

    def test_names_are_completed_and_legacy_ones_worked_out(self):
        self.profile(PROGRAMS / "counted_kernels", options=[
            "--counters", f"GLD_coherent, gld_incoherent cta_launched,{USED}", "--counters", SECTORS[:-4].upper(),
            "--kernel", "strided"])
        values = dict(self.rows("SELECT metric, value FROM counters"))
        self.assertCountEqual(values, [DURATION, "gld_coherent", "gld_incoherent", "cta_launched", USED, SECTORS])
        self.assertEqual(values["cta_launched"], 4096)
        self.assertEqual(values["gld_coherent"], round(values[SECTORS] * values[USED] / 100))
        self.assertEqual(values["gld_coherent"] + values["gld_incoherent"], values[SECTORS])
        self.assert_note("counters_approximate", "gld_coherent has no true equivalent")
        self.assertNotIn("cta_launched", self.notes()["counters_approximate"])
        self.assertEqual(self.rows("SELECT (SELECT count(*) FROM memcpys), (SELECT count(*) FROM memsets)"), [(1, 1)])

    def test_a_bad_request_starts_nothing(self):
        for options, evidence in (
                (["--counters", "overview,dram__byts.sum,brnch"], "Did you mean 'dram__bytes'? "),
                (["--counters", "overveiw"], "Did you mean 'overview'?"),
                (["--counters", "dram__bytes.summ"], "Did you mean '.sum'?"),
                (["--counters", "overview,pcie__read_bytes"], "'pcie__read_bytes' is device-wide"),
                (["--counters", "overview", "--kernel", "("], "regular expression"),
                (["--counters", ","], "empty"),
                (["--counters", ",".join(["branch"] * 1001)], "at most 1000"),
                (["--counters", "a\x1b[2Jb"], "is not a valid counter name"),
                (["--counters", "overview", "--launch-count", "0"], "from 1"),
                (["--kernel", "work"], "--counters")):
            with self.subTest(evidence):
                self.assertIn(evidence, self.kernwire("run", *options, "touch", "ran", status=125).stderr)
                self.assertFalse((self.folder / "ran").exists())

    def test_an_empty_result_has_its_cause(self):
        for steps, options, evidence in (
                ("work:2 other:1", ["--kernel", "gemm"], ["3 launches", "'gemm'", "other, work"]),
                ("work:2", ["--launch-skip", "2"], ["2 launches within --launch-skip 2"]),
                ("graph:4", [], ["4 launches of CUDA graphs"]),
                ("collective:2", ["--kernel", "nccl"], ["ncclDevKernel_AllReduce", "hang"])):
            with self.subTest(steps):
                self.measure(steps, options=["--strict", *options], status=125)
                self.assert_note("counters_skipped", "No kernel was measured", *evidence)
                self.assertNotIn("no_kernels", self.notes())
        self.measure("init")
        self.assert_note("no_kernels", "no kernel was launched")

    def test_kernels_that_a_tag_calls_communication_are_not_replayed(self):
        self.measure("work:2 other:2", options=["--tag", "communication_kernels=^other$"])
        self.assertEqual(self.kernels(), {"work": 2})
        self.assert_note("counters_skipped", "2 launches of communication")

    def test_other_threads_launches_and_graphs_are_not_replayed(self):
        self.measure("threads:200 graph:2 work:1", options=["--launch-count", "all", "--kernel", "work", "--strict"])
        self.assertEqual(self.kernels(), {"work": 201})
        self.assert_note("counters_skipped", "200 launches of communication", "2 launches of CUDA graphs")

    def test_other_threads_copies_wait_so_that_no_replay_undoes_them(self):
        self.measure("beside-copies:30", "branching", options=["--launch-count", "all", "--strict"])
        self.assertEqual(self.kernels(), {"spin": 30})

    def test_a_new_context_and_a_child_are_measured_too(self):
        self.measure("fork work:1 join work:1 reset other:2", options=["--strict"])
        self.assertEqual(self.rows("SELECT name, count(DISTINCT process), count(*) FROM kernels GROUP BY 1 ORDER BY 1"),
                         [("other", 1, 2), ("work", 2, 2)])

    def test_a_recording_has_the_counters(self):
        self.kernwire("run", "-o", "run.kernwire", "--counters", "cta_launched", STEPS, "work:2")
        self.assertEqual(self.rows("SELECT value FROM counters WHERE metric = 'cta_launched'",
                                   "--session", "run.kernwire"), [(1,), (1,)])

    def test_nothing_passes_the_sample_off_as_a_timeline(self):
        steps = " ".join(["push:step spin:1 sleep:20 pop"] * 5)
        counted = self.measure(steps)
        self.assertNotIn("busy", self.done.stderr)
        for section in ("busy", "utilization", "idle", "stream_idle", "steps", "launches", "advice",
                        "nvtx_gpu_proj_sum", "cuda_kern_exec_sum"):
            self.assertEqual(self.json("report", "--section", section), [], section)
        self.assertIn("[counter_run]", self.kernwire("report").stdout)
        self.assertIn("[counter_run]", self.kernwire("report", "--section", "kernels").stderr)
        self.assertIn("no true timeline", self.kernwire("export", "-o", "trace.json").stderr)
        traced = self.profile(STEPS, *steps.split())
        for other, severity in ((traced, "error"), (self.measure(steps), "warning")):
            notes = self.json("diff", counted, other, status=None)["notes"]
            self.assertEqual([(note["severity"], note["code"]) for note in notes], [(severity, "counter_run")])
        self.kernwire("diff", counted, "last", "--fail-over", "5%", status=4)


@needs_simulation
class CounterFaults(Measuring, KernwireTest):
    def test_without_counters_the_program_is_traced_and_the_cause_named(self):
        for variables, code, evidence in (
                ({"SIMULATED_GPU_FAULTS": "counters=35"}, "counters_denied", "NVreg_RestrictProfilingToAdminUsers=0"),
                ({"SIMULATED_GPU_FAULTS": "counters-locked"}, "counters_denied", "dcgmi profile --pause"),
                ({"SIMULATED_GPU_FAULTS": "counters=999"}, "counters_unsupported", "DCGM or another profiler may"),
                ({"SIMULATED_GPU_FAULTS": "mps"}, "counters_unsupported", "MPS"),
                ({"SIMULATED_GPU_FAULTS": "confidential"}, "counters_unsupported", "confidential computing"),
                ({"SIMULATED_GPU_CUPTI_VERSION": 22, "KERNWIRE_CUPTI": PROGRAMS / "../../simulated_gpu"},
                 "counters_unsupported", "12.6 Update 2")):
            with self.subTest(evidence):
                self.measure("other:1 work:5 print:unharmed", options=["--kernel", "work"], variables=variables)
                self.assertEqual((self.done.stdout, self.kernels()), ("unharmed\n", {"other": 1, "work": 5}))
                self.assert_note(code, evidence, "traced instead")
                self.assertEqual(list(self.notes()), [code])
                self.assertIn(evidence, self.kernwire("report", "--section", "counters").stderr)

    def test_missing_permission_is_told_before_the_program_starts_and_hides_no_slip(self):
        denied = {"SIMULATED_GPU_FAULTS": "counters=35"}
        self.profile("sh", "-c", "echo began >&2", options=["--counters", "overview"], variables=denied)
        self.assertIn("ERR_NVGPUCTRPERM", self.done.stderr)
        self.measure("work:1", "dram__byts", variables=denied, status=125)
        self.assertIn("Did you mean 'dram__bytes'?", self.done.stderr)

    def test_the_list_is_checked_against_the_chip(self):
        self.measure("work:1", "dram__bytes_read.sum", variables={"SIMULATED_GPU_CHIP": "GB202"}, status=125)
        self.assertIn("[counters_unsupported]", self.done.stderr)
        self.assertIn("GB202 has no counter 'dram__bytes_read.sum'. Did you mean 'dram__bytes_op_read'?",
                      self.done.stderr)

    def test_a_gpu_that_the_check_did_not_see_may_lack_a_counter(self):
        self.profile("env", "SIMULATED_GPU_CHIP=GB202", STEPS, "work:1",
                     options=["--counters", "dram__bytes_read.sum,cta_launched"])
        self.assert_note("counters_unsupported", "no value for dram__bytes_read.sum")
        self.assertEqual(self.rows("SELECT metric FROM counters ORDER BY 1"), [("cta_launched",), (DURATION,)])

    def test_a_device_wide_metric_is_refused_whatever_is_known_of_the_chip(self):
        for variables in ({"SIMULATED_GPU_FAULTS": "counters=35"}, {"KERNWIRE_CUPTI": self.folder}):
            self.measure("touch:ran", "NVLRX__bytes.sum", variables=variables, status=125)
            self.assertIn("not started: 'NVLRX__bytes.sum' is device-wide", self.done.stderr)
            self.assertFalse((self.folder / "ran").exists())

    def test_launches_in_green_contexts_are_passed_over_and_named(self):
        for version in (130001, 130300):
            with self.subTest(version):
                self.profile(GREEN, *"current stream plain stream current plain plain plain".split(),
                             options=["--counters", BLOCKS], variables={"SIMULATED_GPU_CUPTI_VERSION": version})
                self.assertEqual(self.rows(f"SELECT value FROM counters WHERE metric = '{BLOCKS}' ORDER BY launch"),
                                 [(3,), (6,), (7,)])
                self.assert_note("counters_skipped", "4 launches in green contexts", "13.3")
                self.assertCountEqual(self.notes(), ["counter_run", "counters_skipped"])
        self.profile(GREEN, "stream", "current", options=["--counters", BLOCKS, "--strict"], status=125)
        self.assert_note("counters_skipped", "No kernel was measured", "2 launches in green contexts")

    def test_a_trace_that_replaces_counters_late_says_what_it_lacks(self):
        self.profile(GREEN, "stream", "current", "plain", "stream", options=["--counters", BLOCKS],
                     variables={"SIMULATED_GPU_FAULTS": "counters-locked"})
        self.assertEqual(self.rows("SELECT grid_x FROM kernels ORDER BY 1"), [(3,), (4,)])
        self.assert_note("counters_denied", "traced instead, but 2 earlier launches may be missing")

    def test_a_cut_down_card_gives_the_counters_that_it_has(self):
        card = {"SIMULATED_GPU_FAULTS": "cut-down-card"}
        self.measure("work:1", "dram__bytes.sum,roofline")
        others = self.rows("SELECT metric FROM counters WHERE metric NOT LIKE '%dram%' ORDER BY 1")
        self.measure("work:1", "dram__bytes.sum,roofline", variables={**card, "SIMULATED_GPU_CUPTI_VERSION": 130300})
        self.assertEqual(self.rows("SELECT metric FROM counters ORDER BY 1"), others)
        self.assert_note("counters_unsupported", "no value for dram__bytes.sum", "cut-down")
        self.measure("work:1", BLOCKS, variables=card)
        self.assert_note("counters_unsupported", "no counters for this GPU", "newer CUPTI", "traced instead")

    def test_a_dropped_range_costs_only_its_launch(self):
        self.with_fault("drop-ranges=3", "spin:1 spin:2 spin:3 spin:4", options=["--launch-count", "all"])
        self.assertEqual(self.rows("SELECT round(duration_ns / 1e6) FROM kernels ORDER BY start_ns"), [(1,), (2,), (4,)])
        self.assert_note("counters_skipped", "1 launch that CUPTI could not measure")
        self.assert_note("counters_unsupported", "dropped 1")

    def test_each_gpu_is_measured(self):
        self.measure("work:1 gpu:1 other:1 gpu:0 work:1", variables={"SIMULATED_GPU_COUNT": 2}, options=["--strict"])
        self.assertEqual(self.rows(f"SELECT device, kernel FROM counters WHERE metric = '{BLOCKS}' ORDER BY launch"),
                         [(0, "work"), (1, "other"), (0, "work")])

    def test_a_launch_does_not_wait_for_ever_behind_communication(self):
        self.measure("collective:1 spin:600000 launch:work print:unharmed _exit:0", options=["--kernel", "work"])
        self.assertEqual(self.done.stdout, "unharmed\n")
        self.assert_note("counters_skipped", "1 launch that found the GPU still busy")

    def test_a_kernel_that_hangs_while_measured_is_named(self):
        run = self.begin(STEPS, "work:1", "spin:600000", options=["--counters", "overview"])
        self.wait_for_kernels(1)
        self.kernwire("cancel")
        self.finish(run, 143)
        self.assert_note("counters_unfinished", "spin")

    def test_an_agent_that_does_not_answer_holds_up_one_launch(self):
        run = self.begin(STEPS, "work:1", "wait:go", "other:1000", "touch:done", options=["--counters", "overview"])
        self.wait_for_kernels(1)
        agent = parent_of(self.program_pid())
        os.kill(agent, signal.SIGSTOP)
        try:
            self.touch("go")
            self.wait_for("done")
        finally:
            os.kill(agent, signal.SIGCONT)
        self.finish(run)
        self.assert_note("counters_skipped", "1,000 launches", "the agent was too slow")

    def test_doctor_tries_the_counters(self):
        for fault, status, detail in (("", "ok", "showed its one block"), ("counters=35", "warning", "CAP_SYS_ADMIN"),
                                      ("counters-locked", "warning", "DCGM")):
            checks = {c["check"]: c for c in self.json("doctor", "--env", f"SIMULATED_GPU_FAULTS={fault}")}
            self.assertEqual((checks["counters"]["status"], checks["trace"]["status"]), (status, "ok"))
            self.assertIn(detail, checks["counters"]["detail"])

    def test_doctor_quotes_the_drivers_setting(self):
        with_driver_files = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /proc/driver && exec "$@"',
                             self.folder / "driver"]
        self.write("driver/nvidia/params", "ModifyDeviceFiles: 1\nRmProfilingAdminOnly: 1\n")
        if subprocess.run([*with_driver_files, "true"], capture_output=True).returncode:
            self.skipTest("needs the right to mount")
        output = self.kernwire("doctor", "--format=csv", "--env=SIMULATED_GPU_FAULTS=counters=35",
                               prefix=with_driver_files).stdout
        self.assertIn("RmProfilingAdminOnly: 1", output)


class RemoteCounters(Measuring, FleetTest):
    def test_an_agent_checks_and_collects(self):
        self.measure("work:5", "cta_launched", options=["--launch-count", "2"])
        self.assertEqual(self.value("SELECT sum(value) FROM counters WHERE metric = 'cta_launched'"), 2)
        self.measure("touch:ran", "cta_lanched", status=125)
        self.assertIn("Did you mean 'cta_launched'?", self.done.stderr)
        self.assertFalse((self.folder / "ran").exists())


class RealHostLibrary(KernwireTest):
    """With NVIDIA's own CUPTI, and no driver at all."""

    def setUp(self):
        super().setUp()
        if real_cupti() is None:
            self.skipTest("needs a toolkit with CUPTI 12.6 Update 2 or newer")
        self.env.pop("LD_LIBRARY_PATH", None)
        self.env.update(KERNWIRE_CUPTI=str(real_cupti()), CUDA_VISIBLE_DEVICES="")

    def plan(self, chip, names):
        return self.json("counters", "--chip", chip, "--plan", names)

    def test_every_set_and_legacy_name_works_on_each_chip(self):
        legacy = [row["name"] for row in self.json("counters", "--chip=GH100", "legacy") if row["kind"] == "legacy"]
        self.assertLessEqual({"gld_incoherent", "warp_serialize", "sm_cta_launched", "shared_store"}, set(legacy))
        for chip in CHIPS:
            with self.subTest(chip):
                self.assertEqual([row["passes"] for row in self.plan(chip, "overview")], [1] * 11)
                for name, size in (("memory", 25), ("branching", 16), ("roofline", 21)):
                    self.assertEqual(len(self.plan(chip, name)), size, name)
                self.assertEqual([row["counter"] for row in self.plan(chip, ",".join(legacy))], [DURATION, *legacy])

    def test_a_plan_has_its_passes_inputs_and_approximations(self):
        self.assertGreater(self.plan("h100", "sm__throughput")[1]["passes"], 4)
        self.assertEqual([self.plan(chip, "dram_read_bytes")[1]["metrics"] for chip in ("GH100", "gb202")],
                         [["dram__bytes_read.sum"], ["dram__bytes_op_read.sum"]])
        text = self.kernwire("counters", "--chip", "GH100", "--plan", "gld_coherent,gld_request").stdout
        self.assertRegex(text, r"^3 counters in \d pass(es)? on GH100\n")
        self.assertIn("Approximate: gld_coherent", text)
        self.assertNotIn("Approximate: gld_request", text)

    def test_search(self):
        for chip in CHIPS:
            found = self.json("counters", "--chip", chip)
            self.assertGreater(len(found), 2000, chip)
        self.assertIn({"name": "dram__bytes.sum", "kind": "counter", "unit": "byte",
                       "description": "# of bytes accessed in DRAM"},
                      self.json("counters", "--chip", "GH100", "DRAM", "accessed"))
        self.assertIn("no counter of GH100 mentions zebra", self.kernwire("counters", "--chip=GH100", "zebra").stderr)

    def test_device_wide_metrics_are_marked_and_refused_and_in_no_list_of_ours(self):
        for chip, units in (("GH100", {"pcie", "nvlrx", "nvltx", "ctc"}), ("GB202", {"pcie"})):
            found = self.json("counters", "--chip", chip)
            marked = {row["name"] for row in found if row["description"].startswith("Device-wide")}
            self.assertEqual({name.partition("__")[0].rpartition(".")[2] for name in marked}, units)
            self.assertEqual(marked, {row["name"] for row in found if any(f"{unit}__" in row["name"] for unit in units)})
            ours = [row["name"] for row in found if row["kind"] in ("set", "legacy", "derived")]
            inputs = {metric for row in self.plan(chip, ",".join(ours)) for metric in row["metrics"]}
            self.assertGreater(len(inputs), 50)
            self.assertEqual([metric for metric in inputs if any(f"{unit}__" in metric for unit in units)], [])
        for name in ("pcie__read_bytes.sum", "nvltx__bytes", "CTC__rx_bytes", "PCI.TriageCompute.pcie__read_bytes"):
            error = self.kernwire("counters", "--chip=GH100", "--plan", f"overview,{name}", status=2).stderr
            self.assertIn(f"'{name}' is device-wide", error)

    def test_faults_are_named(self):
        for arguments, status, evidence in (
                (["--chip", "GH10O"], 2, "Did you mean 'GH100'?"), ([], 2, "--chip"),
                (["--chip", "GH100", "--plan", "l1tex__t_sector_hit_rate.sum"], 2, "takes no suffix"),
                (["--chip", "RTX 5090", "--plan", "occupancy"], 2, "GB202 has no counter 'occupancy'. Did you mean 'achieved_"),
                (["--chip", "GH100", "--cupti", self.folder], 1, "no libcupti in")):
            self.assertIn(evidence, self.kernwire("counters", *arguments, status=status).stderr)
