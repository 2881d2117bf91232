"""Holds the ranks that we record against those that real Lightning gives its processes."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sys

from gpu_test import GpuTest
from harness import PROGRAMS
from layout import CHECKS

SCRIPT = CHECKS / "lightning_ranks.py"
STEPS = 4
# Lightning starts its own ranks in a Slurm job of this name.
BATCH_SCRIPT = {"SLURM_JOB_ID": 7, "SLURM_JOB_NAME": "bash", "SLURM_PROCID": 0, "SLURM_NTASKS": 1}


@functools.lru_cache(maxsize=None)
def find_lightning() -> str | None:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('lightning'))"
    pythons = [os.environ.get("KERNWIRE_TEST_PYTHON"), sys.executable, shutil.which("python3"), shutil.which("python")]
    return next((python for python in filter(None, pythons)
                 if subprocess.run([python, "-c", probe]).returncode == 0), None)


class Lightning(GpuTest):
    def train(self, *arguments: str, options: tuple = (), inherited: dict | None = None) -> list[tuple]:
        """Returns each rank's pid, rank and world size, as Lightning has them."""
        python = find_lightning()
        if not python:
            self.skipTest("no Python on the PATH has Lightning")
        self.profile(python, str(SCRIPT), str(PROGRAMS / "steps_plugin.so"), *arguments,
                     options=["--strict", *options], env=inherited)
        said = re.findall(r"pid (\d+) is rank (\d+) of (\d+)", self.done.stdout)
        theirs = sorted((tuple(map(int, numbers)) for numbers in said), key=lambda each: each[1])
        self.assertEqual([each[1:] for each in theirs], [(0, 2), (1, 2)], self.done.stdout)
        return theirs

    def recorded(self) -> list[tuple]:
        return self.rows(
            "SELECT DISTINCT pid, k.rank, world_size FROM kernels k JOIN processes USING (process) ORDER BY 2")

    def test_ranks_and_steps_in_a_batch_script(self) -> None:
        theirs = self.train("ddp", options=("--pytorch",), inherited=BATCH_SCRIPT)
        self.assertEqual(self.recorded(), theirs)
        self.assertEqual(self.rows("""SELECT rank, count(*) FROM ranges JOIN processes USING (process)
                                      WHERE name = 'step' GROUP BY 1 ORDER BY 1"""), [(0, STEPS), (1, STEPS)])

    def test_the_first_process_uses_cuda_before_it_has_a_rank(self) -> None:
        theirs = self.train("ddp", "early")
        self.assertEqual(self.recorded(), theirs)

    def test_one_rank_of_ddp_spawn(self) -> None:
        theirs = self.train("ddp_spawn", options=("--ranks", "1"))
        # It tells its processes no world size.
        self.assertEqual(self.recorded(), [(theirs[1][0], 1, None)])
