"""Measures what each profiler adds to a launch. The figures are reported, not judged."""

from __future__ import annotations

import glob
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time

import findings
from gpu_test import GpuTest, printed_json
from layout import BUILD, PROGRAMS
from machine import on_simulated_gpu

LAUNCHES = 10_000 if on_simulated_gpu() else 200_000
STORM = [str(PROGRAMS / "launch_storm"), str(LAUNCHES), "0"]
ROUNDS = 1 if on_simulated_gpu() else 8
ROUNDS_SECONDS = 45
NSYS_ROUNDS = 3
NSYS_SECONDS = 30


def find_nsys() -> str | None:
    elsewhere = ["/usr/local/cuda/bin/nsys", "/opt/nvidia/nsight-systems*/*/bin/nsys",
                 "/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"]
    found = [path for pattern in elsewhere for path in sorted(glob.glob(pattern), reverse=True)]
    return shutil.which("nsys") or next(iter(found), None)


def nanoseconds_a_launch(output: str) -> float:
    done = printed_json(output)
    return done["seconds"] * 1e9 / done["launches"]


def under_nsys(nsys: str) -> tuple[list[float], str]:
    """Its times, and a sentence about them. A broken nsys is no failure of ours."""
    times = []
    deadline = time.monotonic() + NSYS_SECONDS
    try:
        for _ in range(NSYS_ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                result = subprocess.run(
                    [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", *STORM],
                    cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                    errors="replace", timeout=deadline - time.monotonic())
            times.append(nanoseconds_a_launch(result.stdout))
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        if not times:
            return [], f"`{nsys}` did not run: {error}"
    return times, f"nsys is `{nsys}`. It ran last, and its own records were not checked."


class Overhead(GpuTest):
    def bare(self) -> str:
        return subprocess.check_output(STORM, text=True)

    def under_kernwire(self) -> str:
        output = self.record(*STORM)
        self.assertEqual(self.column("SELECT count(*) FROM kernels"), [LAUNCHES])
        return output

    def under_bare_client(self) -> str:
        [cupti] = self.column("SELECT cupti_path FROM processes WHERE cupti_path IS NOT NULL")
        client = BUILD / "tests/gpu_check/libbare_cupti_client.so"
        result = subprocess.run(
            STORM, capture_output=True, text=True, check=True,
            env={**os.environ, "CUDA_INJECTION64_PATH": str(client), "KERNWIRE_CUPTI": cupti})
        received = re.search(r"received (\d+) bytes", result.stderr)
        self.assertTrue(received and int(received[1]) > LAUNCHES, f"it traced nothing: {result}")
        return result.stdout

    def test_launch_overhead(self) -> None:
        # Taking turns spreads any drift evenly, and the second bare run shows the noise.
        ways = {"Bare": self.bare, "kernwire": self.under_kernwire,
                "Bare CUPTI client": self.under_bare_client, "Bare again": self.bare}
        times: dict[str, list[float]] = {name: [] for name in ways}
        deadline = time.monotonic() + ROUNDS_SECONDS
        while len(times["Bare"]) < ROUNDS and time.monotonic() < deadline:
            for name, run in ways.items():
                times[name].append(nanoseconds_a_launch(run()))

        if on_simulated_gpu():
            findings.add_section("Launch overhead", "Not measured. The program ran bare, under a "
                                 "bare CUPTI client and under kernwire, but its launches are simulated.")
            return
        nsys = find_nsys()
        times["nsys"], about_nsys = under_nsys(nsys) if nsys else ([], "nsys is not installed.")
        bare = statistics.median(times["Bare"])
        findings.add_section(
            "Launch overhead",
            f"Nanoseconds for each of {LAUNCHES:,} empty kernels, launched as fast as possible, up "
            "to the final synchronisation. The bare CUPTI client enables the same records and "
            f"throws them away, so it is the floor. {about_nsys}",
            findings.table(["Under", "Runs", "Median", "Range", "Added"], [
                (name, len(runs), f"{statistics.median(runs):,.0f}",
                 f"{min(runs):,.0f} to {max(runs):,.0f}", f"{statistics.median(runs) - bare:+,.0f}")
                for name, runs in times.items() if runs]))
