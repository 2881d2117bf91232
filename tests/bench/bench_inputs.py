"""The peers, the real traces and the recorded jobs that a run of scripts/bench has."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench_support import REPOSITORY, Home, Unavailable, run
from training_runs import Runs

sys.path.insert(0, str(REPOSITORY / "tests/gpu_check"))
from machine import find_nsys

NSYS_NVTX = ("profile", "-t", "nvtx", "-s", "none", "--cpuctxsw=none")
HTA_ANALYSIS = """
import sys, time
from hta.trace_analysis import TraceAnalysis
began = time.monotonic()
analysis = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="", include_last_profiler_step=True)
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
print(time.monotonic() - began)
"""


@functools.cache
def without_network() -> tuple[str, ...]:
    """A prefix for a peer, which might send usage data. Empty where namespaces are not allowed."""
    prefix = ("unshare", "--net" if os.geteuid() == 0 else "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else ()


@dataclass
class Inputs:
    corpus: Path
    chosen_trace: Path | None
    chosen_export: Path | None
    rounds: int
    scale: float
    seed: int
    nsys: str | None = os.environ.get("NSYS") or find_nsys()
    hta: str | None = os.environ.get("HTA_DIR")
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    @functools.cached_property
    def training(self) -> Runs:
        return Runs(self.cleanup.enter_context(Home()))

    def scaled(self, count: int) -> int:
        return round(count * self.scale)

    def found(self, chosen: Path | None, usual: str, option: str) -> Path:
        path = chosen or self.corpus / usual
        if not path.exists():
            raise Unavailable(f"{path} is missing. Give {option}.")
        return path.resolve()

    def trace(self) -> Path:
        return self.found(self.chosen_trace, "kineto/v100-ns-resolution-ddp.json.gz", "--trace")

    def export(self) -> Path:
        return self.found(self.chosen_export, "nsys/2026.2-h100-2gpu-nccl-trimmed.sqlite", "--nsys-export")

    def profiles(self) -> list[Path]:
        files = self.found(None, "", "--corpus").rglob("*")
        return sorted(path for path in files if path.name.endswith((".json", ".json.gz", ".sqlite", ".nvvp", ".sql"))
                      and ".truth" not in path.name)

    def run_nsys(self, *args: Any) -> tuple[float, str]:
        with tempfile.TemporaryDirectory() as folder:
            return run(*without_network(), self.nsys, *args, cwd=folder)

    def hta_seconds(self, trace: Path) -> float:
        """To load it and make two breakdowns. Starting Python and importing HTA are left out."""
        python = os.environ.get("HTA_PYTHON", sys.executable)
        env = {**os.environ, "PYTHONPATH": self.hta}
        output = run(*without_network(), python, "-c", HTA_ANALYSIS, trace, env=env)[1]
        return float(output.split()[-1])
