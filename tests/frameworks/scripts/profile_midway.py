"""Trains for nine steps, of which torch.profiler records the middle three."""

import torch
from torch.profiler import DeviceType, ProfilerActivity, profile

from transformer import LanguageModel, loss_of, sentences

model = LanguageModel().cuda()
optimizer = torch.optim.AdamW(model.parameters())
tokens, targets = (tensor.cuda() for tensor in sentences(8).tensors)


def train() -> None:
    for _ in range(3):
        loss_of(model, tokens, targets).backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()


train()
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    train()
train()
on_gpu = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
print(f"torch.profiler has {len(on_gpu)} GPU events")
