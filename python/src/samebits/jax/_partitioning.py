"""Lets each device compute its own part of a call, wherever the compiler cuts it.

JAX's custom_partitioning would put an address in the program, which defeats the persistent cache
and jax.export. So a call on several devices is a custom call that spells out all that its parts
need, and XLA's partitioner asks the functions here to replace it.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax._src import xla_bridge
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, sdy, stablehlo
from jax.interpreters import mlir
from jaxlib.xla_client import HloSharding, OpSharding, register_custom_call_partitioner

from .._axes import Region
from .._phases import dtype_for
from ._call import Call
from ._custom_call import Node, emit, look_up, plan_meeting, type_of
from ._shards import emit_phases

Axes = Sequence[int | None]


def emit_whole(call: Call, node: Node, operands: Sequence[Any], types: Sequence[Any]) -> list[Any]:
    axes = [call.axes[name] for name in (*call.operands, *call.results)]
    rank = len(call.traced.batch if call.traced.region else call.traced.dims)
    if call.class_dim is not None:  # it follows the batch's
        rank = call.class_dim + 1
        node = node | {"phases": dtype_for(call.op, call.traced)}
    config = json.dumps([node, axes, rank, call.traced.region])
    made = stablehlo.CustomCallOp(types, operands, "samebits_whole", has_side_effect=node["stays"])
    made.attributes["backend_config"] = ir.StringAttr.get(config)
    # For Shardy: a factor for each axis that may be cut, and one that stays whole for any other.
    sizes: dict[Any, int] = {}
    tensors = []
    for own, value in zip(axes, (*operands, *made.results), strict=True):
        factors = [object() if axis is None else axis for axis in own]
        sizes.update(zip(factors, value.type.shape, strict=True))
        dims = [sdy.DimMappingAttr.get([list(sizes).index(each)]) for each in factors]
        tensors.append(sdy.TensorMappingAttr.get(dims))
    whole = [index for index, factor in enumerate(sizes) if not isinstance(factor, int)]
    rule = list(sizes.values()), tensors[: len(operands)], tensors[len(operands) :]
    made.attributes["sdy.sharding_rule"] = sdy.OpShardingRuleAttr.get(
        *rule, need_replication_factors=whole, is_custom=True
    )
    return list(made.results)


def _grid_of(node: Node, rank: int, sharding: Any, shape: Any, axes: Axes) -> Any:
    """Arranges the devices in a grid. It has an axis for each axis that may be sharded, and a last
    one for replicas."""
    if sharding is None or not sharding.is_tiled():
        return np.zeros((1,) * (rank + 1), int)
    tiles = np.reshape(sharding.tile_assignment_devices(), sharding.tile_assignment_dimensions())
    # XLA pads uneven parts, and the last would then leave the full tensor. The phases skip padding.
    even = np.array(shape.dimensions()) % tiles.shape[: len(axes)] == 0
    even |= np.array([axis == rank - 1 and "phases" in node for axis in axes], bool)
    cut = {axis: index for index, axis in enumerate(axes) if axis is not None and even[index]}
    parts = [tiles.shape[cut[axis]] if axis in cut else 1 for axis in range(rank)]
    return np.moveaxis(tiles, [cut[a] for a in sorted(cut)], range(len(cut))).reshape(*parts, -1)


def _sharding_of(grid: Any, axes: Axes) -> Any:
    followed = [axis for axis in axes if axis is not None]
    parts = [1 if axis is None else grid.shape[axis] for axis in axes]
    if all(count == 1 for count in parts):
        return HloSharding.replicate()
    tiles = np.moveaxis(grid, followed, range(len(followed))).reshape(*parts, -1)
    return HloSharding.subgroup_with_device_ordering(tiles, [OpSharding.Type.REPLICATED])


def _packed(shape: Any, shardings: list[Any]) -> Any:
    return HloSharding.tuple_sharding(shape, shardings) if shape.is_tuple() else shardings[0]


def _infer(shapes: list[Any], shardings: list[Any], result: Any, config: bytes) -> Any:
    """Without Shardy, the results follow the operand that has the most parts."""
    node, axes, rank, _ = json.loads(config)
    grids = map(functools.partial(_grid_of, node, rank), shardings, shapes, axes)
    whole = np.zeros([1] * (rank + 1))
    grid = max(grids, key=lambda each: each.size // each.shape[-1], default=whole)
    return _packed(result, [_sharding_of(grid, own) for own in axes[len(shapes) :]])


def _place_part(node: Node, region: Region, grid: Any, operands: list[Any]) -> None:
    """Writes the call for the first shard, and shifts it by an origin that each device looks up."""
    rank, cut = len(region.shape), grid.ndim - 1
    extent = np.array(region.extent) // [*grid.shape[:-1], *[1] * (rank - cut)]
    node["arguments"] |= region._replace(extent=tuple(extent.tolist())).lists()
    table = np.zeros((grid.size, rank), np.int64)
    table[grid.ravel(), :cut] = np.indices(grid.shape).reshape(cut + 1, -1)[:cut].T
    origin, names = look_up(table * extent * region.step), node["own"]["input_names"].split()
    if "origin" in names:
        place = names.index("origin")
        operands[place] = stablehlo.add(origin, stablehlo.convert(origin.type, operands[place]))
    else:
        operands.append(origin)
        node["own"]["input_names"] += " origin"


def _partition(inputs: list[Any], given: Any, result: Any, sharding: Any, config: bytes) -> Any:
    """A module for one device, and the shardings that it needs and gives."""
    (node, axes, rank, region), count = json.loads(config), len(inputs)
    plan_meeting(node)
    shapes = inputs + (result.tuple_shapes() if result.is_tuple() else [result])
    grid_of = functools.partial(_grid_of, node, rank)
    grid = grid_of([*sharding.tuple_elements(), sharding][0], shapes[count], axes[count])
    if "phases" in node:  # logits whose classes are cut stay where they are
        grid = max([grid, *map(grid_of, given, inputs, axes)], key=lambda each: each.shape[-2])
    rows = grid.reshape(*grid.shape[:-2], -1) if "phases" in node else grid
    shardings = [_sharding_of(grid, own) for own in axes]
    with mlir.make_ir_context(), ir.Location.unknown():
        tiles = list(map(HloSharding.tile, shardings, shapes))
        types = [type_of(each.dimensions(), each.numpy_dtype()) for each in tiles]
        module, signature = ir.Module.create(), (types[:count], types[count:])
        main = func.FuncOp("main", signature, ip=ir.InsertionPoint(module.body))
        with ir.InsertionPoint(main.add_entry_block()):
            operands = list(main.arguments)
            if region and rows.size > rows.shape[-1]:
                _place_part(node, Region(*map(tuple, region)), rows, operands)
            if rows.shape[-1] == grid.shape[-1]:
                func.return_(emit(node, operands, types[count:]))
            else:
                logits = next(index for index, own in enumerate(axes) if rank - 1 in own)
                axis = axes[logits].index(rank - 1)
                classes, width = (each[logits].dimensions()[axis] for each in (shapes, tiles))
                groups = np.moveaxis(grid, -2, -1).reshape(-1, grid.shape[-2])
                func.return_(emit_phases(node, operands, groups, classes, width))
        code = mlir.module_to_bytecode(module)
    return code, shardings[:count], _packed(result, shardings[count:])


_register = functools.partial(
    register_custom_call_partitioner,
    name="samebits_whole",
    prop_user_sharding=lambda sharding, *_: sharding,
    partition=_partition,
    infer_sharding_from_operands=_infer,
    can_side_effecting_have_replicated_sharding=True,
)
_register()
xla_bridge.register_plugin_callbacks(_register)
