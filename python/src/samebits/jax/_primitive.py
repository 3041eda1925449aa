"""The one JAX primitive behind every op: its types, its lowering, and vmap."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.extend.mlir import lower_with_sharding_in_types
from jax.interpreters import batching, mlir, partial_eval
from jax.sharding import NamedSharding, PartitionSpec

from .. import _phases
from .._descriptors import Check, Op, OutputFlag
from .._dtypes import known_types, numpy_dtype
from .._registry import find_op
from .._tracing import Vmap, bind, slices_of, vmap_rule
from ._call import Call, Operand, Options, Tensors, describe, read_call
from ._custom_call import emit, node_of, type_of
from ._partitioning import emit_whole

op_p = Primitive("samebits")
op_p.multiple_results = True


def _types(*operands: Any, call: Call) -> list[Any]:
    """The results' types. On an explicit mesh, the caller's sharding wins over the operands'."""
    meshes = jax.sharding.get_abstract_mesh(), *(each.sharding.mesh for each in operands)
    mesh, cuts = next((each for each in meshes if not each.empty), meshes[0]), dict[Any, Any]()
    specs = call.options.spec, *(each.sharding.spec for each in operands)
    for name, spec in zip((next(iter(call.results)), *call.operands), specs, strict=True):
        for axis, entry in zip(call.axes[name], spec, strict=False):
            free = set(mesh.explicit_axes).difference(*cuts.values())
            names = entry if isinstance(entry, tuple) else (entry,)
            if axis is not None and free.issuperset(names):
                cuts.setdefault(axis, names)
    like = operands[0] if operands else jax.typeof(0)  # it says where a shard_map's values vary
    return [
        like.update(
            shape=shape,
            dtype=numpy_dtype(known_types[dtype]),
            weak_type=False,
            sharding=NamedSharding(mesh, PartitionSpec(*map(cuts.get, call.axes[name]))),
        )
        for name, (shape, dtype) in call.results.items()
    ]


def _reduce_apart(call: Call, *operands: Any) -> list[Any]:
    """Splits a reduced loss into a call that may be sharded, and one that reduces the rows'
    losses."""

    def run(name: str, /, **arguments: Any) -> list[Any]:
        tensors = {n: v for n, v in arguments.items() if isinstance(v, jax.Array)}
        outline = {n: Operand(v.shape, v.dtype, n in call.weak) for n, v in tensors.items()}
        options = call.options._replace(spec=()) if name == call.op.name else Options()
        part = describe(find_op(name), options, arguments | outline)
        return list(op_p.bind(*tensors.values(), call=part))

    arguments = call.arguments | dict(zip(call.operands, operands, strict=True))
    made = _phases.run_reduced(run, lambda _, rows: rows, call.op, call.traced, arguments)
    return [made[name] for name in call.results]


def _lower(ctx: Any, *operands: Any, call: Call) -> list[Any]:
    """Leaves the cuts to the compiler, unless the caller has made them with shard_map."""
    axes = ctx.module_context.axis_context
    is_manual = isinstance(axes, mlir.SPMDAxisContext)
    devices = axes.mesh.size if is_manual else getattr(axes, "num_devices", 1)
    is_cut = devices > 1 and not is_manual
    if is_cut and call.reduces_rows:
        return list(mlir.lower_fun(functools.partial(_reduce_apart, call))(ctx, *operands))
    types = [type_of(each.shape, each.dtype) for each in ctx.avals_out]
    build = functools.partial(emit_whole, call) if is_cut else emit
    node = node_of(call, devices)
    if is_manual and len(axes.manual_axes) < len(axes.mesh.axis_names):
        node["stays"] = False  # XLA refuses to copy one along the automatic axes
    results = build(node, operands, types)
    return list(map(functools.partial(lower_with_sharding_in_types, ctx), results, ctx.avals_out))


def _drop_if_unused(used: list[bool], *arguments: Any) -> tuple[list[bool], Any]:
    equation = arguments[-1]  # newer versions of JAX pass the live inputs before it
    stays = any(used) or equation.params["call"].options.stays
    return [stays] * len(equation.invars), equation if stays else None


def _plus_zero(loss: Any) -> Any:
    """Turns -0 into +0, as a sum does. A comparison of floats would also flush subnormals."""
    bits = loss.view(f"uint{8 * loss.itemsize}")
    return jnp.where(bits << 1 == 0, 0, bits).view(loss.dtype)


without_negative_zero = jax.custom_jvp(_plus_zero)
without_negative_zero.defjvps(lambda tangent, *_: tangent)


def _cut_first_axis(tensor: Any, names: Any) -> Any:
    sharding = jax.typeof(tensor).sharding
    return jax.reshard(tensor, sharding.update(spec=PartitionSpec(names, *sharding.spec[1:])))


def _loop(call: Call, tensors: Tensors, lanes: Tensors) -> list[Any]:
    """jax.lax.map, which itself refuses a first axis that is cut explicitly."""
    names = jax.typeof(next(iter(lanes.values()))).sharding.spec[0]
    lanes = {name: _cut_first_axis(each, None) if names else each for name, each in lanes.items()}
    results = jax.lax.map(lambda one: op_p.bind(*(tensors | one).values(), call=call), lanes)
    return [_cut_first_axis(each, names) if names else each for each in results]


