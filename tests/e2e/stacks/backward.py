"""With a CPU build of PyTorch, makes operators launch kernels as they save and fetch their inputs."""

import weakref

import torch
from driver import arguments, cuda


def launching(tag):
    def hook(tensor):
        cuda.cuLaunchKernel(*arguments(tag))
        return tensor.detach()

    return hook


class Witness:
    pass


x = torch.ones(2, requires_grad=True)
with torch.autograd.graph.saved_tensors_hooks(launching(1), launching(2)):
    y = x.sin()  # forward
witness = y.grad_fn.metadata["witness"] = Witness()
y.sum().backward()
cuda.cuCtxSynchronize()

witness = weakref.ref(witness)
assert witness() is not None, "the node was freed too soon"
del y
assert witness() is None, "the node was never freed"
