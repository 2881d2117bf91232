"""Compares counters with what the kernels' code implies, and with Nsight Compute's."""

from __future__ import annotations

import csv
import shutil
import subprocess

import findings
from counter_support import require_counters
from gpu_test import GpuTest, printed_json
from layout import PROGRAMS
from machine import on_simulated_gpu

PROGRAM = PROGRAMS / "counted_kernels"
GREEN = PROGRAMS / "green_contexts"
GREEN_WAYS = ["current", "stream", "plain", "stream", "current", "plain"]
BLOCKS = "sm__ctas_launched.sum"
SHARED_WITH_NCU = [BLOCKS, "sm__warps_launched.sum", "smsp__inst_executed.sum",
                   "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
                   "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"]
TOLERANCE = 0.01


def read_ncu(output: str) -> dict[tuple[str, str], float]:
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return {(row["Kernel Name"].partition("(")[0], row["Metric Name"]): float(row["Metric Value"].replace(",", ""))
            for row in rows}


class KnownCounters(GpuTest):
    def setUp(self) -> None:
        super().setUp()
        require_counters(self)

    def measure(self, *names: str) -> dict[tuple[str, str], float]:
        self.profile(str(PROGRAM), options=["--strict", "--counters", ",".join(names)])
        self.printed = printed_json(self.done.stdout)
        return {(kernel, metric): value
                for kernel, metric, value in self.rows("SELECT kernel, metric, value FROM counters")}

    def compare(self, title: str, source: str, expected: dict[tuple[str, str], float],
                measured: dict[tuple[str, str], float]) -> None:
        findings.add_section(title, findings.table(
            ["Kernel", "Counter", source, "Kernwire"],
            [(f"`{kernel}`", f"`{metric}`", f"{value:,.0f}", f"{measured.get((kernel, metric)) or 0:,.0f}")
             for (kernel, metric), value in expected.items()]))
        for key, value in expected.items():
            with self.subTest(key):
                self.assertAlmostEqual(measured[key], value, delta=0 if key[1] == BLOCKS else TOLERANCE * value)

    def test_counters_follow_from_the_code(self) -> None:
        measured = self.measure(*SHARED_WITH_NCU, "gld_coherent", "gld_incoherent", "flop_count_sp")
        # The simulated GPU runs no code, and knows only how many blocks there are.
        expected = {(kernel, metric): value for kernel, counters in self.printed["kernels"].items()
                    for metric, value in counters.items() if metric == BLOCKS or not on_simulated_gpu()}
        self.compare("Counters against the code" + (" (simulated: blocks only)" if on_simulated_gpu() else ""),
                     "Expected", expected, measured)
        if not on_simulated_gpu():
            self.assertEqual(self.printed["blocks_counted"], self.printed["blocks"], "a replay changed the result")

    def test_every_set_is_collected(self) -> None:
        measured = self.measure("memory", "branching", "roofline")
        planned = [row["counter"] for row in self.json("counters", "--plan", "memory,branching,roofline")]
        self.assertCountEqual([metric for kernel, metric in measured if kernel == "strided_load"], planned)
        self.assertEqual(self.column("SELECT count(*) FROM kernels WHERE duration_ns > 0 AND registers > 0"), [4])
        if on_simulated_gpu():
            return
        peaks = {metric: value for (kernel, metric), value in measured.items()
                 if kernel == "multiply_add" and metric.startswith("peak_")}
        findings.add_section("Roofs, to compare with the card's data sheet",
                             findings.table(["Counter", "Value"], [(f"`{k}`", f"{v:.3g}") for k, v in peaks.items()]))
        rate = measured["multiply_add", "flop_count_sp"] / measured["multiply_add", "gpu__time_duration.sum"] * 1e9
        self.assertTrue(0.01 < rate / peaks["peak_flops_sp"] <= 1, f"{rate:.3g} FLOP/s under {peaks}")
        self.assertTrue(5e10 < peaks["peak_dram_bytes_per_second"] < 5e13, peaks)

    def test_a_device_wide_metric_is_refused(self) -> None:
        self.profile(str(PROGRAM), options=["--counters", "overview,pcie__read_bytes.sum"], status=125)
        self.assertIn("'pcie__read_bytes.sum' is device-wide", self.done.stderr)
        self.assertEqual(self.done.stdout, "")
        (found,) = [row for row in self.json("counters", "pcie__read_bytes") if row["name"] == "pcie__read_bytes.sum"]
        self.assertIn("Device-wide", found["description"])

    def test_counters_agree_with_ncu(self) -> None:
        ncu = shutil.which("ncu") or shutil.which("ncu", path="/usr/local/cuda/bin")
        if ncu is None or on_simulated_gpu():
            self.skipTest("needs ncu and a real GPU")
        # Without --clock-control none, ncu locks the clocks of the card.
        theirs = subprocess.run([ncu, "--clock-control", "none", "--csv", "--print-units", "base",
                                 "--metrics", ",".join(SHARED_WITH_NCU), PROGRAM],
                                env=self.environment({"LC_ALL": "C"}), capture_output=True, text=True, timeout=60)
        expected = read_ncu(theirs.stdout)
        self.assertEqual(len(expected), 4 * len(SHARED_WITH_NCU), theirs.stdout + theirs.stderr)
        self.compare("Counters against Nsight Compute", "ncu", expected, self.measure(*SHARED_WITH_NCU))


class GreenContexts(GpuTest):
    def launch(self, *options: str) -> None:
        bare = subprocess.run([GREEN, *GREEN_WAYS], env=self.environment(), capture_output=True, text=True, timeout=60)
        if bare.returncode != 0 and not on_simulated_gpu():
            self.skipTest(f"green contexts do not work here, even unprofiled: {bare.stderr.strip()}")
        self.profile(str(GREEN), *GREEN_WAYS, options=["--strict", *options])
        self.assertEqual(self.done.stdout, bare.stdout, "profiling changed the result")

    def test_their_kernels_are_traced(self) -> None:
        self.launch()
        self.assertEqual(self.column("SELECT grid_x FROM kernels WHERE duration_ns > 0 AND device IS NOT NULL "
                                     "ORDER BY start_ns"), [1, 2, 3, 4, 5, 6])
        self.assertEqual(self.notes(), {})

    def test_counters_pass_over_them_and_measure_the_rest(self) -> None:
        require_counters(self)
        self.launch("--counters", f"{BLOCKS},branching")
        self.assertEqual(self.column(f"SELECT value FROM counters WHERE metric = '{BLOCKS}' ORDER BY launch"), [3, 6])
        self.assert_note("counters_skipped", "4 launches in green contexts")
