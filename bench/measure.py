"""Runs one row: makes its tensors, verifies every contender, times them and judges the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .devices import Device, to_host
from .memory import MemoryLimit
from .model import Call, Case, Check, Contender, Effort, Row, Shape, Work
from .timing import Timing, time_alternately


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
    out_of_cache: bool = False
    extra_bytes: int = (
        0  # What our call allocates: its workspace, and outputs that it is not given.
    )
    fastest_peer: str | None = None
    ratio: float | None = None
    share: float | None = None
    row_bytes: float | None = None  # Where the case has a limit for them.
    met: bool | None = None  # None if there was nothing to compare.


def block_length(row: Row, shape: Shape, effort: Effort) -> int:
    if math.prod(shape) <= effort.block_elements:
        return shape[0]
    fitting = max(row.least_block, effort.block_elements // math.prod(shape[1:]))
    return math.gcd(shape[0], 1 << (fitting.bit_length() - 1))


def make_work(row: Row, device: Device, length: int) -> Work:
    shape, rng = row.cases[device.kind].shape, np.random.default_rng(0)

    def laid_out(tensor: Any, dtype: str) -> Any:
        if not row.layout or tensor.shape != shape:
            return tensor
        copy = row.layout(partial(device.zeros, dtype=dtype), shape)
        copy[...] = tensor
        return copy

    def repeated(block: NDArray[Any]) -> Any:
        dtype = row.dtype if block.dtype.kind == "f" else block.dtype.name
        return laid_out(device.repeat(block, shape[0] // length, dtype), dtype)

    inputs = [repeated(draw(rng, (length, *shape[1:]))) for draw in row.inputs]
    constants = [device.repeat(constant, 1) for constant in row.constants]
    dtype = row.out_dtype or row.dtype
    out = laid_out(device.zeros(shape[row.out_axes], dtype), dtype)
    return Work(device, row.dtype, out, inputs + constants)


def verifier(row: Row, work: Work, length: int) -> Callable[[Call, Check], None]:
    """The sample reaches from the first row to the last, and holds each row of the inputs' block
    once. So a mean over it is the mean over the whole, and a reduced loss can be checked too."""
    rows = row.cases[work.device.kind].shape[0]
    index = np.arange(length) + length * np.linspace(0, rows // length - 1, length).astype(int)
    inputs = [to_host(tensor[index]) for tensor in work.inputs[: len(row.inputs)]]

    def verify(call: Call, check: Check) -> None:
        # Nobody passes on what the last contender wrote.
        work.out[...] = -1 if row.out_dtype else math.nan
        work.device.wait()
        with call.scope():
            result = call.run()
            call.wait()
            outputs = result if isinstance(result, tuple) else (result,)
            samples = (x[index] if x.ndim and not row.out_axes.start else x for x in outputs)
            check([to_host(x) for x in samples], inputs, work)

    return verify


def counted_peers(case: Case, peers: list[Contender]) -> list[str]:
    names = (peer.name for peer in peers)
    return [n for n in names if n.startswith(case.against) and not n.startswith(case.ignoring)]


def judge(result: Result, rivals: list[str], least_seconds: float) -> None:
    case, timings = result.case, result.timings
    if result.broken:
        result.met = False
        return
    seconds = timings[result.ours].seconds
    result.share = least_seconds / seconds
    if timed := [name for name in rivals if name in timings]:
        result.fastest_peer = min(timed, key=lambda name: timings[name].seconds)
        result.ratio = timings[result.fastest_peer].seconds / seconds
        result.met = result.ratio >= case.ratio and result.share >= case.share
        result.met &= (result.row_bytes or 0) <= case.row_bytes
        extra = seconds - timings[result.fastest_peer].seconds
        result.met &= extra <= (case.extra_seconds or math.inf)


def measure(
    row: Row, device: Device, limit: MemoryLimit, effort: Effort, skipped: tuple[str, ...]
) -> Result:
    case = row.cases[device.kind]
    ours = [c for c in row.ours if device.kind in c.devices]
    peers = [c for c in chain(*row.peers) if device.kind in c.devices]
    peers = [c for c in peers if not c.name.startswith(skipped)]
    result = Result(
        row.name, row.dtype if row.inputs else row.out_dtype or row.dtype, case, ours[0].name
    )
    length = block_length(row, case.shape, effort)
    work = make_work(row, device, length)
    verify = verifier(row, work, length)

    rivals = counted_peers(case, peers)
    calls, errors = {}, {}
    for contender in ours + peers:
        try:
            call = contender.prepare(work)
            verify(call, contender.check or row.check)
            calls[contender.name] = replace(call, rival=contender.name in rivals)
        except ModuleNotFoundError as error:
            result.missing.append(error.name or contender.name)
        except Exception as error:  # A peer may raise anything.
            errors[contender.name] = error

    result.timings, late_errors = time_alternately(calls, effort)
    for name, failure in (errors | late_errors).items():
        result.failures[name] = f"{type(failure).__name__}: {failure}"
    result.broken = any(contender.name not in result.timings for contender in ours)
    if not result.broken:
        with calls[result.ours].scope():
            result.extra_bytes = device.peak_bytes(calls[result.ours].run)
    read, written = sum(x.nbytes for x in work.inputs), work.out.nbytes
    if case.row_bytes and not result.broken:
        result.row_bytes = (result.extra_bytes - written) / case.shape[0]
    result.out_of_cache = read + written >= device.probe_bytes // 8
    judge(result, rivals, limit.seconds(row.reads * read, written))
    return result
