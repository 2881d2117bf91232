"""Turns PyTorch's events into ranges that nest properly, whatever the program throws."""

from __future__ import annotations

import glob
import multiprocessing.util
import sys
import threading
import time
from types import FrameType
from typing import Any, Callable

import torch

from . import probe
from .names import ModuleNames
from .steps import Call, Steps


class _Stack:
    """One thread's open ranges, other than its step: whose each is, and the frame that it spans."""

    def __init__(self, on_thread_end: Callable[[], None]) -> None:
        self.entries: list[tuple[object, FrameType]] = []
        self._thread = threading.get_ident()
        self._on_thread_end = on_thread_end

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing() and threading.get_ident() == self._thread:
            self._on_thread_end()


class Ranges:
    """Steps follow one thread at a time, so that those of a process never overlap."""

    def __init__(self) -> None:
        self._steps = Steps()
        self._names = ModuleNames()
        self._local = threading.local()
        self.reset()

    def reset(self) -> None:
        """For a forked child, which has none of its parent's ranges or threads."""
        self._stepping: dict[str, int] = {}  # a dict, since setdefault is atomic
        self._local = threading.local()
        self._finalizer: object = None
        self._last_end = 0
        self._step_is_new = False
        self._updated_in_backward: list[object] = []
        self._backward_passes = 0
        self._autograd_threads: dict[int, int] = {}  # by device

    def _stack(self) -> list[tuple[object, FrameType]]:
        try:
            return self._local.stack.entries
        except AttributeError:
            self._local.stack = _Stack(self._end_last_step)
            return self._local.stack.entries

    def _live_stack(self, frame: FrameType | None) -> list[tuple[object, FrameType]]:
        """No hook tells of Ctrl-C in a module, or of an exception in an optimizer."""
        stack = self._stack()
        if stack:
            callers = set()
            while frame is not None and (frame := frame.f_back) is not None:
                callers.add(frame)
            while stack and stack[-1][1] not in callers:
                stack.pop()
                probe.pop(0)
        return stack

    def _is_stepping(self) -> bool:
        return self._stepping.get("thread") == threading.get_ident()

    def _enter_step(self, ends_step: Callable[..., bool], *event: object) -> bool:
        """Makes sure that a step is open. False if another thread has the steps."""
        if self._is_stepping():
            self._steps.notice_compiled_updates()
            self._step_is_new = ends_step(*event)
            if not self._step_is_new:
                return True
            probe.pop(0)
        elif self._stepping.setdefault("thread", threading.get_ident()) != threading.get_ident():
            return False
        else:
            self._steps.notice_compiled_updates()
        # Unlike atexit, this runs in multiprocessing's children too.
        self._finalizer = self._finalizer or multiprocessing.util.Finalize(
            None, self._end_all, exitpriority=100)
        self._step_is_new = True
        self._last_end = 0
        self._steps.begin()
        probe.push(b"step")
        return True

    def _end_last_step(self) -> None:
        """With the last thing that we labelled in it: what follows is no part of the loop."""
        if self._is_stepping():
            probe.pop(self._last_end)
            self._stepping.clear()

    def _end_all(self) -> None:
        if stack := self._stack():
            self.leave(stack[0][0])
        self._end_last_step()

    def _push(self, label: bytes, owner: object, frame: FrameType) -> None:
        self._stack().append((owner, frame))
        probe.push(label)

    def leave(self, owner: object) -> None:
        """Ends this owner's range, and any left open in it. torch.compile may have hidden its start."""
        stack = self._stack()
        for depth in range(len(stack) - 1, -1, -1):
            if stack[depth][0] is owner:
                while len(stack) > depth:
                    stack.pop()
                    probe.pop(0)
                if not stack and self._is_stepping():
                    self._last_end = time.monotonic_ns()
                return

    def enter_module(self, module: Any, frame: FrameType) -> None:
        known = self._names.look_up(module)
        if not (self._live_stack(frame) if known.is_model else self._stack()):
            trains = known.has_weights and torch.is_grad_enabled() and bool(module.training)
            call = Call(id(module), known.has_weights, trains)
            if self._enter_step(self._steps.ends_at_call, call):
                self._steps.on_call(call)
        self._push(known.label, module, frame)

    def enter_loading(self, loader: object, frame: FrameType) -> None:
        # A thread that only fetches ahead must not take the steps.
        may_step = self._is_stepping() or threading.current_thread() is threading.main_thread()
        if not self._live_stack(frame) and may_step:
            if self._enter_step(self._steps.ends_at_batch, id(loader)):
                self._steps.on_batch(id(loader))
        self._push(b"data loading", loader, frame)

    def leave_empty_loader(self, loader: object) -> None:
        """The end of an epoch begins no step."""
        stack = self._stack()
        if len(stack) == 1 and stack[0][0] is loader and self._is_stepping() and self._step_is_new:
            stack.pop()
            probe.withdraw()
            probe.withdraw()
            self._stepping.clear()

    def add_optimizer(self, optimizer: object) -> None:
        self._steps.add_optimizer(optimizer)

    def enter_optimizer(self, optimizer: object, frame: FrameType) -> None:
        if not self._live_stack(frame):
            self._enter_step(self._steps.ends_at_update, id(optimizer))
        if self._is_stepping():
            self._steps.on_update(optimizer)
        self._push(b"optimizer", optimizer, frame)

    def on_update_in_backward(self, optimizer: object) -> None:
        self._updated_in_backward.append(optimizer)

    def enter_backward(self, frame: FrameType) -> None:
        # Inside a module or an optimizer's closure, it says nothing of the loop.
        if not self._live_stack(frame) and self._enter_step(self._steps.ends_at_backward):
            self._steps.on_backward()
        self._push(b"backward", frame, frame)

    def leave_backward(self, frame: FrameType, start: int) -> None:
        for thread in self._busy_autograd_threads():
            probe.add_range(b"backward", start, thread)
        self.leave(frame)
        while self._updated_in_backward:
            self._steps.on_update(self._updated_in_backward.pop())

    def _busy_autograd_threads(self) -> list[int]:
        """Autograd has a thread for each GPU, which launches that GPU's part of a backward pass."""
        self._backward_passes += 1
        # They start in the first pass, and each names itself in its own time.
        if self._backward_passes & (self._backward_passes - 1) == 0:
            self._autograd_threads = _find_autograd_threads()
        return [thread for device, thread in self._autograd_threads.items()
                if not torch.cuda.is_initialized() or torch._C._cuda_hasPrimaryContext(device)]


def _find_autograd_threads() -> dict[int, int]:
    threads = {}
    for path in glob.glob("/proc/self/task/*/comm"):
        try:
            with open(path, "rb") as file:
                prefix, _, device = file.read().strip().rpartition(b"_")
        except OSError:
            continue  # it has just ended
        if prefix == b"pt_autograd" and device.isdigit():
            # A thread that it starts inherits its name, and has a higher id.
            thread = int(path.split("/")[4])
            threads[int(device)] = min(thread, threads.get(int(device), thread))
    return threads
