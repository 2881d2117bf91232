"""Measures what each profiler adds to a PyTorch training step, and to one of PyTorch's launches."""

from __future__ import annotations

import statistics
import subprocess

import findings
import overhead
from gpu_test import printed_json
from layout import CHECKS

SECONDS = 100


class Training(overhead.OverheadTest):
    def under_torch_profiler(self) -> dict:
        return printed_json(subprocess.check_output([*self.argv, "--torch-profiler"], text=True))

    def test_step_overhead(self) -> None:
        python, version = self.require_pytorch()
        self.argv = [python, str(CHECKS / "pytorch_timing.py")]
        runs = self.take_turns(SECONDS, {"--stacks": self.with_stacks, "torch.profiler": self.under_torch_profiler})
        slower = statistics.median(overhead.added(runs, overhead.OURS, "step")) / statistics.median(
            run["step"] for run in runs[overhead.BARE])
        findings.add_section(
            f"Overhead in PyTorch {version}",
            "Nanoseconds for a bare training step of a transformer and for a tiny operator, and what each "
            "profiler adds: the median, least and greatest. torch.profiler records CUDA alone.",
            overhead.table(runs, ["step", "operator"]),
            f"- step: {slower:.2%} slower; under 1%: {'met' if slower < 0.01 else 'MISSED'}\n" +
            overhead.launch_verdict(runs, "operator", ["nsys", "torch.profiler"]) + "\n" +
            overhead.stacks_verdict(runs, "operator"))