def _join(call: Call, tensors: Tensors, lanes: Tensors, rule: Vmap) -> list[Any]:
    """Handles all examples of a vmap in one call, with the mapped axis first in its batch."""
    size, changed = len(next(iter(lanes.values()))), dict[str, Any](rule.scalars)
    for name, count in rule.inserts.items():
        tensor = lanes[name] if name in lanes else tensors[name][None]
        tensor = jnp.expand_dims(tensor, range(1, 1 + count))
        first = size if name in rule.whole else len(tensor)
        tensors[name] = jnp.broadcast_to(tensor, (first, *tensor.shape[1:]))
        changed[name] = call.operands[name]._replace(shape=tensors[name].shape)
    if "origin" in tensors:
        tensors["origin"] = jnp.pad(tensors["origin"], (1, 0))
        changed["origin"] = call.operands["origin"]._replace(shape=tensors["origin"].shape)
    if region := call.traced.region:
        changed["shape"] = size, *region.shape
        changed["at"] = slice(0, size), *slices_of(*region[1:])
    joined = call.replace(changed, spec=(None, *call.options.spec))
    reduced = call.op.outputs_with(OutputFlag.REDUCED) if rule.was_reduced else ()
    results = zip(call.results, op_p.bind(*tensors.values(), call=joined), strict=True)
    return [without_negative_zero(each) if name in reduced else each for name, each in results]


def _vmap(operands: Sequence[Any], axes: Sequence[Any], *, call: Call) -> tuple[Any, list[int]]:
    tensors = dict(zip(call.operands, operands, strict=True))
    mapped = {name: axis for name, axis in zip(tensors, axes, strict=True) if axis is not None}
    rule = None if call.options.counts else vmap_rule(call.op, call.traced, mapped)
    lanes = {name: jnp.moveaxis(tensors[name], axis, 0) for name, axis in mapped.items()}
    results = _join(call, tensors, lanes, rule) if rule else _run_now(_loop, call, tensors, lanes)
    return results, [0] * len(results)


def _narrowed(result: Any) -> Any:
    """Without x64, a 64-bit result gets 32. An integer that does not fit becomes all ones."""
    dtype = jax.dtypes.canonicalize_dtype(result.dtype)
    if dtype == result.dtype:
        return result
    with jax.enable_x64(True):
        narrow = result.astype(dtype)
        fits = dtype.kind == "f" or narrow.astype(result.dtype) == result
        return narrow if fits is True else jnp.where(fits, narrow, ~dtype.type(0))


def _vary_alike(operands: list[Any]) -> list[Any]:
    """Inside shard_map, makes each operand vary where any does, so that gradients add up."""
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return operands
    kinds = map(jax.typeof, operands)
    own = [each.vma if hasattr(each, "vma") else each.manual_axis_type.varying for each in kinds]
    lacking = (tuple(sorted(set().union(*own) - each)) for each in own)
    pairs = zip(operands, lacking, strict=True)
    return [jax.lax.pcast(each, axes, to="varying") if axes else each for each, axes in pairs]


def _bind(call: Call, out_sharding: Any, *operands: Any) -> list[Any]:
    results = list(map(_narrowed, op_p.bind(*_vary_alike(list(operands)), call=call)))
    if out_sharding is not None:
        mesh = getattr(out_sharding, "mesh", None) or jax.sharding.get_abstract_mesh()
        place = jax.reshard if mesh.explicit_axes else jax.lax.with_sharding_constraint
        results[0] = place(results[0], out_sharding)
    return results


def _run_now(compiled: Any, call: Call, *arguments: Any) -> Any:
    """On the CPU and for check=True, waits for the check so that its error comes from this call."""
    try:
        results = compiled(call, *arguments)
        may_wait = call.may_fail and not isinstance(results[0], jax.core.Tracer)
        if may_wait and (call.options.check == Check.ALL or results[0].platform() == "cpu"):
            results[0].block_until_ready()
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        code, _, message = str(error).partition(": ")
        if code != "INVALID_ARGUMENT":
            raise
        raise ValueError(message) from None
    return results


_compiled_bind = jax.jit(_bind, static_argnums=(0, 1), inline=True)
_compiled_op = jax.jit(lambda call, *operands: op_p.bind(*operands, call=call), static_argnums=0)


def _evaluate(*operands: Any, call: Call) -> Any:
    with jax.disable_jit(False):
        return _run_now(_compiled_op, call, *operands)


op_p.def_abstract_eval(_types)
op_p.def_impl(_evaluate)
mlir.register_lowering(op_p, _lower)
batching.primitive_batchers[op_p] = _vmap
partial_eval.dce_rules[op_p] = _drop_if_unused


def run(op: Op, options: Options, arguments: dict[str, Any], out_sharding: Any = None) -> Tensors:
    """An op's results by name, from its arguments by name. A key comes as its words."""
    call, operands = read_call(op, options, arguments)
    if any(isinstance(each, jax.core.Tracer) for each in operands):
        results = _bind(call, out_sharding, *operands)
    else:
        results = _run_now(_compiled_bind, call, out_sharding, *operands)
    return dict(zip(call.results, results, strict=True))


def run_by_name(name: str, /, *args: Any, **keywords: Any) -> Any:
    """Without a check. Several results come as a tuple."""
    op, arguments = bind(name, args, keywords)
    first, *others = run(op, Options(), arguments).values()
    return (first, *others) if others else first
