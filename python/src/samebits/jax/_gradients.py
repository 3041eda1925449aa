"""Reverse-mode derivatives, from the formulas in the descriptors."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from .._derivatives import Framework, Spec, names_read, pull_back
from .._descriptors import Op
from ._call import Tensors


@jax.tree_util.register_static
class _Wanted(Spec):
    """A residual that holds no array."""


def _as_array(value: Any) -> Any:
    """JAX hands over a Python scalar as it is."""
    return value if hasattr(value, "shape") else jnp.asarray(value)


def _cast(tensor: Any, dtype: Any) -> Any:
    return jnp.astype(tensor, jax.dtypes.canonicalize_dtype(dtype))


def _add_at(vector: jax.Array, indices: jax.Array, values: jax.Array) -> jax.Array:
    return vector.at[indices].add(values)


def with_gradients(
    op: Op,
    compute: Callable[[Tensors], Tensors],
    constants: Mapping[str, Any],
    ops: Mapping[str, Callable[..., Any]],
) -> Callable[[Tensors], Tensors]:
    """`constants` holds the call's arguments that are no JAX arrays."""
    differentiable = jax.custom_vjp(compute)

    def forward(primals: dict[str, Any]) -> tuple[Tensors, Any]:
        tensors = {name: _as_array(primal.value) for name, primal in primals.items()}
        results = differentiable(tensors)
        wanted = {
            name: _Wanted(tensor.shape, tensor.dtype)
            for name, tensor in tensors.items()
            if primals[name].perturbed and jnp.issubdtype(tensor.dtype, jnp.floating)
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
        wanted = {name: spec for name, spec in specs.items() if spec is not None}
        lists = {name: np.asarray(value) for name, value in constants.items() if name in specs}
        values = {**constants, **lists, **kept}
        framework = Framework(jnp, ops, _cast, _add_at)
        gradients = pull_back(framework, op, values, grads, wanted) if grads else {}
        return (dict.fromkeys(specs) | gradients,)

    differentiable.defvjp(forward, backward, symbolic_zeros=True)
    result: Callable[[Tensors], Tensors] = differentiable
    return result
