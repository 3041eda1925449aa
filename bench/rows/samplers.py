"""Samplers."""

import math
from typing import Any

from scipy import stats

import samebits as sb

from ..checks import follows
from ..inputs import draw_normal
from ..model import Case, Row
from ..peers.arrays import numpy_and_cupy
from ..peers.curand import curand
from ..peers.jax import jax_random
from ..peers.mkl import BOX_MULLER_2, INVERSE_CDF, STANDARD, mkl
from ..peers.ours import KEY, ours, ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

ROOT_2 = math.sqrt(2)
MASS = math.erf(2 / ROOT_2)  # Of a normal, within two sigmas.

UNIFORM = Row(
    "uniform",
    {"cpu": Case((2**24,), 2, ignoring=("MKL SFMT",)), "cuda": Case((2**28,), 1, share=0.9)},
    ours(lambda out: sb.uniform(KEY, out=out)),
    [
        curand("Uniform"),
        mkl(lambda stream, out: stream.draw("Uniform", STANDARD, out, 0, 1)),
        numpy_and_cupy(lambda _, rng, out: rng.random(out.shape, dtype=out.dtype, out=out)),
        torch_eager(lambda _, out: out.uniform_()),
        torch_compiled(lambda torch, out: out.copy_(torch.rand_like(out))),
        jax_random(lambda jax, key, out: jax.random.uniform(key, out.shape, out.dtype)),
    ],
    follows(stats.uniform()),
)

NORMAL_IN_ANY_DTYPE = [
    torch_eager(lambda _, out: out.normal_()),
    jax_random(lambda jax, key, out: jax.random.normal(key, out.shape, out.dtype)),
]
NORMAL_IN_C_TYPES = [
    curand("Normal", 0, 1),
    mkl(lambda stream, out: stream.draw("Gaussian", INVERSE_CDF, out, 0, 1), "ICDF"),
    mkl(lambda stream, out: stream.draw("Gaussian", BOX_MULLER_2, out, 0, 1), "Box-Muller"),
    numpy_and_cupy(lambda _, rng, out: rng.standard_normal(out.shape, dtype=out.dtype, out=out)),
]
# It draws in float32 whatever the dtype, so it is no peer for float64.
NORMAL_COMPILED = torch_compiled(lambda torch, out: out.copy_(torch.randn_like(out)))

NORMAL = Row(
    "normal",
    {"cpu": Case((2**24,), 1.3), "cuda": Case((2**28,), 1.25)},
    ours(lambda out: sb.normal(KEY, out=out)),
    [*NORMAL_IN_C_TYPES, *NORMAL_IN_ANY_DTYPE, NORMAL_COMPILED],
    follows(stats.norm()),
)


def compiled_truncated_normal(torch: Any, out: Any) -> Any:
    return out.copy_(torch.erfinv((2 * torch.rand_like(out) - 1) * MASS) * ROOT_2)


def mkl_truncated_normal(stream: Any, out: Any) -> Any:
    stream.draw("Uniform", STANDARD, out, (1 - MASS) / 2, (1 + MASS) / 2)
    return stream.apply("CdfNormInv", out)


ROWS = [
    UNIFORM,
    NORMAL,
    Row(
        "normal_bfloat16",
        {"cuda": Case((2**28,), 1.4)},
        NORMAL.ours,
        [*NORMAL_IN_ANY_DTYPE, NORMAL_COMPILED],
        NORMAL.check,
        "bfloat16",
    ),
    Row(
        "normal_float64",
        {"cpu": Case((2**24,), 3, against=("NumPy",)), "cuda": Case((2**27,), 1)},
        NORMAL.ours,
        [*NORMAL_IN_C_TYPES, *NORMAL_IN_ANY_DTYPE],
        NORMAL.check,
        "float64",
    ),
    Row(
        "normal_tensor_mean",
        {"cuda": Case((2**28,), 0, share=0.9)},
        ours_checked(lambda out, mean, **checks: sb.normal(KEY, mean=mean, out=out, **checks)),
        [
            torch_eager(lambda torch, out, mean: torch.normal(mean, 1.0, out=out)),
            torch_compiled(lambda torch, out, mean: out.copy_(mean + torch.randn_like(out))),
        ],
        lambda outputs, inputs, work: NORMAL.check([outputs[0] - inputs[0]], inputs, work),
        inputs=[draw_normal],
    ),
    Row(
        "normal_tensors",
        {"cuda": Case((2**28,), 0, share=0.9)},
        ours_checked(
            lambda out, mean, std, **checks: sb.normal(KEY, mean=mean, std=std, out=out, **checks)
        ),
        [
            torch_eager(lambda torch, out, mean, std: torch.normal(mean, std, out=out)),
            torch_compiled(
                lambda torch, out, mean, std: out.copy_(mean + std * torch.randn_like(out))
            ),
        ],
        lambda outputs, inputs, work: NORMAL.check(
            [(outputs[0] - inputs[0]) / inputs[1]], inputs, work
        ),
        inputs=[draw_normal, lambda rng, shape: rng.uniform(0.5, 2, shape)],
    ),
    Row(
        "lognormal",
        {"cuda": Case((2**28,), 1.2)},
        ours(lambda out: sb.lognormal(KEY, out=out)),
        [
            curand("LogNormal", 0, 1),
            torch_eager(lambda _, out: out.log_normal_(0, 1)),
            torch_compiled(lambda torch, out: out.copy_(torch.randn_like(out).exp())),
            jax_random(lambda jax, key, out: jax.random.lognormal(key, 1, out.shape, out.dtype)),
        ],
        follows(stats.lognorm(1)),
    ),
    Row(
        "truncated_normal",
        {"cpu": Case((2**24,), 2), "cuda": Case((2**28,), 2.6)},
        ours(lambda out: sb.truncated_normal(KEY, low=-2, high=2, out=out)),
        [
            mkl(mkl_truncated_normal),
            torch_eager(lambda _, out: out.uniform_(-MASS, MASS).erfinv_().mul_(ROOT_2)),
            torch_compiled(compiled_truncated_normal),
            jax_random(
                lambda jax, key, out: jax.random.truncated_normal(key, -2, 2, out.shape, out.dtype)
            ),
        ],
        follows(stats.truncnorm(-2, 2)),
    ),
]
