"""Turns samebits on and off as the backend of PyTorch's own ops."""

import contextlib
import functools
import multiprocessing.spawn
import sys
import threading
from typing import Any

import torch

from . import (  # noqa: F401
    _aten,
    _aten_attention,
    _aten_compile,
    _aten_dropout,
    _aten_losses,
    _aten_multinomial,
    _aten_rnn,
)

_lock, _installed = threading.Lock(), list[contextlib.ExitStack]()


def is_enabled() -> bool:
    """Whether samebits serves PyTorch's own ops."""
    return bool(_installed)


def _refuse_device(name: str, device: str, *_: Any, **__: Any) -> None:
    raise NotImplementedError(f"aten::{name}: samebits draws on the CPU and CUDA, not on {device}")


@_aten.on_enable
def _refuse_other_devices(library: Any, _: Any) -> None:
    """They would draw from their own generators."""
    for name in {name for name, _ in _aten.overrides}:
        if name.partition(".")[0] in _aten_compile.SEEDED:
            for device in "HPU", "MPS", "XPU":
                refuse = functools.partial(_refuse_device, name, device)
                library.impl(name, refuse, device, allow_override=True)


class _EnabledOnLoad:
    def __reduce__(self) -> Any:
        """The new process has not yet set its path when it loads this."""
        program = "import sys; sys.path[:] = path; import samebits.torch; samebits.torch.enable()"
        return exec, (program, {"path": sys.path})


@_aten.on_enable
def _reach_spawned_processes(_: Any, undo: contextlib.ExitStack) -> None:
    """Such a process loads this data before it imports the main module. A fork needs nothing."""
    spawn: Any = multiprocessing.spawn
    prepare = spawn.get_preparation_data
    undo.callback(setattr, spawn, "get_preparation_data", prepare)
    spawn.get_preparation_data = lambda name: prepare(name) | {"samebits": _EnabledOnLoad()}


def _switch(on: bool) -> None:
    with _lock:
        if on == is_enabled():
            return
        if on:
            with contextlib.ExitStack() as undo:
                _aten.install(undo)
                if torch.distributed.is_available():
                    from . import _dtensor_draws  # which is slow to import

                    _dtensor_draws.install(undo)
                _installed.append(undo.pop_all())
        else:
            _installed.pop().close()
        if "torch._dynamo" in sys.modules:  # no guard tells compiled code about the change
            torch.compiler.reset()


def _switch_for_a_block(on: bool) -> contextlib.AbstractContextManager[object]:
    block = contextlib.ExitStack()
    block.callback(_switch, is_enabled())
    _switch(on)
    return block


def enable() -> contextlib.AbstractContextManager[object]:
    """Serves PyTorch's random ops and losses in all threads, from now until disable().

    One seed then gives the same draws on every device. `with enable():` restores what was before.
    """
    return _switch_for_a_block(True)


def disable() -> contextlib.AbstractContextManager[object]:
    """Gives PyTorch its own kernels back. `with disable():` restores what was before."""
    return _switch_for_a_block(False)
