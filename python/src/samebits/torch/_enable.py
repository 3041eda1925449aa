"""Turns samebits on and off as the backend of PyTorch's own ops."""

import contextlib
import functools
import importlib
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

_OFF, _ON, _EXACT = range(3)
_lock, _installed = threading.Lock(), list[contextlib.ExitStack]()
"""What undoes each level above _OFF that is in force."""


def is_enabled() -> bool:
    """Returns whether PyTorch's own random ops and losses now run on samebits."""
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
        program = (
            "import sys; sys.path[:] = path; import samebits.torch as t; t.enable(exact=exact)"
        )
        return exec, (program, {"path": sys.path, "exact": len(_installed) == _EXACT})


@_aten.on_enable
def _reach_spawned_processes(_: Any, undo: contextlib.ExitStack) -> None:
    """Such a process loads this data before it imports the main module. A fork needs nothing."""
    spawn: Any = multiprocessing.spawn
    prepare = spawn.get_preparation_data
    undo.callback(setattr, spawn, "get_preparation_data", prepare)
    spawn.get_preparation_data = lambda name: prepare(name) | {"samebits": _EnabledOnLoad()}


def _install(level: int, undo: contextlib.ExitStack) -> None:
    """The modules that are imported here are slow to import."""
    if level == _EXACT:
        importlib.import_module("._exact_mode", __package__).install(undo)
        return
    _aten.install(undo)
    if torch.distributed.is_available():
        from . import _dtensor_draws

        _dtensor_draws.install(undo)


def _switch(level: int) -> None:
    with _lock:
        if level == len(_installed):
            return
        while len(_installed) > level:
            _installed.pop().close()
        while len(_installed) < level:
            with contextlib.ExitStack() as undo:
                _install(len(_installed) + 1, undo)
                _installed.append(undo.pop_all())
        if "torch._dynamo" in sys.modules:  # no guard tells compiled code about the change
            torch.compiler.reset()


def _switch_for_a_block(level: int) -> contextlib.AbstractContextManager[object]:
    with contextlib.ExitStack() as block:
        block.callback(_switch, len(_installed))
        _switch(level)
        return block.pop_all()


def enable(exact: bool = False) -> contextlib.AbstractContextManager[object]:
    """Makes PyTorch's own random ops and losses run on samebits, in all threads, until disable().

    One seed then gives the same draws on every device. With `exact`, every other op also gives the
    same bits on every device, or raises NotImplementedError. In a `with` statement, the earlier
    state comes back at the end of the block.
    """
    return _switch_for_a_block(_EXACT if exact else _ON)


def disable() -> contextlib.AbstractContextManager[object]:
    """Gives PyTorch its own kernels back. In a `with` statement, that lasts only for the block."""
    return _switch_for_a_block(_OFF)
