"""Element-wise samplers and transforms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

import samebits as sb

from ..checks import follows, require_frequency
from ..model import Row
from ..peers.ours import KEY, ours, ours_checked
from ..peers.pytorch import torch_eager
from ..rows.selection import require_even
from ..vary import benchmark_row, dtypes, layouts, lengths, point, sizes, thread_counts

UNIFORM, NORMAL = benchmark_row("samplers", "uniform"), benchmark_row("samplers", "normal")
# The other peers can only fill a dense array of a C type.
ANY_NORMAL = replace(NORMAL, peers=[NORMAL.peers_named("PyTorch")])
DROPOUT, GAMMA = benchmark_row("transforms", "dropout"), benchmark_row("gammas", "gamma")
POISSON, BINOMIAL = benchmark_row("counts", "poisson"), benchmark_row("counts", "binomial")
TRUNCATED = benchmark_row("samplers", "truncated_normal")

RANDINT = Row(
    "randint",
    {},
    ours(lambda out: sb.randint(KEY, high=1000, out=out)),
    [torch_eager(lambda _, out: out.random_(1000))],
    lambda outputs, *_: require_even(outputs[0], 1000),
    out_dtype="int64",
)
BERNOULLI = Row(
    "bernoulli",
    {},
    ours_checked(lambda out, p, **checks: sb.bernoulli(KEY, p=p, out=out, **checks)),
    [torch_eager(lambda _, out, p: out.bernoulli_(p))],
    lambda outputs, inputs, _: require_frequency(
        np.mean(outputs[0] * inputs[0]), np.mean(inputs[0] ** 2), inputs[0].size
    ),
    inputs=[lambda rng, shape: rng.random(shape)],
    out_dtype="bool",
)


def normal_with_means(label: str, length: int, **tensors: Any) -> Row:
    def own(out: Any, mean: Any, **checks: Any) -> Any:
        return sb.normal(KEY, mean=mean, out=out, **checks)

    def check(outputs: Any, inputs: Any, work: Any) -> None:
        means = inputs[0] if inputs else tensors["constants"][0]
        follows(stats.norm())([outputs[0] - means], inputs, work)

    peer = torch_eager(lambda _, out, mean: out.normal_().add_(mean))
    row = replace(NORMAL, ours=ours_checked(own), peers=[peer], check=check, **tensors)
    return point(row, label, length)


def tensor_means() -> Iterator[Row]:
    yield normal_with_means("mean_each", 1024, inputs=[lambda rng, shape: rng.random(shape)])
    for length in 3, 1024:
        by_row = [lambda rng, shape: rng.random((shape[0], 1))]
        yield normal_with_means("mean_by_row", length, inputs=by_row)
        by_column = [np.linspace(-1, 1, length, dtype=np.float32)]
        yield normal_with_means("mean_by_column", length, constants=by_column)


def constant_parameter(row: Row, name: str, value: float) -> Iterator[Row]:
    """As a tensor that holds one value, and as a scalar."""
    same = replace(row, inputs=[lambda _, shape: np.full(shape, value, float)])
    yield point(same, f"{name}_{value:g}", 0, fewer=2)
    own = ours(lambda out, _: sb.ops[row.name](KEY, out=out, **{name: value}))
    yield point(replace(same, ours=own), f"scalar_{name}_{value:g}", 0, fewer=2)


ROWS = [
    *sizes(UNIFORM, 0, 4, 8, 12, 16, 18, 20, 22),
    *sizes(NORMAL, 1, 8, 12, 16, 18, 20, 22),
    *dtypes(replace(UNIFORM, peers=[UNIFORM.peers_named("PyTorch")]), "float16", "float64"),
    *dtypes(ANY_NORMAL, "float16", "bfloat16", "float64"),
    *layouts(ANY_NORMAL),
    *layouts(ANY_NORMAL, 3),
    *tensor_means(),
    *thread_counts(NORMAL, (2**12,), (2**15,), (2**17,), (2**22,)),
    *sizes(DROPOUT, 8, 16, 20, fewer=2),
    *layouts(DROPOUT),
    *lengths(RANDINT, 0),
    *lengths(RANDINT, 0, out_dtype="int32"),
    *lengths(BERNOULLI, 0),
    *lengths(TRUNCATED, 0),
    *lengths(benchmark_row("inversions", "exponential"), 0),
    *(point(row, "", 0, fewer) for row in (GAMMA, POISSON, BINOMIAL) for fewer in (16, 8, 3)),
    *lengths(GAMMA, 0, fewer=2, dtype="float64"),
    *constant_parameter(GAMMA, "alpha", 0.3),
    *constant_parameter(GAMMA, "alpha", 100),
    *constant_parameter(POISSON, "rate", 0.5),
    *constant_parameter(POISSON, "rate", 9),
    *constant_parameter(POISSON, "rate", 1000),
    *thread_counts(GAMMA, (2**13,), (2**20,)),
]
