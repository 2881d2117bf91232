"""Where one step ends and the next begins. No script says so, and it is inferred from the order of
batches, model calls, backward passes and optimizer updates. Objects are known by their ids."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple


class Call(NamedTuple):
    """A call of a module from outside any other."""

    module: int
    has_weights: bool  # unlike a loss, a metric or a transform
    trains: bool  # it has weights, is in training mode, and gradients are on


class Steps:
    """Each `ends_at_` method tells whether that event belongs to the next step."""

    def __init__(self) -> None:
        self._optimizers: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._idle: set[int] = set()  # optimizers that a step does not wait for
        self._unheard: dict[int, int | None] = {}  # the version of each one's weights
        self.begin()

    def begin(self) -> None:
        self._loaders: set[int] = set()
        self._first_call: Call | None = None
        self._calls: set[Call] = set()  # since the last update
        self._has_backward = False
        self._updated: set[int] = set()
        self._awaits_update = False

    def add_optimizer(self, optimizer: object) -> None:
        self._optimizers[id(optimizer)] = optimizer
        self._idle.discard(id(optimizer))
        self._unheard[id(optimizer)] = None

    def notice_compiled_updates(self) -> None:
        """A compiled optimizer calls no hook, but the weights count each change."""
        for key, before in list(self._unheard.items()):
            optimizer: Any = self._optimizers.get(key)
            if optimizer is None:
                del self._unheard[key]
                continue
            now = sum([getattr(weights, "_version", 0)
                       for group in optimizer.param_groups for weights in group["params"]])
            if before is not None and now != before:
                self.on_update(optimizer)
            self._unheard[key] = now

    def _has_updated_all(self) -> bool:
        return set(self._optimizers) - self._idle <= self._updated

    def ends_at_batch(self, loader: int) -> bool:
        if self._awaits_update:
            return False
        if self._first_call or self._has_backward or self._updated:
            return True
        # Compiled inference shows us nothing but its batches.
        return loader in self._loaders and not self._optimizers

    def ends_at_call(self, call: Call) -> bool:
        if self._awaits_update:
            return False
        if self._updated and self._has_updated_all() and (call.trains or call == self._first_call):
            return True
        return call in self._calls and (
            call.has_weights or not any(other.has_weights for other in self._calls))

    def ends_at_backward(self) -> bool:
        """Only where the forward pass is compiled, or uses no module."""
        return self._has_backward and not self._first_call and self._has_updated_all()

    def ends_at_update(self, optimizer: int) -> bool:
        return optimizer in self._updated and not self._first_call and not self._has_backward

    def on_batch(self, loader: int) -> None:
        self._loaders.add(loader)

    def on_call(self, call: Call) -> None:
        self._first_call = self._first_call or call
        self._calls.add(call)
        self._awaits_update |= call.trains and bool(self._optimizers)

    def on_backward(self) -> None:
        self._has_backward = True
        self._awaits_update = bool(self._optimizers)

    def on_update(self, optimizer: object) -> None:
        if id(optimizer) in self._updated:
            # Its turn has come again, so the others have none in each step.
            self._idle = set(self._optimizers) - self._updated
        self.add_optimizer(optimizer)
        del self._unheard[id(optimizer)]
        self._updated.add(id(optimizer))
        self._calls.clear()
        self._awaits_update = False
