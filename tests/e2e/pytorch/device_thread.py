"""device_thread.py PLUGIN: a backward pass that launches 2 kernels from autograd's own thread.
A CPU build starts one for a device that is implemented in Python."""

import contextvars
import ctypes
import sys
import time
import weakref

import torch

torch.utils.backend_registration._setup_privateuseone_for_python_backend("toy")


def on_device() -> torch.Tensor:
    return torch._C._acc.create_empty_tensor((1,), torch.float32)


class Operation(torch.autograd.Function):
    @staticmethod
    def forward(context: object, x: torch.Tensor) -> torch.Tensor:
        return on_device()

    @staticmethod
    def backward(context: object, gradient: torch.Tensor) -> torch.Tensor:
        ctypes.CDLL(sys.argv[1]).run_steps((ctypes.c_char_p * 2)(b"work:2", None))
        return torch.ones(1)


# Autograd's thread frees each pass's copy of the context after backward() has returned. If Python is
# exiting by then, PyTorch aborts, profiled or not. So we wait until no copy holds this witness.
witness = contextvars.ContextVar("witness")
token = witness.set(set())
is_held = weakref.ref(witness.get())
for _ in range(3):
    Operation.apply(torch.ones(1, requires_grad=True)).backward(on_device())
witness.reset(token)
while is_held() is not None:
    time.sleep(0.01)
