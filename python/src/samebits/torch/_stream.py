"""Gives each random call its key and its place in the full tensor, in graphs too.

The nth key of the stream is the same on a CPU and a GPU. A Source may choose another key for it.
"""

import contextlib
import math
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch.compiler import is_dynamo_compiling

from .._keys import Key
from . import _replays
from ._conversions import constant_for_dynamo
from ._onnx import is_exporting
from ._ordered import define_ordered, library
from ._table import ops
from ._tickets import MOST_PARTS, has_had_parts, take, take_from

Place = dict[str, Any]
"""The arguments shape, at and origin of an op. It is empty for a whole tensor. Never change one."""
_WHOLE: Place = {}
_CPU = torch.device("cpu")
_TRACERS = tuple(torch._C._TorchDispatchModeKey.__members__.values())
_MOST_ELEMENTS = 2**48  # of any op


class Source:
    """Turns tickets into keys. A compiled graph finds it by `handle`, so layers can share code."""

    def __init__(self) -> None:
        self.handle, _sources[id(self)] = torch.tensor([id(self)], device="cpu"), self

    def key_for(self, ticket: int, part: Any) -> Key:
        """`part` tells a call's place in a full tensor, or is None if it has a key of its own."""
        raise NotImplementedError

    def advance(self) -> None:
        """Ends a training step."""


class _Thread(threading.local):
    shard: Any = None


_sources: weakref.WeakValueDictionary[int, Source] = weakref.WeakValueDictionary()
thread = _Thread()


@contextlib.contextmanager
def as_shard(full: Any, start: Any) -> Iterator[None]:
    """Inside, this thread draws the block at `start` of a tensor of shape `full`."""
    before, thread.shard = thread.shard, (tuple(full), tuple(start))
    try:
        yield
    finally:
        thread.shard = before


def _is_captured(x: torch.Tensor) -> Any:
    # The default stream cannot be captured, and asking CUDA costs more than the rest of a draw.
    off_default = torch._C._cuda_getCurrentRawStream(x.get_device())
    return off_default and torch.cuda.is_current_stream_capturing()


def is_watched() -> Any:
    """By a tracer or a transform. Other modes must not see a draw: that of a selective checkpoint
    would keep its key, and the recomputation would then take the wrong tickets."""
    return (
        is_dynamo_compiling()
        or _are_functorch_transforms_active()
        or (_len_torch_dispatch_stack() and any(map(torch._C._get_dispatch_mode, _TRACERS)))
    )


def _watched_like(x: torch.Tensor, maps: bool = True) -> torch.Tensor:
    """vmap batches or refuses a random tensor, as its `randomness` says. This one draws nothing."""
    make = torch.rand if maps and _are_functorch_transforms_active() else torch.empty
    return make(0, device="meta").new_empty(0, device=x.device)


def _slices(start: Any, shape: Any) -> tuple[slice, ...]:
    return tuple([slice(first, first + n) for first, n in zip(start, shape, strict=True)])


def _full_and_start(shape: Any) -> Any:
    return thread.shard or (shape, [0] * len(shape))


def _place_at(shape: Any, part: int, parts: int) -> Place:
    full, start = _full_and_start(shape)
    if not full:
        return _WHOLE
    start = start[0] + part * full[0], *start[1:]
    return {"shape": (parts * full[0], *full[1:]), "at": _slices(start, shape)}


def with_room_for_parts(full: Any) -> tuple[Any, ...]:
    """A graph learns its part only when it runs, so its full tensor has room for any part."""
    size = math.prod(full)
    parts = MOST_PARTS if size <= _MOST_ELEMENTS // MOST_PARTS else _MOST_ELEMENTS // size
    return parts * full[0], *full[1:]


def _place_from(shape: Any, origin: torch.Tensor) -> Place:
    full, start = _full_and_start(shape)
    if not full:
        return _WHOLE
    return {"shape": with_room_for_parts(full), "at": _slices(start, shape), "origin": origin}


def _captured_key_and_origin(device: Any, full: Any, generator: Any) -> Any:
    def words() -> list[int]:
        key, part, _ = take() if generator is None else take_from(generator)
        first = part * full[0] if full else 0
        return [*key._words, first % 2**32, first >> 32, *[0] * 2 * len(full[1:])]

    ticket = take()[0].seed if generator is None else None
    found = _replays.at_replay(words, 6 + 2 * len(full[1:]), ticket, device)
    return found[:4], found[4:].view(torch.int64)


def draw_now(x: torch.Tensor, generator: Any = None, shape: Any = None) -> tuple[Any, Place]:
    """As `draw`, for a kernel below autograd, which has real tensors and may have a generator."""
    if generator is not None and (generator.device == _CPU) != x.is_cpu:
        needed, found = x.device.type, generator.device.type
        raise RuntimeError(f"Expected a '{needed}' device type for generator but found '{found}'")
    if x.is_cuda and _is_captured(x):
        shape = x.shape if shape is None else shape
        key, origin = _captured_key_and_origin(x.device, _full_and_start(shape)[0], generator)
        return key, _place_from(shape, origin)
    key, part, parts = take() if generator is None else take_from(generator)
    if parts == 1 and thread.shard is None:
        return key, _WHOLE
    return key, _place_at(x.shape if shape is None else shape, part, parts)


