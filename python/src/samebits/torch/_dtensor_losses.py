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
    placements = [Replicate() if each.is_partial() else each for each in x.placements]
    if loss is ops["nll_loss"]:  # which has no phases; shards of the batch take no more memory
        placements = [Shard(0) if getattr(each, "dim", 0) == 1 else each for each in placements]
    x = x.redistribute(x.device_mesh, placements)
    if options["reduction"] != "none":
        return loss(x, target, **options).to_local()
    rows = loss(x, target, check=False, **options).full_tensor()
    # Each row is now one class. A bad label stays bad, so that all ranks raise the error.
    target = target.long()
    is_bad = (target < 0) | (target >= x.shape[1])
    classes = torch.where(target == options["ignore_index"], -100, is_bad.long())
    return ops["nll_loss"](-rows[..., None], classes, reduction="none")


def by_rows(loss: Callable[..., Any]) -> Callable[..., Any]:
    """A loss with labels, for sharded logits with the classes along axis 1. Only the rows' losses
    are gathered."""
    return functools.partial(_by_rows, loss)
