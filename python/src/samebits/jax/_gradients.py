"""Reverse-mode derivatives, from the formulas in the descriptors."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.sharding import PartitionSpec

from .._derivatives import Framework, Spec, names_read, pull_back
from .._descriptors import Op
from .._host_arrays import plain_array
from ._call import Tensors
from ._meshes import run_laid_out


@jax.tree_util.register_static
class _Wanted(NamedTuple):
    """The type of a gradient: a residual that holds no array."""

    shape: tuple[int, ...]
    dtype: Any
    layout: PartitionSpec

    @staticmethod
    def like(tensor: Any) -> "_Wanted":
        kind = jax.typeof(tensor)
        return _Wanted(kind.shape, kind.dtype, kind.sharding.spec)


def _add_at(vector: jax.Array, indices: jax.Array, values: jax.Array) -> jax.Array:
    return vector.at[indices].add(values)


def _framework(ops: Mapping[str, Callable[..., Any]], originals: dict[int, Any]) -> Framework:
    """Its ops take `originals` in place of the arrays that have those ids."""

    def call(name: str, /, *args: Any, **keywords: Any) -> Any:
        return ops[name](
            *(originals.get(id(value), value) for value in args),
            **{keyword: originals.get(id(value), value) for keyword, value in keywords.items()},
        )

    return Framework(jnp, {name: partial(call, name) for name in ops}, jnp.astype, _add_at)


def _pull_back(
    op: Op,
    constants: Mapping[str, Any],
    ops: Mapping[str, Callable[..., Any]],
    tensors: Collection[str],
    wanted: dict[str, _Wanted],
    kept: Tensors,
    grads: Tensors,
) -> Tensors:
    # Arithmetic needs JAX's arrays, but without x64 those would cost an op its precision.
    listed = names_read(op, wanted).intersection(constants, tensors)
    arrays = kept | {name: plain_array(constants[name]) for name in listed}
    values = {**constants, **{name: jnp.asarray(value) for name, value in arrays.items()}}
    framework = _framework(ops, {id(values[name]): constants[name] for name in listed})
    specs = {name: Spec(each.shape, each.dtype) for name, each in wanted.items()}
    return pull_back(framework, op, values, grads, specs)


def with_gradients(
    op: Op,
    compute: Callable[[Tensors], Tensors],
    constants: Mapping[str, Any],
    ops: Mapping[str, Callable[..., Any]],
) -> Callable[[Tensors], Tensors]:
    """`constants` holds the call's arguments but for the tensors that came as JAX arrays."""
    differentiable = jax.custom_vjp(compute)

    def forward(primals: dict[str, Any]) -> tuple[Tensors, Any]:
        tensors = {name: primal.value for name, primal in primals.items()}
        results = differentiable(tensors)
        wanted = {
            name: _Wanted.like(tensor)
            for name, tensor in tensors.items()
            if primals[name].perturbed and jnp.issubdtype(jax.typeof(tensor).dtype, jnp.floating)
        }
        read = names_read(op, wanted).difference(constants)
        kept = {name: value for name, value in (tensors | results).items() if name in read}
        return results, (kept, dict.fromkeys(tensors) | wanted)

    def backward(residuals: Any, cotangents: Tensors) -> tuple[Tensors]:
        kept, specs = residuals
        grads = {
            name: grad
            for name, grad in cotangents.items()
            if not isinstance(grad, SymbolicZero) and grad.dtype != jax.dtypes.float0
        }
        wanted = {name: each for name, each in specs.items() if each is not None}
        layouts = {name: each.layout for name, each in wanted.items()}
        pull = partial(_pull_back, op, constants, ops, specs.keys(), wanted)
        return (dict.fromkeys(specs) | (run_laid_out(pull, layouts, kept, grads) if grads else {}),)

    differentiable.defvjp(forward, backward, symbolic_zeros=True)
    result: Callable[[Tensors], Tensors] = differentiable
    return result
