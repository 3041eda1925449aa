"""Makes the points of the sweep from a row, by varying one thing at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

from .devices import CORES
from .model import Case, Function, Row, Shape
from .peers.ours import on_threads

CLIFF = 1 / 1.2
# Elements, as powers of two.
USUAL = {"cpu": 20, "cuda": 26}
MOST = {"cpu": 26, "cuda": 30}
# The fastest of the peers that need no compiling for each shape.
PEERS = ("PyTorch", "cuRAND Philox dynamic", "CuPy XORWOW", "NumPy SFC64", "MKL")
# A serial generator, which cannot promise what we do. It is timed, but sets no ratio.
ASIDE = ("MKL SFMT",)

LAYOUTS: dict[str, Function] = {
    "transposed": lambda zeros, shape: zeros(shape[::-1]).T,
    "strided": lambda zeros, shape: zeros((shape[0], 2 * shape[1]))[:, ::2],
    "unaligned": lambda zeros, shape: zeros((math.prod(shape) + 1,))[1:].reshape(shape),
}


def benchmark_row(family: str, name: str) -> Row:
    rows: list[Row] = import_module(f".rows.{family}", __package__).ROWS
    row = next(row for row in rows if row.name == name)
    return replace(row, peers=[row.peers_named(*PEERS)], least_block=1)


def shaped(
    row: Row, shapes: dict[str, Shape], label: str = "", memory: int = 0, **changes: Any
) -> Row:
    """A GPU call that waits, in order to raise, is left out."""
    ours = [replace(c, devices=("cpu",)) if at else c for at, c in enumerate(row.ours)]
    cases = {
        kind: Case(shape, CLIFF, ignoring=ASIDE, memory=memory) for kind, shape in shapes.items()
    }
    name = f"{row.name}/{label}" if label else row.name
    return replace(row, name=name, cases=cases, ours=ours, **changes)


def point(row: Row, label: str = "", length: int = 1024, fewer: int = 0, **changes: Any) -> Row:
    """The usual number of elements, halved `fewer` times, in rows of `length` unless that is 0."""
    bits = round(math.log2(length or 1))
    inner = (length,) if length else ()
    shapes = {kind: (2 ** max(0, usual - fewer - bits), *inner) for kind, usual in USUAL.items()}
    return shaped(row, shapes, label, **changes)


def sizes(
    row: Row, *powers: int, inner: Shape = (), fewer: int = 0, memory: int = 0
) -> Iterator[Row]:
    """The first extent takes each of these powers of two, and then two that are out of cache."""
    for power in powers:
        yield shaped(row, dict.fromkeys(USUAL, (2**power, *inner)))
    for below in 2, 0:
        halvings = below + fewer + round(math.log2(math.prod(inner)))
        shapes = {kind: (2 ** (most - halvings), *inner) for kind, most in MOST.items()}
        yield shaped(row, shapes, memory=memory)


def lengths(row: Row, *values: int, fewer: int = 0, **changes: Any) -> Iterator[Row]:
    return (point(row, "", length, fewer, **changes) for length in values)


def dtypes(row: Row, *names: str, length: int = 1024) -> Iterator[Row]:
    return (point(row, "", length, dtype=name) for name in names or ("bfloat16", "float64"))


def layouts(row: Row, length: int = 1024) -> Iterator[Row]:
    return (point(row, name, length, layout=layout) for name, layout in LAYOUTS.items())


def thread_counts(row: Row, *shapes: Shape) -> Iterator[Row]:
    """More threads must not be slower than one."""
    alone = row.ours[-1]
    for count in sorted({2, min(4, len(CORES)), len(CORES)} - {1}) if len(CORES) > 1 else ():
        threaded = replace(row, ours=on_threads(alone, count), peers=[[alone]])
        yield from (shaped(threaded, {"cpu": shape}, f"{count}_threads") for shape in shapes)
