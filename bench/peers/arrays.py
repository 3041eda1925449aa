"""NumPy on the CPU and CuPy on a GPU. Functions take (numpy or cupy, generator, out, *inputs)."""

from functools import partial
from importlib import import_module

from ..model import Call, Contender, Function, Work

GENERATORS = (
    ("NumPy", "cpu", "PCG64"),
    ("NumPy", "cpu", "SFC64"),
    ("CuPy", "cuda", "XORWOW"),
    ("CuPy", "cuda", "Philox4x3210"),
)


def prepare(function: Function, library: str, generator: str, work: Work) -> Call:
    xp = import_module(library.lower())
    rng = xp.random.Generator(getattr(xp.random, generator)(42))
    arrays = map(xp.asarray, (work.out, *work.inputs))
    return Call(partial(function, xp, rng, *arrays), work.device.wait)


def numpy_and_cupy(function: Function) -> list[Contender]:
    return [
        Contender(f"{library} {generator}", partial(prepare, function, library, generator), (kind,))
        for library, kind, generator in GENERATORS
    ]
