"""A run with no data, or less than all of it, names the cause."""

import os
import shutil
import signal
import subprocess
import unittest

from harness import BUILD, STEPS, FleetTest, KernwireTest, needs_simulation, parent_of, wait_until


def faults(text):
    return {"SIMULATED_GPU_FAULTS": text}


class Starting:
    def test_programs_that_cannot_start(self):
        self.write("train", "#!/bin/sh\n")
        self.write("plain", "#!/bin/sh\n", 0o644)
        self.write("orphan", "#!/no/such/python\n")
        self.write("windows", "#!/bin/sh\r\n")
        self.write("foreign", b"\xca\xfe\xba\xbe\0\0\0\0")
        for program, status, evidence in (
                ("./trian", 127, "Did you mean 'train'"), ("train", 127, "write ./train"),
                ("./plain", 126, "chmod +x"), ("./orphan", 126, "/no/such/python"),
                ("./windows", 126, "Windows line endings"), ("./foreign", 126, "not a program for this"),
                ("./train --fast", 127, "leave out the quotes"), ("sh -c true", 127, "leave out the quotes"),
                ("PATH=/usr/bin", 127, "--env KEY=VALUE"), ("N=1", 127, "--env KEY=VALUE"),
                ("/usr", 126, "is a folder")):
            with self.subTest(program):
                self.profile(program, status=status, options=["--quiet"])
                self.assert_note("program_not_found", evidence)

    def test_a_missing_folder(self):
        self.where = self.where[:2]
        self.profile("true", options=["--cwd", "nowhere"], status=125)
        self.assert_note("start_failed", "nowhere", "--cwd")

    def test_a_missing_library_is_named(self):
        self.write("app", STEPS.read_bytes().replace(b"libcuda.so.1\0", b"libgone.so.1\0"))
        for argv in (["./app"], ["sh", "-c", "./app work:1"]):
            self.profile(*argv, status=127)
            self.assert_note("missing_library", "libgone.so.1")

    def test_no_driver(self):
        self.write("broken/libcuda.so.1", "not a library")
        self.profile("true", variables={"LD_LIBRARY_PATH": self.folder / "broken"})
        self.assert_note("no_driver", "libcuda.so.1", "--gpus all")

    def test_no_visible_gpu(self):
        self.profile(STEPS, "work:1", variables={"CUDA_VISIBLE_DEVICES": ""}, status=1)
        self.assert_note("no_gpu", "CUDA_VISIBLE_DEVICES is ''")

    @needs_simulation
    def test_a_container_without_devices(self):
        self.profile(STEPS, "work:1", variables={"SIMULATED_GPU_COUNT": 0}, status=1)
        self.assert_note("no_gpu", "sees no GPU")

    def test_cuda_unused_or_idle(self):
        self.profile("true")
        self.assert_note("cuda_unused")
        self.profile(STEPS, "init")
        self.assert_note("no_kernels", "no kernel was launched")
        self.profile(STEPS, "work:1", options=["--paused"])
        self.assert_note("no_kernels", "never began")

    def test_the_capture_range_never_began(self):
        self.profile(STEPS, "push:forward", "work:1", "pop", "push:backward", "pop",
                     options=["--capture-range", "nvtx:step"])
        self.assert_note("range_never_entered", "'step'", "backward, forward")

    def test_a_cleared_environment(self):
        keep = f"LD_LIBRARY_PATH={self.env.get('LD_LIBRARY_PATH', '')}"
        self.profile("env", "-i", keep, STEPS, "work:1")
        self.assert_note("probe_not_loaded")
        self.profile("env", "-u", "CUDA_INJECTION64_PATH", STEPS, "work:1", "sleep:2000")
        self.assert_note("probe_not_loaded", "has loaded the CUDA driver")

    def test_wrappers_that_hide_the_program(self):
        # Stand-ins: the real ones would start the program out of our reach, as these do not at all.
        for tool, code in (("sudo", "probe_not_loaded"), ("docker", "probe_not_loaded"),
                           ("srun", "remote_launcher"), ("mpirun", "remote_launcher"),
                           ("ssh", "remote_launcher")):
            with self.subTest(tool):
                self.profile(self.write(tool, "#!/bin/sh\n"), "./app")
                self.assert_note(code, f"{tool} ", "kernwire run --")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_a_setuid_program(self):
        program = shutil.copy(shutil.which("true"), self.folder / "app")
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
        self.profile(program)
        self.assert_note("probe_not_loaded", "setuid")

    def test_no_cupti(self):
        self.profile(STEPS, "work:1", "print:unharmed", options=["--cupti", self.folder / "nowhere"])
        self.assert_note("cupti_missing", "nowhere", "--cupti")
        self.assertEqual(self.done.stdout, "unharmed\n")

    def test_doctor_passes_and_leaves_no_session(self):
        checks = {c["check"]: c for c in self.json("doctor", *self.where[:2])}
        self.assertEqual(list(checks), ["collector", "driver", "gpus", "cupti", "counters", "spool",
                                        "clock", "trace"])
        for name in ("collector", "driver", "gpus", "clock", "trace"):
            self.assertEqual(checks[name]["status"], "ok", checks[name])
        self.assertIn("libcupti", checks["cupti"]["detail"])
        self.assertEqual(self.json("sessions"), [])

    def test_doctor_names_what_is_wrong(self):
        self.write("broken/libcuda.so.1", "not a library")
        for flags, check, code in (
                (["--env", "CUDA_VISIBLE_DEVICES="], "gpus", "no_gpu"),
                (["--cupti", self.folder], "cupti", "cupti_missing"),
                (["--env", f"LD_LIBRARY_PATH={self.folder}/broken"], "driver", "no_driver")):
            checks = {c["check"]: c for c in self.json("doctor", *self.where[:2], *flags, status=1)}
            self.assertEqual((checks[check]["status"], checks["trace"]["status"]), ("failed", "failed"))
            self.assertIn(code, checks[check]["detail"])

    def test_a_full_buffer_drops_and_counts(self):
        run = self.begin(STEPS, "marks:1", "touch:ready", "wait:go", "marks:200000", "touch:done",
                         options=["--buffer-size", "1MiB", "--strict"])
        self.wait_for("ready")
        agent = parent_of(self.program_pid())
        os.kill(agent, signal.SIGSTOP)
        try:
            self.touch("go")
            self.wait_for("done")
        finally:
            os.kill(agent, signal.SIGCONT)
        self.finish(run, 125)
        self.assert_note("records_dropped", "--buffer-size")
        kept, lost = self.rows("SELECT count(*), (SELECT sum(records) FROM losses) FROM marks")[0]
        self.assertEqual(kept + lost, 200001)
        self.assertIn(f"{lost:,} records dropped", self.done.stderr)


