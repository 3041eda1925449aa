"""Derivatives. An op's tangent is a second primitive, whose transpose runs the backward ops."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _higher
from .._descriptors import OutputFlag, Role
from .._plain_losses import Arrays
from .._tracing import vmap_rule
from ._call import Call, Tensors
from ._primitive import op_p, run_by_name, without_negative_zero


def _reduce(step: Callable[[Any, Any], Any], tensors: tuple[Any, ...], start: Any) -> Any:
    return jax.lax.scan(lambda carry, each: (step(carry, each), None), start, tensors)[0]


class _Linear(NamedTuple):
    """A call's linear map. Its operands are the saved tensors, and then the tangents."""

    call: Call
    saved: tuple[str, ...]
    varied: tuple[str, ...]
    outputs: tuple[tuple[str, Any], ...]
    """The name and type of each result that has a tangent."""

    def values(self, saved: Sequence[Any]) -> dict[str, Any]:
        constants = {n: v for n, v in self.call.arguments.items() if n not in self.call.operands}
        return constants | dict(zip(self.saved, saved, strict=False))


def _laid_out(function: Callable[..., Any], types: Any, *arguments: Any) -> Any:
    """On an explicit mesh, lets the compiler place the steps of a function that knows no mesh."""
    shardings = jax.tree.map(lambda each: each.sharding, types)
    axes = jax.tree.leaves(shardings)[0].mesh.explicit_axes
    if axes:
        function = jax.sharding.auto_axes(function, axes=axes, out_sharding=shardings)
    return function(*arguments)


def _with_derivatives(exact: Any, plain: Any, values: Tensors, moving: Any) -> Tensors:
    tensors = {name: each for name, each in values.items() if isinstance(each, jax.Array)}
    constants = {name: each for name, each in values.items() if name not in tensors}
    function = jax.custom_jvp(lambda tensors: exact(constants | tensors))

    def jvp(primals: Any, tangents: Any) -> Any:
        [point], found = primals, function(*primals)
        moves = {n: t for n, t in tangents[0].items() if n in moving and not _is_zero(t)}

        def push(varied: Tensors, moves: Tensors) -> Any:
            return jax.jvp(lambda at: plain(constants | point | at), (varied,), (moves,))[1]

        varied = {name: point[name] for name in moves}
        return found, _laid_out(push, jax.tree.map(jax.typeof, found), varied, moves)

    function.defjvp(jvp, symbolic_zeros=True)
    return dict(function(tensors))


_ARRAYS = Arrays(
    jnp, jax.scipy.special, jax.vjp, jnp.astype, jnp.take_along_axis, _reduce, _with_derivatives
)


def _is_zero(tangent: Any) -> bool:
    is_symbolic = isinstance(tangent, ad.Zero | SymbolicZero)
    return is_symbolic or jax.typeof(tangent).dtype == jax.dtypes.float0


@functools.partial(jax.jit, static_argnames="linear", inline=True)
def _push_forward(*operands: Any, linear: _Linear) -> Any:
    op, outputs = linear.call.op, dict(linear.outputs)

    def push(*operands: Any) -> list[Any]:
        values = {name: jnp.zeros(kind.shape, kind.dtype) for name, kind in outputs.items()}
        values |= linear.values(operands)
        tangents = dict(zip(linear.varied, operands[len(linear.saved) :], strict=True))
        return [
            _higher.push_forward(_ARRAYS, run_by_name, op, values, tangents, n) for n in outputs
        ]

    return _laid_out(push, list(outputs.values()), *operands)


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _backward(linear: _Linear, wanted: Any, saved: Any, grads: Tensors) -> Any:
    def pull(saved: Any, grads: Tensors) -> Tensors:
        op, values = linear.call.op, linear.values(saved)
        return _higher.pull_back(_ARRAYS, run_by_name, op, values, grads, dict(wanted))

    return _laid_out(pull, dict(wanted), saved, grads)


