"""Initialisers that fill a tensor or a DTensor in place, with the same bits on every device.

Further keywords go to the op. For example, `shape` and `at` fill a shard of a larger tensor.
"""

from typing import Any

import torch

from ._table import ops

__all__ = ["normal_", "truncated_normal_", "uniform_"]


def _fill(op: str, tensor: torch.Tensor, key: Any, *parameters: Any, **more: Any) -> torch.Tensor:
    with torch.no_grad():
        ops[op](key, more.pop("shape", None), *parameters, out=tensor, **more)
    return tensor


def normal_(
    tensor: torch.Tensor, key: Any, mean: Any = 0, std: Any = 1, **more: Any
) -> torch.Tensor:
    """Fills the tensor with normal draws, and returns it."""
    return _fill("normal", tensor, key, mean, std, **more)


def uniform_(
    tensor: torch.Tensor, key: Any, low: Any = 0, high: Any = 1, **more: Any
) -> torch.Tensor:
    """Fills the tensor with uniform draws from [low, high), and returns it."""
    return _fill("uniform", tensor, key, low, high, **more)


def truncated_normal_(
    tensor: torch.Tensor,
    key: Any,
    mean: Any = 0,
    std: Any = 1,
    low: Any = None,
    high: Any = None,
    **more: Any,
) -> torch.Tensor:
    """Fills the tensor with normal draws within [low, high], which is mean ± 2 std by default."""
    return _fill("truncated_normal", tensor, key, mean, std, low, high, **more)
