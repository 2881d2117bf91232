"""Whatever dies on our side, the program runs on and its records are kept."""

import os
import shutil
import signal
import socket
import subprocess
import time

from harness import BUILD, STEPS, FleetTest, KernwireTest, is_alive, parent_of, wait_until

TWO_PARTS = (STEPS, "work:3", "wait:go", "other:4", "marks:300000", "print:unharmed", "touch:done", "exit:7")


class LocalOutages(KernwireTest):
    def begin_two_parts(self):
        run = self.begin(*TWO_PARTS)
        self.wait_for_kernels(3)
        return run

    def finish_two_parts(self, run):
        self.touch("go")
        self.finish(run, 7)
        self.assertEqual(self.done.stdout, "unharmed\n")

    def test_the_agent_dies(self):
        run = self.begin_two_parts()
        os.kill(parent_of(self.program_pid()), signal.SIGKILL)
        self.finish_two_parts(run)
        self.assert_note("agent_died")
        self.assertEqual(self.kernels(), {"work": 3})
        self.assertEqual(self.rows("SELECT state, exit_code FROM sessions"), [("interrupted", 7)])

    def test_the_collector_dies(self):
        run = self.begin_two_parts()
        os.kill(self.local_collector_pid(), signal.SIGKILL)
        self.finish_two_parts(run)
        self.assertEqual((self.kernels(), self.notes()), ({"work": 3, "other": 4}, {}))

    def test_the_next_run_ends_a_session_whose_agent_and_cli_died(self):
        run = self.begin_two_parts()
        agent = parent_of(self.program_pid())
        run.kill()
        run.wait()
        os.kill(agent, signal.SIGKILL)
        self.touch("go")
        self.wait_for("done")
        wait_until(lambda: not is_alive(agent), "the agent's end")
        self.profile("true")
        wait_until(lambda: self.rows("SELECT code FROM notes", "--session", "last~1") == [("agent_died",)],
                   "recovery")

    def test_a_store_that_cannot_be_made(self):
        self.write("file", "")
        session = self.profile(STEPS, "work:2", "exit:3", status=3, env={"KERNWIRE_HOME": "file/home"})
        self.assertRegex(self.done.stderr, "cannot create the folder .*KERNWIRE_HOME.*makes a recording instead")
        self.kernwire("import", f"kernwire-{session}.kernwire")
        self.assertEqual(self.kernels(), {"work": 2})

    def test_a_broken_installation_still_runs_the_program(self):
        for name in ("kernwire", "kernwire-agent", "kernwire-server"):
            self.write(f"half/bin/{name}", (BUILD / "bin" / name).read_bytes())
        for flags, status, output in (([], 6, "ran\n"), (["--strict"], 125, "")):
            done = subprocess.run([self.folder / "half/bin/kernwire", "run", *flags, STEPS, "print:ran", "exit:6"],
                                  env=self.env, capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout), (status, output))
            self.assertIn("is missing", done.stderr)

    def test_sessions_outlive_the_collector(self):
        self.profile(STEPS, "push:a", "work:3", "pop")
        before = self.json("report")
        for stop in (lambda: os.kill(self.local_collector_pid(), signal.SIGKILL),
                     lambda: self.kernwire("shutdown")):
            stop()
            self.assertEqual(self.json("report"), before)
        self.assertTrue(list(self.folder.glob("home/store/segments/kernels/*/*.parquet")))

    def test_many_runs_start_one_collector(self):
        runs = [self.spawn(BUILD / "bin/kernwire", "run", "--strict", STEPS, f"work:{n}") for n in range(1, 7)]
        for run in runs:
            self.finish(run)
        self.assertEqual(sorted(s["kernels"] for s in self.json("sessions")), [1, 2, 3, 4, 5, 6])

    def test_a_deleted_home_starts_afresh(self):
        self.profile("true")
        shutil.rmtree(self.folder / "home", ignore_errors=True)
        session = self.profile(STEPS, "work:1")
        self.assertEqual([s["session"] for s in self.json("sessions")], [session])


