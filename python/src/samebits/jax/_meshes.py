"""The types of results on a mesh: their explicit shardings, and where shard_map sees them vary."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from ._call import Call, Cuts, Tensors
from ._sharding import cuts_in, run_in_parts, sharding_of


def _varying_axes(tensor: Any) -> frozenset[str]:
    kind = jax.typeof(tensor)
    return frozenset(kind.vma if hasattr(kind, "vma") else kind.manual_axis_type.varying)


def _vary(tensor: Any, axes: frozenset[str]) -> Any:
    missing = tuple(sorted(axes - _varying_axes(tensor)))
    return jax.lax.pcast(tensor, missing, to="varying") if missing else tensor


def vary_alike(tensors: Tensors) -> Tensors:
    """Inside shard_map, makes each tensor vary where any does, so that gradients add up."""
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return tensors
    axes = frozenset().union(*map(_varying_axes, tensors.values()))
    return {name: _vary(tensor, axes) for name, tensor in tensors.items()}


def _explicit_cuts(call: Call, tensors: Tensors) -> Cuts:
    """Those asked for, then those of the tensors. The first to name an axis wins."""
    cuts = dict(call.cuts)
    for name, tensor in tensors.items():
        spec, axes = jax.typeof(tensor).sharding.spec, call.tensor_axes(name, tensors)
        for axis, names in cuts_in(spec, axes, range(len(call.batch))).items():
            if all(set(names).isdisjoint(taken) for taken in cuts.values()):
                cuts.setdefault(axis, names)
    return cuts


def _explicit_mesh(tensors: Tensors) -> Any:
    meshes = [jax.typeof(tensor).sharding.mesh for tensor in tensors.values()]
    return next((m for m in (jax.sharding.get_abstract_mesh(), *meshes) if m.explicit_axes), None)


def run_on_mesh(call: Call, tensors: Tensors) -> Tensors:
    compute = functools.partial(run_in_parts, call)
    mesh, cuts = _explicit_mesh(tensors), _explicit_cuts(call, tensors)
    if mesh and cuts:
        axes = {name: call.result_axes(name) for name in call.results}
        axes |= {"status": (None,)} if "status" in tensors else {}
        shardings = {name: sharding_of(mesh, own, cuts) for name, own in axes.items()}
        compute = jax.sharding.auto_axes(compute, axes=mesh.explicit_axes, out_sharding=shardings)
    varying = frozenset().union(*map(_varying_axes, tensors.values()))
    return {name: _vary(result, varying) for name, result in compute(tensors).items()}


def run_laid_out(
    function: Callable[..., Tensors], layouts: dict[str, PartitionSpec], *arguments: Tensors
) -> Tensors:
    """On an explicit mesh, lets the compiler place the steps of a function that knows no mesh."""
    mesh = next(filter(None, map(_explicit_mesh, arguments)), None)
    if mesh:
        shardings = {name: NamedSharding(mesh, layout) for name, layout in layouts.items()}
        function = jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=shardings)
    return function(*arguments)


def _with_first_axis(tensor: Any, names: Any) -> Any:
    sharding = jax.typeof(tensor).sharding
    return jax.reshard(tensor, sharding.update(spec=PartitionSpec(names, *sharding.spec[1:])))


def loop_over(function: Callable[[Tensors], Tensors], lanes: Tensors) -> Tensors:
    """jax.lax.map, which itself refuses a first axis that is cut explicitly."""
    names = jax.typeof(next(iter(lanes.values()))).sharding.spec[0]
    if names:
        lanes = {name: _with_first_axis(tensor, None) for name, tensor in lanes.items()}
    results: Tensors = jax.lax.map(function, lanes)
    return {n: _with_first_axis(each, names) for n, each in results.items()} if names else results


def ask_for(call: Call, sharding: Any) -> Call:
    """The call whose first result is computed where a NamedSharding or a PartitionSpec puts it."""
    if not isinstance(sharding, NamedSharding | PartitionSpec):
        raise TypeError(
            f"{call.op.name}: out_sharding has type {type(sharding).__name__}; "
            "needs a NamedSharding or a PartitionSpec"
        )
    spec, axes = getattr(sharding, "spec", sharding), call.result_axes(next(iter(call.results)))
    return dataclasses.replace(call, cuts=cuts_in(spec, axes, range(len(call.batch))))


def place(result: Any, sharding: Any) -> Any:
    mesh = getattr(sharding, "mesh", None) or jax.sharding.get_abstract_mesh()
    return (jax.reshard if mesh.explicit_axes else jax.lax.with_sharding_constraint)(
        result, sharding
    )
