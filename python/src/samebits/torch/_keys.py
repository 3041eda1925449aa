"""Keys as tensors."""

from typing import Any

import numpy as np
import torch

from .._keys import Key
from .._lists import host_array

torch.serialization.add_safe_globals([Key])  # two integers, so torch.load may make one


def signed(integer: Any, bits: int) -> Any:
    """The integer modulo 2^bits, as two's complement reads it."""
    return (integer + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def vet_words(op: str, words: Any) -> None:
    """Refuses a list or an array that would lose something as int32. Symbols are a Key's words."""
    if isinstance(words, np.ndarray):
        if words.dtype not in (np.uint32, np.int32):
            raise TypeError(f"{op}: key is {words.dtype}; needs uint32 or int32")
    elif not any(isinstance(word, torch.SymInt) for word in words):
        try:
            host_array(words, "key")
        except (TypeError, ValueError) as error:
            raise type(error)(f"{op}: key: {error}") from None


def _as_int64(name: str, value: Any, device: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        if not isinstance(value, (int, torch.SymInt)) or not -(2**63) <= value < 2**63:
            value = signed(getattr(Key(**{"seed": 0, name: value}), name), 64)
        return torch.full((), value, dtype=torch.int64, device=device)
    if value.is_floating_point() or value.is_complex():
        raise TypeError(f"key: {name} is {value.dtype}; needs integers")
    return (value.view(torch.int64) if value.dtype == torch.uint64 else value.long()).to(device)


def key(seed: Any, stream: Any = 0, *, device: Any = None) -> torch.Tensor:
    """The words of samebits.key(seed, stream), or of a Key, as an int32 tensor [4].

    A tensor of seeds or streams gives a batch [..., 4], on its own device unless `device` is given.
    """
    if isinstance(seed, Key):
        seed, stream = seed.seed, seed.stream
    for each in (seed, stream):
        if device is None and isinstance(each, torch.Tensor):
            device = each.device
    halves = _as_int64("seed", seed, device), _as_int64("stream", stream, device)
    low, high = torch.broadcast_tensors(*halves)
    return torch.stack([low, low >> 32, high, high >> 32], -1).to(torch.int32)
