"""Trains a small model for a few steps, the same way every time.

pytorch_steps.py              marks the measured steps with the NVTX range "measured"
pytorch_steps.py TRACE_FILE   records them with torch.profiler instead
"""

import sys
import time

import torch
from torch import nn

WARM_UP_STEPS = 3
MEASURED_STEPS = 10


def main() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(32 * 16 * 16, 1024), nn.LayerNorm(1024), nn.GELU(),
        nn.Linear(1024, 10)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    images, labels = torch.randn(256, 3, 32, 32), torch.randint(10, (256,))

    def train(steps: int) -> None:
        # The pauses keep the kernels clear of the measurement's edges, whatever the clocks' error.
        time.sleep(0.1)
        for _ in range(steps):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images.cuda()), labels.cuda()).backward()
            optimizer.step()
        torch.cuda.synchronize()
        time.sleep(0.1)

    train(WARM_UP_STEPS)
    if len(sys.argv) > 1:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            train(MEASURED_STEPS)
        profiler.export_chrome_trace(sys.argv[1])
    else:
        torch.cuda.nvtx.range_push("measured")
        train(MEASURED_STEPS)
        torch.cuda.nvtx.range_pop()


if __name__ == "__main__":
    main()
