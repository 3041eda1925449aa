"""Keys as tensors."""

from typing import Any

import torch

from .._host_arrays import seed_bits
from .._keys import Key

torch.serialization.add_safe_globals([Key])  # two integers, so torch.load may make one


def signed(integer: Any, bits: int) -> Any:
    """The integer modulo 2^bits, as two's complement reads it."""
    return (integer + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _as_int64(name: str, value: Any, device: Any) -> torch.Tensor:
    if isinstance(value, (int, torch.SymInt)) and -(2**63) <= value < 2**64:
        bits = value if value < 2**63 else value - 2**64
        return torch.full((), bits, dtype=torch.int64, device=device)
    if not isinstance(value, torch.Tensor):
        is_traced = isinstance(value, list) and torch.compiler.is_dynamo_compiling()
        value = torch.tensor(value if is_traced else seed_bits(name, value), device=device)
    if value.is_floating_point() or value.is_complex():
        raise TypeError(f"key: {name} is {value.dtype}; needs integers")
    return (value.view(torch.int64) if value.dtype == torch.uint64 else value.long()).to(device)


def key(seed: Any, stream: Any = 0, *, device: Any = None) -> torch.Tensor:
    """Returns samebits.key(seed, stream) as an int32 tensor of shape [4]. `seed` may be a Key.

    A list or tensor of seeds or streams gives a batch of keys, of shape [..., 4]. That lies on the
    device of the seeds, unless you pass `device`.
    """
    if isinstance(seed, Key) and isinstance(stream, int) and stream == 0:
        seed, stream = seed.seed, seed.stream
    for each in (seed, stream):
        if device is None and isinstance(each, torch.Tensor):
            device = each.device
    halves = _as_int64("seed", seed, device), _as_int64("stream", stream, device)
    low, high = torch.broadcast_tensors(*halves)
    return torch.stack([low, low >> 32, high, high >> 32], -1).to(torch.int32)
