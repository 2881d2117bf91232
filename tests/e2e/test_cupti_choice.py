"""Where a host's CUPTI is found, and what `doctor` says of its release."""

import shutil
import subprocess
import sys

from counter_support import require_counters
from harness import BUILD, STEPS, KernwireTest, needs_simulation


@needs_simulation
class CuptiChoice(KernwireTest):
    def cupti_check(self, *flags):
        (check,) = [row for row in self.json("doctor", *flags) if row["check"] == "cupti"]
        return check

    def test_doctor_tells_of_growing_cpu_use_and_passes(self):
        for version, is_told in ((28, True), (130300, True), (130402, False)):
            check = self.cupti_check("--env", f"SIMULATED_GPU_CUPTI_VERSION={version}")
            self.assertEqual((check["status"], "CPU use" in check["detail"]), ("ok", is_told), check)

    def test_a_wheel_beside_the_python_on_the_path_serves_a_native_program(self):
        require_counters(self)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.folder / "venv"], check=True)
        wheel = next(self.folder.glob("venv/lib/python*/site-packages")) / "nvidia/cuda_cupti/lib"
        for folder, library in ((wheel, "libcupti.so.12"), (self.folder / "driver", "libcuda.so.1")):
            folder.mkdir(parents=True)
            shutil.copy(BUILD / "simulated_gpu" / library, folder)
        self.write("bin/python3", f'#!/bin/sh\nexec {self.folder}/venv/bin/python3 "$@"\n')
        # This driver is too old for a CUDA 13 toolkit's CUPTI.
        self.env.update(PATH=f"{self.folder}/bin:/usr/bin:/bin", LD_LIBRARY_PATH=str(self.folder / "driver"),
                        SIMULATED_GPU_DRIVER_VERSION="12090")
        self.profile(STEPS, "work:2")
        chosen = self.value("SELECT cupti_path FROM processes")
        if chosen and not chosen.startswith(str(self.folder)):
            self.skipTest(f"this host's own {chosen} comes first")
        self.assertEqual((chosen, self.kernels()), (str(wheel / "libcupti.so.12"), {"work": 2}))
        self.assertIn(chosen, self.cupti_check()["detail"])
        self.assertEqual(self.json("counters", "--plan", "cta_launched")[0]["chip"], "GH100")
