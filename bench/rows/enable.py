"""PyTorch's own random calls, with and without samebits.torch.enable()."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from ..model import Call, Case, Contender, Function, Row, Work
from ..peers.pytorch import prepare, torch_eager
from . import transforms
from .samplers import NORMAL, UNIFORM

SMALL = dict.fromkeys(("cpu", "cuda"), Case((256,), 0, extra_seconds=3e-6))
LARGE = {"cpu": Case((2**24,), 1.5), "cuda": Case((2**24,), 1.1)}
HUGE = {"cuda": Case((2**28,), 1.1)}


def prepare_enabled(function: Function, work: Work) -> Call:
    call = prepare(function, work, compiled=False)
    return replace(call, scope=import_module("samebits.torch").enable)


def row(name: str, cases: Any, like: Row, function: Function) -> Row:
    ours = [Contender("samebits.torch.enable", partial(prepare_enabled, function))]
    return Row(
        f"enable_{name}", cases, ours, [torch_eager(function)], like.check, inputs=like.inputs
    )


CALLS: dict[str, tuple[Row, Function]] = {
    "randn": (NORMAL, lambda torch, out: torch.randn(out.shape, device=out.device)),
    "normal_": (NORMAL, lambda _, out: out.normal_()),
    "dropout": (transforms.ROWS[0], lambda torch, _, x: torch.dropout(x, transforms.P, True)),
}
SIZES = {"small": SMALL, "large": LARGE, "huge": HUGE}
ROWS = [
    row("small_rand", SMALL, UNIFORM, lambda torch, out: torch.rand(out.shape, device=out.device)),
    *(row(f"{size}_{name}", SIZES[size], *CALLS[name]) for size in SIZES for name in CALLS),
]
