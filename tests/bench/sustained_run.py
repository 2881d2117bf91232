#!/usr/bin/env python3
"""Profiles a long, fast program, and checks that nothing is lost and no memory grows.

Run it on a GPU, or under scripts/with-simulated-gpu. It fails if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

from bench_support import BUILD, KERNWIRE, child_named, growth, resident_mib

STORM = BUILD / "tests/programs/launch_storm"
PROBE_LIMIT_MIB = 64
AGENT_LIMIT_MIB = 150
GROWTH_LIMIT_MIB = 8


def sample(pids: list[int]) -> list[list[float]]:
    """Each process's resident memory, twenty times a second, until one of them ends."""
    series: list[list[float]] = [[] for _ in pids]
    while None not in (sizes := [resident_mib(pid) for pid in pids]):
        for values, size in zip(series, sizes):
            values.append(size or 0)
        time.sleep(0.05)
    return series


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=5_000_000)
    parser.add_argument("--rate", type=int, default=200_000, help="launches a second")
    options = parser.parse_args()

    with subprocess.Popen([STORM, str(options.rate), str(options.rate)], stdout=subprocess.DEVNULL) as bare:
        bare_mib = max(sample([bare.pid])[0])
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "KERNWIRE_HOME": home, "KERNWIRE_SERVER": "local"}
        run = subprocess.Popen([KERNWIRE, "run", "--", STORM, str(options.launches), str(options.rate)],
                               env=env, stdout=subprocess.PIPE)
        agent_pid = child_named(run.pid, "kernwire-agent")
        program, agent = sample([child_named(agent_pid, STORM.name), agent_pid])
        ended = time.monotonic()
        rate = json.loads(run.communicate()[0])["rate_per_second"]
        summary_seconds = time.monotonic() - ended
        counts = json.loads(subprocess.check_output(
            [KERNWIRE, "query", "--format", "json",
             "SELECT count(duration_ns) AS kernels, (SELECT count(*) FROM losses) AS losses, (SELECT "
             "count(*) FROM api_calls WHERE name = 'cuLaunchKernel') AS calls FROM kernels"], env=env))[0]
        subprocess.run([KERNWIRE, "shutdown"], env=env, capture_output=True)

    probe_mib = max(program) - bare_mib
    results = [
        (f"{counts['kernels']:,} kernels and {counts['calls']:,} launch calls stored",
         counts == {"kernels": options.launches, "calls": options.launches, "losses": 0}),
        (f"{rate:,.0f} launches a second", rate >= 0.99 * options.rate),
        (f"probe and CUPTI: at most {probe_mib:.1f} MiB above the bare program", probe_mib < PROBE_LIMIT_MIB),
        (f"agent: at most {max(agent):.1f} MiB", max(agent) < AGENT_LIMIT_MIB),
        (f"growth over the run: probe {growth(program):+.1f} MiB, agent {growth(agent):+.1f} MiB",
         max(growth(program), growth(agent)) < GROWTH_LIMIT_MIB)]
    if "SIMULATED_GPU" in os.environ:
        print("The launches were made on the simulated GPU; the probe, agent and collector are real.")
    for text, met in results:
        print("ok    " if met else "MISSED", text)
    print(f"       summary printed {summary_seconds:.1f} s after the program's exit")
    return 0 if all(met for _, met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
