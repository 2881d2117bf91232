"""`run --stacks` names the lines of an unmodified training script."""

from frameworks import SCRIPTS, WithFrameworks
from harness import KernwireTest

SCRIPT = SCRIPTS / "hidden_item.py"


def line_of(comment):
    [number] = [number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1) if line.endswith(comment)]
    return number


class Stacks(WithFrameworks, KernwireTest):
    def test_a_training_script(self):
        self.record(SCRIPT, options=["--stacks", "--pytorch", "--strict"])
        self.check_whole()
        with self.subTest("each launch, copy and wait has a stack"):
            self.assertEqual(self.rows("""
                SELECT name, count(*) FROM api_calls SEMI JOIN
                  (SELECT correlation FROM gpu_work UNION SELECT correlation FROM syncs) USING (correlation)
                WHERE stack IS NULL GROUP BY 1"""), [])
        with self.subTest("the hidden .item()"):
            self.assertEqual(self.rows(f"""
                SELECT function, line, count(DISTINCT correlation) FROM api_calls JOIN frames USING (process, stack)
                WHERE name = 'cudaStreamSynchronize' AND file = '{SCRIPT}'
                GROUP BY ALL HAVING count(DISTINCT correlation) > 10 ORDER BY min(depth)"""),
                             [("update", line_of("# waits"), 40), ("<module>", line_of("# calls the meter"), 40)])
            self.assertTrue(self.value("SELECT count(*) FROM frames WHERE function LIKE 'at::%_local_scalar_dense%'"))
        with self.subTest("the report names the lines"):
            advice = self.kernwire("report", "--section", "advice", "--format", "json").stdout
            self.assertIn(f"item() at hidden_item.py:{line_of('# waits')} in update", advice)
            sites = {row["line"]: row for row in self.json("report", "--section", "call_sites")
                     if row["is_own"] and row["library"] is None}
            self.assertEqual({row["file"] for row in sites.values()}, {str(SCRIPT)})
            self.assertEqual(sites[line_of("# gelu")]["launches"], 80, "forward and backward")
        forward_lines = self.rows(f"""
            SELECT DISTINCT k.name, line
            FROM kernels k JOIN api_calls USING (process, correlation) JOIN stacks s USING (process, stack)
            JOIN frames f ON f.stack = s.forward_stack WHERE file = '{SCRIPT}' AND function = 'forward'""")
        with self.subTest("backward kernels lead to their forward lines"):
            for kernel, comment in (("GeluBackward", "# gelu"), ("tanh_backward", "# tanh")):
                self.assertEqual({line for name, line in forward_lines if kernel in name}, {line_of(comment)})
        with self.subTest("that of a view leads to no wrong line"):
            self.assertEqual({line for _, line in forward_lines}, set(map(line_of, ("# linear", "# gelu", "# tanh"))))
