"""Trains under torch.compile in the usual ways, and prints every graph and loss."""

import os
import warnings
from typing import Callable

import torch
from loops import Net, batches
from torch import nn


class Broken(Net):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.body(x)
        torch._dynamo.graph_break()
        return self.head(x)


def backend(graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> Callable[..., object]:
    print([str(node.target).split(" at 0x")[0] for node in graph.graph.nodes if node.op != "placeholder"])
    return torch._dynamo.lookup_backend(os.environ.get("BACKEND", "aot_eager"))(graph, inputs)


def train(model: nn.Module, compile_all: bool = False) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def step(x: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    run = torch.compile(step, backend=backend) if compile_all else step
    for index, x in enumerate(batches(3)):
        with warnings.catch_warnings():
            if index > 0:
                warnings.simplefilter("error")
            print(run(x).item().hex())


torch.manual_seed(0)
train(torch.compile(Net(), backend=backend, fullgraph=True))
train(torch.compile(Broken(), backend=backend))
train(Net(), compile_all=True)
print(torch.export.export(Net().eval(), (torch.ones(2, 4),)).graph_module.code)
