"""Writes down what CUPTI does for our examples, and holds the simulated GPU against that."""

from __future__ import annotations

import os
from pathlib import Path

import findings
from cupti_behaviour import behaviour
from gpu_test import GpuTest
from harness import EXAMPLES, PATIENCE
from layout import BUILD, PROGRAMS, ROOT

SUBJECTS = {
    "saxpy": [EXAMPLES / "saxpy"],
    "graphs": [EXAMPLES / "graphs"],
    "driver_api": [EXAMPLES / "driver_api"],
    "polls": [PROGRAMS / "quirks", "polls"],
    "failed_launches": [PROGRAMS / "quirks", "failed-launches"],
    "two_contexts": [PROGRAMS / "quirks", "two-contexts"],
}


class Witness(GpuTest):
    def witness(self, name: str, where: str, cupti: str | Path, *prefix: object, faults: str = "") -> Path:
        path = self.folder / where / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        program = self.spawn(*prefix, *SUBJECTS[name], env={
            "CUDA_INJECTION64_PATH": BUILD / "tests/gpu_check/libcupti_witness.so", "CUPTI_WITNESS_FILE": path,
            "KERNWIRE_CUPTI": cupti, "KERNWIRE_BUILD_DIR": BUILD, "SIMULATED_GPU_FAULTS": faults})
        output = program.communicate(timeout=PATIENCE)
        findings.keep(f"{where}/{path.name}", path)
        self.assertEqual(program.returncode, 0, output)
        return path

    def simulated(self, name: str, faults: str = "") -> list[str]:
        return behaviour(self.witness(name, "simulated-cupti", BUILD / "simulated_gpu/libcupti.so.13",
                                      ROOT / "scripts/with-simulated-gpu", faults=faults))

    def test_the_simulated_gpu_does_what_this_one_does(self) -> None:
        self.record(EXAMPLES / "saxpy")
        [cupti] = self.column("SELECT cupti_path FROM processes")
        kept = os.environ.get("KEPT_CUPTI_RECORDS")
        for name in SUBJECTS:
            with self.subTest(name):
                real = behaviour(Path(kept, f"{name}.jsonl") if kept else self.witness(name, "cupti", cupti))
                self.assertRegex("\n".join(real), "kernel .*name=")
                self.assertEqual(real, self.simulated(name))

    def test_a_difference_would_show(self) -> None:
        self.assertNotEqual(self.simulated("two_contexts", "twin-allocations"), self.simulated("two_contexts"))


class Recordings(GpuTest):
    def test_the_examples_leave_recordings_that_can_be_read(self) -> None:
        for name in ("saxpy", "graphs", "driver_api", "slow_pipeline"):
            with self.subTest(name):
                path = self.folder / f"{name}.kernwire"
                self.kernwire("run", "--strict", "-o", path, "--", EXAMPLES / name)
                findings.keep(f"recordings/{path.name}", path)
                self.assertGreater(self.value("SELECT count(duration_ns) FROM kernels", "--session", path), 0)
