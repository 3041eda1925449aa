"""MKL's vector statistics. Functions take (stream, out)."""

import ctypes
import sys
import weakref
from functools import partial
from typing import Any

from ..model import Call, Contender, Function, Work
from .native import REAL_TYPES, call, load

GENERATORS = {"SFMT": 13 << 20, "Philox": 16 << 20}
STANDARD, BOX_MULLER_2, INVERSE_CDF = 0, 1, 2  # Methods.
LOW_ACCURACY = ctypes.c_int64(1)  # Within 4 ulp.


class Stream:
    def __init__(self, generator: int, dtype: str) -> None:
        names = ("libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so")
        self.mkl = load("MKL", *(f"{sys.prefix}/lib/{name}" for name in names), *names)
        self.real = REAL_TYPES[dtype]
        self.letter = "d" if dtype == "float64" else "s"
        self.handle = ctypes.c_void_p()
        call(self.mkl.vslNewStream, ctypes.byref(self.handle), generator, 42)
        weakref.finalize(self, self.mkl.vslDeleteStream, ctypes.byref(self.handle))

    def draw(self, law: str, method: int, out: Any, *parameters: float) -> Any:
        function = getattr(self.mkl, f"v{self.letter}Rng{law}")
        data = ctypes.c_void_p(out.ctypes.data)
        call(function, method, self.handle, out.size, data, *map(self.real, parameters))
        return out

    def apply(self, name: str, out: Any) -> Any:
        """A function of the vector maths library, in place."""
        data = ctypes.c_void_p(out.ctypes.data)
        getattr(self.mkl, f"vm{self.letter}{name}")(out.size, data, data, LOW_ACCURACY)
        return out


def prepare(function: Function, generator: int, work: Work) -> Call:
    return Call(partial(function, Stream(generator, work.dtype), work.out), work.device.wait)


def mkl(function: Function, method: str = "") -> list[Contender]:
    return [
        Contender(f"MKL {name} {method}".strip(), partial(prepare, function, generator), ("cpu",))
        for name, generator in GENERATORS.items()
    ]
