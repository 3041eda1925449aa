"""Fills a tensor or a DTensor in place, with the bits that the full tensor would have anywhere."""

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
    """Further keywords are those of the op, such as shape and at for a shard."""
    return _fill("normal", tensor, key, mean, std, **more)


def uniform_(
    tensor: torch.Tensor, key: Any, low: Any = 0, high: Any = 1, **more: Any
) -> torch.Tensor:
    """From [low, high). Further keywords are those of the op."""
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
    """Bounds are absolute, by default mean ± 2 std. Further keywords are those of the op."""
    return _fill("truncated_normal", tensor, key, mean, std, low, high, **more)
