"""samebits.torch against PyTorch's own calls, on 256 elements."""

from importlib import import_module
from typing import Any

from ..model import Case, Contender, Function, Row
from ..peers.ours import KEY
from ..peers.pytorch import prepare, torch_eager
from .samplers import NORMAL, UNIFORM

SMALL = dict.fromkeys(("cpu", "cuda"), Case((256,), 1 / 2))


def ours_in_torch(function: Function) -> list[Contender]:
    """The function takes samebits.torch and the output."""

    def ready(work: Any) -> Any:
        adapter = import_module("samebits.torch")
        return prepare(lambda _, out: function(adapter, out), work, compiled=False)

    return [Contender("samebits.torch", ready)]


ROWS = [
    Row(
        "small_torch_uniform",
        SMALL,
        ours_in_torch(lambda sbt, out: sbt.uniform(KEY, 256, device=out.device)),
        [torch_eager(lambda torch, out: torch.rand(256, device=out.device))],
        UNIFORM.check,
    ),
    Row(
        "small_torch_normal",
        SMALL,
        ours_in_torch(lambda sbt, out: sbt.normal(KEY, 256, device=out.device)),
        [torch_eager(lambda torch, out: torch.randn(256, device=out.device))],
        NORMAL.check,
    ),
    Row(
        "small_torch_fill",
        SMALL,
        ours_in_torch(lambda sbt, out: sbt.normal(KEY, out=out)),
        [torch_eager(lambda _, out: out.normal_())],
        NORMAL.check,
    ),
]
