"""cuRAND's host API."""

import ctypes
import os
import weakref
from functools import partial
from typing import Any

from ..model import Call, Contender, Work
from .native import REAL_TYPES, call, load

GENERATORS = {"Philox": 161, "XORWOW": 101}
ORDERINGS = {"": 101, " dynamic": 104}  # The dynamic one fits its launch to the GPU.


def prepare(law: str, parameters: tuple[float, ...], kind: int, order: int, work: Work) -> Call:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    curand = load("cuRAND", "libcurand.so.10", f"{toolkit}/lib64/libcurand.so")
    generator = ctypes.c_void_p()
    call(curand.curandCreateGenerator, ctypes.byref(generator), kind)
    call(curand.curandSetGeneratorOrdering, generator, order)
    generate = getattr(curand, f"curandGenerate{law}{'Double' if work.dtype == 'float64' else ''}")
    span = ctypes.c_void_p(work.out.data_ptr()), ctypes.c_size_t(work.out.numel())
    reals = [REAL_TYPES[work.dtype](value) for value in parameters]

    def run() -> Any:
        call(generate, generator, *span, *reals)
        return work.out

    weakref.finalize(run, curand.curandDestroyGenerator, generator)
    return Call(run, work.device.wait)


def curand(law: str, *parameters: float) -> list[Contender]:
    """`law` ends the name of a curandGenerate function."""
    return [
        Contender(
            f"cuRAND {name}{suffix}", partial(prepare, law, parameters, kind, order), ("cuda",)
        )
        for name, kind in GENERATORS.items()
        for suffix, order in ORDERINGS.items()
    ]
