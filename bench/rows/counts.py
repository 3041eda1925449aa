"""Samplers of counts, with a parameter for each element."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

import samebits as sb

from ..checks import require_frequency
from ..model import Call, Case, Check, Contender, Row, Sample, Work
from ..peers.arrays import numpy_and_cupy
from ..peers.jax import jax_random
from ..peers.mkl import GENERATORS, STANDARD, Stream
from ..peers.native import call
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_eager

TRIALS = 1000


def each_follows(law_of: Callable[[Sample], Any]) -> Check:
    """A draw's level in its own law is uniform, once it is spread over that count's mass."""

    def check(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
        draws, law = outputs[0], law_of(inputs[0])
        spread = np.random.default_rng(1).random(draws.shape)  # Seed 0 made the inputs.
        found = np.sort(law.cdf(draws - 1) + spread * law.pmf(draws), axis=None)
        levels = np.arange(1, 256) / 256
        require_frequency(np.searchsorted(found, levels) / found.size, levels, found.size)

    return check


def prepare_mkl_poisson(generator: int, work: Work) -> Call:
    """It reads float64 and writes int32, so it gets arrays of its own."""
    stream, rates = Stream(generator, "float64"), work.inputs[0].astype(np.float64)
    out = np.zeros(rates.shape, np.int32)

    def run() -> Any:
        arrays = (ctypes.c_void_p(array.ctypes.data) for array in (out, rates))
        call(stream.mkl.viRngPoissonV, STANDARD, stream.handle, out.size, *arrays)
        return out

    return Call(run, work.device.wait)


def jax_poisson(jax: Any, key: Any, out: Any, rate: Any) -> Any:
    return jax.random.poisson(key, rate).astype(out.dtype)


ROWS = [
    Row(
        "poisson",
        {"cpu": Case((2**20,), 1.2), "cuda": Case((2**26,), 4)},
        ours_checked(lambda out, rate, **checks: sb.poisson(KEY, rate=rate, out=out, **checks)),
        [
            [
                Contender(f"MKL {name}", partial(prepare_mkl_poisson, generator), ("cpu",))
                for name, generator in GENERATORS.items()
            ],
            numpy_and_cupy(lambda _, rng, out, rate: rng.poisson(rate, out.shape)),
            torch_eager(lambda torch, _, rate: torch.poisson(rate)),
            # It takes only the first kind of key.
            jax_random(jax_poisson)[:1],
        ],
        each_follows(stats.poisson),
        inputs=[lambda rng, shape: rng.uniform(0, 100, shape)],
        out_dtype="int64",
    ),
    Row(
        "binomial",
        {"cpu": Case((2**20,), 3), "cuda": Case((2**26,), 15)},
        ours_checked(lambda out, p, **checks: sb.binomial(KEY, n=TRIALS, p=p, out=out, **checks)),
        [
            numpy_and_cupy(lambda _, rng, out, p: rng.binomial(TRIALS, p, out.shape)),
            torch_eager(lambda torch, _, p: torch.binomial(p.new_full((), TRIALS).expand_as(p), p)),
            jax_random(lambda jax, key, _, p: jax.random.binomial(key, TRIALS, p)),
        ],
        each_follows(partial(stats.binom, TRIALS)),
        inputs=[lambda rng, shape: rng.uniform(0, 1, shape)],
        out_dtype="int64",
    ),
]
