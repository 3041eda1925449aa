"""Checks that several families of rows share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .model import Check, Sample, Work

# How far rounding alone may move a distribution function.
ROUNDING = {"bfloat16": 2**-7, "float16": 2**-10}


class WrongOutputError(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise WrongOutputError(otherwise)


def require_frequency(found: Any, expected: Any, draws: int, slack: float = 0) -> None:
    """By the Dvoretzky-Kiefer-Wolfowitz bound, a right sampler fails once in a million runs."""
    distance = np.max(np.abs(found - expected))
    require(distance < 2.7 / np.sqrt(draws) + slack, f"frequencies are off by {distance:.2g}")


def require_close(what: str, found: Sample, expected: Any, tolerance: float = 1e-4) -> None:
    error = np.max(np.abs(found - expected)) / np.max(np.abs(expected))
    require(error < tolerance, f"{what}: off by {error:.2g} of the largest value")


def follows(law: Any) -> Check:
    """The output is drawn from a continuous distribution of scipy.stats."""

    def check(outputs: Sequence[Sample], _inputs: Sequence[Sample], work: Work) -> None:
        draws = np.sort(outputs[0], axis=None)
        low, high = law.support()
        require(np.isfinite(draws).all(), "some draws are missing or not finite")
        require(low - 1e-5 <= draws[0] and draws[-1] <= high + 1e-5, "a draw is out of range")
        levels = np.arange(1, 256) / 256
        found = np.searchsorted(draws, law.ppf(levels)) / draws.size
        require_frequency(found, levels, draws.size, ROUNDING.get(work.dtype, 0))

    return check
