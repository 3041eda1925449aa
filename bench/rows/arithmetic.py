"""Sums, softmax, layer norm and AdamW, beside PyTorch's own kernels. All but the last take both
passes, as PyTorch's calls under enable(exact=True)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

from ..checks import ROUNDING, require_close
from ..inputs import draw_fractions, draw_normal
from ..model import Call, Case, Check, Contender, Function, Row, Sample, Shape, Work
from ..peers.pytorch import as_tensor, prepare


def prepare_passes(forward: Function, vectors: int, work: Work) -> Call:
    """`forward` takes torch, x, and so many vectors of ones, such as weights."""

    def run(torch: Any, _: Any, *__: Any) -> Any:
        y = forward(torch, *inputs)
        gradients = torch.autograd.grad(y, inputs, arriving if y.shape == x.shape else y)
        return (y, gradients[0]) if y.shape == x.shape else y

    x, arriving = map(as_tensor, work.inputs)
    ones = (x.new_ones(x.shape[-1]) for _ in range(vectors))
    inputs = [each.detach().requires_grad_() for each in (x, *ones)]
    # Entering enable() stirs up malloc's heap, and the next few outputs land on fresh pages.
    return replace(prepare(run, work, compiled=False), warm_ups=8)


def layer(
    name: str, sizes: Sequence[Shape], forward: Function, check: Check, vectors: int = 0
) -> Row:
    theirs = partial(prepare_passes, forward, vectors)

    def own(work: Work) -> Call:
        scope = partial(import_module("samebits.torch").enable, exact=True)
        return replace(theirs(work), scope=scope)

    return Row(
        f"exact_{name}",
        {device: Case(shape, 1) for device, shape in zip(("cpu", "cuda"), sizes, strict=True)},
        [Contender("samebits.torch.enable", own)],
        [[Contender("PyTorch", theirs)]],
        check,
        inputs=[draw_fractions, draw_normal],
    )


def check_sum(
    axis: int | None, outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work
) -> None:
    repeats = 1 if axis == 1 else len(work.inputs[0]) / len(inputs[0])
    require_close("sum", outputs[0], inputs[0].sum(axis) * repeats)


def sum_row(name: str, axis: int | None) -> Row:
    sizes = (2**12, 768), (2**17, 768)
    row = layer(name, sizes, lambda _, x: x.sum(axis), partial(check_sum, axis))
    return replace(row, out_axes=slice(1, None) if axis == 0 else slice(1))


def check_softmax(log: bool, outputs: Sequence[Sample], inputs: Sequence[Sample], _: Work) -> None:
    p, grad = special.softmax(inputs[0], -1), inputs[1]
    weighed = grad if log else grad * p
    require_close("result", outputs[0], np.log(p) if log else p)
    require_close("gradient", outputs[1], weighed - p * weighed.sum(-1, keepdims=True))


def check_norm(outputs: Sequence[Sample], inputs: Sequence[Sample], _: Work) -> None:
    (x, grad), mean = inputs, partial(np.mean, axis=-1, keepdims=True)
    spread = np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    y = (x - mean(x)) / spread
    require_close("result", outputs[0], y + 1)
    require_close("gradient", outputs[1], (grad - mean(grad) - y * mean(grad * y)) / spread)


ADAM = {"lr": 0.125, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.125}


def prepare_adam(is_ours: bool, work: Work) -> Call:
    """Each call is a first step, but only the very first starts from zeros, and is verified."""
    param, grad = map(as_tensor, work.inputs)
    state = param.clone(), param.new_zeros(param.shape), param.new_zeros(param.shape)
    outputs = dict(zip(("out", "exp_avg_out", "exp_avg_sq_out"), state, strict=True))
    lists = [[each] for each in (state[0], grad, *state[1:])]
    step, ours = param.new_ones(()).float(), import_module("samebits.torch").adam_step

    def run(torch: Any, *_: Any) -> Any:
        if is_ours:
            ours(*state, grad, step, **ADAM, **outputs)
        else:
            torch._fused_adamw_(*lists, [], [step], **ADAM, amsgrad=False, maximize=False)
        return state[0]

    return prepare(run, work, compiled=False)


def check_adam(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    (param, grad), lr = inputs, ADAM["lr"]
    moved = param * (1 - lr * ADAM["weight_decay"]) - lr * grad / (abs(grad) + ADAM["eps"])
    require_close("param", outputs[0], moved, ROUNDING.get(work.dtype, 1e-4))


ROWS = [
    sum_row("sum", None),
    sum_row("sum_rows", 1),
    sum_row("sum_columns", 0),
    layer(
        "softmax",
        [(2**12, 512), (96 * 1024, 512)],
        lambda _, x: x.softmax(-1),
        partial(check_softmax, False),
    ),
    layer(
        "log_softmax",
        [(2**5, 50257), (2**11, 50257)],
        lambda _, x: x.log_softmax(-1),
        partial(check_softmax, True),
    ),
    layer(
        "layer_norm",
        [(2**12, 768), (2**16, 768)],
        lambda torch, x, *vectors: torch.layer_norm(x, x.shape[-1:], *vectors),
        check_norm,
        vectors=2,
    ),
    Row(
        "exact_adamw",
        {"cpu": Case((2**22,), 1), "cuda": Case((2**26,), 1)},
        [Contender("samebits.torch", partial(prepare_adam, True))],
        [[Contender("PyTorch fused", partial(prepare_adam, False))]],
        check_adam,
        inputs=[draw_normal, draw_normal],
    ),
]
