"""Keys for CUDA graphs. The host draws them before each replay, so they are those of eager mode."""

import functools
import gc
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._cuda import relaxed_capture

_TABLE = 8192  # words in one copy to the device, which is small enough not to wait for it
_captured: dict[int | None, torch.Tensor] = {}
"""For each draw that is captured and not yet replayed, where its words lie, by ticket."""


def tensor_of(words: Sequence[int]) -> torch.Tensor:
    return torch.from_numpy(np.array(words, np.uint32).view(np.int32))


class _Capture:
    """What the host does before each replay of one graph."""

    def __init__(self) -> None:
        self.actions: list[Callable[[], Sequence[int] | None]] = []
        self.tables: list[torch.Tensor] = []
        self.used: list[int] = []

    def replay(self, graph: Any) -> None:
        _captured.clear()
        words = tensor_of([word for action in self.actions for word in action() or ()])
        for table, own in zip(self.tables, words.split(self.used or 1), strict=False):
            table[: len(own)].copy_(own, non_blocking=True)
        torch.cuda.CUDAGraph.replay(graph())


@functools.cache
def capture() -> _Capture:
    """The capture that is under way. PyTorch does not say which graph it is for, so we learn that
    in capture_end."""
    current, capture_end = _Capture(), torch.cuda.CUDAGraph.capture_end
    # Our many small objects would start a collection, which must not free an old graph now.
    resume = gc.enable if gc.isenabled() else gc.disable
    gc.disable()

    def attach(graph: Any) -> None:
        torch.cuda.CUDAGraph.capture_end = capture_end
        capture.cache_clear()
        graph.replay = functools.partial(current.replay, weakref.ref(graph))
        try:
            capture_end(graph)
        finally:
            resume()

    torch.cuda.CUDAGraph.capture_end = attach
    return current


def _new_table(device: Any) -> torch.Tensor:
    """Off the capturing stream, or the graph's own temporaries could share this memory."""
    with relaxed_capture(), torch.cuda.stream(torch.cuda.default_stream(device)):
        memory = torch.UntypedStorage(_TABLE * 4, device=device)  # which no kernel fills
    with torch.inference_mode(False):
        return torch.empty(0, dtype=torch.int32, device=device).set_(memory)


def at_replay(
    draw: Callable[[], Sequence[int]], count: int, ticket: int | None, device: Any
) -> torch.Tensor:
    """A tensor that holds the `count` words of a new call of `draw` at each replay.

    A checkpoint's recomputation has the ticket of its forward pass, and so reads those words.
    """
    if ticket is None or ticket not in _captured or torch._C._current_graph_task_id() < 0:
        current = capture()
        if not current.tables or current.used[-1] + count > _TABLE:
            current.tables.append(_new_table(device))
            current.used.append(0)
        _captured[ticket] = current.tables[-1][current.used[-1] :][:count]
        current.actions.append(draw)
        current.used[-1] += count
    return _captured[ticket].clone()
