"""What real CUPTI, NCCL and drivers do that is easy to misread or to trip over."""

import signal

from harness import EXAMPLES, KERNWIRE, PROGRAMS, STEPS, KernwireTest, needs_simulation, wait_until
from hosts import send

QUIRKS = PROGRAMS / "quirks"


def faults(text, **more):
    return {"SIMULATED_GPU_FAULTS": text, **more}


class MisleadingRecords(KernwireTest):
    def test_a_poll_is_never_a_wait(self):
        for version in (24, 130001):
            self.profile(QUIRKS, "polls", options=["--strict"], variables={"SIMULATED_GPU_CUPTI_VERSION": version})
            self.assertEqual(
                self.rows("SELECT c.name, kind FROM syncs JOIN api_calls c USING (process, correlation) "
                          "WHERE kind <> 'context' ORDER BY correlation"),
                [("cudaEventSynchronize", "event"), ("cudaStreamSynchronize", "stream")])
            self.assertEqual(self.value("SELECT count(*) FROM api_calls WHERE name LIKE '%Query'"), 4)

    def test_an_allocation_counts_once_however_many_contexts_there_are(self):
        self.profile(QUIRKS, "two-contexts", options=["--strict"], variables=faults("twin-allocations"))
        self.assertEqual(self.rows("SELECT operation FROM allocations WHERE bytes = 1 << 20 ORDER BY time_ns"),
                         [("allocate",), ("free",)] * 2)

    def test_a_launch_is_one_call(self):
        self.profile(EXAMPLES / "saxpy")
        self.assertEqual(self.rows("SELECT name, count(*) FROM api_calls GROUP BY 1 HAVING count(*) >= 10"),
                         [("cudaLaunchKernel", 10)])

    def test_a_range_that_a_payload_call_ends(self):
        self.profile(PROGRAMS / "nvtx_payloads", status=None)
        if self.done.returncode == 77:
            self.skipTest("the toolkit's NVTX has no payload extension")
        self.assertEqual(self.done.returncode, 0)
        self.assertNotIn("unfinished_work", self.notes())
        self.assertEqual(self.rows("SELECT name, depth FROM ranges WHERE duration_ns >= 0 ORDER BY start_ns"),
                         [("ncclCommInitRank", 0), ("ncclAllReduce", 0), (None, 1), (None, None)])
        self.assertEqual(self.value("SELECT count(*) FROM marks WHERE domain = 'NCCL'"), 1)


class UnfinishedKernels(KernwireTest):
    def test_a_gpu_that_was_stuck_has_no_busy_share(self):
        self.profile(STEPS, "work:3", "spin:20000", "sync", options=["--timeout", "5s"], status=124)
        self.assertIn("was busy for at least", self.done.stderr)
        self.assertIsNone(self.json("report", "--section", "busy")[0]["share"])
        self.assertNotIn("gpu_time_util", [row["rule"] for row in self.json("report", "--section", "advice")])


class FailedLaunches(KernwireTest):
    def test_they_are_counted_and_named_and_fail_strict(self):
        for options in ((), ("--trace", "kernels")):
            with self.subTest(options):
                self.profile(QUIRKS, "failed-launches", options=["--strict", *options], status=125)
                self.assert_note("launches_failed", "5 launches failed", "5 with cudaErrorInvalid", "(too_wide)")
                self.assertIn("--strict: some launches failed", self.done.stderr)
                self.assertEqual(self.value("SELECT count(*) FROM kernels"), 1)

    def test_late_ones_of_the_driver(self):
        self.profile(STEPS, "work:12000", "sleep:300", *("too-wide:1", "sleep:100") * 10)
        self.assert_note("launches_failed", "10 with CUDA_ERROR_INVALID_VALUE (other)")

    def test_a_program_that_dies_right_after(self):
        self.profile(STEPS, "work:5", "too-wide:3", "_exit:0", options=["--strict"], status=125)
        self.assert_note("launches_failed", "3 launches failed", "(other)")

    def test_none_is_told_of_outside_the_recorded_windows(self):
        self.profile(STEPS, "too-wide:1", "push:step", "work:1", "pop",
                     options=["--strict", "--capture-range", "nvtx:step"])
        self.assertEqual(self.notes(), {})


