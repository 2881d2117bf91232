"""train_convolutions.py [--compile]: six steps of a network whose work is cuDNN's and cuBLAS's."""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(),
                      nn.Linear(32 * 16 * 16, 16)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
if "--compile" in sys.argv:
    model = torch.compile(model)
data = TensorDataset(torch.randn(6 * 32, 3, 16, 16), torch.randint(16, (6 * 32,)))
for images, labels in DataLoader(data, batch_size=32):
    loss = nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(f"loss {loss.item():.1f}")
