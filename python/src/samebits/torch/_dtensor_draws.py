"""PyTorch's random ops on DTensors. Each rank draws its block of what one process would draw."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, _random
from torch.distributed.tensor._utils import compute_local_shape_and_global_offset
from torch.utils._pytree import tree_leaves, tree_map_only

from ._stream import as_shard

_ELEMENT_WISE = """bernoulli bernoulli_ binomial cauchy_ exponential_ geometric_ log_normal_ normal
    normal_ native_dropout poisson rand_like randint_like randn_like random_ rrelu_with_noise
    rrelu_with_noise_ _standard_gamma uniform_""".split()  # noqa: SIM905
_BY_ROWS = "multinomial", "_sample_dirichlet"


def _as_shard_of(shape: Any, mesh: Any, placements: Any) -> Any:
    return as_shard(shape, compute_local_shape_and_global_offset(shape, mesh, placements)[1])


def _cutting_only(axes: int, placements: Any) -> list[Any]:
    """Keeps the shards of the first axes."""
    return [each if getattr(each, "dim", axes) < axes else Replicate() for each in placements]


def _whole(local: Any, mesh: Any, placements: Any, shape: Any) -> Any:
    order = sorted(range(local.ndim), key=local.stride, reverse=True)
    stride = torch.empty_permuted(shape, order, device="meta").stride()
    return DTensor.from_local(local, mesh, placements, shape=torch.Size(shape), stride=stride)


def _draw_on_shards(op: Any, args: Any, keywords: Any) -> Any:
    """The first DTensor gives the placements, and the others follow it."""
    tensors = [each for each in tree_leaves((args, keywords)) if isinstance(each, DTensor)]
    first, name = tensors[0], op.overloadpacket.__name__
    shape = torch.broadcast_shapes(*(each.shape for each in tensors))
    first = first if first.shape == shape else first.expand(shape)
    mesh, is_by_rows = first.device_mesh, name in _BY_ROWS
    placements = _cutting_only(0 if is_by_rows else len(shape), first.placements)
    written = [
        args[i] if i < len(args) else keywords[each.name]
        for i, each in enumerate(op._schema.arguments)
        if each.alias_info and each.alias_info.is_write
    ]
    if any([*getattr(each, "placements", ())] != placements for each in written):
        raise RuntimeError(f"aten::{name}: needs the tensor that it fills to be {placements}")

    def local(x: Any) -> Any:
        x = x if x.shape == shape else x.expand(shape)
        return (
            x if [*x.placements] == placements else x.redistribute(mesh, placements)
        )._local_tensor

    local_args, local_keywords = tree_map_only(DTensor, local, (args, keywords))
    with contextlib.nullcontext() if is_by_rows else _as_shard_of(shape, mesh, placements):
        results = op(*local_args, **local_keywords)
    if op._schema.returns[0].alias_info:
        return keywords.get("out", args[0])
    return tree_map_only(
        torch.Tensor,
        lambda x: _whole(x, mesh, placements, x.shape if is_by_rows else shape),
        results,
    )


def attend_on_shards(attend: Callable[..., Any], q: Any, k: Any, v: Any, bias: Any) -> Any:
    """Batches and heads stay cut as they are in q. The sequence is gathered."""
    mesh, placements = q.device_mesh, _cutting_only(q.ndim - 2, q.placements)

    def local(x: Any) -> Any:
        x = x if isinstance(x, DTensor) else DTensor.from_local(x, mesh)
        spans = [
            each.is_replicate() or x.shape[each.dim] == q.shape[each.dim] for each in placements
        ]
        pairs = list(zip(placements, spans, strict=True))
        x = x.redistribute(mesh, [each if is_cut else Replicate() for each, is_cut in pairs])
        return x.to_local(grad_placements=[each if is_cut else Partial() for each, is_cut in pairs])

    inputs = [None if each is None else local(each) for each in (q, k, v, bias)]
    with _as_shard_of((*q.shape[:-1], k.shape[-2]), mesh, placements):
        out = attend(*inputs)
    return _whole(out.contiguous(), mesh, placements, (*q.shape[:-1], v.shape[-1]))


class _Tracker:
    """What torch.distributed.tensor.rand and randn draw inside. PyTorch's own moves a GPU's
    generator, and gives numbers that depend on the number of ranks."""

    distribute_region_enabled = True

    def _distribute_region(self, spec: Any, generator: Any = None) -> Any:
        return _as_shard_of(spec.shape, spec.mesh, spec.placements)


def install(undo: contextlib.ExitStack) -> None:
    undo.callback(setattr, _random, "_rng_tracker", _random._rng_tracker)
    _random._rng_tracker = _Tracker()
    handlers = DTensor._op_dispatcher._custom_op_handlers
    for packet in (getattr(torch.ops.aten, name) for name in (*_ELEMENT_WISE, *_BY_ROWS)):
        for op in (getattr(packet, overload) for overload in packet.overloads()):
            handlers[op] = _draw_on_shards
            undo.callback(handlers.pop, op)
