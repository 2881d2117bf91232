"""--step in query and diff, the rows that --limit keeps, and overlapping kernels outside `report`."""

import json

from harness import KernwireTest


def event(category, name, start, length, thread=1, **arguments):
    return {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread, "ts": 1000 + start, "dur": length,
            "args": arguments}


def busy_range(name, start, length, stream=7):
    """A range whose one kernel fills most of it. Times are in microseconds."""
    return [event("user_annotation", name, start, length),
            event("cuda_runtime", "cudaLaunchKernel", start + 1, 2, correlation=start + 1),
            event("kernel", "work", start + 5, length - 10, stream, device=0, stream=stream, correlation=start + 1)]


def write_trace(path, ranges):
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": [one for each in ranges for one in each]}))
    return path


class StepFlag(KernwireTest):
    def trace(self, name, marker, length):
        return write_trace(self.folder / name, [busy_range(f"{marker}({i})", 10000 * i, length) for i in range(12)])

    def test_query_takes_a_pattern(self):
        trace = self.trace("a.json", "answer", 2100)
        sql = "SELECT count(*), max(duration_ns), (SELECT count(*) FROM step_work) FROM steps"
        self.assertEqual(self.rows(sql, "--session", trace), [(0, None, 0)])
        self.assertEqual(self.rows(sql, "--session", trace, "--step", r"^answer\("), [(12, 2100000, 12)])
        refused = self.kernwire("query", sql, "--session", trace, "--step", "anwser", status=None)
        self.assertIn("no range or kernel is named 'anwser'. The nearest are: answer(", refused.stderr)

    def test_diff_needs_the_marker_on_both_sides(self):
        base, slower = self.trace("a.json", "answer", 2000), self.trace("b.json", "answer", 3000)
        totals = {row["name"]: row for row in self.json("diff", base, slower, "--step", "answer")["totals"]}
        self.assertAlmostEqual(totals["step time"]["change"], 0.5)
        refused = self.kernwire("diff", base, self.trace("c.json", "reply", 2000), "--step", "answer", status=None)
        self.assertNotEqual(refused.returncode, 0)
        self.assertIn("has no step that 'answer' marks", refused.stderr)


class WorstRows(KernwireTest):
    def test_steps_are_the_slowest_and_keep_their_order_if_all_fit(self):
        lengths = {20: 1500, 45: 3000, 50: 2000}
        trace = write_trace(self.folder / "a.json", [
            busy_range(f"ProfilerStep#{i}", 4000 * i, lengths.get(i, 1000)) for i in range(60)])
        for limit, expected in (("2", [45, 50]), ("60", list(range(60)))):
            rows = self.json("report", trace, "--section", "steps", "--limit", limit)
            self.assertEqual([row["step"] for row in rows], expected)
        for options, expected in (([], ["45", "50", "20"]), (["--limit", "1"], ["45"])):
            text = self.kernwire("report", trace, "--section", "steps", *options).stdout
            self.assertEqual([line.split("#")[1].strip() for line in text.splitlines() if "#" in line], expected)
        text = self.kernwire("report", trace, "--section", "steps", "--limit", "59").stdout
        self.assertIn("ProfilerStep#45", next(line for line in text.splitlines() if "#" in line))

    def test_ranges_stay_a_tree_and_streams_are_the_idlest(self):
        trace = write_trace(self.folder / "a.json", [
            [event("user_annotation", "outer", 0, 1200)], busy_range("large", 0, 1000), busy_range("small", 1100, 20),
            busy_range("other", 2000, 400, stream=8), busy_range("other", 9000, 400, stream=8)])
        rows = self.json("report", trace, "--section", "ranges", "--limit", "3")
        self.assertEqual([row["path"] for row in rows], ["outer", "outer / large", "other"])
        text = self.kernwire("report", trace, "--section", "ranges", "--limit", "3").stdout
        self.assertIn("other", text)
        self.assertNotIn("small", text)
        (row,) = self.json("report", trace, "--section", "stream_idle", "--limit", "1")
        self.assertEqual(row["stream"], 8)


class OverlappingKernels(KernwireTest):
    def trace(self, name, gemm):
        """Each norm starts just after its gemm, and ends 10 microseconds after it."""
        pairs = [[event("kernel", kernel, 2000 * i + delay, length, 7, device=0, stream=7, correlation=100 * i + delay)
                  for kernel, delay, length in (("gemm", 1, gemm), ("norm", 21, gemm - 10))] for i in range(20)]
        return write_trace(self.folder / name, pairs)

    def test_diff_blames_only_the_kernel_that_grew(self):
        tables = self.json("diff", self.trace("a.json", 1000), self.trace("b.json", 1500))
        self.assertEqual({row["name"]: row["new_call_ns"] for row in tables["kernels"]},
                         {"gemm": 1500000, "norm": 10000})

    def test_top_counts_the_overlap_once(self):
        self.kernwire("import", self.trace("a.json", 1000))
        kernels = self.json("top", "last")["kernels"]
        self.assertEqual({row["label"]: row["total_ns"] for row in kernels}, {"gemm": 20000000, "norm": 200000})
