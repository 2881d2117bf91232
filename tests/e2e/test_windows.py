"""Recording only a part, and managing runs."""

from harness import STEPS, FleetTest, KernwireTest, wait_until


class Windows:
    def windows(self):
        return self.value("SELECT count(duration_ns) FROM windows")

    def test_profiler_api_sections_each_time(self):
        section = ("profiler-start", "work:2", "profiler-stop", "other:5")
        self.profile(STEPS, "other:1", *section * 3, options=["--capture-range", "cudaProfilerApi"])
        self.assertEqual((self.kernels(), self.windows()), ({"work": 6}, 3))

    def test_nvtx_sections_keep_the_work_that_they_launched(self):
        section = ("push:step", "work:2", "spin:20", "spin:1", "pop", "other:5")
        self.profile(STEPS, "push:setup", "other:1", "pop", *section * 2,
                     options=["--capture-range", "nvtx:step"])
        self.assertEqual((self.kernels(), self.windows()), ({"work": 4, "spin": 4}, 2))
        self.assertEqual(self.rows("SELECT name, count(*) FROM ranges GROUP BY 1"), [("step", 2)])

    def test_several_capture_ranges(self):
        self.profile(STEPS, "push:a", "work:1", "pop", "other:1", "push:b", "work:2", "pop",
                     "profiler-start", "work:4", "profiler-stop",
                     options=[f"--capture-range={r}" for r in ("nvtx:a", "nvtx:b", "cudaProfilerApi")])
        self.assertEqual(self.kernels(), {"work": 7})

    def wait_for_windows(self, condition):
        wait_until(lambda: self.value(f"SELECT count(*) FROM windows WHERE {condition}"), "a window")

    def test_delay_and_duration(self):
        run = self.begin(STEPS, "other:1", "wait:open", "sleep:200", "work:3", "wait:closed",
                         "other:1", "print:ran on", options=["--delay", "4s", "--duration", "4s"])
        self.wait_for_windows("true")
        self.touch("open")
        self.wait_for_windows("duration_ns IS NOT NULL")
        self.touch("closed")
        self.finish(run)
        self.assertEqual((self.kernels(), self.done.stdout), ({"work": 3}, "ran on\n"))

    def test_paused_then_started_and_paused_from_elsewhere(self):
        run = self.begin(STEPS, "other:1", "touch:0", "wait:a", "work:2", "touch:1", "wait:b", "other:1",
                         "touch:2", "wait:c", "work:3", "touch:3", "wait:d", "other:1",
                         options=["--paused", "--name", "job"])
        for done, command, go in (("0", "start", "a"), ("1", "pause", "b"), ("2", "start", "c"),
                                  ("3", "pause", "d")):
            self.wait_for(done)
            self.kernwire(command, "job")
            self.touch(go)
        self.finish(run)
        self.assertEqual((self.kernels(), self.windows()), ({"work": 5}, 2))

    def test_start_with_a_duration_pauses_again(self):
        run = self.begin(STEPS, "init", "touch:ready", "wait:go", "other:1", options=["--paused"])
        self.wait_for("ready")
        self.kernwire("start", "--duration", "100ms")
        self.wait_for_windows("duration_ns IS NOT NULL")
        self.touch("go")
        self.finish(run)
        self.assert_note("no_kernels", "1 kernel seen outside")

    def test_detach_returns_while_the_program_runs(self):
        session = self.profile(STEPS, "print:one", "work:2", "wait:go", "print:two", "work:1",
                               options=["--detach"])
        self.assertEqual(self.done.stdout, session + "\n")
        self.wait_for_kernels(2)
        self.assertEqual(self.rows("SELECT state, (SELECT count(*) FROM kernels) FROM sessions"),
                         [("running", 2)])
        self.assertIn("is running: 1 process, 2 kernels", self.kernwire("report").stdout)
        self.assertEqual(self.kernwire("logs", session).stdout, "one\n")
        self.touch("go")
        self.assertEqual(self.kernwire("logs", session, "--follow").stdout, "one\ntwo\n")
        self.assertEqual(self.kernels(), {"work": 3})

    def test_strict(self):
        self.profile(STEPS, "work:1", "exit:4", options=["--strict"], status=4)
        self.profile(STEPS, "init", options=["--strict", "--quiet"], status=125)
        self.assert_note("no_kernels")

    def test_tag_and_rerun(self):
        first = self.profile("sh", "-c", f'"{STEPS}" work:$N', variables={"N": 3},
                             options=["--name", "base", "--tag", "a=1", "--tag", "b=2"])
        self.kernwire("tag", "base", "a=", "c=x=y")
        self.assertEqual(self.json("sessions")[0]["tags"], {"b": "2", "c": "x=y"})
        self.kernwire("rerun", first)
        second, older = self.json("sessions")
        self.assertEqual((older["session"], second["name"], second["kernels"], second["hosts"]),
                         (first, "base", 3, older["hosts"]))


class LocalWindows(Windows, KernwireTest):
    pass


class RemoteWindows(Windows, FleetTest):
    pass
