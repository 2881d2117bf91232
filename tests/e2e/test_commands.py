"""The CLI's output, and its answers to bad input."""

import csv
import io
import re

from harness import KERNWIRE, STEPS, KernwireTest, needs_simulation

HOSTILE = ['=cmd|"x"', "a,b\nc", "\x1b[2J", "'); DROP TABLE ranges; --", "<b>|`x`", "\\ 大"]


class Output(KernwireTest):
    @needs_simulation
    def test_the_kernel_table(self):
        self.profile(STEPS, "spin:1", "spin:2", "spin:6", "sync")
        self.assertEqual(self.json("report", "--section", "kernels"), [{
            "overlapped_ns": 0,
            "share": 1.0, "total_ns": 9_000_000, "count": 3, "mean_ns": 3_000_000,
            "median_ns": 2_000_000, "min_ns": 1_000_000, "max_ns": 6_000_000, "stddev_ns": 2_645_751,
            "label": "spin", "short_name": "spin", "name": "spin"}])
        self.assertIn(
            "Kernels\n"
            "Time %    Total  Count     Mean   Median      Min      Max  Std dev  Kernel\n"
            " 100.0  9.00 ms      3  3.00 ms  2.00 ms  1.00 ms  6.00 ms  2.65 ms  spin\n",
            self.kernwire("report", "--section", "kernels").stdout)
        self.assertEqual(list(self.json("report", "--section", "ranges", "--section", "api_calls")),
                         ["ranges", "api_calls"])

    def test_long_tables_are_cut_for_people_only(self):
        self.profile(STEPS, *(step for n in range(200) for step in (f"push:r{n}", "pop")))
        self.assertIn("--limit 0 shows all", self.kernwire("report").stdout)
        self.assertEqual(len(self.json("report", "--section", "ranges")), 200)
        self.assertEqual(len(self.json("report", "--section", "ranges", "--limit", "4")), 4)

    def test_names_stay_text_in_every_format(self):
        self.profile(STEPS, *(step for name in [*HOSTILE, "\udcff"] for step in (f"push:{name}", "pop")),
                     options=["--name", HOSTILE[2]])
        sql = "SELECT name FROM ranges ORDER BY start_ns"
        self.assertEqual([row["name"] for row in self.query(sql)], [*HOSTILE, "\ufffd"])
        cells = [row[0] for row in csv.reader(io.StringIO(self.kernwire("query", sql, "--format", "csv").stdout))]
        self.assertEqual(cells, ["name", "'" + HOSTILE[0], *HOSTILE[1:], "\ufffd"])
        markdown = self.kernwire("query", sql, "--format", "markdown").stdout.splitlines()
        self.assertEqual((len(markdown), markdown[6]), (9, r"| \<b\>\|\`x\` |"))
        for args in (["query", sql], ["report"], ["show"], ["sessions"]):
            self.assertNotIn("\x1b", self.kernwire(*args).stdout + self.done.stderr)

    def test_values_keep_their_types(self):
        self.assertEqual(
            self.query("SELECT 9007199254740993 a, -0.5::DOUBLE b, NULL c, true d, '1' e, 0.25 f, "
                       "'nan'::DOUBLE g, 2::HUGEINT << 70 h", "--all"),
            [{"a": 9007199254740993, "b": -0.5, "c": None, "d": True, "e": "1", "f": 0.25, "g": None,
              "h": 2 << 70}])
        self.assertEqual(self.kernwire("query", "--all", "SELECT -1 a, NULL b, '' c", "--format", "csv").stdout,
                         'a,b,c\n-1,,""\n')
        self.assertEqual(self.kernwire("query", "--all", "FROM range(300000)").stdout.count("\n"), 300001)

    def test_colour_only_on_a_terminal(self):
        self.profile("true")
        self.assertIn("\x1b[", self.on_terminal("report")[1])
        self.assertNotIn("\x1b[", self.on_terminal("report", env={"NO_COLOR": "1"})[1])

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.finish(self.spawn(KERNWIRE, "sessions", "--format", "json", stdout=full), 1)
        self.assertIn("No space left", self.done.stderr)


