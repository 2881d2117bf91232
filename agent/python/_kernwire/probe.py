"""Ranges in the NVTX domain `pytorch`, through agent/probe/pytorch_ranges.cc.

A CPU build of PyTorch has no NVTX, and torch.cuda.nvtx has no domains.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

# PyDLL keeps the GIL, so that we cause no thread switch.
_library = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "../../libkernwire-probe.so"))


def _function(name: str, *arguments: type) -> Any:
    function = _library[name]
    function.argtypes, function.restype = arguments, None
    return function


push = _function("KernwirePytorchPush", ctypes.c_char_p)
# At this time.monotonic_ns(), or now if it is 0.
pop = _function("KernwirePytorchPop", ctypes.c_int64)
# Pops a range as if it had never been pushed.
withdraw = _function("KernwirePytorchWithdraw")
# A range from this time until now, on another thread.
add_range = _function("KernwirePytorchAddRange", ctypes.c_char_p, ctypes.c_int64, ctypes.c_uint32)
_fail = _function("KernwirePytorchFail", ctypes.c_char_p)


def report_failure(error: BaseException) -> None:
    """The agent makes a note of it."""
    _fail(f"{type(error).__name__}: {error}".encode(errors="replace"))
