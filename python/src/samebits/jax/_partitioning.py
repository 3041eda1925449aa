"""Lets each device compute its own part of a call, wherever the compiler cuts the batch.

JAX's custom_partitioning would put an address in the program, which defeats the persistent cache
and jax.export. So a call on several devices is a custom call that spells out all that its parts
need, and XLA's partitioner asks the functions here to replace it.
"""

import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src import xla_bridge
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, sdy, stablehlo
from jax.interpreters import mlir
from jaxlib import xla_client

from .._tracing import Region
from ._call import Call
from ._custom_call import Node, constant, emit

Axes = Sequence[int | None]
_HloSharding = xla_client.HloSharding
_meetings = itertools.count(1)


def _shardy_rule(axes: Sequence[Axes], shapes: Sequence[Any], inputs: int) -> Any:
    """A factor for each axis of the batch, and one that stays whole for every other axis."""
    sizes: dict[Any, int] = {}
    tensors = []
    for own, shape in zip(axes, shapes, strict=True):
        factors = [object() if axis is None else axis for axis in own]
        sizes.update(zip(factors, shape, strict=True))
        dims = [sdy.DimMappingAttr.get([list(sizes).index(each)]) for each in factors]
        tensors.append(sdy.TensorMappingAttr.get(dims))
    whole = [index for index, factor in enumerate(sizes) if not isinstance(factor, int)]
    return sdy.OpShardingRuleAttr.get(
        list(sizes.values()),
        tensors[:inputs],
        tensors[inputs:],
        need_replication_factors=whole,
        is_custom=True,
    )


def emit_whole(call: Call, node: Node, operands: Sequence[Any], types: Sequence[Any]) -> list[Any]:
    axes = [call.axes[name] for name in (*call.operands, *call.results)]
    config = json.dumps({"node": node, "axes": axes, "region": call.region})
    made = stablehlo.CustomCallOp(
        types,
        operands,
        "samebits_whole",
        has_side_effect=node["has_side_effect"],
        backend_config=ir.StringAttr.get(config),
    )
    shapes = [each.type.shape for each in (*operands, *made.results)]
    made.attributes["sdy.sharding_rule"] = _shardy_rule(axes, shapes, len(operands))
    return list(made.results)


def _grid_of(sharding: Any, shape: Any, axes: Axes, every: Sequence[Axes]) -> Any:
    """The devices, by their place along each axis of the batch, and then among equal copies."""
    rank = 1 + max((axis for own in every for axis in own if axis is not None), default=-1)
    if not sharding.is_tiled():
        return np.zeros((1,) * (rank + 1), int)
    tiles = np.reshape(sharding.tile_assignment_devices(), sharding.tile_assignment_dimensions())
    # XLA pads uneven parts, and the last would then leave the full tensor.
    even = np.array(shape.dimensions()) % tiles.shape[: len(axes)] == 0
    cut = {axis: index for index, axis in enumerate(axes) if axis is not None and even[index]}
    parts = [tiles.shape[cut[axis]] if axis in cut else 1 for axis in range(rank)]
    return np.moveaxis(tiles, [cut[a] for a in sorted(cut)], range(len(cut))).reshape(*parts, -1)


def _sharding_of(grid: Any, axes: Axes) -> Any:
    followed = [axis for axis in axes if axis is not None]
    parts = [1 if axis is None else grid.shape[axis] for axis in axes]
    if all(count == 1 for count in parts):
        return _HloSharding.replicate()
    tiles = np.moveaxis(grid, followed, range(len(followed))).reshape(*parts, -1)
    return _HloSharding.subgroup_with_device_ordering(
        tiles, [xla_client.OpSharding.Type.REPLICATED]
    )


def _packed(shape: Any, shardings: list[Any]) -> Any:
    return _HloSharding.tuple_sharding(shape, shardings) if shape.is_tuple() else shardings[0]


def _infer(shapes: list[Any], shardings: list[Any], result: Any, config: bytes) -> Any:
    """Without Shardy, the results follow the operand that has the most parts."""
    axes = json.loads(config)["axes"]
    given = [each or _HloSharding.replicate() for each in shardings]
    grids = [_grid_of(*each, axes) for each in zip(given, shapes, axes, strict=False)]
    grid = max(
        grids or [_grid_of(_HloSharding.replicate(), result, (), axes)],
        key=lambda each: each.size // each.shape[-1],
    )
    return _packed(result, [_sharding_of(grid, own) for own in axes[len(shapes) :]])


def _place_part(node: Node, region: Region, grid: Any, operands: list[Any]) -> None:
    """Makes it the first part, and moves that by an origin which each device looks up."""
    rank, cut = len(region.shape), grid.ndim - 1
    extent = np.array(region.extent) // [*grid.shape[:-1], *[1] * (rank - cut)]
    node["arguments"] |= region._replace(extent=tuple(extent.tolist())).lists()
    table = np.zeros((grid.size, rank), np.int64)
    table[grid.ravel(), :cut] = np.indices(grid.shape).reshape(cut + 1, -1)[:cut].T
    rows = constant(table * extent * region.step)
    start = stablehlo.partition_id(), constant(np.zeros((), np.uint32))
    kind = ir.RankedTensorType.get([rank], rows.type.element_type)
    origin = stablehlo.reshape(kind, stablehlo.dynamic_slice(rows, start, [1, rank]))
    if "origin" in node["input_names"]:
        given = operands.pop(node["input_names"].index("origin"))
        node["input_names"].remove("origin")
        origin = stablehlo.add(origin, stablehlo.convert(kind, given))
    node["input_names"].append("origin")
    operands.append(origin)


def _partition(shapes: list[Any], _: Any, result: Any, sharding: Any, config: bytes) -> Any:
    node, axes, region = json.loads(config).values()
    if jax.process_count() == 1:  # then all devices can meet; see adapters/xla_peers.h
        node["integers"]["meeting"] = next(_meetings)
    inputs, shapes = (
        len(shapes),
        shapes + (result.tuple_shapes() if result.is_tuple() else [result]),
    )
    grid = _grid_of([*sharding.tuple_elements(), sharding][0], shapes[inputs], axes[inputs], axes)
    shardings = [_sharding_of(grid, own) for own in axes]
    with mlir.make_ir_context(), ir.Location.unknown():
        tiles = (each.tile(shape) for each, shape in zip(shardings, shapes, strict=True))
        types = [
            ir.RankedTensorType.get(t.dimensions(), mlir.dtype_to_ir_type(t.numpy_dtype()))
            for t in tiles
        ]
        module = ir.Module.create()
        main = func.FuncOp(
            "main", (types[:inputs], types[inputs:]), ip=ir.InsertionPoint(module.body)
        )
        with ir.InsertionPoint(main.add_entry_block()):
            operands = list(main.arguments)
            if region and grid.size > grid.shape[-1]:
                _place_part(node, Region(*map(tuple, region)), grid, operands)
            func.return_(emit(node, operands, types[inputs:]))
        return (
            mlir.module_to_bytecode(module),
            shardings[:inputs],
            _packed(result, shardings[inputs:]),
        )


_register = functools.partial(
    xla_client.register_custom_call_partitioner,
    name="samebits_whole",
    prop_user_sharding=lambda sharding, *_: sharding,
    partition=_partition,
    infer_sharding_from_operands=_infer,
    can_side_effecting_have_replicated_sharding=True,
)
_register()
xla_bridge.register_plugin_callbacks(_register)
