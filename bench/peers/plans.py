"""samebits through the plans of its C API, with a run for each row of a float32 output."""

import ctypes
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..model import Call, Contender, Work
from .native import call

ROOT = Path(__file__).parents[2]
DLPACK_DEVICES = {"cpu": 1, "cuda": 2}


@cache
def library_and_context() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """plans.c binds to the library that the Python package has loaded."""
    core = ctypes.CDLL("libsamebits.so.0", os.RTLD_NOLOAD | os.RTLD_GLOBAL)
    context = ctypes.c_void_p()
    call(core.sb_context_create, ctypes.byref(context))
    call(core.sb_set_threads, context, 1)
    folders = ROOT / "include", ROOT / "build/include", Path(sys.prefix, "include")
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(__file__).with_suffix(".c"), f"{scratch}/plans.so"
        flags = ["-O2", "-shared", "-fPIC", *(f"-I{folder}" for folder in folders)]
        subprocess.run(["cc", *flags, source, "-o", built], check=True)
        return ctypes.CDLL(built), context


def fill(op: str, work: Work, calls: int, stream: int = 0) -> Any:
    library, context = library_and_context()
    out, kind = work.out, work.device.kind
    data = ctypes.c_void_p(out.ctypes.data if kind == "cpu" else out.data_ptr())
    sizes = map(ctypes.c_int64, (calls, out.nbytes // 4 // calls))
    place = data, DLPACK_DEVICES[kind]
    call(library.fill_by_plan, context, op.encode(), *place, *sizes, ctypes.c_void_p(stream))
    return out


def c_plan(op: str) -> list[Contender]:
    def prepare(work: Work) -> Call:
        return Call(partial(fill, op, work, len(work.out)), work.device.wait)

    return [Contender("samebits, a plan for each row", prepare)]


def kernel_alone(op: str) -> list[Contender]:
    """The same work without the cost of the calls: on the CPU in one, and on a GPU as a graph."""

    def at_once(work: Work) -> Call:
        return Call(partial(fill, op, work, 1), work.device.wait)

    def captured(work: Work) -> Call:
        cuda = import_module("torch").cuda
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            fill(op, work, len(work.out), cuda.current_stream().cuda_stream)
        return Call(lambda: graph.replay() or work.out, work.device.wait)

    return [
        Contender("samebits, one run", at_once, ("cpu",)),
        Contender("samebits, CUDA graph", captured, ("cuda",)),
    ]
