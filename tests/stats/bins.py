"""Bins at a law's quantiles, whose edges are values of the dtype."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from .laws import Array, Law

BODY_BINS = 128
CLASSES = 16
FEWEST_IN_TAIL = 8


class Floats:
    """Numbers a dtype's finite values in order."""

    def __init__(self, dtype: str) -> None:
        self.dtype = np.dtype(dtype)
        self.word = np.dtype(f"int{8 * self.dtype.itemsize}")
        self.last = int(np.array(ml_dtypes.finfo(self.dtype).max, self.dtype).view(self.word))

    def value(self, rank: Array) -> Array:
        size = np.abs(rank).astype(self.word).view(self.dtype).astype(np.float64)
        return np.where(rank < 0, -size, size)

    def boundary(self, rank: Array) -> Array:
        """Where rounding passes to the next value. In float64 it is off by half an ulp."""
        return self.value(rank) / 2 + self.value(rank + 1) / 2

    def span(self, law: Law) -> tuple[int, int]:
        def first_that(holds: Callable[[Array], Array]) -> int:
            return int(bisect(lambda r: holds(self.value(r)), 1, -self.last, self.last + 1)[0])

        return first_that(lambda x: x >= law.low), first_that(lambda x: x > law.high) - 1


class Integers:
    def value(self, rank: Array) -> Array:
        return rank

    boundary = value

    def span(self, law: Law) -> tuple[int, int]:
        return int(law.low), int(min(law.high, 2**63 - 1))


def bisect(holds: Callable[[Array], Array], count: int, first: int, last: int) -> Array:
    """For each of `count` rising conditions, the lowest rank where it holds, or else `last`."""
    low, high = np.full(count, first), np.full(count, last)
    while (low < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        found = holds(middle) | (low == high)
        low, high = np.where(found, low, middle + 1), np.where(found, middle, high)
    return low


@dataclass(frozen=True)
class Bins:
    """Bin i holds the draws in (edges[i - 1], edges[i]], and the last one all others and NaN."""

    edges: Array
    below: Array  # The probability of a draw up to each edge,
    above: Array  # and of the rest, which 1 - below would round away.

    def masses(self) -> Array:
        rising, falling = np.diff([0, *self.below, 1]), -np.diff([1, *self.above, 0])
        return np.where(np.append(self.below, 1) < 0.5, rising, falling)

    def class_edges(self) -> Array:
        """A few of the edges, for the sides of a table. None, if one value has nearly all mass."""
        usable = np.flatnonzero(np.minimum(self.below, self.above) > 0.02)
        if not usable.size:
            return self.edges[:0]
        distances = np.abs(self.below[usable, None] - np.arange(1, CLASSES) / CLASSES)
        chosen = np.unique(usable[distances.argmin(axis=0)])
        # Two edges can lie on either side of a rare value, which would leave cells empty.
        return self.edges[chosen[np.diff(self.below[chosen], prepend=0) > 0.001]]


def bins_for(law: Law, dtype: str, draws: int) -> Bins:
    """Equal bins in the body, then halves of each tail for as long as some draws are due there."""
    grid = Floats(dtype) if "float" in dtype else Integers()
    first, last = grid.span(law)
    depth = int(-math.log2(max(FEWEST_IN_TAIL / draws, law.depth)))
    levels = np.union1d(np.arange(1, BODY_BINS // 2) / BODY_BINS, 0.5 ** np.arange(2, depth + 1))
    # The median is sought once. Two edges a hair apart would set apart the draws that round to 0.
    rising = np.append(levels, 0.5)
    with np.errstate(all="ignore"):
        lower = bisect(lambda r: law.cdf(grid.boundary(r)) >= rising, len(rising), first, last - 1)
        upper = bisect(lambda r: law.sf(grid.boundary(r)) <= levels, len(levels), first, last - 1)
        ranks = np.union1d(lower, upper)
        if isinstance(grid, Integers):  # A heavy value must not hide the light ones before it.
            ranks = np.union1d(ranks, ranks[ranks > first] - 1)
        below, above = law.cdf(grid.boundary(ranks)), law.sf(grid.boundary(ranks))
    # The outermost bins lie outside the law's range, and must stay empty.
    ranks, below, above = np.append(ranks, last), np.append(below, 1), np.append(above, 0)
    if first > -(2**63):
        ranks, below, above = np.append(first - 1, ranks), np.append(0, below), np.append(1, above)
    return Bins(grid.value(ranks), below, above)