class StartingToTrace(KernwireTest):
    def test_what_follows_start_is_recorded(self):
        run = self.begin(STEPS, "init", "touch:ready", "wait:go", "work:3", options=["--paused", "--strict"],
                         variables=faults("slow-enable=1000"))
        self.wait_for("ready")
        self.kernwire("start")
        self.touch("go")
        self.finish(run)
        self.assertEqual(self.kernels(), {"work": 3})

    @needs_simulation
    def test_a_delay_that_ends_while_the_driver_starts(self):
        self.profile(STEPS, "init", "push:range", "work:5", "pop", options=["--delay", "200ms", "--strict"],
                     variables=faults("slow-init=2000,slow-enable=7"))
        self.assertEqual((self.kernels(), self.value("SELECT count(*) FROM ranges")), ({"work": 5}, 1))

    def test_a_stopped_process_does_not_lengthen_the_others_window(self):
        run = self.begin("sh", "-c", '"$0" init touch:first wait:end & echo $! >pid; '
                                     '"$0" init touch:second wait:end; wait', STEPS, options=["--paused"])
        self.wait_for("first")
        self.wait_for("second")
        stopped = int(wait_until((self.folder / "pid").read_text, "the pid"))
        send(signal.SIGSTOP, stopped)
        self.addCleanup(send, signal.SIGCONT, stopped)
        self.spawn(KERNWIRE, "start", "--duration", "100ms")
        wait_until(lambda: self.value("SELECT count(duration_ns) FROM windows"), "the window's end")
        send(signal.SIGCONT, stopped)
        self.touch("end")
        self.finish(run)

    def test_a_window_holds_every_kernel_that_ran_in_it(self):
        run = self.begin(STEPS, "init", "touch:ready", "marked-work-until:end", options=["--paused"],
                         variables=faults("slow-enable=300"))
        self.wait_for("ready")
        self.kernwire("start")
        self.wait_for_kernels(5)
        self.touch("end")
        self.finish(run)
        # The window may open between a mark and its kernel, which costs the mark alone.
        self.assertIn(self.value("SELECT count(*) - (SELECT count(*) FROM marks) FROM kernels"), (0, 1))


@needs_simulation
class FragileCupti(KernwireTest):
    def check(self, fault, *steps, options=()):
        self.profile(STEPS, *steps, options=["--strict", *options], variables=faults(fault))
        self.assertEqual(self.rows("SELECT count(*), count(duration_ns) FROM kernels"), [(6, 6)])

    def test_nothing_is_touched_while_the_driver_starts(self):
        self.check("slow-init=500", "work:6")

    def test_no_flush_comes_before_the_first_buffer(self):
        self.check("fragile-flush", "init", "sleep:300", "work:6", options=["--trace", "kernels"])

    def test_flushes_never_overlap(self):
        self.check("fragile-flush", *("work:1", "sleep:30", "reset") * 6)

    def test_the_clock_is_not_read_while_the_driver_starts(self):
        self.check("early-clock", "work:6")

    def test_a_graphs_copies_are_traced_where_they_would_leak_and_are_not_kept(self):
        for version in (28, 130300):
            self.profile(EXAMPLES / "graphs", options=["--strict", "--trace", "kernels"],
                         variables=faults("graph-leak", SIMULATED_GPU_CUPTI_VERSION=version))
            self.assertEqual(self.rows("SELECT count(*), (SELECT count(*) FROM memcpys) FROM kernels"), [(40, 0)])

    def test_tracing_is_whole_after_the_profiler_api_was_refused(self):
        self.profile(STEPS, "work:3", "sleep:800", "work:3", options=["--counters", "overview"],
                     variables=faults("counters=35"))
        self.assertEqual((self.kernels(), list(self.notes())), ({"work": 6}, ["counters_denied"]))
        self.assertEqual(self.value("SELECT count(*) FROM api_calls WHERE name = 'cuCtxSynchronize'"), 2)
