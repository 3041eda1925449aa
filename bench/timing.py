"""Alternating repeats of back-to-back calls."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass

from .model import Call, Effort

FAR_BEHIND = 1.5


@dataclass(frozen=True)
class Timing:
    seconds: float  # The median, for one call.
    spread: float  # The interquartile range over the median.


def time_batch(call: Call, count: int) -> float:
    run = call.run
    with call.scope():
        for _ in range(call.warm_ups):  # The last contender's threads may still be freeing buffers.
            run()
        call.wait()
        start = time.perf_counter()
        for _ in range(count):
            run()
        call.wait()
        return (time.perf_counter() - start) / count


def batch_size(call: Call, batch_seconds: float) -> int:
    """Finding it also warms the call up."""
    count = 1
    while (seconds := time_batch(call, count)) * count < batch_seconds / 4:
        count *= 4
    return max(1, round(batch_seconds / seconds))


def summarise(times: list[float]) -> Timing:
    low, median, high = statistics.quantiles(times, n=4, method="inclusive")
    return Timing(median, (high - low) / median)


def lags(name: str, calls: Mapping[str, Call], times: Mapping[str, list[float]]) -> bool:
    rivals = [max(values) for other, values in times.items() if calls[other].rival]
    return calls[name].rival and min(times[name]) > FAR_BEHIND * min(rivals)


def time_alternately(
    calls: Mapping[str, Call], effort: Effort
) -> tuple[dict[str, Timing], dict[str, Exception]]:
    """Returns the timings, and the errors of the calls that dropped out. A rival that is far behind
    another cannot set a ratio, so two batches are enough for it."""
    counts: dict[str, int] = {}
    times: dict[str, list[float]] = {name: [] for name in calls}
    errors: dict[str, Exception] = {}
    for repeat in range(effort.repeats):
        for name in [name for name in times if repeat < 2 or not lags(name, calls, times)]:
            try:
                if name not in counts:
                    counts[name] = batch_size(calls[name], effort.batch_seconds)
                times[name].append(time_batch(calls[name], counts[name]))
            except Exception as error:  # A peer may raise anything.
                errors[name] = error
                del times[name]
    return {name: summarise(values) for name, values in times.items()}, errors
