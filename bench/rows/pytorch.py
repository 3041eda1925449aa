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


def small(name: str, like: Row, own: Function, theirs: Function) -> Row:
    return Row(f"small_torch_{name}", SMALL, ours_in_torch(own), [torch_eager(theirs)], like.check)


def new_tensor(op: str, like: Row, peer: str) -> Row:
    return small(
        op,
        like,
        lambda sbt, out: sbt.ops[op](KEY, 256, device=out.device),
        lambda torch, out: getattr(torch, peer)(256, device=out.device),
    )


ROWS = [
    new_tensor("uniform", UNIFORM, "rand"),
    new_tensor("normal", NORMAL, "randn"),
    small("fill", NORMAL, lambda sbt, out: sbt.normal(KEY, out=out), lambda _, out: out.normal_()),
]
