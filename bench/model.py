"""What a row of the benchmark is made of."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .devices import Device

Shape = tuple[int, ...]
Sample = NDArray[np.float64]
Function = Callable[..., Any]

# Takes samples of the outputs and of the inputs, and the work that they are from. Raises if wrong.
Check = Callable[[Sequence[Sample], Sequence[Sample], "Work"], None]


@dataclass(frozen=True)
class Work:
    """The tensors that all contenders of a row share."""

    device: Device
    dtype: str
    out: Any
    inputs: Sequence[Any]


@dataclass(frozen=True)
class Call:
    """A contender that is ready to run."""

    run: Callable[[], Any]  # Returns an output or a tuple of them, and need not wait.
    wait: Callable[[], object]
    scope: Callable[[], AbstractContextManager[object]] = nullcontext  # Settings, held untimed.
    warm_ups: int = 1  # Untimed calls before each batch.
    rival: bool = False  # One of the peers whose fastest sets the ratio.


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[Work], Call]
    devices: Sequence[str] = ("cpu", "cuda")
    check: Check | None = None  # In place of the row's, for a peer that computes something else.


@dataclass(frozen=True)
class Case:
    """A row's size and target on one device."""

    shape: Shape
    ratio: float
    share: float = 0  # Of the memory limit.
    ignoring: tuple[str, ...] = ()  # How the names start of peers that the target leaves out.
    against: tuple[str, ...] = ("",)  # Likewise, of those that it counts.
    memory: int = 0  # The bytes that a call may allocate for each further entry of the first axis.
    row_bytes: int = 0  # If not 0, the most that it may allocate for each, beyond its large output.
    extra_seconds: float = 0  # If not 0, the most that a call may take beyond the peer's time.


@dataclass(frozen=True)
class Row:
    """One workload. Its functions take the output, then the inputs, then the constants."""

    name: str
    cases: Mapping[str, Case]
    ours: Sequence[Contender]  # The first is the one that is judged.
    peers: Sequence[Sequence[Contender]]
    check: Check
    dtype: str = "float32"
    # Each draws a block of the given shape, which is repeated along the first axis. Floats are
    # converted to `dtype`.
    inputs: Sequence[Callable[[np.random.Generator, Shape], NDArray[Any]]] = ()
    constants: Sequence[NDArray[Any]] = ()
    out_dtype: str | None = None  # An integer dtype, where the output does not have `dtype`.
    out_axes: slice = field(default_factory=lambda: slice(None))  # Of the case's shape.
    reads: int = 1  # How often the inputs must be read, for the memory limit.
    least_block: int = 1  # Entries along the first axis that the check needs.
    # Takes a function from shapes to zeros, and the case's shape. It lays out every tensor that has
    # that shape.
    layout: Callable[[Function, Shape], Any] | None = None

    def peers_named(self, *starts: str) -> list[Contender]:
        return [peer for group in self.peers for peer in group if peer.name.startswith(starts)]


@dataclass(frozen=True)
class Effort:
    """What a run spends on each row."""

    repeats: int
    batch_seconds: float
    block_elements: int  # So many inputs are drawn, and so many outputs verified.
