"""Calls the real libnccl in ways that need no GPU. A call that fails has its NVTX range all the same."""

import ctypes
import importlib.util
import sys
from pathlib import Path

FLOAT, SUM = 7, 0


def load(name: str) -> ctypes.CDLL:
    """From conda's folder, or from NVIDIA's wheels."""
    wheels = importlib.util.find_spec("nvidia")
    found = list(Path(sys.prefix).glob(f"lib/{name}"))
    for folder in wheels.submodule_search_locations if wheels else ():
        found += Path(folder).glob(f"*/lib/{name}")
    return ctypes.CDLL(str(found[0]) if found else name)


nccl = load("libnccl.so.2")
# NCCL ends a range with nvtxRangePopPayload only if it has a communicator to describe. It refuses
# this blank one, and inside a group still describes it.
blank = ctypes.create_string_buffer(64 << 20)
count = ctypes.c_size_t(1000)
print(nccl.ncclGroupStart(),
      nccl.ncclCommSplit(blank, 0, 0, ctypes.byref(ctypes.cast(blank, ctypes.c_void_p)), None),
      nccl.ncclGroupEnd(),
      nccl.ncclAllReduce(None, None, count, FLOAT, SUM, None, None),
      nccl.ncclBroadcast(None, None, count, FLOAT, 0, None, None))
