"""A training script whose `.item()` is hidden in a helper. The test finds lines by their comments."""

import time

import torch
from torch import nn


class Meter:
    def __init__(self) -> None:
        self.total = 0.0

    def update(self, value: torch.Tensor) -> None:
        self.total += value.item()  # waits


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(64, 64)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        hidden = self.linear(batch)  # linear
        hidden = nn.functional.gelu(hidden)  # gelu
        half = hidden[:, :32]  # a view, which launches nothing
        self.guess = batch.argmax()  # has no gradient
        return half.tanh()  # tanh


model, meter = Model().cuda(), Meter()
batch = torch.randn(8, 64, device="cuda")
for _ in range(40):
    loss = model(batch).sum()
    loss.backward()
    torch.cuda._sleep(10_000_000)  # a long kernel, as a larger model would have
    meter.update(loss)  # calls the meter
    time.sleep(0.01)  # the host prepares the next step, while the GPU now has nothing to do
