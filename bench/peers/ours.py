"""samebits itself, through its public Python functions."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import samebits as sb

from ..devices import threads
from ..model import Call, Contender, Function, Work
from .pytorch import as_tensor

KEY = sb.key(42)


def ours(function: Function, name: str = "samebits") -> list[Contender]:
    def prepare(work: Work) -> Call:
        return Call(partial(function, work.out, *work.inputs), work.device.wait)

    return [Contender(name, prepare)]


def ours_checked(function: Function) -> list[Contender]:
    """For ops that check values inside tensors; `function` passes its keywords on.

    To raise for those on a GPU, a call has to wait for it, which no peer does. So the call that is
    judged there runs the same checks into a status tensor, and the waiting one is shown beside it.
    """

    def prepare(work: Work) -> Call:
        status = work.device.zeros((2,), "int64")
        run = partial(function, work.out, *work.inputs, check=False, status=status)
        return Call(run, work.device.wait)

    return [
        Contender("samebits status=", prepare, ("cuda",)),
        *ours(partial(function, check=True), "samebits check=True"),
    ]


def ours_in_torch(function: Function) -> list[Contender]:
    """The function takes samebits.torch first, and PyTorch's tensors."""

    def prepare(work: Work) -> Call:
        tensors = map(as_tensor, (work.out, *work.inputs))
        return Call(partial(function, import_module("samebits.torch"), *tensors), work.device.wait)

    return [Contender("samebits.torch", prepare)]


def on_threads(contender: Contender, count: int) -> list[Contender]:
    def prepare(work: Work) -> Call:
        return replace(contender.prepare(work), scope=partial(threads, count))

    return [Contender(f"samebits, {count} threads", prepare, ("cpu",))]
