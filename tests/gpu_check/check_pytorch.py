"""Compares a profile of a PyTorch script with torch.profiler's, and checks `run --pytorch`."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import findings
from gpu_test import GpuTest
from layout import CHECKS

SCRIPT = CHECKS / "pytorch_steps.py"
ALL_STEPS = 13  # its warm-up and its measured ones


class PyTorch(GpuTest):
    def torch_profiler_kernels(self, python: str) -> list[dict]:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace.json")
            result = subprocess.run([python, SCRIPT, trace], capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stderr)
            events = json.loads(trace.read_bytes())["traceEvents"]
        return [event for event in events if event.get("cat", "").lower() == "kernel"]

    def test_labels_cover_the_kernels_and_change_none(self) -> None:
        python, _ = self.require_pytorch()
        self.record(python, SCRIPT)
        unlabelled = self.kernels()
        self.profile(python, str(SCRIPT), options=["--strict", "--pytorch"])
        launched_in = dict(self.rows("""
            SELECT r.name, count(*)
            FROM (SELECT DISTINCT process, correlation, thread, c.start_ns
                  FROM kernels JOIN api_calls c USING (process, correlation)) c
            JOIN ranges r USING (process, thread)
            WHERE domain = 'pytorch' AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns
            GROUP BY 1"""))
        # Only autograd launches from another thread than the script's.
        astray = self.value("""
            SELECT count(*) FROM kernels JOIN api_calls c USING (process, correlation) JOIN processes USING (process)
            WHERE c.thread <> pid AND NOT EXISTS (
              FROM ranges r WHERE r.name = 'backward' AND r.thread = c.thread
              AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns)""")
        parts = ["Sequential", "0 (Conv2d)", "backward", "optimizer"]
        findings.add_section("run --pytorch", findings.table(
            ["Range", "Kernels launched in it"], [(part, launched_in.get(part, 0)) for part in parts]))

        self.assertNotIn("pytorch_unlabelled", self.notes())
        self.assertEqual(self.kernels(), unlabelled)
        self.assertEqual(self.value("SELECT count(*) FROM ranges WHERE name = 'step'"), ALL_STEPS)
        self.assertLessEqual(set(parts), set(launched_in))
        self.assertEqual(astray, 0)

    def test_kernels_match_torch_profiler(self) -> None:
        python, version = self.require_pytorch()
        # Two runs, because CUPTI serves one profiler at a time.
        theirs = self.torch_profiler_kernels(python)
        self.record(python, SCRIPT)
        ours = self.query("""
            SELECT [grid_x, grid_y, grid_z, block_x, block_y, block_z]::VARCHAR AS shape,
                   k.duration_ns
            FROM kernels k JOIN ranges r USING (process)
            WHERE r.name = 'measured'
              AND k.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns""")
        our_ms = sum(kernel["duration_ns"] or 0 for kernel in ours) / 1e6
        their_ms = sum(kernel["dur"] for kernel in theirs) / 1e3
        cupti = self.column("SELECT DISTINCT cupti_path FROM processes WHERE cupti_path IS NOT NULL")
        findings.add_section(
            f"PyTorch {version}",
            findings.table(["Profiler", "Kernels", "Their total, ms"],
                           [("kernwire", len(ours), f"{our_ms:.2f}"),
                            ("torch.profiler", len(theirs), f"{their_ms:.2f}")]),
            f"Separate runs of the same training steps. Kernwire used `{', '.join(cupti)}`.")

        self.assertTrue(theirs, "torch.profiler recorded no kernels")
        self.assertEqual(len(ours), len(theirs))
        # By shape, since the two demangle long names differently.
        self.assertEqual(Counter(kernel["shape"] for kernel in ours),
                         Counter(str(k["args"]["grid"] + k["args"]["block"]) for k in theirs))
        # Loosely: the GPU's clock speed differs between runs.
        self.assertAlmostEqual(our_ms / their_ms, 1, delta=0.3)