@needs_simulation
class CuptiFaults:
    def test_a_cupti_that_does_not_fit(self):
        only_13 = ["--cupti", BUILD / "simulated_gpu/libcupti.so.13"]
        for variables, evidence in (
                ({"SIMULATED_GPU_DRIVER_VERSION": 12040}, "driver supports only 12.4"),
                (faults("unsupported-gpu"), "does not support the Simulated GPU"),
                (faults("crash-on-version"), "crashed or hung"),
                (faults("enable=15"), "NOT_INITIALIZED"), (faults("enable=2"), "fit the GPU")):
            with self.subTest(evidence):
                self.profile(STEPS, "work:1", options=only_13, variables=variables)
                self.assert_note("cupti_mismatch", evidence)

    def test_launches_with_no_records_from_a_known_bad_cupti(self):
        self.profile(STEPS, "work:7", variables={**faults("no-kernel-records"),
                                                 "SIMULATED_GPU_CUPTI_VERSION": 22})
        self.assert_note("no_kernels", "7 launches", "0 kernel records")
        self.assert_note("cupti_mismatch", "12.4 Update 1")

    def test_another_profiler_holds_cupti(self):
        self.profile(STEPS, "work:1", variables=faults("subscribe=39"))
        self.assert_note("other_profiler", "MULTIPLE_SUBSCRIBERS")

    def test_torch_profiler_takes_over(self):
        self.profile(STEPS, "work:9", "sleep:1000", "work:30", variables=faults("takeover=10"),
                     options=["--strict"], status=125)
        self.assert_note("other_profiler", "took over")
        self.assertGreaterEqual(self.kernels()["work"], 9)

    def test_cupti_shuts_itself_down(self):
        self.profile(STEPS, "work:30", variables=faults("fatal=10"))
        self.assert_note("cupti_failed", "shut itself down")

    def test_records_that_cupti_dropped(self):
        self.profile(STEPS, "work:100", variables=faults("drop=10"))
        self.assert_note("records_dropped", "10 records")
        self.assertEqual(self.kernels(), {"work": 90})

    def test_a_drop_count_that_cannot_be_read_is_not_taken_for_zero(self):
        self.profile(STEPS, "work:5", variables=faults("drop-count=7"))
        self.assert_note("cupti_failed", "cuptiActivityGetNumDroppedRecords")
        self.assertEqual(self.kernels(), {"work": 5})

    def test_an_empty_buffer_that_cupti_keeps_is_no_takeover(self):
        self.profile(STEPS, "work:5", variables=faults("spare-buffer"), options=["--strict"])
        self.assertEqual((self.kernels(), self.notes()), ({"work": 5}, {}))

    def test_kernels_stamped_before_their_launch_are_kept_and_joined(self):
        for options, count in (((), 9), (["--capture-range", "nvtx:step"], 6)):
            self.profile(STEPS, *("push:step", "work:2", "pop", "work:1") * 3,
                         variables=faults("early=4000000000"), options=options)
            self.assertEqual(self.value(
                "SELECT count(*) FROM kernels k JOIN api_calls a USING (process, correlation) "
                "WHERE k.start_ns < a.start_ns AND k.duration_ns > 0"), count)

    def test_impossible_times_count_but_stay_out_of_statistics(self):
        self.profile(STEPS, *["spin:1"] * 20, "sync", variables=faults("bad-times=5"))
        self.assert_note("invalid_times", "4 records")
        (row,) = self.json("report", "--section", "kernels")
        self.assertEqual([row[c] for c in ("count", "total_ns", "mean_ns", "min_ns")],
                         [20, 16_000_000, 1_000_000, 1_000_000])


class LocalStarting(Starting, KernwireTest):
    def test_a_process_that_the_agent_kept_waiting_runs_on_and_is_named(self):
        run = self.begin(STEPS, "wait:go", "marks:1", "touch:done", "wait:end")
        agent = parent_of(self.program_pid())
        os.kill(agent, signal.SIGSTOP)
        try:
            self.touch("go")
            self.wait_for("done")
        finally:
            os.kill(agent, signal.SIGCONT)
        wait_until(self.notes, "a note")
        self.touch("end")
        self.finish(run)
        self.assert_note("process_refused", "gave up waiting")


class RemoteStarting(Starting, FleetTest):
    pass


class LocalCuptiFaults(CuptiFaults, KernwireTest):
    pass


class RemoteCuptiFaults(CuptiFaults, FleetTest):
    pass
