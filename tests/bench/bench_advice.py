"""Whether the findings name a fault that was planted in a generated job, and keep quiet where none was."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from typing import Iterator

from bench_inputs import Inputs
from bench_support import KERNWIRE, REPOSITORY, Home, Result

sys.path.append(str(REPOSITORY / "tests/e2e"))
from generated_jobs import FAULTS, Job

JOBS_FOR_EACH_FAULT = 3
CLEAN_JOBS = 20
FEWEST_FOUND = 0.9


def findings(home: Home, job: Job) -> list[str]:
    folder = job.write(home.folder / "job")
    home.kernwire("import", folder)
    shutil.rmtree(folder)
    report = subprocess.run([KERNWIRE, "report", "--section", "findings", "--format", "json"], env=home.env,
                            capture_output=True, check=True)
    return [row["rule"] for row in json.loads(report.stdout)]


def advice(inputs: Inputs) -> Iterator[Result]:
    """Findings for generated jobs that have one planted fault, or none"""
    planted = list(FAULTS) * max(1, inputs.scaled(JOBS_FOR_EACH_FAULT))
    clean = [None] * max(1, inputs.scaled(CLEAN_JOBS))
    missed = alarms = 0
    with Home() as home:
        for seed, fault in enumerate([*planted, *clean], inputs.seed):
            rules = findings(home, Job(seed, fault))
            if rules[:1] == ([FAULTS[fault]] if fault else []):
                continue
            missed += fault is not None
            alarms += fault is None
            yield Result(f"seed {seed}, {fault or 'no fault'}: got {', '.join(rules) or 'no finding'}")
    found = len(planted) - missed
    yield Result(f"the planted fault led in {found} of {len(planted)} jobs; target {FEWEST_FOUND:.0%}",
                 found >= FEWEST_FOUND * len(planted))
    yield Result(f"{alarms} of {len(clean)} jobs with no fault got a finding; target none", alarms == 0)
