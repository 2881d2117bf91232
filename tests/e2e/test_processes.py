"""However the program is started, and whatever it starts."""

import shutil
import subprocess
import sys
import unittest

from harness import PROGRAMS, STEPS, FleetTest, KernwireTest

# A launcher that never touches CUDA starts a worker for each rank. test_pytorch.py runs torchrun.
LAUNCHER = """
import os, subprocess, sys
workers = [subprocess.Popen([sys.argv[1], f"work:{rank + 1}"], env={**os.environ, "RANK": str(rank)})
           for rank in range(4)]
sys.exit(max(worker.wait() for worker in workers))
"""


class Processes:
    def yields(self):
        return [(p["kernels"], p["ranges"]) for p in self.json("show")["processes"]]

    def test_behind_a_shell_script(self):
        self.write("wrapper.sh", f'#!/bin/sh\ncd /\n"{STEPS}" work:2\n"{STEPS}" other:3\nexit 5\n')
        self.profile("./wrapper.sh", status=5)
        self.assertEqual(self.yields(), [(0, 0), (2, 0), (3, 0)])
        self.assertEqual(self.rows("SELECT exit_code FROM processes ORDER BY process"), [(5,), (0,), (0,)])

    def test_behind_a_wrapper_that_execs(self):
        self.profile("sh", "-c", f'exec "{STEPS}" work:2')
        self.assertEqual(self.yields(), [(2, 0)])

    @unittest.skipUnless(shutil.which("script"), "needs script")
    def test_behind_a_terminal_of_its_own_as_under_xterm(self):
        self.profile("script", "-qec", f'test -t 0 && "{STEPS}" work:2', "/dev/null")
        self.assertEqual(self.kernels(), {"work": 2})

    def test_workers_have_their_ranks(self):
        self.profile(sys.executable, "-c", LAUNCHER, STEPS)
        self.assertEqual(self.rows("SELECT rank, count(*) FROM kernels GROUP BY 1 ORDER BY 1"),
                         [(0, 1), (1, 2), (2, 3), (3, 4)])
        self.assertEqual(len(self.yields()), 5)

    def test_a_child_forked_before_cuda_is_traced(self):
        self.profile(STEPS, "push:parent", "fork", "work:3", "join", "other:2", "pop")
        self.assertEqual(self.yields(), [(2, 1), (3, 0)])

    def test_a_child_forked_after_cuda_exits_and_keeps_its_ranges(self):
        self.profile(STEPS, "work:2", "fork", "push:child", "pop", "join", "work:1")
        self.assertEqual(self.yields(), [(3, 0), (0, 1)])

    def test_exec_begins_a_new_process(self):
        self.profile(STEPS, "work:2", "sleep:1000", "exec", "other:3")
        self.assertEqual(self.yields(), [(2, 0), (3, 0)])
        self.assertEqual(self.value("SELECT count(DISTINCT pid) FROM processes"), 1)

    def test_a_daemon_is_followed_and_its_files_left_alone(self):
        self.profile(STEPS, "push:before", "pop", "daemon:its-file", "sleep:300", "work:4")
        self.assertEqual(self.kernels(), {"work": 4})
        self.assertEqual((self.folder / "its-file").read_bytes(), b"")

    def test_cuda_loaded_late_from_a_plugin(self):
        self.profile(PROGRAMS / "plugin_host", PROGRAMS / "steps_plugin.so", "push:late", "work:3", "pop")
        self.assertEqual(self.yields(), [(3, 1)])

    def test_cuda_started_by_a_plugins_constructor(self):
        self.profile(PROGRAMS / "plugin_host", PROGRAMS / "steps_plugin.so", "other:1",
                     variables={"STEPS_ON_LOAD": "driver sleep:500 work:3"})
        self.assertEqual(self.kernels(), {"work": 3, "other": 1})

    def test_a_thread_that_is_being_cancelled_is_not_aborted(self):
        self.profile(STEPS, "cancel-thread", "marks:10000", "_exit:3", status=3)
        self.assertEqual(self.value("SELECT count(*) FROM marks"), 10000)

    def test_processes_that_share_a_pid_in_namespaces_of_their_own(self):
        if subprocess.run(["unshare", "--pid", "--fork", "true"], capture_output=True).returncode:
            self.skipTest("needs the right to make pid namespaces")
        self.profile("sh", "-c", f'for n in 2 3; do unshare --pid --fork "{STEPS}" work:$n; done')
        self.assertEqual(self.yields(), [(0, 0), (2, 0), (3, 0)])

    def test_odd_paths_and_arguments_arrive_unchanged(self):
        program = self.write("my app's \"bin\"/путь $HOME", STEPS.read_bytes())
        words = ["a b", "it's", '"q"', "$(x) `y` *", "[1,2]", "--name", "", "日本語", "\udcff"]
        self.profile(program, "work:1", *(f"print:{word}" for word in words))
        self.assertEqual(self.done.stdout.split("\n")[:-1], words)
        self.assertEqual(self.kernels(), {"work": 1})

    def test_variables_arrive_and_secrets_are_not_kept(self):
        self.profile("sh", "-c", 'echo "$GREETING/$KERNWIRE_TOKEN"; echo complaint >&2',
                     variables={"GREETING": "a=b c", "OMP_NUM_THREADS": "3"})
        self.assertEqual(self.done.stdout, "a=b c/\n")
        self.assertTrue(self.done.stderr.startswith("complaint\n"))
        kept = self.json("sessions")[0]["environment"]
        self.assertEqual(kept["OMP_NUM_THREADS"], "3")
        self.assertNotIn("GREETING", kept)


class LocalProcesses(Processes, KernwireTest):
    def test_it_reads_stdin(self):
        self.profile("sh", "-c", f'read n; "{STEPS}" work:$n', input="7\n")
        self.assertEqual(self.kernels(), {"work": 7})

    def test_it_has_the_terminal(self):
        status, screen = self.on_terminal(
            "run", "sh", "-c", f'test -t 1 && echo "how many" && read n </dev/tty && "{STEPS}" work:$n',
            dialogue=[("how many", "6\n")])
        self.assertEqual(status, 0, screen)
        self.assertEqual(self.kernels(), {"work": 6})

    def test_it_inherits_its_descriptors_and_none_of_ours(self):
        self.profile("sh", "-c", "ls /proc/$$/fd", prefix=["sh", "-c", 'exec "$@" 7</dev/null', "sh"])
        self.assertEqual(self.done.stdout.split(), ["0", "1", "2", "7"])

    def test_flags_after_the_program_are_its_own(self):
        done = self.kernwire("run", "--quiet", "--name", "echo", "echo", "--strict", "--", "--help")
        self.assertEqual((done.stdout, done.stderr), ("--strict -- --help\n", ""))


class RemoteProcesses(Processes, FleetTest):
    def test_stdin_is_empty(self):
        self.profile("cat", input="not sent")
        self.assertEqual(self.done.stdout, "")
