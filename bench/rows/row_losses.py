"""Cross entropy with its gradient.

Two peers get the gradient as a training script does, through autograd, into a tensor of their own.
One has it in closed form, and writes it where we do.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import ROUNDING, require_close
from ..devices import to_host
from ..inputs import draw_labels, draw_normal
from ..model import Call, Case, Contender, Row, Sample, Shape, Work
from ..peers.jax import jax_jit
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

SOFTCAP = 30.0


def check(
    outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work, softcap: float = 0
) -> None:
    """A constant after the inputs is the class weights."""
    (loss, gradient), (logits, labels) = outputs, inputs
    capped = softcap * np.tanh(logits / softcap) if softcap else logits
    slopes = 1 - (capped / softcap) ** 2 if softcap else 1
    table = to_host(work.inputs[2]) if work.inputs[2:] else np.ones(logits.shape[-1])
    log_softmax, weights = special.log_softmax(capped, -1), table[labels.astype(int)]
    chosen = labels[:, None] == np.arange(logits.shape[-1])
    tolerance = ROUNDING.get(work.dtype, 1e-4)
    require_close("loss", loss, np.average(-log_softmax[chosen], weights=weights), tolerance)
    shares = weights[:, None] / (weights.mean() * len(work.out))
    exact = (np.exp(log_softmax) - chosen) * slopes * shares
    require_close("gradient at the labels", gradient[chosen], exact[chosen], tolerance)
    require_close("gradient elsewhere", gradient[~chosen], exact[~chosen], tolerance)


def torch_loss(torch: Any, out: Any, logits: Any, labels: Any) -> Any:
    wide, labels = logits.float(), labels[:, None]
    lse = torch.logsumexp(wide, -1, keepdim=True)
    chosen = labels == torch.arange(logits.shape[-1], device=logits.device)
    gradient = ((wide - lse).exp() - chosen.float()) * (1 / len(logits))
    return (lse - wide.gather(-1, labels)).mean(), out.copy_(gradient)


def torch_autograd_loss(torch: Any, _out: Any, logits: Any, labels: Any) -> Any:
    def loss_of(x: Any) -> Any:
        return torch.nn.functional.cross_entropy(x.float(), labels)

    gradient, loss = torch.func.grad_and_value(loss_of)(logits)
    return loss, gradient


def jax_loss(jax: Any, _out: Any, logits: Any, labels: Any) -> Any:
    def loss_of(x: Any) -> Any:
        wide = x.astype("float32")
        chosen = jax.numpy.take_along_axis(wide, labels[:, None], -1)[:, 0]
        return (jax.nn.logsumexp(wide, -1) - chosen).mean()

    return jax.value_and_grad(loss_of)(logits)


def prepare_liger(work: Work) -> Call:
    """Its forward pass writes the gradient over the logits, so it gets a copy of them, and the
    backward pass, which would only scale that, is left out. The first call is the one verified."""
    function = import_module("liger_kernel.ops.cross_entropy").LigerCrossEntropyFunction
    logits, labels = work.inputs[0].clone().requires_grad_(), work.inputs[1]
    return Call(lambda: (function.apply(logits, labels, None)[0], logits), work.device.wait)


def our_loss(out: Any, logits: Any, labels: Any, *_unused: Any, **options: Any) -> Any:
    return sb.cross_entropy(logits, labels, grad=True, grad_out=out, **options)


def our_weighted_loss(out: Any, logits: Any, labels: Any, weights: Any, **checks: Any) -> Any:
    return our_loss(out, logits, labels, class_weights=weights, **checks)


def check_plain(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    check(outputs, inputs, replace(work, inputs=work.inputs[:2]))


def option_rows(dtype: str, shape: Shape) -> list[Row]:
    """An option may take 1.5 times as long as our own call without it."""
    suffix = "" if dtype == "float32" else f"_{dtype}"
    plain = replace(ours_checked(our_loss)[0], name="samebits, plain", check=check_plain)
    row = partial(
        Row,
        cases={"cuda": Case(shape, 1 / 1.5)},
        peers=[[plain]],
        dtype=dtype,
        inputs=[draw_normal, draw_labels],
    )
    return [
        row(
            f"cross_entropy_softcap{suffix}",
            ours=ours_checked(partial(our_loss, softcap=SOFTCAP)),
            check=partial(check, softcap=SOFTCAP),
        ),
        row(
            f"cross_entropy_class_weights{suffix}",
            ours=ours_checked(our_weighted_loss),
            check=check,
            constants=[np.linspace(1, 2, shape[1], dtype=np.float32)],
        ),
    ]


ROWS = [
    Row(
        name,
        cases,
        ours_checked(our_loss),
        [
            torch_eager(torch_autograd_loss),
            torch_compiled(torch_loss),
            torch_compiled(torch_autograd_loss, "torch.compile, autograd"),
            jax_jit(jax_loss),
            [Contender("Liger", prepare_liger, ("cuda",))],
        ],
        check,
        dtype,
        inputs=[draw_normal, draw_labels],
    )
    for name, dtype, cases in [
        ("cross_entropy", "float32", {"cpu": Case((256, 32768), 2)}),
        ("cross_entropy_bfloat16", "bfloat16", {"cuda": Case((4096, 131072), 1.4)}),
        *(
            (f"cross_entropy_{n}_classes", "float32", {"cuda": Case((2**24, n), 0, share=0.5)})
            for n in (2, 3, 10)
        ),
    ]
] + [*option_rows("float32", (2048, 131072)), *option_rows("bfloat16", (4096, 131072))]
