"""Out of cache, ten times the elements should take at most twelve times as long, and no more
memory than the op's kind allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from .measure import Result

MOST_SLOWDOWN = 1.2
# A workspace that is bounded may not have reached its bound at the smaller size.
SLACK_BYTES = 2**20


@dataclass(frozen=True)
class Growth:
    """Two results that differ in their first extent alone."""

    small: Result
    large: Result

    @property
    def slowdown(self) -> float:
        small, large = (
            r.timings[r.ours].seconds / r.case.shape[0] for r in (self.small, self.large)
        )
        return large / small

    @property
    def met(self) -> bool:
        entries = self.large.case.shape[0] - self.small.case.shape[0]
        most_bytes = self.small.extra_bytes + entries * self.large.case.memory + SLACK_BYTES
        return self.slowdown <= MOST_SLOWDOWN and self.large.extra_bytes <= most_bytes


def growths(results: Sequence[Result]) -> Iterator[Growth]:
    def series(result: Result) -> tuple[object, ...]:
        return result.name, result.dtype, result.case.shape[1:]

    pairs = pairwise(r for r in results if r.out_of_cache and not r.broken)
    return (Growth(small, large) for small, large in pairs if series(small) == series(large))
