"""The program runs as it would without us, and no process is missed in silence."""

import os
import platform
import shlex
import shutil
import struct
import subprocess
import sys

from harness import KERNWIRE, PROGRAMS, STEPS, KernwireTest, needs_simulation, wait_until
from hosts import require


def starter(test, kind=""):
    return require(test, shutil.which(PROGRAMS / f"starters/start_by{kind}"), "a full build")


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
    def test_our_threads_reserve_no_arena_under_a_limit(self):
        self.limited("-v 500000", "work:3000", "sleep:300", "allocate:440", options=["--strict"])

    @needs_simulation
    def test_at_any_limit_a_process_that_runs_is_recorded_or_named(self):
        for limit in [*range(4_000, 8_000, 250), *range(8_000, 30_000, 1_500)]:
            self.limited(f"-v {limit}", "work:5", status=None)
            if self.done.returncode == 0 and self.kernels() != {"work": 5}:
                self.assertRegex(self.done.stderr, "`ulimit -v`", limit)
                self.assertNotRegex(self.done.stderr, "Install|cuda_unused", limit)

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
        for steps, fix in ((("limit-files:4", "work:5"), "ulimit -n"), (("no-threads", "work:5"), "ulimit -u"),
                           (("limit-files:3", "work:5"), "ulimit -n"), (("limit-files:3", "marks:1"), "ulimit -n")):
            with self.subTest(fix):
                self.profile(STEPS, *steps, "print:done", options=["--strict"], status=125)
                self.assertEqual(self.done.stdout, "done\n")
                self.assertEqual(list(self.notes()), ["process_refused"])
                self.assert_note("process_refused", fix)

    @needs_simulation
    def test_each_that_cannot_load_the_probe_is_named_beside_others(self):
        script = '"$0" other:2; for _ in 1 2; do "$0" limit-files:3 work:5 & echo $!; done; wait'
        self.profile("sh", "-c", script, STEPS, options=["--strict"], status=125)
        self.assertEqual((self.kernels(), list(self.notes())), ({"other": 2}, ["process_refused"]))
        named = self.rows("""SELECT pid::TEXT FROM notes JOIN processes USING (process)
                             WHERE message LIKE '%could not start the probe (steps: %'""")
        self.assertCountEqual([pid for pid, in named], self.done.stdout.split())

    @needs_simulation
    def test_one_that_cannot_even_tell_us_is_found(self):
        run = self.begin(starter(self, "_static"), "execv", STEPS, "limit-files:3", "work:5", "wait:end")
        wait_until(lambda: "process_refused" in self.notes(), "the note")
        self.touch("end")
        self.finish(run)
        self.assertEqual(list(self.notes()), ["process_refused"])
        self.assert_note("process_refused", "may be missing", "ulimit -n")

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


@needs_simulation
class LateRivals(KernwireTest):
    def test_a_profiler_whose_library_is_loaded_after_cuda_has_started(self):
        self.profile(sys.executable, "-c", """
import ctypes
ctypes.CDLL("libcuda.so.1").cuInit(0)
cupti = ctypes.CDLL(next(line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line))
print(cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), ctypes.CFUNCTYPE(None)(print), None))""")
        self.assertEqual(self.done.stdout, "39\n")
        self.assertIn("other_profiler", self.notes())


