"""Prints the nanoseconds of a transformer's training step, and of a tiny operator. It needs 8 GiB."""

import contextlib
import json
import statistics
import sys
import time
from typing import Callable

import torch
from torch import nn

LAYERS, WIDTH, BATCH, TOKENS = 12, 768, 16, 512
STEPS, OPERATORS = 20, 2000


def median_ns(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3 + STEPS):
        began = time.perf_counter_ns()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter_ns() - began)
    return statistics.median(times[-STEPS:])


def main() -> None:
    with torch.device("cuda"):
        model = nn.Sequential(*(nn.TransformerEncoderLayer(WIDTH, 12, 4 * WIDTH, batch_first=True)
                                for _ in range(LAYERS)))
        batch, tiny = torch.randn(BATCH, TOKENS, WIDTH), torch.zeros(1)
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()

    def operators() -> None:
        for _ in range(OPERATORS):
            tiny.add_(1)

    with (torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
          if "--torch-profiler" in sys.argv else contextlib.nullcontext()):
        print(json.dumps({"step": median_ns(step), "operator": median_ns(operators) / OPERATORS,
                          "launches": STEPS * OPERATORS}), flush=True)


if __name__ == "__main__":
    main()
