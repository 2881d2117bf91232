"""Compares the GPU's health, as a run records it, with what the run did and with nvidia-smi."""

from __future__ import annotations

import shutil
import subprocess

import findings
from gpu_test import GpuTest
from harness import STEPS, wait_until
from machine import on_simulated_gpu

# What any GPU could read.
PLAUSIBLE = {"gpu_utilization_share": (0, 1), "memory_utilization_share": (0, 1),
             "memory_used_bytes": (1 << 20, 1 << 40), "power_watts": (1, 2000),
             "temperature_celsius": (5, 110), "sm_clock_mhz": (100, 4000), "memory_clock_mhz": (100, 20000)}


class Health(GpuTest):
    def setUp(self) -> None:
        super().setUp()
        self.record(STEPS, "spin:1000" if on_simulated_gpu() else "spin:3000", "sync")
        self.seen = {row.pop("metric"): row for row in self.query(
            "SELECT metric, count(*) AS readings, min(value) AS least, max(value) AS most "
            "FROM samples GROUP BY metric ORDER BY metric")}
        self.assertIn("memory_total_bytes", self.seen, self.notes())

    def test_a_busy_gpu_reads_as_busy_and_alone(self) -> None:
        findings.add_section(
            "GPU health during a spin" + (" (simulated readings)" if on_simulated_gpu() else ""),
            findings.table(["Metric", "Readings", "Least", "Most"],
                           [(f"`{metric}`", *row.values()) for metric, row in self.seen.items()]))
        self.assertEqual(self.column("SELECT DISTINCT device FROM samples"),
                         self.column("SELECT DISTINCT device FROM kernels"))
        for metric in PLAUSIBLE.keys() & self.seen.keys():
            least, most = PLAUSIBLE[metric]
            self.assertTrue(least <= self.seen[metric]["most"] <= most, (metric, self.seen[metric]))
        if "gpu_utilization_share" in self.seen:  # MIG has none
            self.assertGreaterEqual(self.seen["gpu_utilization_share"]["most"], 0.5)
        self.assertEqual(self.column("SELECT value FROM samples WHERE metric = 'other_processes' AND value > 0"), [])

    def test_its_limits_are_those_of_nvidia_smi(self) -> None:
        if on_simulated_gpu() or not shutil.which("nvidia-smi"):
            self.skipTest("needs nvidia-smi and a real GPU")
        [uuid] = self.column("SELECT uuid FROM devices SEMI JOIN kernels USING (device)")
        answer = subprocess.check_output(
            ["nvidia-smi", "-i", uuid, "--query-gpu=memory.total,enforced.power.limit,clocks.max.sm",
             "--format=csv,noheader,nounits"], text=True)
        metrics = {"memory_total_bytes": 1 << 20, "power_limit_watts": 1, "sm_clock_max_mhz": 1}
        for (metric, unit), text in zip(metrics.items(), answer.split(",")):
            if "[" not in text:  # [N/A]
                self.assertAlmostEqual(self.seen[metric]["most"] / unit, float(text), delta=1, msg=metric)


class Neighbour(GpuTest):
    def test_another_process_on_the_gpu_is_counted(self) -> None:
        other = self.spawn(STEPS, "work:1", "touch:ready", "wait:never")
        wait_until(lambda: (self.folder / "ready").exists() or other.poll() is not None, "the other process")
        self.env["SIMULATED_GPU_PROCESSES"] = str(self.write("pids", str(other.pid)))
        run = self.begin(STEPS, "work:1", "wait:end")
        wait_until(lambda: run.poll() is not None or self.column(
            "SELECT count(DISTINCT time_ns) >= 3 FROM samples") == [True], "readings")
        self.touch("end")
        if run.wait() != 0:
            self.skipTest("the GPU takes one process at a time")
        [most] = self.column("SELECT max(value) FROM samples WHERE metric = 'other_processes'")
        if most is None:
            self.skipTest("NVML lists no processes here")
        self.assertEqual(most, 1)
