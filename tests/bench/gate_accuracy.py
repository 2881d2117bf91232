#!/usr/bin/env python3
"""How often `diff --fail-over 5%` stops a build that is sound, and how often it passes one that is broken.

    tests/bench/gate_accuracy.py [--seeds FIRST:COUNT]

Each seed makes up a training job and three runs of it: a base, one that is alike, and one with a fault. They go
through the real importer, collector and gate. It fails if 5% of the sound runs get any status but 0, or if any
broken one passes.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("KERNWIRE_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
FAULTS = ("slow steps", "kernel gone", "records cut", "noise")
MOST_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Job:
    kernels_us: list[float]  # the longest first
    host_us: float
    jitter: float  # of each kernel and of the host, from step to step
    stall_chance: float  # that the host holds a step up for one to three more steps' time

    @staticmethod
    def draw(chance: random.Random) -> Job:
        kernels_us = sorted((chance.lognormvariate(6, 1) for _ in range(chance.randint(3, 8))), reverse=True)
        return Job(kernels_us, sum(kernels_us) * chance.uniform(0.05, 1), chance.uniform(0.005, 0.03),
                   chance.choice((0, 0.01, 0.02)))


def write_run(path: Path, job: Job, chance: random.Random, fault: str = "") -> Path:
    steps, warm_up = chance.randint(30, 80), chance.randint(1, 3)
    slow_steps = chance.sample(range(6, steps), 3) if fault == "slow steps" else []
    drift = chance.gauss(1, 0.005)
    events: list[dict[str, Any]] = []
    now = 1_000_000.0
    for step in range(steps):
        start = now
        factor = drift * (chance.uniform(1.5, 10) if step < warm_up else 20 if step in slow_steps else 1)
        factor *= chance.lognormvariate(0, 0.3) if fault == "noise" else 1
        now += job.host_us * factor * chance.lognormvariate(0, job.jitter)
        if chance.random() < job.stall_chance:
            now += (job.host_us + sum(job.kernels_us)) * chance.uniform(1, 3)
        for index, usual_us in enumerate(job.kernels_us):
            if fault == "kernel gone" and index == 0:
                continue
            duration = usual_us * factor * chance.lognormvariate(0, job.jitter)
            ids = {"correlation": 1 + step * len(job.kernels_us) + index}
            events.append({"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1,
                           "ts": round(now, 3), "dur": 1, "args": ids})
            if not (fault == "records cut" and step >= steps - 4):
                events.append({"ph": "X", "cat": "kernel", "name": f"kernel_{index}", "pid": 0, "tid": 7,
                               "ts": round(now + 2, 3), "dur": round(duration, 3),
                               "args": {"device": 0, "stream": 7, **ids}})
            now += duration + 3
        events.append({"ph": "X", "cat": "user_annotation", "name": f"ProfilerStep#{step}", "pid": 1, "tid": 1,
                       "ts": round(start, 3), "dur": round(now - start - 0.5, 3)})
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def run_trial(seed: int, folder: Path, environment: dict[str, str]) -> tuple[int, int]:
    """The gate's status for the run that is alike, and for the one with the seed's fault."""
    chance = random.Random(seed)
    job = Job.draw(chance)
    base = write_run(folder / "base.json", job, chance)

    def gate(fault: str) -> int:
        new = write_run(folder / "new.json", job, chance, fault)
        done = subprocess.run([BUILD / "bin/kernwire", "diff", base, new, "--fail-over=5%"], env=environment,
                              capture_output=True, text=True)
        if done.returncode not in (0, 3, 4):
            raise RuntimeError(done.stderr)
        if (done.returncode == 0) == bool(fault):
            print(f"seed {seed}, {fault or 'alike'}: {done.stdout.splitlines()[0]}", file=sys.stderr)
        return done.returncode

    return gate(""), gate(FAULTS[seed % len(FAULTS)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", default="100000:100", help="FIRST:COUNT")
    first, count = map(int, parser.parse_args().seeds.split(":"))
    statuses: dict[str, Counter[int]] = {name: Counter() for name in ("alike", *FAULTS)}
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "KERNWIRE_HOME": folder, "KERNWIRE_SERVER": "local"}
        try:
            for seed in range(first, first + count):
                alike, broken = run_trial(seed, Path(folder), environment)
                statuses["alike"][alike] += 1
                statuses[FAULTS[seed % len(FAULTS)]][broken] += 1
        finally:
            subprocess.run([BUILD / "bin/kernwire", "shutdown"], env=environment, capture_output=True)
    print("| New run | Pass | Regression | Inconclusive |\n|---|---|---|---|")
    for name, counts in statuses.items():
        print(f"| {name} | {counts[0]} | {counts[3]} | {counts[4]} |")
    return int(count - statuses["alike"][0] >= MOST_FALSE_ALARMS * count or any(statuses[fault][0] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
