"""Random transforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import samebits as sb

from ..checks import require_close, require_frequency
from ..inputs import draw_normal
from ..model import Case, Row, Sample, Work
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

P = 0.1


def check_dropout(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    (out,), (x,) = outputs, inputs
    dropped = out == 0
    require_frequency(dropped.mean(), P, out.size)
    require_close("kept values", out, np.where(dropped, 0, x / (1 - P)), 1e-6)


def jax_dropout(jax: Any, key: Any, _out: Any, x: Any) -> Any:
    return jax.numpy.where(jax.random.bernoulli(key, 1 - P, x.shape), x / (1 - P), 0)


ROWS = [
    Row(
        "dropout",
        {"cuda": Case((2**28,), 1.2)},
        ours_checked(lambda out, x, **checks: sb.dropout(KEY, x, P, out=out, **checks)),
        [
            # It takes no output, but its allocator hands the last one back.
            torch_eager(lambda torch, _, x: torch.dropout(x, P, True)),
            torch_compiled(lambda torch, out, x: out.copy_(x * (torch.rand_like(x) > P) / (1 - P))),
            jax_random(jax_dropout),
        ],
        check_dropout,
        inputs=[draw_normal],
    ),
]
