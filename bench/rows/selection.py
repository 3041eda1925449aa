"""Weighted choice, with its table made in every call, and permutation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import samebits as sb

from ..checks import require, require_frequency
from ..devices import to_host
from ..model import Case, Row, Sample, Work
from ..peers.arrays import numpy_and_cupy
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours, ours_checked
from ..peers.pytorch import torch_eager


def rising_weights(items: int) -> NDArray[np.float32]:
    """They rise, so that even draws would fail the check, and sum to 1, as NumPy demands."""
    weights = np.random.default_rng(0).random(items) * np.linspace(1, 2, items)
    return (weights / weights.sum()).astype(np.float32)


def require_law(draws: Sample, cdf: Sample) -> None:
    items = np.linspace(0, len(cdf) - 1, 256).astype(int)
    found = np.searchsorted(np.sort(draws), items, side="right") / draws.size
    require(draws.min() >= 0, "some draws are missing")
    require_frequency(found, cdf[items], draws.size)


def require_even(draws: Sample, items: int) -> None:
    require(draws.min() >= 0 and draws.max() < items, "a draw is out of range")
    edges = np.linspace(0, items, 256).astype(int)
    found = np.searchsorted(np.sort(draws, axis=None), edges) / draws.size
    require_frequency(found, edges / items, draws.size)


def check_choice(outputs: Sequence[Sample], _inputs: Sequence[Sample], work: Work) -> None:
    require_law(outputs[0], np.cumsum(to_host(work.inputs[0])))


def check_permutation(outputs: Sequence[Sample], _inputs: Sequence[Sample], work: Work) -> None:
    order, n = outputs[0], len(work.out)
    require(np.unique(order).size == order.size, "an index comes twice")
    require_even(order[: (order.size + 1) // 2], n)
    require_frequency(np.sum(np.diff(order) > 0) / order.size, 0.5, order.size)


def sampler_of(xp: Any, rng: Any) -> Any:
    """CuPy's generators can neither choose nor permute, but its module can."""
    return rng if xp is np else xp.random


def array_choice(xp: Any, rng: Any, out: Any, weights: Any) -> Any:
    return sampler_of(xp, rng).choice(len(weights), len(out), p=weights)


def jax_choice(jax: Any, key: Any, out: Any, weights: Any) -> Any:
    return jax.random.choice(key, len(weights), out.shape, p=weights).astype(out.dtype)


def our_choice(out: Any, weights: Any, **checks: Any) -> Any:
    return sb.choice(KEY, weights=weights, out=out, **checks)


ROWS = [
    Row(
        "choice",
        {"cpu": Case((2**22,), 8), "cuda": Case((2**26,), 3)},
        ours_checked(our_choice),
        [
            numpy_and_cupy(array_choice)[::2],
            torch_eager(lambda torch, out, p: torch.multinomial(p, len(out), True, out=out)),
            jax_random(jax_choice),
        ],
        check_choice,
        constants=[rising_weights(2**20)],
        out_dtype="int64",
    ),
    Row(
        "permutation",
        {"cpu": Case((2**22,), 1.5), "cuda": Case((2**24,), 1.5)},
        ours(lambda out: sb.permutation(KEY, len(out), out=out)),
        [
            numpy_and_cupy(lambda xp, rng, out: sampler_of(xp, rng).permutation(len(out)))[:3],
            torch_eager(lambda torch, out: torch.randperm(len(out), out=out)),
            jax_random(
                lambda jax, key, out: jax.random.permutation(key, len(out)).astype(out.dtype)
            ),
        ],
        check_permutation,
        out_dtype="int64",
    ),
]
