"""The position of a stream, which lies in one of PyTorch's generators.

A call takes one number from its generator, which we call its ticket. Its key is the ticket and the
generator's seed. The default stream lies in the CPU's generator, whatever the call's device, so
manual_seed, fork_rng and checkpointing move it.
"""

import contextlib
import functools
import operator
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from .._keys import Key
from .._registry import ops
from ._conversions import constant_for_dynamo

MOST_PARTS = 2**16
_random = functools.partial(
    torch.library.get_kernel("aten::random_", "CPU").call_boxed,  # enable() does not reach it
    torch._C.DispatchKeySet(torch._C.DispatchKey.CPU),
)
_CPU, _default = torch.device("cpu"), torch.default_generator
_default_seed = _default.initial_seed
_pieces: dict[int, tuple[int, int, int]] = {}
"""The true seed, the part and the number of parts, by the seed that a step gives the generator.
So the part is restored with the generator's state, as when a checkpoint is recomputed."""


def _int64s(count: int) -> tuple[torch.Tensor, Any]:
    """A tensor and a view of it, made so that no mode or transform of PyTorch sees it."""
    array = np.empty(count, np.int64)
    with torch._C._DisableTorchDispatch(), torch._C._DisableFuncTorch():
        return torch.from_numpy(array), array.data


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.pair = _int64s(1)


_scratch = _Scratch()


class _Twister:
    """The tickets of a CPU generator with one seed, by number. A CUDA generator only counts."""

    BLOCK, LIMIT = 4096, 2**26  # going further would take long, after a call of set_offset

    def __init__(self, seed: int) -> None:
        self.starts, self.block = [torch.Generator().manual_seed(seed)], -1
        self.tensor, self.tickets = _int64s(self.BLOCK)

    def ticket(self, number: int) -> Any:
        if number >= self.LIMIT:
            return number
        block, index = divmod(number, self.BLOCK)
        while self.block != block:
            self.block = min(block, len(self.starts) - 1)
            generator = self.starts[self.block].clone_state()
            _random(self.tensor, generator=generator)
            self.starts[self.block + 1 : self.block + 2] = [generator]
        return self.tickets[index]


_twister, _cuda_lock = functools.lru_cache(256)(_Twister), threading.Lock()


def take() -> tuple[Key, int, int]:
    """The default stream's next key, with the part and the number of parts of its step."""
    tensor, drawn = _scratch.pair
    _random(tensor)
    ticket, seed = drawn[0], _default_seed()
    if seed in _pieces:
        seed, part, parts = _pieces[seed]
        return Key(ticket, seed), part, parts
    return Key(ticket, seed), 0, 1


def take_from(generator: Any) -> tuple[Key, int, int]:
    """The same for any generator. No step affects one of the user's own."""
    if generator.device == _CPU:
        if generator._cdata == _default._cdata:
            return take()
        tensor, drawn = _scratch.pair
        _random(tensor, generator=generator)
        return Key(drawn[0], generator.initial_seed()), 0, 1
    if generator._cdata in [each._cdata for each in torch.cuda.default_generators]:
        return take()
    with _cuda_lock:
        seed, offset = generator.initial_seed(), generator.get_offset()
        generator.set_offset(offset + 4)  # the least that PyTorch allows
        return Key(_twister(seed).ticket(offset // 4), seed), 0, 1


_steps = [(0, 0, 1)]


def current_part() -> tuple[int, int, int]:
    """The n, part and parts of the innermost step. Steps of one part all count as step 0."""
    return _steps[-1] if _steps[-1][2] > 1 else _steps[0]


@constant_for_dynamo
def has_had_parts() -> bool:
    """Whether a step has had several. Until then graphs do not read their part, which is faster."""
    return bool(_pieces)


on_first_parts: list[Callable[[], None]] = []


def _add_piece(shown: int, *piece: Any) -> None:
    is_first, _pieces[shown] = not _pieces, piece
    if is_first:
        for tell in on_first_parts:
            tell()
        if "torch._dynamo" in sys.modules:
            torch.compiler.reset()


@contextlib.contextmanager
def step(n: int, part: int = 0, parts: int = 1) -> Iterator[None]:
    """Makes the draws inside a `with` block depend only on the seed, on n and on their order.

    With several `parts`, each random tensor is piece number `part` of a larger one, which is cut
    equally along its first axis. Ranks or micro-batches then get the draws of one large batch.
    Leaving the block puts the random state back as it was.
    """
    for name, value in {"n": n, "part": part, "parts": parts}.items():
        if not hasattr(value, "__index__"):
            raise TypeError(f"step: {name} has type {type(value).__name__}; needs an integer")
    n, part, parts = map(operator.index, (n, part, parts))
    if not 0 <= part < parts <= MOST_PARTS:
        needs = f"0 <= part < parts <= {MOST_PARTS}"
        raise ValueError(f"step: part is {part} and parts is {parts}; needs {needs}")
    shown = seed = _pieces.get(_default_seed(), [_default_seed()])[0]
    key = Key(seed).fold_in("step")
    if parts > 1:
        shown = key.fold_in(parts).fold_in(part).seed
        _add_piece(shown, seed, part, parts)
    # Seeding keeps only 32 bits, so we write the Mersenne twister's 624 words ourselves.
    before, state = _default.get_state(), torch.Generator().manual_seed(shown).get_state()
    state.numpy().view(np.uint64)[3 : 3 + 624] = ops["bits"](key.fold_in(n), 624)
    _default.set_state(state)
    _steps.append((n, part, parts))
    try:
        yield
    finally:
        _steps.pop()
        _default.set_state(before)