def _transpose(cotangents: Sequence[Any], *operands: Any, linear: _Linear) -> list[Any]:
    saved, tangents = operands[: len(linear.saved)], operands[len(linear.saved) :]
    pairs = zip(linear.varied, tangents, strict=True)
    wanted = tuple((name, each.aval) for name, each in pairs if ad.is_undefined_primal(each))
    grads = {n: g for (n, _), g in zip(linear.outputs, cotangents, strict=True) if not _is_zero(g)}
    found = _backward(linear, wanted, saved, grads) if grads and wanted else {}
    return [*[None] * len(saved), *map(found.get, linear.varied)]


def _tangent_jvp(primals: Sequence[Any], tangents: Sequence[Any], *, linear: _Linear) -> Any:
    moves = {index: each for index, each in enumerate(tangents) if not _is_zero(each)}

    def push(varied: dict[int, Any]) -> Any:
        return _push_forward(*(dict(enumerate(primals)) | varied).values(), linear=linear)

    return jax.jvp(push, ({index: primals[index] for index in moves},), (moves,))


def _tangent_vmap(operands: Sequence[Any], axes: Sequence[Any], *, linear: _Linear) -> Any:
    results = jax.vmap(functools.partial(_push_forward, linear=linear), tuple(axes))(*operands)
    return results, [0] * len(results)


tangent_p = Primitive("samebits_tangent")
tangent_p.multiple_results = True
tangent_p.def_impl(_push_forward)
tangent_p.def_abstract_eval(lambda *_, linear: [kind for _, kind in linear.outputs])
mlir.register_lowering(tangent_p, mlir.lower_fun(_push_forward, multiple_results=True))
batching.primitive_batchers[tangent_p] = _tangent_vmap
ad.primitive_jvps[tangent_p] = _tangent_jvp
ad.primitive_transposes[tangent_p] = _transpose


def _run_forward(call: Call, primals: Sequence[Any], saves: bool) -> tuple[Call, Tensors]:
    """The call that a derivative starts from, and its results."""
    op, first = call.op, next(iter(call.results))
    # A gradient may need nothing that this call makes, but must not pass a bad argument in silence.
    judged = {each.name for each in op.params if each.needs or each.role != Role.INPUT}
    stays = call.options.stays or (call.may_fail and not judged.isdisjoint(call.operands))
    # A lone row is better left unreduced, so that vmap can still join what it saves.
    rule = vmap_rule(op, call.traced, ())
    unreduced = rule.scalars if saves and rule and rule.was_reduced else {}
    forward = call.replace({"_saved": True, **unreduced} if saves else {}, stays=stays)
    made = dict(zip(forward.results, op_p.bind(*primals, call=forward), strict=True))
    return forward, made | ({first: without_negative_zero(made[first])} if unreduced else {})


def _op_jvp(primals: Sequence[Any], tangents: Sequence[Any], *, call: Call) -> Any:
    moves = {n: t for n, t in zip(call.operands, tangents, strict=True) if not _is_zero(t)}
    read, extras = _higher.names_read(call.op, moves), call.op.outputs_with(OutputFlag.SAVED)
    forward, values = _run_forward(call, primals, not read.isdisjoint(extras))
    values |= zip(call.operands, primals, strict=True)
    types = {name: jax.typeof(values[name]).to_tangent_aval() for name in call.results}
    outputs = {n: t for n, t in types.items() if t.dtype != jax.dtypes.float0 and n not in extras}
    found: Tensors = {name: ad.Zero(kind) for name, kind in types.items()}
    if moves and outputs:
        saved = tuple(sorted(values.keys() & read))
        linear = _Linear(forward, saved, tuple(moves), tuple(outputs.items()))
        made = tangent_p.bind(*map(values.get, saved), *moves.values(), linear=linear)
        found |= zip(outputs, made, strict=True)
    return [values[name] for name in call.results], list(found.values())


ad.primitive_jvps[op_p] = _op_jvp
