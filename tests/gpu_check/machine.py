"""Asks the NVIDIA driver what GPU this machine has."""

from __future__ import annotations

import ctypes
import glob
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass


class NoGpu(Exception):
    pass


@dataclass
class Gpu:
    name: str
    count: int
    driver: str
    cuda_version: int

    @property
    def simulated(self) -> bool:
        return self.name == "Simulated GPU" or on_simulated_gpu()


def on_simulated_gpu() -> bool:
    return bool(os.environ.get("SIMULATED_GPU"))


def driver_release() -> str:
    text = ctypes.create_string_buffer(96)
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        nvml.nvmlInit_v2()
        nvml.nvmlSystemGetDriverVersion(text, len(text))
    except (OSError, AttributeError):
        pass
    return text.value.decode() or "release unknown"


def find_gpu() -> Gpu:
    """The first visible GPU, which the programs use. Makes no context on it."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise NoGpu(f"there is no NVIDIA driver: {error}") from None
    count, device, version = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    result = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if result != 0 or count.value == 0:
        raise NoGpu(f"the driver found none, with CUDA status {result}")
    name = ctypes.create_string_buffer(256)
    cuda.cuDeviceGet(ctypes.byref(device), 0)
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDriverGetVersion(ctypes.byref(version))
    return Gpu(name.value.decode(), count.value, driver_release(), version.value)


def find_nsys() -> str | None:
    elsewhere = ["/usr/local/cuda/bin/nsys", "/opt/nvidia/nsight-systems*/*/bin/nsys",
                 "/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"]
    found = [path for pattern in elsewhere for path in sorted(glob.glob(pattern), reverse=True)]
    return shutil.which("nsys") or next(iter(found), None)


def find_pytorch() -> tuple[str, str] | None:
    """A Python whose PyTorch can use the GPU, and that PyTorch's version."""
    probe = "import torch; assert torch.cuda.is_available(); print(torch.__version__)"
    pythons = [sys.executable, shutil.which("python3"), shutil.which("python")]
    for python in filter(None, dict.fromkeys(pythons)):
        result = subprocess.run([python, "-c", probe], capture_output=True, text=True)
        if result.returncode == 0:
            return python, result.stdout.strip()
    return None
