"""distributed.py PLUGIN: a torchrun worker, whose layer launches its rank + 1 kernels."""

import ctypes
import os
import sys

import torch
from torch import distributed, nn


class Layer(nn.Linear):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        steps = (ctypes.c_char_p * 2)(f"work:{distributed.get_rank() + 1}".encode(), None)
        ctypes.CDLL(sys.argv[1]).run_steps(steps)
        return super().forward(x)


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
distributed.init_process_group("gloo")
model = nn.parallel.DistributedDataParallel(Layer(4, 4))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
distributed.barrier()
distributed.destroy_process_group()
