"""The table of what enable() puts in the place of PyTorch's kernels."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

BELOW_AUTOGRAD = ("CPU", "CUDA")
"""A kernel there gets real, plain tensors. PyTorch keeps its derivatives and its vmap rules."""
ABOVE_AUTOGRAD = ("AutogradCPU", "AutogradCUDA", *BELOW_AUTOGRAD)
"""A function there is made of differentiable ops, and its tensors may be fake or of a subclass.
It is at the lower keys too, because inference mode skips the higher ones."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
overrides: dict[tuple[str, str], tuple[Callable[..., Any], bool]] = {}
"""By op and dispatch key, the function and whether it takes the key set."""
_originals: dict[tuple[str, str], Any] = {}
_setups: list[Callable[[Any, contextlib.ExitStack], None]] = []


def aten_op(name: str) -> Any:
    """For example, "random_.to"."""
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def hide_from_dynamo(function: _Function) -> _Function:
    """Dynamo would compile a kernel that eager code reaches between two graphs. Unlike
    torch.compiler.disable, this costs nothing for each call."""
    skip, inner = eval_frame._FrameAction.SKIP, getattr(function, "func", function)
    eval_frame.set_code_exec_strategy(inner.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def override(
    *names: str, keys: tuple[str, ...] = BELOW_AUTOGRAD, with_keyset: bool = False
) -> Callable[[_Function], _Function]:
    """Serves these aten ops by a function or a partial of one, which needs the schema's defaults.
    An op that this version of PyTorch lacks is left out."""

    def register(function: _Function) -> _Function:
        for name in names:
            with contextlib.suppress(AttributeError):
                aten_op(name)
                overrides.update({(name, key): (function, with_keyset) for key in keys})
        return hide_from_dynamo(function)

    return register


def on_enable(setup: Callable[[Any, contextlib.ExitStack], None]) -> None:
    """For any other change. `setup(library, undo)` gets a torch.library.Library of aten and an
    ExitStack, and disable() closes both."""
    _setups.append(setup)


def original(name: str, key: str, keyset: Any = None) -> Callable[..., Any]:
    """PyTorch's own kernel of an overridden op. One at an autograd key needs the call's key set."""
    keyset = keyset or torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
    return functools.partial(_originals[name, key].call_boxed, keyset)


def install(undo: contextlib.ExitStack) -> None:
    for name, key in overrides.keys() - _originals.keys():
        with contextlib.suppress(RuntimeError):  # PyTorch has no kernel there
            _originals[name, key] = torch.library.get_kernel(aten_op(name), key)
    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (name, key), (function, with_keyset) in overrides.items():
            library.impl(name, function, key, with_keyset=with_keyset, allow_override=True)
        for setup in _setups:
            setup(library, undo)
