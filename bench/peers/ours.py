"""samebits itself, through its public Python functions."""

from dataclasses import replace
from functools import partial

import samebits as sb

from ..devices import threads
from ..model import Call, Contender, Function, Work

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


def ours_threaded(function: Function, count: int) -> list[Contender]:
    def prepare(work: Work) -> Call:
        return replace(ours(function)[0].prepare(work), scope=partial(threads, count))

    return [Contender(f"samebits, {count} threads", prepare, ("cpu",))]
