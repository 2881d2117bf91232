"""Kernels that come from cuDNN, cuBLAS and Triton, which the simulated GPU can't run."""

import unittest

from frameworks import SCRIPTS, TorchProfilerRun, WithFrameworks
from harness import SIMULATED, KernwireTest

SCRIPT = SCRIPTS / "train_convolutions.py"
STEPS = {None: "DDMBO DMBO DMBO DMBO DMBO DMBO"}


@unittest.skipIf(SIMULATED, "cuDNN, cuBLAS and Triton need a real GPU")
class Libraries(WithFrameworks, KernwireTest):
    def test_cudnn_and_cublas(self):
        reference = TorchProfilerRun(self, SCRIPT)
        self.record(SCRIPT, options=["--pytorch", "--strict"])
        self.check_whole()
        with self.subTest("torch.profiler sees the same kernels"):
            self.assert_same_kernels(self.launches(), reference.kernels())
        with self.subTest("steps and modules"):
            self.assertEqual(self.steps(), STEPS)
            self.assertLessEqual({"0 (Conv2d)", "1 (BatchNorm2d)", "4 (Linear)"}, set(self.launched_in()))
            self.assertRegex(" ".join(self.kernels()), "cudnn")

    def test_torch_compile(self):
        reference = TorchProfilerRun(self, SCRIPT, "--compile")
        self.record(SCRIPT, "--compile", options=["--pytorch", "--strict"])
        self.check_whole()
        with self.subTest("steps"):
            self.assertEqual(self.steps(), STEPS)
            self.assertIn("OptimizedModule", self.launched_in())
        # The first step times several shapes of each kernel, and two runs may choose differently.
        with self.subTest("torch.profiler sees the same kernels in the later steps"):
            _, *later = self.kernels_by_step()
            self.assertEqual(later, later[:1] * 5)
            ours, theirs = self.launches()[-sum(later):], reference.kernels()[-sum(later):]
            self.assert_same_kernels(ours, theirs, by_shape=False)
            self.assertRegex(" ".join(name for name, *_ in ours), "triton_")
