"""Regression as classification.

The peers get the gradient in closed form, which is less work than their autograd does. One runs
as a training script has it, through autograd.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import require_close
from ..inputs import draw_normal
from ..model import Case, Row, Sample, Shape, Work
from ..peers.jax import jax_jit
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

BINS, LOW, HIGH, SIGMA_RATIO = 128, -5.0, 5.0, 0.75
EDGES = np.linspace(LOW, HIGH, BINS + 1)
SIGMA = SIGMA_RATIO * (HIGH - LOW) / BINS
KEYWORDS: dict[str, Any] = {"low": LOW, "high": HIGH, "bins": BINS, "sigma_ratio": SIGMA_RATIO}


def draw_targets(rng: np.random.Generator, shape: Shape) -> Sample:
    return rng.uniform(LOW, HIGH, shape[:-1])


def exact_probs(targets: Sample) -> Any:
    masses = np.diff(special.ndtr((EDGES - targets[:, None]) / SIGMA))
    return masses / masses.sum(-1, keepdims=True)


def check_probs(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    require_close("probabilities", outputs[0], exact_probs(inputs[0]))


def check_loss(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    (loss, gradient), (logits, targets) = outputs, inputs
    probs, log_softmax = exact_probs(targets), special.log_softmax(logits, -1)
    require_close("loss", loss, -(probs * log_softmax).sum(-1).mean())
    require_close("gradient", gradient, (np.exp(log_softmax) - probs) / len(work.out))


def masses_and_total(erf: Any, targets: Any, edges: Any) -> tuple[Any, Any]:
    cdf = erf((edges - targets[:, None]) * (1 / (SIGMA * math.sqrt(2))))
    return cdf[:, 1:] - cdf[:, :-1], cdf[:, -1:] - cdf[:, :1]


def torch_probs(torch: Any, out: Any, targets: Any, edges: Any) -> Any:
    return torch.div(*masses_and_total(torch.erf, targets, edges), out=out)


def torch_loss(torch: Any, out: Any, logits: Any, targets: Any, edges: Any) -> Any:
    probs = torch.div(*masses_and_total(torch.erf, targets, edges))
    log_softmax = torch.log_softmax(logits, -1)
    loss = -(probs * log_softmax).sum(-1).mean()
    return loss, torch.mul(log_softmax.exp() - probs, 1 / len(logits), out=out)


def torch_autograd_loss(torch: Any, _out: Any, logits: Any, targets: Any, edges: Any) -> Any:
    probs = torch.div(*masses_and_total(torch.erf, targets, edges))
    gradient, loss = torch.func.grad_and_value(torch.nn.functional.cross_entropy)(logits, probs)
    return loss, gradient


def jax_probs(jax: Any, _out: Any, targets: Any, edges: Any) -> Any:
    return jax.numpy.divide(*masses_and_total(jax.lax.erf, targets, edges))


def jax_loss(jax: Any, out: Any, logits: Any, targets: Any, edges: Any) -> Any:
    probs, log_softmax = jax_probs(jax, out, targets, edges), jax.nn.log_softmax(logits)
    loss = -(probs * log_softmax).sum(-1).mean()
    return loss, (jax.numpy.exp(log_softmax) - probs) / len(logits)


def our_loss(out: Any, logits: Any, targets: Any, _edges: Any, **checks: Any) -> Any:
    return sb.hl_gauss_loss(logits, targets, grad=True, grad_out=out, **KEYWORDS, **checks)


def our_probs(out: Any, targets: Any, _edges: Any, **checks: Any) -> Any:
    return sb.hl_gauss_probs(targets, out=out, **KEYWORDS, **checks)


ROWS = [
    Row(
        "hl_gauss_loss",
        {"cpu": Case((2**16, BINS), 5), "cuda": Case((2**20, BINS), 0, share=0.9)},
        ours_checked(our_loss),
        [
            torch_eager(torch_loss),
            torch_compiled(torch_loss),
            torch_compiled(torch_autograd_loss, "torch.compile, autograd"),
            jax_jit(jax_loss),
        ],
        check_loss,
        inputs=[draw_normal, draw_targets],
        constants=[EDGES.astype(np.float32)],
    ),
    Row(
        "hl_gauss_probs",
        {"cuda": Case((2**20, BINS), 0, share=0.9)},
        ours_checked(our_probs),
        [torch_eager(torch_probs), torch_compiled(torch_probs), jax_jit(jax_probs)],
        check_probs,
        inputs=[draw_targets],
        constants=[EDGES.astype(np.float32)],
    ),
]
