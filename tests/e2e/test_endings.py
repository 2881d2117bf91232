"""However the program ends, or fails to."""

import os
import signal

from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, is_alive, process_status, wait_until

HANG = ("work:3", "push:epoch", "push:all_reduce", "spin:20000", "touch:hung", "sync", "wait:never")


class Endings:
    def test_sudden_deaths_keep_the_data(self):
        for step, status in (("_exit:3", 3), ("signal:6", 134), ("signal:11", 139), ("signal:9", 137)):
            with self.subTest(step):
                self.profile(STEPS, "push:open", "work:5", "sleep:1000", "push:last", "pop",
                             "marks:100", step, status=status)
                self.assertEqual(self.kernels(), {"work": 5})
                self.assertEqual(self.rows("SELECT name, duration_ns IS NULL FROM ranges ORDER BY 1"),
                                 [("last", False), ("open", True)])
                self.assertEqual(self.value("SELECT count(*) FROM marks"), 100)
                self.assertEqual(self.rows("SELECT state, exit_code FROM sessions"), [("failed", status)])
                self.assert_note("killed", "are lost")
        self.assert_note("killed", "OOM killer")

    def test_exit_with_no_teardown_loses_nothing(self):
        self.profile(STEPS, "work:5", "exit:0", options=["--strict"])
        self.assertEqual((self.kernels(), self.notes()), ({"work": 5}, {}))

    def assert_hang_is_shown(self):
        self.assertEqual(self.kernels(), {"work": 3, "spin": 1})
        unfinished = {(row["kind"], row["name"]) for row in self.json("show")["unfinished"]}
        self.assertLessEqual({("range", "epoch"), ("range", "all_reduce"), ("kernel", "spin")}, unfinished)
        self.assertRegex(self.kernwire("show").stdout, r"(?s)In the middle of.*all_reduce.*spin")
        self.assert_note("unfinished_work", "spin", "all_reduce")
        self.assertIn("So are its CUDA records", self.done.stderr)
        self.assertNotIn("are lost", self.done.stderr)
        for (pid,) in self.rows("SELECT pid FROM processes"):
            self.assertFalse(is_alive(pid))

    def test_timeout_ends_the_tree_and_shows_the_hang(self):
        self.profile("sh", "-c", 'setsid "$@" & wait', "sh", STEPS, *HANG,
                     options=["--timeout", "5s"], status=124)
        self.assert_note("timeout", "5.00 s")
        self.assert_hang_is_shown()

    def test_cancel_kills_what_ignores_term(self):
        run = self.begin(STEPS, "ignore-term", *HANG)
        self.wait_for("hung")
        self.kernwire("cancel", "last")
        self.finish(run, 137)
        self.assert_note("cancelled")
        self.assert_hang_is_shown()
        self.assertIn("ended already", self.kernwire("cancel", status=1).stderr)

    def test_sigterm_flushes_first(self):
        run = self.begin(STEPS, *HANG)
        self.wait_for("hung")
        run.terminate()
        self.finish(run, 143)
        self.assert_hang_is_shown()

    def test_ctrl_c_ends_the_program(self):
        status, screen = self.on_terminal(
            *self.run_arguments([STEPS, "work:2", "sleep:1000", "print:ready", "wait:never"]),
            dialogue=[("ready", "\x03")])
        self.assertEqual(status, 143 if self.where else 130, screen)
        self.assertIn("2 kernels", screen)


class LocalEndings(Endings, KernwireTest):
    def test_killing_the_whole_job_leaves_the_records(self):
        run = self.begin(STEPS, "work:4", "sleep:1000", "push:open", "touch:ready", "wait:never",
                         start_new_session=True)
        self.wait_for("ready")
        os.killpg(run.pid, signal.SIGKILL)
        wait_until(lambda: self.json("sessions")[0]["state"] == "failed", "the end")
        self.assertEqual(self.kernels(), {"work": 4})
        self.assertEqual(self.value("SELECT name FROM ranges"), "open")

    def test_the_programs_end_disturbs_nothing_else_in_a_batch_script(self):
        script = '''sleep 600 >&- 2>&- &
            trap "kill -KILL $!" EXIT
            kill -STOP $!
            "$@" && grep State /proc/$!/status'''
        job = self.spawn("sh", "-c", script, "sh", KERNWIRE, *self.run_arguments([STEPS, "work:1", "wait:never"]),
                         start_new_session=True)
        self.wait_for("id")
        self.wait_for_kernels(1)
        self.touch("never")
        self.finish(job)
        self.assertEqual(self.done.stdout, "State:\tT (stopped)\n")

    def test_a_shell_can_suspend_and_resume_the_job(self):
        def as_a_shell_does():
            os.setpgrp()
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)

        run = self.begin(STEPS, "work:1", "wait:never", "other:2", preexec_fn=as_a_shell_does)
        self.wait_for_kernels(1)
        job = (run.pid, self.program_pid())
        os.killpg(run.pid, signal.SIGTSTP)
        wait_until(lambda: all(process_status(pid)[0] == "T" for pid in job), "the job to stop")
        self.touch("never")
        os.killpg(run.pid, signal.SIGCONT)
        self.finish(run)
        self.assertEqual((self.kernels(), self.notes()), ({"work": 1, "other": 2}, {}))

    def test_signals_are_passed_on(self):
        run = self.begin("sh", "-c", "trap 'exit 9' USR1; touch ready; while :; do sleep 0.05; done")
        self.wait_for("ready")
        run.send_signal(signal.SIGUSR1)
        self.finish(run, 9)


class RemoteEndings(Endings, FleetTest):
    pass
