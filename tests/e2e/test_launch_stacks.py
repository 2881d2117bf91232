"""`run --stacks`, on native programs and on each CPython that scripts/setup --tests installs."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import PROGRAMS, REPOSITORY, FleetTest, KernwireTest, needs_simulation, parent_of, wait_until
from sshd import WithSshd

SHAPES = PROGRAMS / "stack_shapes"
SOURCE = REPOSITORY / "tests/programs/stack_shapes.cc"
SCRIPTS = Path(__file__).resolve().parent / "stacks"
LAUNCHES = "kernels k JOIN api_calls c USING (process, correlation)"


def line_of(comment, path=SOURCE):
    [number] = [number for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(comment)]
    return number


def short(function):
    return (function or "").replace("(anonymous namespace)::", "").partition("(")[0]


class WithStacks:
    def record(self, *argv, options=(), **how):
        return self.profile(*argv, options=["--stacks", "--quiet", *options], **how)

    def frames(self, *session):
        """For each kernel's grid, the frames of its launch's stack, innermost first."""
        stacks = {}
        for frame in self.query(f"""
                SELECT DISTINCT grid_x, f.* FROM {LAUNCHES} JOIN frames f USING (process, stack)
                ORDER BY grid_x, process, stack, depth""", *session):
            stacks.setdefault(frame["grid_x"], []).append(frame)
        return stacks

    def own_places(self, frames):
        return [(short(frame["function"]), frame["line"]) for frame in frames
                if (frame["file"] or "").endswith(SOURCE.name)]

    def check_inlining(self, *session):
        self.assertEqual(self.own_places(self.frames(*session)[1])[1:3], [
            ("inlined", line_of("// in inlined")), ("with_inlining", line_of("// in with_inlining"))])

    def launches_without_stack(self):
        return [grid for grid, in self.rows(f"SELECT grid_x FROM {LAUNCHES} WHERE stack IS NULL ORDER BY 1")]


class NativeStacks(WithStacks, KernwireTest):
    def test_each_call_has_its_frames(self):
        self.record(SHAPES, "shapes", "3")
        self.assertEqual((self.notes(), self.launches_without_stack()), ({}, []))
        self.assertEqual(self.done.stdout, subprocess.check_output([SHAPES, "shapes", "3"], text=True),
                         "exceptions and backtrace() work as without us")
        self.check_inlining()
        stacks = self.frames()
        for grid, function in ((2, "with_alloca"), (3, "realigned")):
            places = self.own_places(stacks[grid])
            self.assertEqual([name for name, _ in places], ["launch", function, "shapes", "main"])
            self.assertEqual((places[1][1], places[3][1]), (line_of(f"// in {function}"), line_of("// in main")))
        self.assertEqual([name for name, _ in self.own_places(stacks[4])],
                         ["launch", *["recurse"] * 501, "shapes", "main"])
        self.assertEqual(self.own_places(stacks[6])[1][1], line_of("// in a thread"))
        self.assertEqual(self.rows("""
            SELECT DISTINCT name, line FROM api_calls JOIN frames USING (process, stack)
            WHERE function LIKE '%use_memory%' ORDER BY line"""), [
            (name, line_of(f"// {comment}")) for name, comment in (
                ("cuMemAlloc_v2", "allocates"), ("cuMemcpyHtoD_v2", "copies"), ("cuMemsetD8_v2", "fills"),
                ("cuCtxSynchronize", "waits"), ("cuMemFree_v2", "frees"))])
        self.assertEqual(self.value("SELECT count(*) FROM stacks"), 12, "each is stored once")
        self.assertEqual(self.rows("SELECT * FROM frames WHERE library SIMILAR TO '.*(libkernwire|libcupti)[^/]*'"), [])

    def test_without_the_flag_there_are_none(self):
        self.profile(SHAPES, "shapes")
        self.assertEqual(self.rows("SELECT (SELECT count(*) FROM frames), count(stack) FROM api_calls"), [(0, 0)])
        refusal = self.kernwire("run", "--stacks", "--trace", "kernels", SHAPES, status=None)
        self.assertIn("Leave out --trace", refusal.stderr)

    def test_libraries_that_are_stripped_unloaded_or_removed(self):
        for name, source in (("one", "one"), ("two", "two"), ("bare", "bare"), ("removed", "one"), ("next", "two"),
                             ("same", "one")):
            shutil.copy(PROGRAMS / f"stack_plugin_{source}.so", self.folder / f"{name}.so")
        self.record(SHAPES, "plugins", "./one.so", "./two.so", "./one.so", "./bare.so", f"{self.folder}/removed.so",
                    "./same.so", "./same.so=next.so")
        addresses = self.done.stdout.split()
        self.assertEqual(len({addresses[index] for index in (1, 2, 5, 6)}), 1, "each took the place of the last")
        seen = {grid: [(short(frame["function"]), Path(frame["library"]).stem) for frame in frames
                       if Path(frame["library"]).parent == self.folder] for grid, frames in self.frames().items()}
        # Whether the helper read same.so before it was replaced is a race, but no name may be wrong.
        self.assertIn(seen.pop(6), ([("plugin_one", "same"), ("run_plugin", "same")], [("", "same")] * 2))
        self.assertEqual(seen, {
            1: [("plugin_one", "one"), ("run_plugin", "one")], 2: [("plugin_two", "two"), ("run_plugin", "two")],
            3: [("plugin_one", "one"), ("run_plugin", "one")], 4: [("", "bare"), ("run_plugin", "bare")],
            5: [("", "removed")] * 2, 7: [("plugin_two", "same"), ("run_plugin", "same")]})
        self.assertEqual({self.own_places(frames)[-1][0] for frames in self.frames().values()}, {"main"})
        self.assertIn("removed.so", self.notes()["stacks_partial"])

    def test_a_recording_has_them(self):
        self.kernwire("run", "--stacks", "-o", "run.kernwire", SHAPES, "shapes")
        self.check_inlining("--session", "run.kernwire")

    def test_a_capture_range_has_them_from_its_first_launch(self):
        self.record(PROGRAMS / "steps", "work:2", "push:wanted", "work:3", "pop", "work:2",
                    options=["--capture-range", "nvtx:wanted"])
        self.assertEqual((self.kernels(), self.launches_without_stack()), ({"work": 3}, []))


class StacksDoNoHarm(WithStacks, KernwireTest):
    def test_forks(self):
        self.record(SHAPES, "fork")
        self.assertEqual(self.rows(f"""SELECT count(*), count(DISTINCT stack) FROM {LAUNCHES}
                                       GROUP BY process ORDER BY 1"""), [(1, 1), (2000, 2000)])
        self.check_inlining()

    def test_a_killed_process_keeps_them(self):
        run = self.begin(SHAPES, "hang", options=["--stacks"])
        self.wait_for_kernels(1)
        os.kill(self.program_pid(), signal.SIGKILL)
        self.finish(run, 137)
        self.check_inlining()

    def test_the_helper_may_die(self):
        run = self.begin(SHAPES, "distinct", "1", options=["--stacks"])
        self.touch("go")
        wait_until(lambda: self.value("SELECT count(*) FROM frames"), "the first stack")
        agent = parent_of(self.program_pid())
        [helper] = [int(pid) for task in Path(f"/proc/{agent}/task").iterdir()
                    for pid in (task / "children").read_text().split()
                    if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"\0symbols\0")]
        os.kill(helper, signal.SIGKILL)
        self.touch("again")
        self.finish(run)
        self.assert_note("stacks_partial", "reads symbols ended early")
        self.assertEqual(self.value(f"""SELECT count(DISTINCT correlation)
                                        FROM {LAUNCHES} JOIN frames USING (process, stack)"""), 2)

    def test_fibres_and_signal_handlers_are_left_alone(self):
        self.record(SHAPES, "odd")
        self.assertEqual(self.launches_without_stack(), [1, 2])
        self.assertIn("No stack was recorded for 2 calls", self.notes()["stacks_partial"])

    def test_a_stack_ends_at_a_frame_with_a_wrong_unwind_table(self):
        self.record(SHAPES, "misdescribed")
        self.assertEqual([name for name, _ in self.own_places(self.frames()[3])][:2], ["launch", "realigned"])

    @needs_simulation
    def test_a_thread_with_little_stack(self):
        self.record(SHAPES, "cramped", "6144")
        stackless = self.launches_without_stack()
        self.assertEqual((min(stackless), self.kernels()), (6144, {"empty": 105}))
        self.assertLess(max(stackless), 12 << 10)

    @needs_simulation
    def test_a_limit_on_address_space(self):
        self.record("sh", "-c", f"ulimit -v 300000; exec {SHAPES} shapes")
        self.check_inlining()

    def test_a_full_buffer(self):
        run = self.begin(SHAPES, "distinct", "30000", options=["--stacks", "--buffer-size", "1MiB"])
        self.wait_for("ready")
        agent = parent_of(self.program_pid())
        os.kill(agent, signal.SIGSTOP)
        try:
            self.touch("go")
            self.wait_for("launched")
        finally:
            os.kill(agent, signal.SIGCONT)
        wait_until(lambda: self.value("SELECT count(*) FROM losses"), "the agent")
        self.touch("again")
        self.finish(run)
        self.assert_note("stacks_partial", "there was no room for it")
        self.assertEqual(self.rows("SELECT DISTINCT cause FROM losses"), [("buffer_full",)])
        self.assertEqual(self.rows("""SELECT stack FROM api_calls ANTI JOIN stacks USING (process, stack)
                                      WHERE stack IS NOT NULL"""), [])
        self.check_inlining()


class PythonStacks(WithStacks, KernwireTest):
    def python(self, version):
        path = REPOSITORY / ".deps" / ("python" if version == "3.11" else f"python-{version}") / "bin/python"
        if not path.exists():
            self.assertFalse(os.environ.get("CI"), f"{path} is missing")
            self.skipTest("needs the Pythons that scripts/setup --tests installs with micromamba")
        return path

    def test_they_equal_those_of_traceback(self):
        for version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14"):
            with self.subTest(version):
                self.record(self.python(version), "-B", SCRIPTS / "shapes.py")
                expected, stacks = json.loads(self.done.stdout), self.frames()
                self.assertEqual((self.notes(), len(stacks)), ({}, len(expected)))
                for grid, frames in enumerate(expected, 1):
                    self.assertEqual([[frame["function"], frame["file"], frame["line"]]
                                      for frame in reversed(stacks[grid]) if frame["language"] == "python"], frames)
                # The last launch is from Python, called by libc, called by Python.
                order = [frame["function"] if frame["language"] == "python" else "libc"
                         for frame in stacks[len(expected)]
                         if frame["language"] == "python" or "qsort" in (frame["function"] or "")]
                self.assertEqual(list(dict.fromkeys(order)),
                                 ["launch", "compare", "libc", "through_native_code", "<module>"])
        stored = json.dumps(self.query("SELECT DISTINCT function, file, library FROM frames"))
        self.assertNotRegex(stored, "must not be stored|note_stack|_PyEval")

    def test_an_unknown_python_has_native_frames(self):
        for version, named in (("3.14t", "(free-threaded)"), ("3.15", "Python 3.15.")):
            with self.subTest(version):
                self.record(self.python(version), "-B", SCRIPTS / "shapes.py")
                self.assertIn(named, self.notes()["stacks_partial"])
                self.assertEqual((self.rows("SELECT DISTINCT language FROM frames"), self.launches_without_stack()),
                                 ([("native",)], []))

    def test_code_with_no_builtins_gets_no_error(self):
        for version in ("3.9", "3.11", "3.14"):
            with self.subTest(version):
                self.record(self.python(version), "-B", SCRIPTS / "no_builtins.py")
                self.assertEqual((self.done.stdout, self.launches_without_stack()), ("done\n", []))

    def test_python_may_exit_while_threads_launch(self):
        for version in ("3.9", "3.11", "3.14"):
            with self.subTest(version):
                self.record(self.python(version), "-B", SCRIPTS / "exit_while_launching.py")
                self.assertEqual(self.done.stdout, "done\n")
                self.assertNotIn("Error", self.done.stderr)
                self.assertEqual(self.rows(f"""
                    SELECT DISTINCT grid_x, function FROM {LAUNCHES} JOIN frames USING (process, stack)
                    WHERE function IN ('launch_for_ever', '<lambda>') ORDER BY 1"""),
                                 [(1, "launch_for_ever"), (3, "<lambda>")])

    def test_a_backward_launch_leads_to_its_forward_line(self):
        script = SCRIPTS / "backward.py"
        self.record(self.python("3.11"), "-B", script)
        self.assertEqual(self.rows(f"""
            SELECT grid_x, line FROM {LAUNCHES} JOIN stacks s USING (process, stack)
            JOIN frames f ON f.stack = s.forward_stack WHERE function = '<module>'"""),
                         [(2, line_of("# forward", script))])


class StacksOnAnAgent(WithStacks, FleetTest):
    def test_they_arrive(self):
        self.record(SHAPES, "shapes")
        self.check_inlining()


class StacksOverSsh(WithStacks, WithSshd, KernwireTest):
    def test_they_arrive(self):
        self.record(self.add_to("stack_shapes", SHAPES.read_bytes()), "shapes")
        self.check_inlining()
