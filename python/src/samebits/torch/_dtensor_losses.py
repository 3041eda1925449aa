"""PyTorch's losses on DTensors, with the bits that one process gets. The result is replicated."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate, Shard

from ._table import ops


def _gathered(x: Any) -> Any:
    return x.full_tensor() if isinstance(x, DTensor) else x


def on_dtensors(op: Any, with_labels: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """`with_labels`, if the op has that form, takes sharded logits or gives None. In all other
    cases each rank gathers the inputs."""
    mesh = next(each.device_mesh for each in args if isinstance(each, DTensor))
    x, rest, loss = args[0], [_gathered(each) for each in args[1:]], None
    if with_labels and isinstance(x, DTensor) and x.ndim > rest[0].ndim > 0:
        loss = with_labels(x, *rest)
    loss = op(_gathered(x), *rest, **options) if loss is None else loss
    return DTensor.from_local(loss, mesh, [Replicate()] * mesh.ndim)


def _by_rows(loss: Callable[..., Any], x: Any, target: Any, **options: Any) -> Any:
    if "class_weights" in options:  # whose mean needs more than each row's loss
        return loss(x.full_tensor(), target, **options)
    # Shards of the classes are exchanged for shards of the batch, which take no more memory.
    mesh, axes = x.device_mesh, [getattr(each, "dim", None) for each in x.placements]
    of_x = [Replicate() if axis is None else Shard(axis if axis > 1 else 0) for axis in axes]
    of_rows = [Replicate() if axis is None else Shard(max(axis - 1, 0)) for axis in axes]
    target = target.contiguous()
    labels = DTensor.from_local(target, mesh, [Replicate()] * mesh.ndim).redistribute(mesh, of_rows)
    unreduced = options | {"weights": None, "reduction": "none", "check": False}
    own = loss(x.redistribute(mesh, of_x).to_local(), labels.to_local(), **unreduced)
    rows = DTensor.from_local(own, mesh, of_rows, shape=target.shape, stride=target.stride())
    # Each row is now one class. A bad label stays bad, so that all ranks raise the error.
    target = target.long()
    is_bad = (target < 0) | (target >= x.shape[1])
    classes = torch.where(target == options["ignore_index"], -100, is_bad.long())
    kept = {name: options.get(name) for name in ("weights", "reduction", "nan_if_empty")}
    return ops["nll_loss"](-rows.full_tensor()[..., None], classes, **kept)


def by_rows(loss: Callable[..., Any]) -> Callable[..., Any]:
    """A loss with labels, for sharded logits with the classes along axis 1. Only the rows' losses
    are gathered."""
    return functools.partial(_by_rows, loss)