class RemoteOutages(FleetTest):
    def begin_two_parts(self):
        run = self.begin(*TWO_PARTS)
        self.wait_for_kernels(3)
        return run

    def assert_whole(self):
        self.assertEqual((self.kernels(), self.notes()), ({"work": 3, "other": 4}, {}))
        self.assertEqual(self.rows("SELECT exit_code, (SELECT count(*) FROM marks) FROM sessions"), [(7, 300000)])

    def kill_server(self):
        self.server.kill()
        self.server.wait()

    def test_a_schedulers_signal_that_comes_after_the_end_loses_nothing(self):
        self.where = ()
        run = self.begin(STEPS, "work:3", "wait:go", "other:4", "touch:done")
        self.wait_for_kernels(3)
        self.server.send_signal(signal.SIGSTOP)
        self.touch("go")
        self.wait_for("done")
        for step in (run.terminate, lambda: self.server.send_signal(signal.SIGCONT)):
            time.sleep(0.5)
            step()
        self.finish(run)
        self.assertNotIn("upload_incomplete", self.done.stderr)
        self.assertEqual(self.kernels(), {"work": 3, "other": 4})

    def test_the_collector_dies_and_returns(self):
        run = self.begin_two_parts()
        self.kill_server()
        self.touch("go")
        self.wait_for("done")
        self.start_server()
        self.finish(run, 7)
        self.assertEqual(self.done.stdout, "unharmed\n")
        self.assert_whole()

    def test_the_daemon_delivers_a_run_that_ended_in_an_outage(self):
        self.begin_two_parts().kill()
        agent = parent_of(self.program_pid())
        self.kill_server()
        self.touch("go")
        wait_until(lambda: not is_alive(agent), "the run's end")
        self.start_server()
        self.assertEqual(self.kernwire("logs", "--follow").stdout, "unharmed\n")
        self.assert_whole()

    def test_the_daemon_dies(self):
        run = self.begin_two_parts()
        self.agent.kill()
        self.touch("go")
        self.finish(run, 7)
        self.assert_whole()

    def test_the_runs_own_agent_dies(self):
        run = self.begin_two_parts()
        os.kill(parent_of(self.program_pid()), signal.SIGKILL)
        self.finish(run, 125)
        self.touch("go")
        self.wait_for("done")
        self.assert_note("agent_died")
        self.assertEqual(self.kernels(), {"work": 3})

    def test_losing_the_cli_cancels_nothing(self):
        run = self.begin_two_parts()
        run.send_signal(signal.SIGHUP)
        run.wait()
        self.touch("go")
        self.assertEqual(self.kernwire("logs", "--follow").stdout, "unharmed\n")
        self.assert_whole()

    def test_what_a_dead_collector_missed_rejoins_its_session(self):
        self.where = ()
        run = self.begin_two_parts()
        self.kill_server()
        self.touch("go")
        self.finish(run, 7)
        (recording,) = self.folder.glob("*.kernwire")
        self.assertIn(f"kernwire import {recording.name}", self.done.stderr)
        self.start_server()
        for _ in range(2):
            self.kernwire("import", recording)
        self.assert_whole()

    def test_a_collector_that_is_unreachable_from_the_start(self):
        self.where = ()
        self.touch("go")
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            nowhere = {"KERNWIRE_SERVER": "127.0.0.1:%d" % unused.getsockname()[1]}
            session = self.profile(*TWO_PARTS, status=7, env=nowhere)
            self.assertRegex(self.done.stderr, r"\[upload_incomplete\].*cannot reach the collector")
            self.profile(STEPS, "work:1", options=["--strict"], status=125, env=nowhere)
            checks = {c["check"]: c["status"] for c in self.json("doctor", status=1, env=nowhere)}
            self.assertEqual((checks["collector"], checks["trace"]), ("failed", "ok"))
        self.assertEqual(self.kernwire("import", f"kernwire-{session}.kernwire").stdout, session + "\n")
        self.assert_whole()
        # A file can say anything, so its command is never run.
        self.assertIn("imported", self.kernwire("rerun", status=125).stderr)

    def test_a_wrong_token_does_not_stop_a_local_program(self):
        self.where = ()
        for token in ("kw1_nonsense", None, self.token("read")):
            session = self.profile(STEPS, "work:1", "exit:3", status=3, env={"KERNWIRE_TOKEN": token})
            self.assertRegex(self.done.stderr, r"\[upload_incomplete\].*token")
            self.assertTrue((self.folder / f"kernwire-{session}.kernwire").exists())
