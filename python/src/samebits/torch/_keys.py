"""Keys as tensors."""

from typing import Any

import torch

from .._keys import Key


def _words_of(name: str, integers: Any, like: torch.Tensor) -> torch.Tensor:
    if not isinstance(integers, torch.Tensor):
        bits = Key(integers).seed if integers else 0
        return torch.full_like(like, bits - 2**64 * (bits >= 2**63), dtype=torch.int64)
    if integers.is_floating_point() or integers.is_complex():
        raise TypeError(f"key: {name} is {integers.dtype}; needs integers")
    return integers.view(torch.int64) if integers.dtype == torch.uint64 else integers.long()


def key(seed: Any, stream: Any = 0, *, device: Any = None) -> torch.Tensor:
    """The words of samebits.key(seed, stream), or of a Key, as an int32 tensor [4].

    A tensor of seeds or streams gives a batch [..., 4], on its own device unless `device` is given.
    """
    tensors = [each for each in (seed, stream) if isinstance(each, torch.Tensor)]
    if not tensors:
        words = (seed if isinstance(seed, Key) else Key(seed, stream))._words
        signed = [(word + 2**31) % 2**32 - 2**31 for word in words]
        return torch.tensor(signed, dtype=torch.int32, device=device)
    halves = _words_of("seed", seed, tensors[0]), _words_of("stream", stream, tensors[0])
    low, high = torch.broadcast_tensors(*halves)
    return torch.stack([low, low >> 32, high, high >> 32], -1).to(device, torch.int32)
