"""The gamma's family."""

from collections.abc import Sequence

from scipy import special, stats

import samebits as sb

from ..checks import follows
from ..model import Case, Row, Sample, Work
from ..peers.arrays import numpy_and_cupy
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_eager


def check_gamma(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    """Each draw's own distribution function makes it uniform."""
    follows(stats.uniform())([special.gammainc(inputs[0], outputs[0])], inputs, work)


ROWS = [
    Row(
        "gamma",
        {"cpu": Case((2**20,), 3), "cuda": Case((2**26,), 1.7)},
        ours_checked(lambda out, alpha, **checks: sb.gamma(KEY, alpha=alpha, out=out, **checks)),
        [
            numpy_and_cupy(
                lambda _, rng, out, alpha: rng.standard_gamma(alpha, dtype=out.dtype, out=out)
            ),
            # What its Gamma distribution calls. It takes no output, but its allocator has a cache.
            torch_eager(lambda torch, _, alpha: torch._standard_gamma(alpha)),
            # With its other kinds of key, JAX draws one element at a time: for hours, on a GPU.
            jax_random(
                lambda jax, key, out, alpha: jax.random.gamma(key, alpha, dtype=out.dtype),
                kinds=["threefry2x32"],
            ),
        ],
        check_gamma,
        inputs=[lambda rng, shape: rng.uniform(0.1, 10, shape)],
    ),
]