class ProgramsSignals(KernwireTest):
    def test_an_nvtx_call_in_a_handler_during_the_first_one(self):
        for theirs in (None, str(PROGRAMS / "stepped_clock.so")):
            self.profile(PROGRAMS / "nvtx_in_handler", options=["--timeout", "30s"],
                         variables=theirs and {"LD_PRELOAD": theirs})
            self.assertEqual(self.done.stdout, f"{theirs or 'none'}\n")
            self.assertIn(("first",), self.rows("SELECT name FROM marks"))

    def test_the_same_whatever_starts_the_program(self):
        program = PROGRAMS / "nvtx_in_handler"
        self.write("job.sh", f"#! /usr/bin/env bash\n'{STEPS}' marks:1\nnice nvtx_in_handler\ntrue\n")
        functions = ["execv", "execve", "execvp", "execvpe", "fexecve", "posix_spawn", "posix_spawnp",
                     "old_posix_spawn", "old_posix_spawnp"]
        if [*map(int, platform.libc_ver()[1].split("."))] >= [2, 34]:
            functions.append("execveat")
        ways = [[starter(self), function, program.name if function.endswith(("p", "pe")) else program]
                for function in functions]
        ways += [["sh", "-c", "./job.sh; true"],
                 [sys.executable, "-c", f"import subprocess; subprocess.run(['{program.name}'])"]]
        if mpirun := shutil.which("mpirun.openmpi"):
            ways.append([mpirun, "--allow-run-as-root", "--mca", "plm", "isolated", "-n", "1", program])
        for way in ways:
            with self.subTest(way):
                self.profile(*way, options=["--timeout", "20s"], variables={"PATH": f"{PROGRAMS}:{self.env['PATH']}"})
                self.assertEqual(self.done.stdout, "none\n")
                self.assertIn(("first",), self.rows("SELECT name FROM marks"))

    def assert_as_without_us(self, *argv, variables=None):
        bare = self.spawn(*argv, env=variables, errors="surrogateescape")
        stdout, stderr = bare.communicate()
        self.profile(*argv, options=["--quiet"], variables=variables, status=bare.returncode)
        self.assertEqual(self.done.stdout, stdout, argv)
        self.assertEqual([line for line in self.done.stderr.splitlines() if not line.startswith("kernwire: ")],
                         stderr.splitlines(), argv)

    def test_a_shell_command_does_what_it_would_without_us(self):
        awkward = """printf '%s|' "$0" $# "${LD_PRELOAD-unset}" 'it'\\''s' "\\\\ é\x01" $(echo `echo a`) # '
                     grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; no-such-command; exit 3"""
        for function in ("system", "popen"):
            for command in (awkward, "", "if", "-x", "kill $$", f"echo {'long' * 3000}"):
                self.assert_as_without_us(starter(self), function, command)
        self.assert_as_without_us(starter(self), "system", awkward,
                                  variables={"LD_PRELOAD": PROGRAMS / "stepped_clock.so"})
        self.assert_as_without_us(starter(self), "system_in_handler", "exit 3")

    def test_a_library_that_stands_in_for_libc_is_still_called(self):
        for function in ("execve", "posix_spawn", "old_posix_spawn", "execl", "system"):
            self.profile(starter(self), function, "/bin/true", status=42,
                         variables={"LD_PRELOAD": PROGRAMS / "own_starters.so"})

    def test_other_ways_to_start_a_program_do_too(self):
        self.assert_as_without_us(starter(self), "execlp", "printf", "%s|", *"abcdef", "")
        self.assert_as_without_us(starter(self), "execl", "/no/such/program")
        script = self.write("no-first-line", "echo ran")
        for function in ("posix_spawn", "old_posix_spawn", "execl", "execlp"):
            self.assert_as_without_us(starter(self), function, script)

    def test_no_program_sees_the_preload_or_gets_one_that_would_harm_it(self):
        theirs = str(PROGRAMS / "stepped_clock.so")
        for script, output in (("printenv LD_PRELOAD", ""), ('echo "${LD_PRELOAD-unset}"', "unset\n"),
                               ("LD_PRELOAD= printenv LD_PRELOAD", "\n"),
                               (f"LD_PRELOAD={theirs} env printenv LD_PRELOAD", f"{theirs}\n")):
            self.profile("bash", "-c", f"{script}; true")
            self.assertEqual(self.done.stdout, output, script)
        count = ["execvp", "grep", "-c", "kernwire-entry", "/proc/self/maps"]
        for picky in ("_asan", "_static"):
            for wrapper in ([], ["env"], [starter(self), "fexecve"]):
                self.profile(*wrapper, starter(self, picky), *count, status=1)
                self.assertEqual(self.done.stdout, "0\n", self.done.stderr)
            self.profile(starter(self), "system", shlex.join([str(starter(self, picky)), *count]), status=1)
            self.assertEqual(self.done.stdout, "0\n", self.done.stderr)
        self.profile(starter(self), *count)

    def test_a_program_that_changes_its_user_prints_no_more_than_usual(self):
        require(self, os.geteuid() == 0, "root")
        program = shutil.copy(shutil.which("printenv"), self.folder)
        shutil.chown(program, "nobody")
        os.chmod(program, 0o4755)
        self.profile("sh", "-c", '"$0" LD_PRELOAD 2>&1', program, status=1)
        self.assertEqual(self.done.stdout, "")

    def test_a_program_with_a_libc_of_its_own_gets_no_preload(self):
        loader = os.path.realpath("/lib64/ld-linux-x86-64.so.2")
        container = ["unshare", "--mount", "sh", "-c", f'mount --bind "$0" {loader} && exec "$@"',
                     shutil.copy(loader, self.folder)]
        require(self, subprocess.run([*container, "true"], capture_output=True).returncode == 0, "namespaces")
        self.profile(*container, "grep", "-c", "kernwire-entry", "/proc/self/maps", status=1)
        self.assertEqual(self.done.stdout, "0\n")

    @needs_simulation  # a real driver's threads would take the signal too
    def test_an_nvtx_call_in_a_handler_while_cuda_starts(self):
        self.profile(STEPS, "mark-on-timer:500", "driver", options=["--timeout", "30s"])
        self.assertIn(("tick",), self.rows("SELECT name FROM marks"))

    def test_no_thread_of_ours_takes_a_signal_that_the_program_waits_for(self):
        # Until a new thread first runs, it has every signal blocked.
        work = (STEPS, "work:5", "sleep:300")
        self.profile(*work, "count-open-threads")
        under_us = self.done.stdout
        self.assertEqual(under_us, self.spawn(*work, "count-open-threads").communicate()[0])
        # The real driver's own threads may take signals.
        if under_us == "1\n":
            self.profile(*work, "sigwait", "work:1", options=["--strict"])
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
        [(start, duration)] = self.rows("SELECT start_ns, duration_ns FROM ranges")
        self.assertTrue(640e6 <= duration < 1800e9, duration)
        self.assertEqual(list(self.notes()), ["clock_stepped"])
        self.assertIn(words, self.notes()["clock_stepped"])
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
