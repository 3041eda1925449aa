"""Both passes through PyTorch's autograd, as a training script has them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from ..checks import require, require_close
from ..inputs import draw_labels, draw_normal
from ..model import Call, Case, Check, Contender, Function, Row, Sample, Shape, Work
from ..peers.ours import KEY
from ..peers.pytorch import as_tensor
from . import element_losses, row_losses, transforms


def both_passes(name: str, make_forward: Function) -> Contender:
    """`make_forward` takes torch and samebits.torch, and gives a function of the inputs."""

    def prepare(work: Work) -> Call:
        torch = import_module("torch")
        if work.device.kind == "cpu":
            torch.set_num_threads(1)
        forward = make_forward(torch, import_module("samebits.torch"))
        x, *others = map(as_tensor, work.inputs)
        x = x.detach().requires_grad_()
        arriving = torch.ones_like(forward(x, *others))

        def run() -> Any:
            y = forward(x, *others)
            return y, *torch.autograd.grad(y, x, arriving)

        return Call(run, work.device.wait)

    return Contender(name, prepare)


def row(
    name: str, shape: Shape, own: Function, theirs: Function, check: Check, *inputs: Any
) -> Row:
    return Row(
        f"autograd_{name}_{'x'.join(map(str, shape))}",
        dict.fromkeys(("cpu", "cuda"), Case(shape, 0.9)),
        [both_passes("samebits.torch", lambda _, sbt: own(sbt))],
        [[both_passes("PyTorch", lambda torch, _: theirs(torch))]],
        check,
        inputs=[draw_normal, *inputs],
    )


def cross_entropy(shape: Shape) -> Row:
    own, theirs = lambda sbt: sbt.cross_entropy, lambda torch: torch.nn.functional.cross_entropy
    made = row("cross_entropy", shape, own, theirs, row_losses.check, draw_labels)
    return replace(made, least_block=shape[0])


def prepare_liger(work: Work) -> Call:
    """It writes the gradient over the logits, so it gets a copy. Its first call is verified."""
    torch = import_module("torch")
    function = import_module("liger_kernel.ops.cross_entropy").LigerCrossEntropyFunction
    logits, labels = work.inputs[0].clone().requires_grad_(), work.inputs[1]

    def run() -> Any:
        loss = function.apply(logits, labels, None)[0]
        return loss, *torch.autograd.grad(loss, logits)

    return Call(run, work.device.wait)


def compiled_cross_entropy(torch: Any, _: Any) -> Any:
    def loss(logits: Any, labels: Any) -> Any:
        return torch.nn.functional.cross_entropy(logits.float(), labels)

    return torch.compile(loss, fullgraph=True, dynamic=False, options={"compile_threads": 1})


def vocabulary(shape: Shape) -> Row:
    return replace(
        cross_entropy(shape),
        cases={"cuda": Case(shape, 1.35, row_bytes=64)},
        peers=[
            [both_passes("torch.compile", compiled_cross_entropy)],
            [Contender("Liger", prepare_liger)],
        ],
        dtype="bfloat16",
        least_block=1,
    )


def check_dropout(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    out, gradient = outputs
    transforms.check_dropout([out], inputs, work)
    require(((gradient == 0) == (out == 0)).all(), "the two passes have different masks")
    require_close("gradient", gradient[out != 0], 1 / (1 - transforms.P), 1e-6)


def dropout(name: str, shape: Shape, key: Any) -> Row:
    return row(
        name,
        shape,
        lambda sbt: sbt.nn.Dropout(transforms.P, key),
        lambda torch: torch.nn.Dropout(transforms.P),
        check_dropout,
    )


ROWS = [
    cross_entropy((256, 10)),
    cross_entropy((1024, 1000)),
    vocabulary((4096, 131072)),
    vocabulary((8192, 50257)),
    row(
        "squared_loss",
        (1024,),
        lambda sbt: sbt.squared_loss,
        lambda torch: torch.nn.functional.mse_loss,
        partial(element_losses.check_loss, element_losses.LOSSES["squared_loss"]),
        draw_normal,
    ),
    dropout("dropout", (64, 512), None),
    dropout("dropout", (8, 1024, 768), None),
    dropout("keyed_dropout", (64, 512), KEY),
]
