"""Where draws are made and counted. Only counts leave a GPU."""

import os
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from .laws import Array

CORES = len(os.sched_getaffinity(0))


class Device(Protocol):
    description: str
    chunk: int
    workers: int

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any: ...
    def tensor(self, array: Array, shape: tuple[int, ...]) -> Any: ...

    def widen(self, draws: Any) -> Any:
        """The same values as float32, float64 or int64."""

    def histogram(self, draws: Any, edges: Array) -> Array: ...

    def table(self, first: Any, second: Any, edges: Array) -> Array:
        """The counts of each pair of bins, flattened."""


class NumPy:
    description = f"{CORES} CPU cores"
    chunk = 2**17
    workers = CORES

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def tensor(self, array: Array, shape: tuple[int, ...]) -> Any:
        return np.broadcast_to(array, shape)

    def widen(self, draws: Any) -> Any:
        if draws.dtype.kind in "biu":
            return draws.astype(np.int64, copy=False)
        return draws.astype(np.float32) if draws.itemsize == 2 else draws

    def histogram(self, draws: Any, edges: Array) -> Array:
        # NumPy sorts several times faster than it searches.
        up_to = np.searchsorted(np.sort(draws), edges.astype(draws.dtype), side="right")
        return np.diff(up_to, prepend=0, append=len(draws))

    def table(self, first: Any, second: Any, edges: Array) -> Array:
        cells = np.zeros(len(first), np.uint8)
        for draws in (first, second):
            cells *= len(edges) + 1
            for edge in edges.astype(draws.dtype):
                cells += (draws > edge).view(np.uint8)
        return np.bincount(cells, minlength=(len(edges) + 1) ** 2)


class Torch:
    workers = 1
    # So many counters fit in a block's shared memory.
    COUNTERS = 2048

    def __init__(self, place: str, chunk: int = 2**26) -> None:
        self.torch = import_module("torch")
        if place == "cuda" and not self.torch.cuda.is_available():
            raise RuntimeError("PyTorch sees no GPU")
        self.description = self.torch.cuda.get_device_name() if place == "cuda" else place
        self.place, self.chunk = place, chunk
        self.lanes = self.torch.arange(chunk, dtype=self.torch.int32, device=place) % 32

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=self.place)

    def tensor(self, array: Array, shape: tuple[int, ...]) -> Any:
        return self.torch.tensor(array, device=self.place).expand(shape)

    def widen(self, draws: Any) -> Any:
        if not draws.is_floating_point():
            return draws.long()
        return draws.float() if draws.element_size() == 2 else draws

    def histogram(self, draws: Any, edges: Array) -> Array:
        return self.count(self.bin(draws, edges), len(edges) + 1)

    def table(self, first: Any, second: Any, edges: Array) -> Array:
        side = len(edges) + 1
        return self.count(self.bin(second, edges).add_(self.bin(first, edges), alpha=side), side**2)

    def bin(self, draws: Any, edges: Array) -> Any:
        boundaries = self.torch.tensor(edges).to(draws.dtype).to(self.place)
        return self.torch.bucketize(draws.contiguous(), boundaries, out_int32=True)

    def count(self, bins: Any, size: int) -> Array:
        """Few bins would make a warp's atomic additions collide, so each lane gets its own."""
        copies = 32 if 32 * size <= self.COUNTERS else 1
        if copies > 1:
            bins = self.lanes[: len(bins)].add(bins, alpha=copies)
        counts: Array = self.torch.bincount(bins, minlength=size * copies).cpu().numpy()
        return counts.reshape(size, copies).sum(axis=1)