def draw(x: torch.Tensor, shape: Any = None) -> tuple[Any, Place]:
    """The key and the place of one call on x's device, whose result has `shape`, or x's own.

    The key is a Key, or a tensor where a graph may run the call again.
    """
    if not is_watched():
        return (Key(0), _WHOLE) if x.is_meta else draw_now(x, None, shape)
    shape = x.shape if shape is None else shape
    if not has_had_parts():
        return next_key(x), _WHOLE if thread.shard is None else _place_at(shape, 0, 1)
    key, origin = torch.ops.samebits._next_draw(_watched_like(x), _full_and_start(shape)[0])
    return key, _place_from(shape, origin)


def block_of(place: Place, shape: Any, start: Any, extents: Any) -> Place:
    """The place of a block within a call that has this place and shape."""
    if place:
        start = [each.start + first for each, first in zip(place["at"], start, strict=True)]
    return {"shape": shape, **place, "at": _slices(start, extents)}


@constant_for_dynamo
def leaves_process() -> bool:
    """Whether torch.export is tracing. Some versions of Dynamo would say so for torch.compile."""
    return bool(torch.compiler.is_exporting())


def _key_now(x: torch.Tensor, source: Source | None, part: Any) -> Any:
    def take_key() -> Key:
        key = take()[0]
        return key if source is None else source.key_for(key.seed, part)

    if x.is_cuda and _is_captured(x):
        return _replays.at_replay(lambda: take_key()._words, 4, take()[0].seed, x.device)
    return Key(0) if x.is_meta else take_key()


def next_key(x: torch.Tensor, source: Source | None = None, part: Any = ()) -> Any:
    """As `draw`, for a call that knows its own place."""
    if is_watched():
        handle = None if source is None or leaves_process() else source.handle
        return torch.ops.samebits._next_key(_watched_like(x, part is not None), handle, part)
    return _key_now(x, source, part)


def advance_sources(sources: list[Source]) -> None:
    """In order with the draws, in compiled and captured graphs too."""
    if sources and is_dynamo_compiling():
        torch.ops.samebits._advance([source.handle for source in sources])
        return
    for source in sources:
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            _replays.capture().actions.append(source.advance)
        else:
            source.advance()


def _advance(handles: list[torch.Tensor]) -> None:
    advance_sources([_sources[handle.item()] for handle in handles])


def key_tensor(key: Any, device: Any) -> Any:
    is_key = isinstance(key, Key)
    return _replays.tensor_of(key._words).to(device, non_blocking=True) if is_key else key


def _next_key(like: torch.Tensor, handle: Any, part: Any) -> Any:
    source = None if handle is None else _sources[handle.item()]
    return key_tensor(_key_now(like, source, part if part is None else tuple(part)), like.device)


def _next_draw(like: torch.Tensor, full: list[int]) -> Any:
    if like.is_cuda and _is_captured(like):
        return tuple(each.clone() for each in _captured_key_and_origin(like.device, full, None))
    key, part, _ = take()
    origin = like.new_zeros(len(full) or 1, dtype=torch.int64)
    if part and full:
        origin[0].fill_(part * full[0])
    return key_tensor(key, like.device), origin


def _fake_key(like: torch.Tensor, *_: Any) -> torch.Tensor:
    if is_exporting():
        raise NotImplementedError("Dropout: ONNX has no stream; needs eval(), or a key per call")
    return like.new_empty(4, dtype=torch.int32)


def _fake_draw(like: torch.Tensor, full: list[int]) -> Any:
    return _fake_key(like), like.new_empty(len(full) or 1, dtype=torch.int64)


def _split(key: torch.Tensor, info: Any) -> Any:
    return ops["split"](key, max(info.batch_size, 1))[: info.batch_size]


def _key_for_each_example(info: Any, _: Any, *arguments: Any) -> Any:
    return _split(torch.ops.samebits._next_key(*arguments), info), 0


def _draw_for_each_example(info: Any, _: Any, *arguments: Any) -> Any:
    key, origin = torch.ops.samebits._next_draw(*arguments)
    return (_split(key, info), origin), (0, None)


define_ordered(
    "_next_key(Tensor like, Tensor? source, SymInt[]? part) -> Tensor", _next_key, _fake_key
)
define_ordered("_next_draw(Tensor like, SymInt[] full) -> (Tensor, Tensor)", _next_draw, _fake_draw)
define_ordered("_advance(Tensor[] sources) -> ()", _advance, lambda handles: None)
torch.library.register_vmap("samebits::_next_key", _key_for_each_example, lib=library)
torch.library.register_vmap("samebits::_next_draw", _draw_for_each_example, lib=library)
