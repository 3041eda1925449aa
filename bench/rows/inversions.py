"""Samplers that invert a distribution function."""

from scipy import stats

import samebits as sb

from ..checks import follows
from ..model import Case, Row
from ..peers.arrays import numpy_and_cupy
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours
from ..peers.pytorch import torch_compiled, torch_eager

ROWS = [
    Row(
        "exponential",
        {"cuda": Case((2**28,), 1.15)},
        ours(lambda out: sb.exponential(KEY, out=out)),
        [
            numpy_and_cupy(
                lambda _, rng, out: rng.standard_exponential(out.shape, dtype=out.dtype, out=out)
            ),
            torch_eager(lambda _, out: out.exponential_()),
            torch_compiled(lambda torch, out: out.copy_(-torch.log1p(-torch.rand_like(out)))),
            jax_random(lambda jax, key, out: jax.random.exponential(key, out.shape, out.dtype)),
        ],
        follows(stats.expon()),
    ),
]
