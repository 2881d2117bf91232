"""The program runs as it would without us, and no process is missed in silence."""

import struct

from harness import KERNWIRE, PROGRAMS, STEPS, KernwireTest, needs_simulation


class TightLimits(KernwireTest):
    def limited(self, limit, *steps, **how):
        self.profile("bash", "-c", f'ulimit {limit}; exec "$@"', "-", STEPS, *steps, **how)

    @needs_simulation  # real CUDA reserves far more
    def test_our_buffers_leave_the_address_space_to_the_program(self):
        self.limited("-v 500000", "marks:1", "allocate:440")
        self.assertEqual(self.value("SELECT count(*) FROM marks"), 1)
        self.profile(STEPS, "marks:1", "limit-space:490", "allocate:440")
        self.limited("-v 150000", "work:5", options=["--strict"])
        self.assertEqual((self.kernels(), self.notes()), ({"work": 5}, {}))

    @needs_simulation
    def test_our_threads_have_small_stacks_under_a_limit(self):
        self.limited("-s 1000000 -v 1500000", "work:5", "sleep:300", "allocate:1200", options=["--strict"])

    @needs_simulation
    def test_at_any_limit_a_process_that_runs_is_recorded_or_named(self):
        for limit in range(8_000, 30_000, 1_500):
            self.limited(f"-v {limit}", "work:5", status=None)
            if self.done.returncode == 0 and self.kernels() != {"work": 5}:
                self.assertRegex(self.done.stderr, "`ulimit -v`", limit)
                self.assertNotRegex(self.done.stderr, "Install", limit)

    def test_a_backlog_is_kept_or_counted_by_what_the_limit_can_spare(self):
        for limit, causes in (("unlimited", []), ("200000", [("no_address_space",)])):
            with self.subTest(limit):
                self.limited(f"-v {limit}", "marks:1", "stop-parent", "marks:600000", "continue-parent",
                             "allocate:150")
                self.assertEqual(self.rows("SELECT DISTINCT cause FROM losses"), causes)
                self.assertEqual(self.value(
                    "SELECT count(*) + (SELECT coalesce(sum(records), 0) FROM losses) FROM marks"), 600001)
        self.assert_note("records_dropped", "ulimit -v")

    @needs_simulation
    def test_a_process_with_no_room_for_the_probe_is_named(self):
        for steps, fix in ((("limit-files:4", "work:5"), "ulimit -n"), (("no-threads", "work:5"), "ulimit -u")):
            with self.subTest(fix):
                self.profile(STEPS, *steps, "print:done", options=["--strict"], status=125)
                self.assertEqual(self.done.stdout, "done\n")
                self.assertEqual(list(self.notes()), ["process_refused"])
                self.assert_note("process_refused", fix)

    @needs_simulation
    def test_no_descriptor_is_kept_from_a_program_that_has_few(self):
        self.limited("-n 5", "work:5", "open:2", "work:1")
        self.assertEqual((self.kernels(), self.notes()), ({"work": 6}, {}))


class NestedRuns(KernwireTest):
    def test_the_outer_run_says_where_the_records_went(self):
        outer = self.profile(KERNWIRE, "run", "--name", "inner", "--", STEPS, "work:5")
        self.assertEqual(self.kernels("--session", "inner"), {"work": 5})
        [(code, message)] = self.rows("SELECT code, message FROM notes", "--session", outer)
        self.assertEqual(code, "other_profiler")
        self.assertIn("second `kernwire run`", message)


class ProgramsSignals(KernwireTest):
    def test_an_nvtx_call_in_a_handler_during_the_first_one(self):
        for theirs in (None, str(PROGRAMS / "stepped_clock.so")):
            self.profile(PROGRAMS / "nvtx_in_handler", options=["--timeout", "30s"],
                         variables=theirs and {"LD_PRELOAD": theirs})
            self.assertEqual(self.done.stdout, f"{theirs or 'none'}\n")
            self.assertIn(("first",), self.rows("SELECT name FROM marks"))

    def test_the_same_behind_a_wrapper(self):
        program = PROGRAMS / "nvtx_in_handler"
        for wrapped in (("env", "A=1", "nice", program), ("sh", "-c", f"ulimit -c 0; exec '{program}'")):
            self.profile(*wrapped, options=["--timeout", "30s"])
            self.assertEqual(self.done.stdout, "none\n")

    def test_a_wrapper_that_starts_other_programs_too_gets_no_preload(self):
        self.profile("sh", "-c", f"'{STEPS}' marks:1; printenv LD_PRELOAD", status=1)

    @needs_simulation  # a real driver's threads would take the signal too
    def test_an_nvtx_call_in_a_handler_while_cuda_starts(self):
        self.profile(STEPS, "mark-on-timer:500", "driver", options=["--timeout", "30s"])
        self.assertIn(("tick",), self.rows("SELECT name FROM marks"))

    def test_no_thread_of_ours_takes_a_signal_that_the_program_waits_for(self):
        self.profile(STEPS, "work:5", "count-open-threads")
        under_us = self.done.stdout
        self.assertEqual(under_us, self.spawn(STEPS, "work:5", "count-open-threads").communicate()[0])
        # The real driver's own threads may take signals.
        if under_us == "1\n":
            self.profile(STEPS, "work:5", "sigwait", "work:1", options=["--strict"])
            self.assertEqual(self.kernels(), {"work": 6})


class SteppedClock(KernwireTest):
    def step_clock(self, seconds):
        with open(self.folder / "clock", "r+b") as file:
            file.write(struct.pack("q", seconds))

    def check_step(self, seconds, words, options=(), **where):
        self.write("clock", bytes(8))
        for name in ("inside", "stepped"):
            (self.folder / name).unlink(missing_ok=True)
        run = self.begin(STEPS, "push:range", "spin:20", "sync", "spin:300", "touch:inside", "wait:stepped",
                         "sync", "sleep:300", "spin:20", "sync", "pop", options=["--strict", *options], **where)
        self.wait_for("inside")
        self.step_clock(seconds)
        self.touch("stepped")
        self.finish(run)
        self.assertEqual(list(self.notes()), ["clock_stepped"])
        self.assertIn(words, self.notes()["clock_stepped"])
        [(start, duration)] = self.rows("SELECT start_ns, duration_ns FROM ranges")
        self.assertTrue(640e6 <= duration < 1800e9, duration)
        kernels = self.rows("SELECT start_ns, duration_ns FROM kernels ORDER BY correlation")
        for (began, lasted), spun in zip(kernels, (20e6, 300e6, 20e6)):
            self.assertTrue(start <= began <= start + duration, (kernels, start, duration))
            self.assertAlmostEqual(lasted / spun, 1, delta=0.5)
        self.assertEqual(len(kernels), 3)
        self.assertLess(self.value("SELECT max(duration_ns) FROM windows"), 1800e9)

    def stepped(self):
        return {"LD_PRELOAD": PROGRAMS / "stepped_clock.so", "STEPPED_CLOCK": self.folder / "clock"}

    def test_a_step_for_the_program_alone(self):
        self.check_step(3600, "forward", variables=self.stepped())
        self.check_step(-3600, "back", variables=self.stepped())

    def test_a_step_for_the_whole_host(self):
        self.check_step(3600, "forward", env=self.stepped())
        self.check_step(-3600, "back", env=self.stepped())

    def test_a_step_during_a_job_whose_times_follow_the_collector(self):
        self.check_step(3600, "forward", options=["--job", "stepped"], env=self.stepped())
