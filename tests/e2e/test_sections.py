"""What the sections' headers decide: the default report, what people are shown, and listing in slices."""

import csv
import io
import json
import re

from harness import REPOSITORY, STEPS, FleetTest, KernwireTest, matching, wait_until

SECTIONS = {path.stem: path.read_text() for path in (REPOSITORY / "server/analysis/sections").glob("*.sql")}


def kernel(name, start, stream=7, **arguments):
    return {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": stream, "ts": 1000 + start, "dur": 5,
            "args": {"device": 0, "stream": stream, **arguments}}


def trace(events):
    return json.dumps({"schemaVersion": 1, "traceEvents": events})


class Headers(KernwireTest):
    def test_help_names_every_section_and_each_has_the_columns_of_its_header(self):
        listed = self.kernwire("report", "--help").stdout.split("Sections:\n")[1].split("\n\n")[0]
        self.assertCountEqual([line.split()[0] for line in listed.splitlines()], SECTIONS)
        self.profile(STEPS, *["push:step", "work:2", "pop"] * 3)
        # The limit also tries each header's order of the worst rows.
        text = self.kernwire("report", "--section", ",".join(SECTIONS), "--format", "csv", "--limit", "1").stdout
        found = {name: next(csv.reader([line])) for name, line in re.findall(r"^# (\w+)\n(.*)", text, re.M)}
        self.assertCountEqual(found, SECTIONS)
        for name, file in SECTIONS.items():
            with self.subTest(name):
                columns = re.search(r"^-- columns:\n((?:--   .*\n)*)|\Z", file, re.M)[1] or ""
                self.assertLessEqual(set(re.findall(r"^-- +(\w+)", columns, re.M)), set(found[name]))

    def test_an_empty_section_says_why(self):
        self.profile(STEPS, "work:1")
        self.assertIn("the section transfers is empty: no copy or memset was recorded.",
                      self.kernwire("report", "--section", "transfers").stderr)


class ManyNames(KernwireTest):
    def setUp(self):
        super().setUp()
        names = [first + second for first in "abcdefghij" for second in "klmnop"]
        self.kernwire("import", self.write("t.json", trace([kernel(name, 10 * i) for i, name in enumerate(names)])))

    def test_the_default_report_for_programs_is_short_and_says_what_it_left_out(self):
        short, whole = self.json("report"), self.json("report", "--limit", "0")
        promised = {"overview", "notes", "utilization", "kernels", "transfers", "api_calls", "ranges", "findings"}
        self.assertLessEqual(promised, set(short))
        self.assertNotIn("counters", short)
        self.assertEqual((short["kernels"], len(whole["kernels"]), whole["left_out"]), (whole["kernels"][:10], 60, []))
        self.assertEqual(short["left_out"],
                         [{"section": "kernels", "rows": 50, "to_get_them": "add --section kernels --limit 0"}])
        self.assertIn("# left_out\nsection,rows,to_get_them\nkernels,50,",
                      self.kernwire("report", "--format", "csv").stdout)

    def test_people_get_forty_rows_of_any_section(self):
        for section, more in (("kernels", "20 more"), ("cuda_gpu_kern_sum", "20 more"), ("cuda_gpu_trace", "more")):
            with self.subTest(section):
                lines = self.kernwire("report", "--section", section).stdout.splitlines()
                self.assertEqual(lines[42:], [f"… and {more}: --section {section} --limit 0 shows all"])
                lines = self.kernwire("report", "--section", section, "--limit", "0").stdout.splitlines()
                self.assertEqual(len(lines), 62)
                self.assertEqual(len(self.json("report", "--section", section)), 60)
        self.assertIn("Top kernels, of 60\n", self.kernwire("report").stdout)


class Listing(FleetTest):
    def test_every_record_comes_once_and_in_order_across_slices(self):
        self.server.terminate()
        self.server.wait()
        self.start_server("--query-memory", "128MiB")  # slices of about 8,192 rows
        # Three streams share each instant, and the file is not in order of time.
        times = [10 * (7919 * i % 15_000) for i in range(15_000)]
        events = [kernel(f"k{stream}", time, stream, correlation=time + stream)
                  for stream in (9, 7, 8) for time in times]
        self.kernwire("import", self.write("t.json", trace(events)))
        wait_until(lambda: not matching(self.folder, "data/journal/*/*"), "sealing")
        expected = [str(time + stream) for time in sorted(times) for stream in (7, 8, 9)]

        def listed(*options):
            text = self.kernwire("report", "--section", "cuda_gpu_trace", "--format", "csv", *options).stdout
            return [row["CorrId"] for row in csv.DictReader(io.StringIO(text))]

        self.assertEqual(listed(), expected)
        self.assertEqual(listed("--limit", "30001"), expected[:30_001])
        self.assertEqual(listed("--kernel", "k8"), expected[1::3])
        first = self.value("SELECT min(start_ns) FROM kernels")
        self.assertEqual(listed("--from", f"{first + 50_000_000}ns", "--until", f"{first + 140_000_000}ns"),
                         expected[15_000:42_000])
        self.assertEqual([str(row["CorrId"]) for row in self.json("report", "--section", "cuda_gpu_trace")], expected)