class Sessions(KernwireTest):
    def test_references_and_filters(self):
        first = self.profile(STEPS, "work:1", options=["--name", "train", "--tag", "size=s"])
        second = self.profile(STEPS, "work:2", "exit:1", options=["--name", "train"], status=1)
        for reference, session in ((first, first), (first[:6], first), ("train", second),
                                   ("last", second), ("last~1", first)):
            self.assertEqual(self.value("SELECT session FROM sessions", "--session", reference), session)
        self.assertEqual(self.kernels("--all"), {"work": 3})
        self.assertEqual(self.kernels("--session", first, "--session", second), {"work": 3})
        for flags, sessions in (([], [second, first]), (["--state", "failed"], [second]),
                                (["--tag", "size=s"], [first]), (["--limit", "1"], [second]),
                                (["--name", "other"], []), (["--host", "elsewhere"], [])):
            self.assertEqual([s["session"] for s in self.json("sessions", *flags)], sessions)

    def test_rm_asks_only_on_a_terminal_and_frees_the_disk(self):
        sessions = [self.profile(STEPS, "work:1") for _ in range(3)]
        self.kernwire("shutdown")
        self.assertEqual(self.on_terminal("rm", "last", dialogue=[("[y/N]", "\n")])[0], 1)
        self.assertEqual(self.on_terminal("rm", "last", dialogue=[("[y/N]", "y\n")])[0], 0)
        self.kernwire("rm", "last", "no-such", status=1)
        self.assertEqual([s["session"] for s in self.json("sessions")], sessions[1::-1])
        self.kernwire("rm", "last", "last~1")
        self.assertEqual(self.json("sessions"), [])
        self.assertEqual(list(self.folder.glob("home/store/segments/*/*")), [])

    def test_a_local_run_stores_no_output(self):
        self.profile("echo", "hello")
        logs = self.kernwire("logs")
        self.assertEqual(logs.stdout, "")
        self.assertIn("has no output", logs.stderr)

    def test_a_detached_run_may_just_have_printed_nothing(self):
        self.kernwire("run", "--detach", "--", "true")
        self.assertIn("its program has printed nothing", self.kernwire("logs", "--follow").stderr)


class BadInput(KernwireTest):
    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(r"^  (\w+)  ", self.kernwire("--help").stdout.split("Subcommands:")[1], re.M)
        self.assertIn("doctor", commands)
        for command in [*commands, "token create", "token list", "token revoke"]:
            self.assertIn(f"Example:\n  kernwire {command}", self.kernwire(*command.split(), "--help").stdout)

    def test_help_is_a_command_too(self):
        for command in ([], ["run"], ["token", "create"]):
            self.assertEqual(self.kernwire("help", *command).stdout, self.kernwire(*command, "--help").stdout)

    def test_errors_name_the_cause_and_the_collector_keeps_serving(self):
        self.profile(STEPS, "work:1", options=["--name", "baseline"])
        self.write("junk.kernwire", "junk")
        collector = self.local_collector_pid()
        for args, status, cause in (
                ([], 2, "Subcommands"), (["token"], 2, "create"),
                (["reprot"], 2, "Did you mean 'report'"),
                (["report", "--secton", "kernels"], 2, "Did you mean '--section'"),
                (["report", "--section", "kernel"], 2, "Did you mean 'kernels'"),
                (["report", "--format", "jsno"], 2, "Did you mean 'json'"),
                (["report", "--limit", "-1"], 2, "not a count"),
                (["report", "basline"], 1, "Did you mean 'baseline'"),
                (["show", "last~4"], 1, "only 1 session"),
                (["rm", ""], 2, "names no session"),
                (["tag", "last", "novalue"], 2, "KEY=VALUE"),
                (["sessions", "--server", "http://hub"], 2, "HOST:PORT"),
                (["import", "junk.kernwire"], 1, "junk.kernwire"),
                (["import", "absent"], 1, "No such file"),
                (["query"], 2, "SQL is required"),
                (["query", "SELECT", "1"], 2, "Put quotes around"),
                (["query", "SELEC 1"], 1, "syntax error"),
                (["query", "SELECT nam FROM kernels"], 1, '"name"'),
                (["query", "DELETE FROM kernels"], 1, "only one SELECT"),
                (["query", "COPY kernels TO 'stolen.csv'"], 1, "only one SELECT"),
                (["query", f"FROM read_blob('{self.folder}/home/store/catalogue.sqlite')"], 1, "Permission"),
                (["run"], 125, "no program"),
                (["run", "--timout", "1", "true"], 125, "Did you mean '--timeout'"),
                (["run", "--timeout", "soon", "true"], 125, "not a duration"),
                (["run", "--capture-range", "step", "true"], 125, "nvtx:NAME"),
                (["run", "--id-file", "no/such/id", "true"], 125, "no/such/id"),
                (["run", "--on", "node17", "true"], 125, "kernwire login")):
            with self.subTest(args):
                done = self.kernwire(*args, status=status)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")
        self.assertEqual((self.kernels(), self.local_collector_pid()), ({"work": 1}, collector))
