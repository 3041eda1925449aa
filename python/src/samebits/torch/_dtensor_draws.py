"""PyTorch's random ops on DTensors. Each rank draws its block of what one process would draw."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, _random
from torch.utils._pytree import tree_leaves, tree_map_only

from ._aten_compile import SEEDED
from ._sharding import start_of_shard
from ._stream import as_shard

_BY_ROWS = "multinomial", "_sample_dirichlet"


def _as_shard_of(op: str, x: Any, columns: Any = None) -> Any:
    """`columns` takes the place of the extent of the last axis, which must be whole."""
    if x.device_mesh.get_coordinate() is None:  # this rank has no element, but keeps in step
        return contextlib.nullcontext()
    return as_shard(x.shape if columns is None else (*x.shape[:-1], columns), start_of_shard(op, x))


def _placed(x: Any, placements: Any) -> Any:
    return x if [*x.placements] == [*placements] else x.redistribute(placements=placements)


def _cut_along(x: Any, axes: int) -> Any:
    """Keeps the shards along the first axes. It gathers the others, and adds partial sums."""
    return _placed(x, [p if getattr(p, "dim", axes) < axes else Replicate() for p in x.placements])


def _from_shard(shard: Any, like: Any, shape: Any) -> Any:
    """With its axes in the shard's order. Where a small shard leaves that open, `like` decides."""
    stride, size = [0] * len(shape), 1
    for axis in sorted(range(len(shape)), key=lambda i: (shard.stride(i), like.stride(i), -i)):
        stride[axis], size = size, size * shape[axis]
    more = {"shape": torch.Size(shape), "stride": tuple(stride)}
    return DTensor.from_local(shard, like.device_mesh, like.placements, **more)


def _draw_on_shards(op: Any, args: Any, keywords: Any) -> Any:
    """The tensor that the op fills gives the placements, or else the first."""
    name, is_by_rows = op.name(), op.overloadpacket.__name__ in _BY_ROWS
    given = dict(zip((each.name for each in op._schema.arguments), args, strict=False)) | keywords
    written = [given[each.name] for each in op._schema.arguments if each.is_write]
    tensors = [each for each in tree_leaves((written, given)) if isinstance(each, DTensor)]
    if not is_by_rows:
        shape = torch.broadcast_shapes(*(each.shape for each in tensors))

    def full(x: Any) -> Any:
        return x if is_by_rows or x.shape == shape else x.expand(shape)

    model = _cut_along(full(tensors[0]), 0 if is_by_rows else len(shape))
    if any(getattr(each, "placements", None) != model.placements for each in written):
        raise RuntimeError(f"{name}: needs the tensor that it fills to be {model.placements}")

    def shard(x: Any) -> Any:
        return (model if x is tensors[0] else _placed(full(x), model.placements))._local_tensor

    with contextlib.nullcontext() if is_by_rows else _as_shard_of(name, model):
        results = op(**tree_map_only(DTensor, shard, given))
    if op._schema.returns[0].alias_info:
        return given.get("out", args[0])
    return tree_map_only(
        torch.Tensor, lambda x: _from_shard(x, model, x.shape if is_by_rows else shape), results
    )


def drop_on_shards(op: str, drop: Callable[[Any], Any], x: Any) -> Any:
    x = _cut_along(x, x.ndim)
    with _as_shard_of(op, x):
        return _from_shard(drop(x.to_local()), x, x.shape)


def attend_on_shards(attend: Callable[..., Any], q: Any, k: Any, v: Any, bias: Any) -> Any:
    """Batches and heads stay cut as they are in q. The sequence is gathered."""
    q = _cut_along(q, q.ndim - 2)

    def shard(x: Any) -> Any:
        """An axis that is broadcast stays whole, and its gradient is a sum over ranks."""
        x = x if isinstance(x, DTensor) else DTensor.from_local(x, q.device_mesh)
        pairs = [(p, p.is_replicate() or x.shape[p.dim] == q.shape[p.dim]) for p in q.placements]
        x = _placed(x, [each if follows else Replicate() for each, follows in pairs])
        summed = [each if follows else Partial() for each, follows in pairs]
        return x.to_local(grad_placements=summed)

    inputs = [None if each is None else shard(each) for each in (q, k, v, bias)]
    with _as_shard_of("scaled_dot_product_attention", q, k.shape[-2]):
        return _from_shard(attend(*inputs), q, (*q.shape[:-1], v.shape[-1]))


class _Tracker:
    """What torch.distributed.tensor.rand and randn draw inside. PyTorch's own moves a GPU's
    generator, and gives numbers that depend on the number of ranks."""

    distribute_region_enabled = True

    def _distribute_region(self, spec: Any, generator: Any = None) -> Any:
        return _as_shard_of("torch.distributed.tensor", spec)


def install(undo: contextlib.ExitStack) -> None:
    undo.callback(setattr, _random, "_rng_tracker", _random._rng_tracker)
    _random._rng_tracker = _Tracker()
    handlers = DTensor._op_dispatcher._custom_op_handlers
    for packet in (getattr(torch.ops.aten, name) for name in SEEDED):
        for op in (getattr(packet, overload) for overload in packet.overloads()):
            handlers[op] = _draw_on_shards
            undo.callback(handlers.pop, op)
