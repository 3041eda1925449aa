"""Runs one row: makes its tensors, verifies every contender, times them and judges the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from .devices import Device, to_host
from .memory import MemoryLimit
from .model import Call, Case, Contender, Row, Shape, Work
from .timing import Timing, time_alternately

BLOCK_ELEMENTS = 2**19


@dataclass
class Result:
    name: str
    dtype: str
    case: Case
    ours: str
    timings: dict[str, Timing] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # Libraries that are not installed.
    broken: bool = False  # One of our own calls raised or was wrong.
    fastest_peer: str | None = None
    ratio: float | None = None
    share: float | None = None
    met: bool | None = None  # None if there was nothing to compare.


def block_length(shape: Shape) -> int:
    if math.prod(shape) <= BLOCK_ELEMENTS:
        return shape[0]
    return math.gcd(shape[0], max(1, BLOCK_ELEMENTS // math.prod(shape[1:])))


def make_work(row: Row, shape: Shape, device: Device) -> Work:
    rng = np.random.default_rng(0)
    length = block_length(shape)
    blocks = [draw(rng, (length, *shape[1:])) for draw in row.inputs]
    times = shape[0] // length
    inputs = [device.repeat(x, times, row.dtype if x.dtype.kind == "f" else None) for x in blocks]
    constants = [device.repeat(constant, 1) for constant in row.constants]
    out = device.zeros(shape[1:] if row.reduces else shape, row.out_dtype or row.dtype)
    return Work(device, row.dtype, out, inputs + constants)


def verifier(row: Row, work: Work) -> Callable[[Call], None]:
    """The sample reaches from the first row to the last, and holds each row of the inputs' block
    once. So a mean over it is the mean over the whole, and a reduced loss can be checked too."""
    shape = row.cases[work.device.kind].shape
    rows, length = shape[0], block_length(shape)
    index = np.arange(length) + length * np.linspace(0, rows // length - 1, length).astype(int)
    inputs = [to_host(tensor[index]) for tensor in work.inputs[: len(row.inputs)]]

    def verify(call: Call) -> None:
        # Nobody passes on what the last contender wrote.
        work.out[...] = -1 if row.out_dtype else math.nan
        work.device.wait()
        with call.scope():
            result = call.run()
            call.wait()
            outputs = result if isinstance(result, tuple) else (result,)
            samples = (x[index] if x.ndim and not row.reduces else x for x in outputs)
            row.check([to_host(x) for x in samples], inputs, work)

    return verify


def judge(result: Result, peers: list[Contender], least_seconds: float) -> None:
    case, timings = result.case, result.timings
    if result.broken:
        result.met = False
        return
    seconds = timings[result.ours].seconds
    result.share = least_seconds / seconds
    counted = [
        name
        for name in (peer.name for peer in peers)
        if name in timings and name.startswith(case.against) and not name.startswith(case.ignoring)
    ]
    if counted:
        result.fastest_peer = min(counted, key=lambda name: timings[name].seconds)
        result.ratio = timings[result.fastest_peer].seconds / seconds
        result.met = result.ratio >= case.ratio and result.share >= case.share


def measure(
    row: Row, device: Device, limit: MemoryLimit, repeats: int, skipped: tuple[str, ...]
) -> Result:
    case = row.cases[device.kind]
    ours = [c for c in row.ours if device.kind in c.devices]
    peers = [c for c in chain(*row.peers) if device.kind in c.devices]
    peers = [c for c in peers if not c.name.startswith(skipped)]
    result = Result(row.name, row.dtype, case, ours[0].name)
    work = make_work(row, case.shape, device)
    verify = verifier(row, work)

    calls, errors = {}, {}
    for contender in ours + peers:
        try:
            call = contender.prepare(work)
            verify(call)
            calls[contender.name] = call
        except ModuleNotFoundError as error:
            result.missing.append(error.name or contender.name)
        except Exception as error:  # A peer may raise anything.
            errors[contender.name] = error

    result.timings, late_errors = time_alternately(calls, repeats)
    for name, failure in (errors | late_errors).items():
        result.failures[name] = f"{type(failure).__name__}: {failure}"
    result.broken = any(contender.name not in result.timings for contender in ours)
    judge(result, peers, limit.seconds(sum(x.nbytes for x in work.inputs), work.out.nbytes))
    return result
