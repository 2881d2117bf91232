"""Reports on real traces, and across sessions."""

import csv
import json
import re

from harness import STEPS, KernwireTest


class CorpusReports(KernwireTest):
    def section(self, name, trace, *options):
        return self.json("report", self.corpus() / trace, "--section", name, *options)

    def test_utilization_matches_the_reference_and_idle_time_adds_up(self):
        with (self.corpus() / "utilization.tsv").open() as file:
            references = list(csv.DictReader(file, delimiter="\t"))
        self.assertTrue(references)
        for reference in references:
            with self.subTest(trace := reference.pop("file")):
                tables = self.section("utilization,idle", trace)
                (row,) = tables["utilization"]
                self.assertEqual({key: str(row[key]) for key in reference}, reference)
                self.assertEqual(sum(gap["total_ns"] for gap in tables["idle"]), row["idle_ns"])

    def test_steps_and_advice_agree_with_the_publisher(self):
        trace = "kineto/v100-resnet50-2021-old-cats"
        truth = json.loads((self.corpus() / f"{trace}.truth-overview.json").read_text())
        totals = [1000 * int(re.search(r"Total: (\d+)us", row[2])[1]) for row in truth["steps"]["rows"]]
        tables = self.section("steps,findings", f"{trace}.json.gz")
        self.assertEqual(len(tables["steps"]), len(totals))
        self.assertAlmostEqual(sum(step["duration_ns"] for step in tables["steps"]) / sum(totals), 1, delta=0.02)
        self.assertRegex(tables["findings"][0]["evidence"], "DataLoader")

    def test_ranks_from_a_folder(self):
        (self.folder / "ranks").mkdir()
        for path in (self.corpus() / "kineto").glob("sampled-nccl-rank*"):
            (self.folder / "ranks" / path.name).symlink_to(path)
        ranks = self.json("report", "ranks", "--section", "ranks")
        self.assertEqual([(row["rank"], row["communication_ns"], row["overlap_ns"]) for row in ranks],
                         [(0, 396_199_000, 59_216_000), (1, 379_053_000, 75_530_000)])
        self.assertIn("inferred from the order", self.kernwire("report", "ranks", "--section", "ranks").stdout)
        report = self.kernwire("report", "ranks").stdout
        self.assertLessEqual(len(report.splitlines()), 40)
        self.assertIn("of rank 1", report)


class LiveReports(KernwireTest):
    def test_every_section_takes_every_filter(self):
        self.profile(STEPS, *["push:step", "work:2", "push:inner", "other:1", "pop", "pop"] * 3)
        refusal = self.kernwire("report", "--section", "?", status=2).stderr
        sections = re.search(r"The sections are: (.*)\.", refusal)[1].replace(" ", "")
        whole = self.json("report", "--section", sections)
        self.assertEqual([row["path"] for row in whole["ranges"]], ["step", "step / inner"])
        part = self.json("report", "--section", sections, "--from", "0", "--until", "1h", "--ranks", "0",
                         "--range", "inner", "--kernel", "^oth", "--step", "step",
                         "--device", str(whole["utilization"][0]["device"]))
        self.assertEqual([(row["name"], row["count"]) for row in part["kernels"]], [("other", 3)])
        self.assertEqual([row["kernels"] for row in part["steps"]], [1, 1, 1])
        self.assertEqual(part["launches"][0]["count"], 3)
        for form in ("table", "markdown"):
            self.assertIn("inner", self.kernwire("report", "--section", sections, "--format", form).stdout)

    def test_one_statement_spans_sessions(self):
        for launches in (2, 5):
            self.profile(STEPS, f"work:{launches}", options=["--tag", "suite=nightly"])
        self.assertEqual(self.rows(
            "SELECT count(*) FROM gpu_work JOIN sessions USING (session) WHERE tags['suite'] = 'nightly' "
            "GROUP BY session, started_at ORDER BY started_at", "--all"), [(2,), (5,)])
