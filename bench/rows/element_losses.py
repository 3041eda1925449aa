"""Element-wise losses with their gradients, and the confidences.

The peers get the gradient in closed form, which is less work than their autograd does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import ROUNDING, require_close
from ..inputs import draw_fractions
from ..model import Case, Function, Row, Sample, Work
from ..peers.jax import jax_jit
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_compiled, torch_eager
from ..vary import LAYOUTS

EPS, SCALE, BIAS = 1e-7, 0.5, -1.0
CASES = {"cpu": Case((2**24,), 1), "cuda": Case((2**28,), 0, share=0.9)}


def sigmoid_cross_entropy(xp: Any, p: Any, y: Any) -> tuple[Any, Any]:
    return xp.clip(p, 0, None) - p * y + xp.log1p(xp.exp(-abs(p))), 1 / (1 + xp.exp(-p)) - y


def huber_loss(xp: Any, p: Any, y: Any) -> tuple[Any, Any]:
    clipped = xp.clip(p - y, -1, 1)
    return clipped * (p - y - clipped / 2), clipped


def log_loss(xp: Any, p: Any, y: Any) -> tuple[Any, Any]:
    yes, no = p + EPS, 1 - p + EPS
    return -y * xp.log(yes) - (1 - y) * xp.log(no), (1 - y) / no - y / yes


# Each takes NumPy, PyTorch or jax.numpy, and gives the losses and their slopes.
LOSSES: dict[str, Function] = {
    "squared_loss": lambda _, p, y: ((p - y) ** 2, 2 * (p - y)),
    "huber_loss": huber_loss,
    "log_loss": log_loss,
    "log_poisson_loss": lambda xp, p, y: (xp.exp(p) - y * p, xp.exp(p) - y),
    "sigmoid_cross_entropy": sigmoid_cross_entropy,
}


def check_loss(
    formula: Function, outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work
) -> None:
    losses, slopes = formula(np, *inputs)
    tolerance = 4 * ROUNDING.get(work.dtype, 1e-4)
    require_close("loss", outputs[0], losses.mean(), tolerance)
    require_close("gradient", outputs[1], slopes / math.prod(work.out.shape), tolerance)


def loss_row(op: str, dtype: str) -> Row:
    formula = LOSSES[op]

    def ours(out: Any, p: Any, y: Any, **checks: Any) -> Any:
        return sb.ops[op](p, y, grad=True, grad_out=out, **checks)

    def in_torch(torch: Any, out: Any, p: Any, y: Any) -> Any:
        losses, slopes = formula(torch, p, y)
        return losses.mean(), torch.mul(slopes, 1 / p.numel(), out=out)

    def in_jax(jax: Any, _out: Any, p: Any, y: Any) -> Any:
        losses, slopes = formula(jax.numpy, p, y)
        return losses.mean(), slopes / p.size

    return Row(
        op if dtype == "float32" else f"{op}_{dtype}",
        CASES if dtype == "float32" else {"cuda": CASES["cuda"]},
        ours_checked(ours),
        [torch_eager(in_torch), torch_compiled(in_torch), jax_jit(in_jax)],
        partial(check_loss, formula),
        dtype,
        inputs=[draw_fractions, draw_fractions],
    )


def transposed(row: Row) -> Row:
    """All three tensors are. JAX has no such layout."""
    cases, peers = (
        {"cuda": Case((2**14, 2**14), 0, share=0.7)},
        [row.peers_named("PyTorch", "torch")],
    )
    return replace(
        row, name=f"{row.name}_transposed", cases=cases, peers=peers, layout=LAYOUTS["transposed"]
    )


def confidence_row(op: str, exact: Function, in_torch: Function, in_jax: Function) -> Row:
    coefficients = (SCALE, BIAS) if op == "confidence_sigmoid" else ()
    return Row(
        op,
        CASES,
        ours_checked(lambda out, s, **checks: sb.ops[op](s, *coefficients, out=out, **checks)),
        [torch_eager(in_torch), torch_compiled(in_torch), jax_jit(in_jax)],
        lambda outputs, inputs, _: require_close("confidence", outputs[0], exact(inputs[0])),
        inputs=[lambda rng, shape: rng.exponential(size=shape)],
    )


ROWS = [
    *(loss_row(op, dtype) for dtype in ("float32", "bfloat16") for op in LOSSES),
    transposed(loss_row("squared_loss", "float32")),
    confidence_row(
        "confidence_exp",
        lambda s: -np.expm1(-s),
        lambda torch, out, s: torch.neg(torch.expm1(-s), out=out),
        lambda jax, _, s: -jax.numpy.expm1(-s),
    ),
    confidence_row(
        "confidence_sigmoid",
        lambda s: special.expit(SCALE * s + BIAS),
        lambda torch, out, s: torch.sigmoid(SCALE * s + BIAS, out=out),
        lambda jax, _, s: jax.nn.sigmoid(SCALE * s + BIAS),
    ),
]
