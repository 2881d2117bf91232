"""scripts/gpu-check itself, on the simulated GPU."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from layout import ROOT
from modules import run_module


class GpuCheck(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.report = self.folder / "gpu-check-report.md"

    def gpu_check(self, *arguments, **variables):
        return subprocess.run([ROOT / "scripts/gpu-check", *arguments], capture_output=True,
                              text=True, env={**os.environ, "OUT": str(self.folder), **variables})

    def test_its_checks_pass_and_the_report_says_simulated(self):
        result = self.gpu_check("check_*")
        self.assertEqual(result.returncode, 0, result.stderr)
        report = self.report.read_text(encoding="utf-8")
        self.assertTrue(report.startswith("# GPU check: passed on the SIMULATED GPU"), report)
        self.assertRegex(report, r"CUPTI:\*\* version \d+")
        self.assertIn("## Launch overhead\n\nNot measured.", report)
        self.assertIn("PyTorch does not run on the simulated GPU", report)

    def test_it_fails_when_kernels_go_missing(self):
        result = self.gpu_check("check_overhead", SIMULATED_GPU_FAULTS="drop=7")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("# GPU check: FAILED", self.report.read_text(encoding="utf-8"))

    def test_overhead_is_counted_from_each_rounds_own_bare_run(self):
        sys.path.insert(0, str(ROOT / "tests/e2e"))
        import overhead
        runs = {way: [{"x": time} for time in times] for way, times in {
            overhead.BARE: (100, 200, 300), overhead.OURS: (210, 320, 405), overhead.FLOOR: (200, 300, 400),
            "nsys": (150,)}.items()}
        self.assertIn("| x | 200 (100 to 300) | +110 (105 to 120) | +100 (100 to 100) | +50 (50 to 50) |",
                      overhead.table(runs, ["x"]))
        self.assertEqual(overhead.launch_verdict(runs, "x", ["nsys", "torch.profiler"]),
                         "- x: within 10% of the bare CUPTI client: met; below nsys: MISSED")

    def test_it_fails_with_no_gpu(self):
        result = self.gpu_check(CUDA_VISIBLE_DEVICES="")
        self.assertEqual(result.returncode, 1)
        self.assertIn("no usable GPU", result.stderr)
        self.assertFalse(self.report.exists())

    def test_a_misspelt_module_is_refused(self):
        result = self.gpu_check("check_acuracy")
        self.assertEqual(result.returncode, 2)
        self.assertIn("check_accuracy", result.stderr)

    def test_a_module_that_hangs_fails_and_cleans_up(self):
        module = self.folder / "test_hanging.py"
        module.write_text("import pathlib, time, unittest\n"
                          "class Hanging(unittest.TestCase):\n"
                          "    def test_hangs(self):\n"
                          "        self.addCleanup(pathlib.Path('cleaned').touch)\n"
                          "        time.sleep(600)\n")
        [(test, text)] = run_module(module, 3).failures
        self.assertEqual(test, "test_hanging.Hanging.test_hangs")
        self.assertIn("out of time", text)
        self.assertTrue((self.folder / "cleaned").exists())
