"""samebits.torch against PyTorch's own calls, on 256 elements."""

from ..model import Case, Function, Row
from ..peers.ours import KEY, ours_in_torch
from ..peers.pytorch import torch_eager
from .samplers import NORMAL, UNIFORM

SMALL = dict.fromkeys(("cpu", "cuda"), Case((256,), 1 / 2))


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
