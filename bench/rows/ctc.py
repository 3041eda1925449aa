"""CTC with its gradient, over characters and over word pieces. Sequences share their labels."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import samebits as sb

from ..checks import require_close
from ..inputs import draw_normal
from ..model import Case, Row, Sample, Shape, Work
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_eager


def in_torch(torch: Any, _out: Any, logits: Any, labels: Any) -> Any:
    batch, frames, _ = logits.shape
    logits = logits.detach().requires_grad_()
    losses = torch.nn.functional.ctc_loss(
        logits.log_softmax(-1).transpose(0, 1),
        labels.expand(batch, -1),
        [frames] * batch,
        [len(labels)] * batch,
        reduction="none",
    )
    return losses.detach(), torch.autograd.grad(losses.sum(), logits)[0]


def ours(out: Any, logits: Any, labels: Any, **checks: Any) -> Any:
    lengths = logits.shape[1], len(labels)
    return sb.ctc_loss(
        logits, labels, *lengths, reduction="none", grad=True, grad_out=out, **checks
    )


def check(labels: Any, outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    torch = import_module("torch")
    losses, gradient = in_torch(torch, None, torch.tensor(inputs[0]), torch.tensor(labels))
    require_close("loss", outputs[0], losses.numpy())
    # In float32, PyTorch's logarithms leave its gradient about two digits.
    require_close("gradient", outputs[1], gradient.numpy(), 2e-2)


def row(name: str, shape: Shape, count: int) -> Row:
    labels = np.random.default_rng(1).integers(1, shape[-1], count)
    return Row(
        name,
        {"cpu": Case((4, *shape[1:]), 1), "cuda": Case(shape, 1)},
        ours_checked(ours),
        [torch_eager(in_torch)],
        partial(check, labels),
        inputs=[draw_normal],
        constants=[labels],
    )


ROWS = [row("ctc_loss", (32, 1000, 29), 200), row("ctc_loss_word_pieces", (64, 500, 5000), 100)]
