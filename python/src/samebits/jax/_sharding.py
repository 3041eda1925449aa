"""Lets each device compute its own part of a call's batch."""

import dataclasses
import functools
import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AbstractMesh, Mesh, NamedSharding, PartitionSpec

from .._descriptors import Role
from .._tracing import Result
from ._call import Axes, Call, Cuts, Tensors, inner_rank, keys_lead
from ._ffi import custom_call


def _has_sizes_of_batch(call: Call, tensors: Tensors) -> bool:
    param = call.op.param_with(Role.SIZES)
    sizes, first = call.scalars.get(param.name) if param else None, call.op.params[:1]
    if not isinstance(sizes, tuple) or first[0].name not in tensors:
        return False
    return len(sizes) > (inner_rank(call.op, first[0].name, tensors) or len(sizes))


def divisible_axes(call: Call, tensors: Tensors) -> range:
    """The axes of the batch along which a part has the bits that it has in the whole."""
    if call.reduction != "none" or "status" in tensors:  # a sum has one order, and one owner
        return range(0)
    if _has_sizes_of_batch(call, tensors):
        return range(0)
    if "key" in tensors and keys_lead(call.op) and not call.region:  # no way to place a part
        return range(tensors["key"].ndim - 1)
    return range(len(call.batch))


def cuts_in(spec: Any, axes: Axes, allowed: range) -> Cuts:
    return {
        axis: names if isinstance(names, tuple) else (names,)
        for axis, names in zip(axes, spec, strict=False)
        if axis is not None and axis in allowed and names
    }


def sharding_of(mesh: Any, axes: Axes, cuts: Cuts) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*(None if a is None else cuts.get(a) for a in axes)))


def _rule(call: Call, tensors: Tensors) -> dict[str, Any]:
    """For Shardy: a factor for each divisible axis of the batch, and one for every other axis."""
    allowed, numbers, whole = divisible_axes(call, tensors), itertools.count(), []

    def factor(axis: int | None) -> str:
        if axis is not None and axis in allowed:
            return f"batch{axis}"
        whole.append(f"whole{next(numbers)}")
        return whole[-1]

    inputs = [" ".join(map(factor, call.tensor_axes(name, tensors))) for name in sorted(tensors)]
    outputs = [" ".join(map(factor, call.result_axes(name))) for name in sorted(call.results)]
    return {
        "sharding_rule": f"{', '.join(inputs)} -> {', '.join(outputs)}",
        "need_replication_factors": tuple(whole),
    }


def _part_of(call: Call, parts: dict[int, int]) -> Call:
    """The call for the first of so many equal parts along each axis."""

    def cut(shape: tuple[int, ...], axes: Any) -> tuple[int, ...]:
        return tuple(size // parts.get(axis, 1) for size, axis in zip(shape, axes, strict=False))

    region = call.region
    return dataclasses.replace(
        call,
        region=region and region._replace(extent=cut(region.extent, itertools.count())),
        batch=cut(call.batch, itertools.count()),
        results={
            name: Result(cut(shape, call.result_axes(name)), dtype)
            for name, (shape, dtype) in call.results.items()
        },
    )


def _run_part(part: Call, cuts: Cuts, tensors: Tensors) -> Tensors:
    if not part.region or not cuts:
        return custom_call(part, tensors)
    # Under the caller's explicit mesh, JAX would annotate what is already one device's own.
    with jax.enable_x64(True), jax.sharding.use_abstract_mesh(AbstractMesh((), ())):
        strides = zip(part.region.extent, part.region.step, strict=True)
        offsets = [
            jnp.int64(jax.lax.axis_index(cuts[axis]) if axis in cuts else 0) * (extent * step)
            for axis, (extent, step) in enumerate(strides)
        ]
        origin = jnp.stack(offsets) + jnp.int64(tensors.get("origin", 0))
    return custom_call(part, tensors | {"origin": origin})


def _mesh_of(sharding: Any, rank: int) -> tuple[Mesh, list[tuple[str, ...]]]:
    """A mesh and a spec that spell a sharding. JAX has none to offer once a program holds two
    meshes, as any shard_map makes it do. So each digit of a device's number becomes an axis."""
    slices = sharding.devices_indices_map((sharding.num_devices,) * rank)
    starts = np.array([[each.start or 0 for each in index] for index in slices.values()])
    sizes: dict[str, int] = {}
    moves = {}
    while len(starts) > 1:
        in_step = (starts == np.outer(range(len(starts)), starts[1])).all(axis=1)
        size, name = math.gcd([*in_step, False].index(False), len(starts)), f"digit{len(sizes)}"
        sizes[name], moves[name] = (size, starts[1]) if size > 1 else (len(starts), starts[0] * 0)
        starts = starts[:: sizes[name]]
    slowest_first = sorted(moves, key=lambda name: -moves[name].max())
    spec = [tuple(name for name in slowest_first if moves[name][axis]) for axis in range(rank)]
    devices = np.array(list(slices)).reshape(list(sizes.values())[::-1])
    return Mesh(devices, list(sizes)[::-1]), spec


def _partition(call: Call, _: Any, arguments: tuple[Tensors], results: Tensors) -> Any:
    [tensors] = arguments
    first = next(iter(call.results))
    mesh, spec = _mesh_of(results[first].sharding, results[first].ndim)
    cuts = cuts_in(spec, call.result_axes(first), divisible_axes(call, tensors))
    parts = {axis: math.prod(mesh.shape[name] for name in names) for axis, names in cuts.items()}
    # XLA pads uneven parts, and the last would then leave the full tensor.
    parts = {axis: count for axis, count in parts.items() if call.batch[axis] % count == 0}
    cuts = {axis: cuts[axis] for axis in parts}
    return (
        mesh,
        functools.partial(_run_part, _part_of(call, parts), cuts),
        {name: sharding_of(mesh, call.result_axes(name), cuts) for name in results},
        ({name: sharding_of(mesh, call.tensor_axes(name, tensors), cuts) for name in tensors},),
    )


def run_in_parts(call: Call, tensors: Tensors) -> Tensors:
    """Leaves the cuts to the compiler, unless the caller has made them with shard_map."""
    is_manual = jax.sharding.get_abstract_mesh().manual_axes
    if is_manual or not tensors or not divisible_axes(call, tensors):
        return custom_call(call, tensors)
    run = custom_partitioning(lambda tensors: custom_call(call, tensors))
    partition = functools.partial(_partition, call)
    run.def_partition(partition, decode_shardings=False, **_rule(call, tensors))
    results: Tensors = run(tensors)
    return results
