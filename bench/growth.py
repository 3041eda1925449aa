"""Out of cache, ten times the elements should take at most twelve times as long."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from .measure import Result

MOST_GROWTH = 1.2


def growths(results: Sequence[Result]) -> Iterator[tuple[Result, Result, float]]:
    """Neighbours that differ in their first extent alone, and how the time for an element grows."""

    def series(result: Result) -> tuple[object, ...]:
        return result.name, result.dtype, result.case.shape[1:]

    def seconds_each(result: Result) -> float:
        return result.timings[result.ours].seconds / result.case.shape[0]

    for small, large in pairwise(r for r in results if r.out_of_cache and not r.broken):
        if series(small) == series(large):
            yield small, large, seconds_each(large) / seconds_each(small)
