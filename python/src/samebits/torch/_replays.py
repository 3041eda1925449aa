"""Keys for CUDA graphs. The host draws them before each replay, so they are those of eager mode."""

import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._keys import Key

_TABLE = 1024  # keys in one copy to the device, which is small enough not to wait for it
_RELAXED = 2  # CU_STREAM_CAPTURE_MODE_RELAXED
_captured: dict[int, torch.Tensor] = {}
"""Where each key lies that is captured and not yet replayed, by ticket."""


def words_of(keys: list[Key]) -> torch.Tensor:
    return torch.from_numpy(np.array([key._words for key in keys], np.uint32).view(np.int32))


class _Capture:
    """What the host does before each replay of one graph."""

    def __init__(self) -> None:
        self.actions: list[Callable[[], Key | None]] = []
        self.tables: list[torch.Tensor] = []
        self.count = 0

    def replay(self, graph: Any) -> None:
        _captured.clear()
        words = words_of([key for action in self.actions if (key := action()) is not None])
        for table, rows in zip(self.tables, words.split(_TABLE), strict=False):
            table[: len(rows)].copy_(rows, non_blocking=True)
        torch.cuda.CUDAGraph.replay(graph())


@functools.cache
def capture() -> _Capture:
    """The one under way. PyTorch does not say whose it is, so we learn that from capture_end."""
    current, capture_end = _Capture(), torch.cuda.CUDAGraph.capture_end

    def attach(graph: Any) -> None:
        torch.cuda.CUDAGraph.capture_end = capture_end
        capture.cache_clear()
        graph.replay = functools.partial(current.replay, weakref.ref(graph))
        capture_end(graph)

    torch.cuda.CUDAGraph.capture_end = attach
    return current


def _new_table(device: Any) -> torch.Tensor:
    """Off the capturing stream, or the graph's own temporaries could share this memory. CUDA allows
    an allocation there only to a thread whose capture mode is relaxed."""
    exchange = ctypes.CDLL("libcuda.so.1").cuThreadExchangeStreamCaptureMode
    mode = ctypes.c_int(_RELAXED)
    exchange(ctypes.byref(mode))
    try:
        with torch.cuda.stream(torch.cuda.default_stream(device)):
            memory = torch.UntypedStorage(_TABLE * 16, device=device)  # which no kernel fills
    finally:
        exchange(ctypes.byref(mode))
    with torch.inference_mode(False):
        return torch.empty(0, dtype=torch.int32, device=device).set_(memory).view(_TABLE, 4)


def key_at_replay(draw: Callable[[], Key], ticket: int, device: Any) -> torch.Tensor:
    """A checkpoint's recomputation has the ticket of its forward pass, and so reads that key."""
    if ticket not in _captured or torch._C._current_graph_task_id() < 0:
        current = capture()
        if current.count % _TABLE == 0:
            current.tables.append(_new_table(device))
        _captured[ticket] = current.tables[-1][current.count % _TABLE]
        current.actions.append(draw)
        current.count += 1
    return _captured[ticket].clone()
