"""Loops as people write them, each in a forked process whose RANK is its place in LOOPS.
Prints what each one's weights and random state came to, exactly."""

import contextlib
import copy
import hashlib
import multiprocessing
import os
import pickle
import sys
import threading
import warnings
from typing import Callable

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

LOOPS: list[Callable[[], nn.Module]] = []
loop = LOOPS.append


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.2))
        self.head = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(x))


def batch() -> torch.Tensor:
    return torch.randn(2, 4)


def batches(count: int, **options: object) -> DataLoader:
    return DataLoader(torch.randn(2 * count, 4), batch_size=2, shuffle=True, **options)


def model_and_optimizer() -> tuple[nn.Module, torch.optim.Optimizer]:
    model = Net()
    return model, torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)


def update(optimizer: torch.optim.Optimizer, output: torch.Tensor) -> None:
    optimizer.zero_grad()
    output.square().mean().backward()
    optimizer.step()


@loop
def two_epochs() -> nn.Module:
    model, optimizer = model_and_optimizer()
    loader = batches(2)
    for _ in range(2):
        for x in loader:
            update(optimizer, model(x))
    return pickle.loads(pickle.dumps(copy.deepcopy(model)))


@loop
def accumulation() -> nn.Module:
    model, optimizer = model_and_optimizer()
    for index, x in enumerate(batches(4)):
        model(x).sum().backward()
        if index % 2 == 1:
            optimizer.step()
    return model


@loop
def two_optimizers() -> nn.Module:
    (maker, make_better), (judge, judge_better) = model_and_optimizer(), model_and_optimizer()
    for _ in range(2):
        update(judge_better, judge(batch()) - judge(maker(batch()).detach()))
        update(make_better, judge(maker(batch())))
    return maker


@loop
def unused_optimizer() -> nn.Module:
    (model, optimizer), _unused = model_and_optimizer(), model_and_optimizer()
    for _ in range(4):
        update(optimizer, model(batch()))
    return model


@loop
def inference() -> nn.Module:
    model = Net()
    for _ in range(3):
        nn.Softmax(1)(model(batch()))
    return model


@loop
def metric_and_validation() -> nn.Module:
    model, optimizer = model_and_optimizer()
    metric = nn.MSELoss()
    for x in batches(2):
        update(optimizer, model(x))
        metric(x, x)
    with torch.no_grad():
        for x in batches(2):
            model(x)
    return model


@loop
def no_optimizer() -> nn.Module:
    model = Net()
    for _ in range(2):
        torch.autograd.grad(model(batch()).sum(), list(model.parameters()))
    return model


@loop
def closure() -> nn.Module:
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.step(lambda: model(batch()).sum().backward())
    return model


@loop
def checkpointing() -> nn.Module:
    model, optimizer = model_and_optimizer()
    for reentrant in (True, False):
        update(optimizer, checkpoint(model, batch().requires_grad_(), use_reentrant=reentrant))
    return model


@loop
def update_in_backward() -> nn.Module:
    model, optimizer = model_and_optimizer()
    model.body[0].weight.register_post_accumulate_grad_hook(lambda _: optimizer.step())
    for _ in range(2):
        model(batch()).sum().backward()
    return model


@loop
def exceptions() -> nn.Module:
    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    model, optimizer = model_and_optimizer()
    with contextlib.suppress(RuntimeError):
        model(torch.ones(3))
    with model.head.register_forward_pre_hook(interrupt), contextlib.suppress(KeyboardInterrupt):
        model(batch())
    with contextlib.suppress(ZeroDivisionError):
        optimizer.step(lambda: 1 / 0)
    update(optimizer, model(batch()))
    return model


@loop
def loader_workers() -> nn.Module:
    model, optimizer = model_and_optimizer()
    for x in batches(2, num_workers=1, collate_fn=lambda rows: nn.ReLU()(torch.stack(rows))):
        update(optimizer, model(x))
    return model


@loop
def in_a_thread() -> nn.Module:
    model, optimizer = model_and_optimizer()
    thread = threading.Thread(target=lambda: [update(optimizer, model(batch())) for _ in range(2)])
    thread.start()
    thread.join()
    return model


def run(rank: int) -> None:
    os.environ["RANK"] = str(rank)
    torch.manual_seed(rank)
    warnings.simplefilter("error")
    state = [*LOOPS[rank]().parameters(), torch.rand(1)]
    digest = hashlib.sha256(repr([tensor.tolist() for tensor in state]).encode()).hexdigest()
    print(LOOPS[rank].__name__, digest, flush=True)


if __name__ == "__main__":
    import torch._dynamo  # noqa: F401 - once, or each child's optimizer would

    for index in range(len(LOOPS)):
        child = multiprocessing.get_context("fork").Process(target=run, args=(index,))
        child.start()
        child.join()
        if child.exitcode != 0:
            sys.exit(1)
