"""Losses with their gradients. Each is written once in PyTorch: its autograd is the peer, and in
float64 the reference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import samebits as sb

from ..checks import ROUNDING, require_close
from ..devices import to_host
from ..inputs import draw_fractions, draw_labels, draw_normal
from ..model import Function, Row, Sample, Shape, Work
from ..peers.ours import ours_checked, ours_in_torch
from ..peers.pytorch import torch_eager
from ..rows import ctc
from ..rows.row_losses import SOFTCAP
from ..vary import benchmark_row, dtypes, layouts, lengths, point, shaped, sizes, thread_counts


def with_gradient(loss_of: Function, pred: Any, *others: Any) -> tuple[Any, Any]:
    pred = pred.detach().requires_grad_()
    loss = loss_of(pred, *others)
    return loss, import_module("torch").autograd.grad(loss.sum() if loss.ndim else loss, pred)[0]


def check(
    formula: Function, outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work
) -> None:
    torch = import_module("torch")
    tensors = map(torch.tensor, [*inputs, *map(to_host, work.inputs[len(inputs) :])])
    loss, gradient = map(to_host, with_gradient(partial(formula, torch.nn.functional), *tensors))
    if not loss.ndim:  # A mean, and here over the sample alone.
        gradient *= len(gradient) / len(work.out)
    tolerance = 4 * ROUNDING.get(work.dtype, 1e-4)
    require_close("loss", outputs[0], loss, tolerance)
    require_close("gradient", outputs[1], gradient, tolerance)


def loss(op: str, formula: Function, *inputs: Function, third: str = "", **options: Any) -> Row:
    """`formula` takes torch.nn.functional first. `third` names a tensor after the target."""

    def own(out: Any, pred: Any, target: Any, *more: Any, **checks: Any) -> Any:
        named = {third: more[0]} if third else {}
        return sb.ops[op](pred, target, grad=True, grad_out=out, **named, **options, **checks)

    def peer(torch: Any, _out: Any, *tensors: Any) -> Any:
        return with_gradient(partial(formula, torch.nn.functional), *tensors)

    peers = [torch_eager(peer)]
    return Row(op, {}, ours_checked(own), peers, partial(check, formula), inputs=inputs)


def through_autograd(row: Row) -> Row:
    own = ours_in_torch(lambda sbt, _, *tensors: with_gradient(sbt.ops[row.name], *tensors))
    return replace(row, name=f"{row.name}/autograd", ours=own)


def draw_probs(rng: np.random.Generator, shape: Shape) -> Sample:
    weights = rng.random(shape)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def cross_entropy(label: str = "", formula: Function | None = None, **options: Any) -> Row:
    formula = formula or (lambda f, x, y: f.cross_entropy(x, y.long()))
    row = loss("cross_entropy", formula, draw_normal, draw_labels, **options)
    return replace(row, name=f"{row.name}/{label}") if label else row


def class_weighted(length: int) -> Row:
    row = cross_entropy(
        "class_weights", lambda f, x, y, w: f.cross_entropy(x, y.long(), w), third="class_weights"
    )
    return point(row, "", length, constants=[np.linspace(1, 2, length, dtype=np.float32)])


def weighted(label: str, length: int, *weights: Function, **changes: Any) -> Row:
    def formula(_: Any, x: Any, y: Any, w: Any) -> Any:
        return ((x - y) ** 2 * w).mean() / w.mean()

    row = loss("squared_loss", formula, draw_fractions, draw_fractions, *weights, third="weights")
    return point(row, label, length, **changes)


SQUARED = loss("squared_loss", lambda f, x, y: f.mse_loss(x, y), draw_fractions, draw_fractions)
UNREDUCED = loss(
    "squared_loss",
    lambda f, x, y: f.mse_loss(x, y, reduction="none"),
    draw_fractions,
    draw_fractions,
    reduction="none",
)
SIGMOID = loss(
    "sigmoid_cross_entropy",
    lambda f, x, y: f.binary_cross_entropy_with_logits(x, y),
    draw_fractions,
    draw_fractions,
)
CROSS_ENTROPY = cross_entropy()
CROSS_ENTROPY_OPTIONS = [
    cross_entropy(
        "softcap",
        lambda f, x, y: f.cross_entropy((x / SOFTCAP).tanh() * SOFTCAP, y.long()),
        softcap=SOFTCAP,
    ),
    cross_entropy(
        "smoothing",
        lambda f, x, y: f.cross_entropy(x, y.long(), label_smoothing=0.1),
        smoothing=0.1,
    ),
    cross_entropy(
        "unreduced",
        lambda f, x, y: f.cross_entropy(x, y.long(), reduction="none"),
        reduction="none",
    ),
    through_autograd(CROSS_ENTROPY),
]
SOFT = loss("softmax_cross_entropy", lambda f, x, y: f.cross_entropy(x, y), draw_normal, draw_probs)
HL_GAUSS = benchmark_row("histogram", "hl_gauss_loss")

ROWS = [
    *sizes(SQUARED, 1, 8, 12, 16, 20, fewer=2),
    *dtypes(SQUARED),
    *dtypes(SIGMOID, "float32", "bfloat16", "float64"),
    *layouts(SQUARED),
    point(UNREDUCED, "unreduced"),
    *(point(through_autograd(SQUARED), fewer=fewer) for fewer in (10, 0)),
    weighted("weight_each", 1024, draw_fractions),
    *(
        weighted("weight_by_row", n, lambda rng, s: draw_fractions(rng, (s[0], 1)))
        for n in (3, 1024)
    ),
    *(
        weighted("weight_by_column", n, constants=[np.linspace(1, 2, n, dtype=np.float32)])
        for n in (3, 1024)
    ),
    *thread_counts(SQUARED, (2**16,), (2**22,)),
    *lengths(CROSS_ENTROPY, 2, 3, 10, 33, fewer=2),
    *lengths(CROSS_ENTROPY, 100, 257, 1000, 2049, 4096, 10001, 32000, 50257, 2**17, 2**18, 2**20),
    *lengths(CROSS_ENTROPY, 10, 1000, 4096, 32000, 50257, 151936, 2**18, dtype="bfloat16"),
    *lengths(CROSS_ENTROPY, 10, 1000, 50257, fewer=1, dtype="float64"),
    *sizes(CROSS_ENTROPY, 0, 5, 8, inner=(1024,), fewer=2, memory=32),
    *(shaped(CROSS_ENTROPY, {"cuda": (rows, 2**17)}) for rows in (1, 16)),
    *layouts(CROSS_ENTROPY),
    *layouts(CROSS_ENTROPY, 2**15),
    *(point(row, "", length) for row in CROSS_ENTROPY_OPTIONS for length in (1000, 2**17)),
    point(through_autograd(CROSS_ENTROPY), "", 10, fewer=10),
    *map(class_weighted, (10, 1000, 2**17)),
    *thread_counts(CROSS_ENTROPY, (64, 1000), (4096, 1000), (1, 2**20)),
    *lengths(SOFT, 10, 1000, 50257, fewer=1),
    *(point(HL_GAUSS, "", 128, fewer) for fewer in (10, 2)),
    *(
        shaped(ctc.row("ctc_loss", shape, labels), {"cpu": (1, *shape[1:]), "cuda": shape})
        for shape, labels in [((1, 50, 29), 10), ((512, 100, 29), 20), ((4, 2000, 29), 600)]
    ),
]
