"""scripts/gpu-check itself, on the simulated GPU."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

from layout import BUILD, ROOT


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
        self.assertIn("this needs cuDNN, and times from a real GPU", report)

    def test_it_fails_when_kernels_go_missing(self):
        result = self.gpu_check("check_overhead", SIMULATED_GPU_FAULTS="drop=7")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("# GPU check: FAILED", self.report.read_text(encoding="utf-8"))

        with tarfile.open(self.folder / "gpu-check-evidence.tar.xz") as archive:
            archive.extractall(self.folder)
        kept = self.folder / "gpu-check-evidence/failures/check_overhead.Launches.test_launch_overhead"
        self.assertIn("kernwire run", (kept / "commands.txt").read_text())
        home = {**os.environ, "KERNWIRE_HOME": str(kept / "folder/home")}
        self.addCleanup(subprocess.run, [BUILD / "bin/kernwire", "shutdown"], env=home, capture_output=True)
        [session] = json.loads(subprocess.check_output([BUILD / "bin/kernwire", "sessions", "--format=json"], env=home))
        self.assertGreater(session["kernels"], 0)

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

    def listed(self, *choices):
        return [line.split() for line in self.gpu_check("--list", *choices).stdout.splitlines()]

    def test_the_most_telling_stage_is_first_and_tests_with_no_cuda_wait_to_be_asked(self):
        everything = self.listed("*")
        self.assertEqual(list(dict.fromkeys(line[0] for line in everything)),
                         ["cupti", "frameworks", "overhead", "rest", "no-cuda"])
        self.assertEqual(self.listed(), [line for line in everything if line[0] != "no-cuda"])
        self.assertEqual([line for line in everything if line[-1].endswith("*")], [], "these do not import")

    def test_a_class_or_one_test_can_be_chosen(self):
        storm = ["cupti", "alone", "check_accuracy.LaunchStorm.test_every_launch_is_recorded"]
        self.assertEqual(self.listed("check_accuracy.LaunchStorm"), [storm])
        self.assertEqual(self.listed(storm[-1]), [storm])
        self.assertEqual(self.gpu_check("check_accuracy.LaunchStorm.test_nothing").returncode, 2)
