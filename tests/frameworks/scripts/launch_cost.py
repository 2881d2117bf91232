"""launch_cost.py STEPS: prints the processor time of a tiny operator in nested modules, and of a
transformer's training step with its backward pass."""

import json
import statistics
import sys
import time

import torch
from torch import nn

from transformer import LanguageModel, loss_of, sentences

DEPTH, OPERATORS = 8, 500


class Operators(nn.Module):
    def forward(self, tiny: torch.Tensor) -> float:
        began = time.thread_time_ns()
        for _ in range(OPERATORS):
            tiny + tiny
        return (time.thread_time_ns() - began) / OPERATORS


def step() -> int:
    # On this thread, so that its time is counted and that of the profiler's threads is not.
    with torch.autograd.set_multithreading_enabled(False):
        began = time.thread_time_ns()
        loss_of(model, tokens, targets).backward()
        optimizer.step()
        optimizer.zero_grad()
        return time.thread_time_ns() - began


steps = int(sys.argv[1])
model = LanguageModel().cuda()
optimizer = torch.optim.AdamW(model.parameters())
tokens, targets = (tensor.cuda() for tensor in sentences(8).tensors)
step_ns = [step() for _ in range(steps)]

nested: nn.Module = Operators()
for _ in range(DEPTH):
    nested = nn.Sequential(nested)
operand = torch.ones(1, device="cuda")
operator_ns = [nested(operand) for _ in range(steps // 4)]
torch.cuda.synchronize()
print(json.dumps({"operator_ns": statistics.median(operator_ns), "step_ns": statistics.median(step_ns),
                  "operators": len(operator_ns) * OPERATORS}))
