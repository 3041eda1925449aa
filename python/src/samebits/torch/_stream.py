"""One stream of keys for all devices, whose position PyTorch itself saves and restores.

Each call draws a ticket from PyTorch's CPU generator, whatever its device. So manual_seed, fork_rng
and checkpointing move the stream, and its nth key is the same on a CPU and a GPU. The ticket is the
key's seed, unless a Source chooses another key for it.
"""

import threading
import weakref
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch._library.effects import EffectType
from torch.compiler import is_dynamo_compiling
from torch.utils.checkpoint import CheckpointPolicy

from .._keys import Key
from . import _replays
from ._conversions import constant_for_dynamo
from ._onnx import is_exporting
from ._table import ops


class Source:
    """Turns tickets into keys. A compiled graph finds it by `handle`, so layers can share code."""

    def __init__(self) -> None:
        self.handle, _sources[id(self)] = torch.tensor([id(self)], device="cpu"), self

    def key_for(self, ticket: int, part: Any) -> Key:
        """`part` tells a call's place in a full tensor, or is None if it has a key of its own."""
        return Key(ticket)

    def advance(self) -> None:
        """Ends a training step."""


_sources: weakref.WeakValueDictionary[int, Source] = weakref.WeakValueDictionary()
_plain, _thread = Source(), threading.local()


def _ticket() -> Any:
    if not hasattr(_thread, "draw"):
        with torch.inference_mode(False):
            scratch = torch.empty(1, dtype=torch.int64, device="cpu")
        _thread.draw, _thread.drawn = scratch.random_, scratch.numpy().data
    _thread.draw()
    return _thread.drawn[0]


def _draw(x: torch.Tensor, source: Source, part: Any) -> Any:
    # The default stream cannot be captured, and asking CUDA costs more than the rest of this.
    off_default = x.is_cuda and torch._C._cuda_getCurrentRawStream(x.get_device())
    if off_default and torch.cuda.is_current_stream_capturing():
        return _replays.key_at_replay(lambda: source.key_for(_ticket(), part), _ticket(), x.device)
    return Key(0) if x.is_meta else source.key_for(_ticket(), part)


@constant_for_dynamo
def leaves_process() -> bool:
    """Whether torch.export is tracing. Some versions of Dynamo would say so for torch.compile."""
    return bool(torch.compiler.is_exporting())


def next_key(x: torch.Tensor, source: Source | None = None, part: Any = ()) -> Any:
    """The key of a call on x: a Key, or a tensor where a graph may run the call again."""
    if is_dynamo_compiling() or _len_torch_dispatch_stack() or _are_functorch_transforms_active():
        # vmap batches or refuses a random tensor, as its `randomness` says. This one draws nothing.
        maps = part is not None and _are_functorch_transforms_active()
        like = (torch.rand if maps else torch.empty)(0, device=x.device).new_empty(0)
        handle = None if source is None or leaves_process() else source.handle
        return torch.ops.samebits._next_key(like, handle, part)
    return _draw(x, source or _plain, part)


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


def _source_of(handle: Any) -> Source:
    return _plain if handle is None else _sources[handle.item()]


def _next_key(like: torch.Tensor, handle: Any, part: Any) -> Any:
    key = _draw(like, _source_of(handle), part if part is None else tuple(part))
    if isinstance(key, Key):
        return _replays.words_of([key])[0].to(like.device, non_blocking=True)
    return key


def _fake_key(like: torch.Tensor, *_: Any) -> torch.Tensor:
    if is_exporting():
        raise NotImplementedError("Dropout: ONNX has no stream; needs eval(), or a key per call")
    meta = torch.fx.traceback.get_current_meta()
    if "recompute" in meta:  # a compiled checkpoint must keep the key, and not draw another
        meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return like.new_empty(4, dtype=torch.int32)


def _key_for_each_example(info: Any, _: Any, *arguments: Any) -> tuple[Any, int]:
    keys = ops["split"](torch.ops.samebits._next_key(*arguments), max(info.batch_size, 1))
    return keys[: info.batch_size], 0


_library = torch.library.Library("samebits", "FRAGMENT")
for _name, _schema, _run, _fake in [
    ("_next_key", "(Tensor like, Tensor? source, SymInt[]? part) -> Tensor", _next_key, _fake_key),
    (
        "_advance",
        "(Tensor[] sources) -> ()",
        lambda handles: advance_sources([*map(_source_of, handles)]),
        lambda handles: None,
    ),
]:
    _library.define(_name + _schema, tags=[torch.Tag.pt2_compliant_tag])
    _library.impl(_name, _run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"samebits::{_name}", _fake, lib=_library)
    # A compiler may neither merge, drop nor reorder the calls of an op with an effect.
    _library._register_effectful_op(f"samebits::{_name}", EffectType.ORDERED)
torch.library.register_vmap("samebits::_next_key", _key_for_each_example, lib=_library)
