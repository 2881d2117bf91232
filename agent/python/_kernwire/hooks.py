"""Where PyTorch calls us. Modules and optimizers have global hooks. Backward and data loading have
none, so the one function that each goes through is wrapped.

torch.compile meets these functions in two ways. Where it traces through one, `is_compiling()` is
true and nothing of ours enters the graph. Where one runs between graphs, it is told to skip it.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from types import CodeType
from typing import Any, Callable

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils.data import dataloader, get_worker_info

from . import names, probe, ranges, steps

_ranges = ranges.Ranges()
_has_failed = False


def _safely(action: Callable[..., None], *arguments: object) -> None:
    global _has_failed
    try:
        # A loader's workers are not profiled: the time that counts is the wait for them.
        if not _has_failed and get_worker_info() is None:
            action(*arguments)
    except RecursionError:
        pass  # the program's own, which it is about to meet
    except Exception as error:
        _has_failed = True
        probe.report_failure(error)


def _in_backward() -> bool:
    """On any thread. What checkpointing runs again there is simply part of `backward`."""
    return torch._C._current_graph_task_id() != -1


def _is_program() -> bool:
    """Whether this is the program at work, and not the compiler trying it on fake tensors."""
    return not _in_backward() and torch._guards.TracingContext.try_get() is None


def _before_module(module: Any, arguments: object) -> None:
    if not torch.compiler.is_compiling() and _is_program():
        _safely(_ranges.enter_module, module, sys._getframe(1))


def _after_module(module: Any, arguments: object, result: object) -> None:
    if not torch.compiler.is_compiling() and _is_program():
        _safely(_ranges.leave, module)


def _before_update(optimizer: object, arguments: object, options: object) -> None:
    if torch.compiler.is_compiling():
        return
    if _in_backward():
        _safely(_ranges.on_update_in_backward, optimizer)
    else:
        _safely(_ranges.enter_optimizer, optimizer, sys._getframe(1))


def _after_update(optimizer: object, arguments: object, options: object) -> None:
    if not torch.compiler.is_compiling():
        _safely(_ranges.leave, optimizer)


def _wrap_optimizer_init(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def init(self: object, *arguments: object, **options: object) -> None:
        original(self, *arguments, **options)
        if not torch.compiler.is_compiling():
            _safely(_ranges.add_optimizer, self)

    return init


def _wrap_backward(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def backward(*arguments: object, **options: object) -> Any:
        if torch.compiler.is_compiling() or not _is_program():
            return original(*arguments, **options)
        # The frame is in no variable, where it would keep itself and the graph alive.
        _safely(_ranges.enter_backward, sys._getframe())
        start = time.monotonic_ns()
        try:
            return original(*arguments, **options)
        finally:
            _safely(_ranges.leave_backward, sys._getframe(), start)

    return backward


def _wrap_loading(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(original)
    def load(self: object) -> Any:
        if torch.compiler.is_compiling():
            return original(self)
        _safely(_ranges.enter_loading, self, sys._getframe())
        try:
            return original(self)
        except StopIteration:
            _safely(_ranges.leave_empty_loader, self)
            raise
        finally:
            _safely(_ranges.leave, self)

    return load


def _never_compile(code: CodeType) -> None:
    frames = torch._C._dynamo.eval_frame
    if hasattr(frames, "set_code_exec_strategy"):
        frames.set_code_exec_strategy(
            code, frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.DEFAULT))
    else:
        frames.skip_code(code)  # before PyTorch 2.7
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _never_compile(constant)


def _hide_from_compiler() -> None:
    for module in (sys.modules[__name__], names, probe, ranges, steps):
        for value in list(vars(module).values()):
            if getattr(value, "__module__", None) == module.__name__:
                for member in vars(value).values() if isinstance(value, type) else [value]:
                    if hasattr(member, "__code__"):
                        _never_compile(member.__code__)


def _hide_from_warning(modules: Any) -> None:
    """A compiled module warns of global hooks, and a warning may be an error."""
    if not hasattr(modules, "_has_any_global_hook"):
        return
    tables = [table for name, table in vars(modules).items()
              if name.startswith("_global_") and name.endswith(("forward_hooks", "ward_pre_hooks",
                                                                "backward_hooks"))]
    modules._has_any_global_hook = lambda: sum([len(table) for table in tables]) > 2
    _never_compile(modules._has_any_global_hook.__code__)


def install() -> None:
    # Whatever this PyTorch lacks must fail here, and not later in the program's own calls.
    torch.compiler.is_compiling()
    _is_program()
    backward = _wrap_backward(torch.autograd._engine_run_backward)
    _hide_from_compiler()
    os.register_at_fork(after_in_child=_ranges.reset)

    modules = torch.nn.modules.module
    modules.register_module_forward_hook(_after_module, always_call=True)
    modules.register_module_forward_pre_hook(_before_module)
    _hide_from_warning(modules)
    register_optimizer_step_pre_hook(_before_update)
    register_optimizer_step_post_hook(_after_update)
    torch.optim.Optimizer.__init__ = _wrap_optimizer_init(torch.optim.Optimizer.__init__)
    torch.autograd._engine_run_backward = backward
    dataloader.DataLoader.__iter__ = _wrap_loading(dataloader.DataLoader.__iter__)
    iterator = dataloader._BaseDataLoaderIter
    iterator.__next__ = _wrap_loading(iterator.__next__)
