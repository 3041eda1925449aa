"""Under exact=True, refuses the arithmetic that does not come from aten's ops."""

import contextlib
import functools
import importlib
import importlib.util
import re
import sys
from typing import Any

import torch
from torch._dynamo.output_graph import OutputGraph

from ._exact import GATE, guard, on_exact, open_library, pass_on, patch, refusal, register
from ._exact_allowed import is_composite

_TRUSTED = re.compile(r"aten|samebits|prims|profiler|fsdp|_dtensor|c10d|_c10d_functional\w*")
"""Beside the first two, these only move data or call aten. _exact_sums.py has the sums of c10d."""
_COMPILERS = "eager", "aot_eager"
"""They call the ops that they traced."""


def _foreign(name: str, keyset: Any, *args: Any, **keywords: Any) -> Any:
    return (pass_on if is_composite(name) else guard)(name, keyset, *args, **keywords)


@on_exact
def _guard_other_libraries(undo: contextlib.ExitStack) -> None:
    """An op that is defined later is guarded when torch.ops first looks it up."""
    library_of, seen = functools.cache(lambda space: open_library(space, undo)), set()

    def close(name: str) -> None:
        space = name.partition("::")[0]
        if not _TRUSTED.fullmatch(space) and name not in seen:
            seen.add(name)
            register(library_of(space), name, GATE, functools.partial(_foreign, name))

    def get_packet(name: str, module: str) -> Any:
        packet, overloads = theirs(name, module)
        for each in overloads or ():
            if torch._C._dispatch_has_kernel(full := f"{name}.{each}".rstrip(".")):
                close(full)
        return packet, overloads

    for name in torch._C._dispatch_get_all_op_names():
        close(name)
    theirs: Any = torch._ops._get_packet
    patch(undo, torch._ops, "_get_packet", get_packet)


@on_exact
def _refuse_compilers(undo: contextlib.ExitStack) -> None:
    theirs = OutputGraph.call_user_compiler

    def call_compiler(self: Any, *args: Any) -> Any:
        name = getattr(self.compiler_fn, "_compiler_name", self.compiler_fn)
        if name not in _COMPILERS:
            raise refusal(f"torch.compile's backend {name}")
        return theirs(self, *args)

    def launch(self: Any, *_: Any, **__: Any) -> None:
        raise refusal(f"Triton's kernel {self.__name__}")

    patch(undo, OutputGraph, "call_user_compiler", call_compiler)
    if importlib.util.find_spec("triton"):
        patch(undo, importlib.import_module("triton").JITFunction, "run", launch)


@on_exact
def _keep_subnormals(undo: contextlib.ExitStack) -> None:
    theirs = torch.set_flush_denormal

    def set_flush_denormal(mode: bool) -> Any:
        if mode:
            raise refusal("torch.set_flush_denormal(True)")
        return theirs(mode)

    set_flush_denormal(sys.float_info.min / 2 == 0)
    patch(undo, torch, "set_flush_denormal", set_flush_denormal)
