"""From an op's Python arguments to a call and its tensors."""

import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import concrete_or_error

from .._descriptors import Extent, Form, Op, OpFlag, Role
from .._dtypes import type_of
from .._native import TYPE_NAMES
from .._tracing import Region, Scalar, Trace, stand_in, trace
from ._call import Call, Tensors, batch_of, param_named, param_with

_STATIC_ROLES = (Role.COUNT, Role.FLAG, Role.CHOICE, Role.REDUCTION, Role.GRADIENT, Role.AXIS)


def _is_tensor_slot(op: Op, name: str) -> bool:
    param = param_named(op, name)
    if not param:
        return name in ("key", "origin")
    return param.role not in (*_STATIC_ROLES, Role.SIZES)


def _is_native(dtype: Any) -> bool:
    """Whether JAX keeps the dtype, which without x64 it does for none of 64 bits."""
    return bool(jax.dtypes.canonicalize_dtype(dtype) == dtype)


def _is_weak(value: Any) -> bool:
    """Scalars and lists are, traced or not, and so is what JAX itself would have narrowed."""
    if not isinstance(value, jax.Array | np.ndarray):
        return True
    is_scalar = value.ndim == 0 and getattr(value, "weak_type", False)
    return is_scalar or not _is_native(value.dtype.newbyteorder("="))


def _for_tracing(op: Op, name: str, value: Any) -> Any:
    if isinstance(value, jax.Array) and _is_tensor_slot(op, name):
        return stand_in(value.shape, value.dtype)
    if isinstance(value, jax.Array):
        cause = f"{op.name}: {name} is traced; needs a value that is known beforehand."
        return concrete_or_error(np.asarray, value, cause).tolist()
    if op.form == Form.KEYS and _is_tensor_slot(op, name) and isinstance(value, int | np.integer):
        # As a tensor, a step counter does not cost a compilation for each of its values.
        return np.array(operator.index(value) % 2**64, np.uint64) if name != "key" else value
    return value


def _needs_int32(op: Op, arguments: dict[str, Any], traced: Trace) -> bool:
    """Without x64, counts and indices default to int32, and no one may ask for 64 bits."""
    typed = {output.name for output in op.outputs if output.extent == Extent.TYPED}
    dtypes = [result.dtype for name, result in traced.results.items() if name not in typed]
    wide = next((name for name in dtypes if name.endswith("64") and not _is_native(name)), None)
    if wide and "dtype" in arguments:
        raise TypeError(f"{op.name}: dtype is {wide}; needs a narrower one, or jax_enable_x64")
    follows_input = op.form == Form.SHAPED and op.params[0].name in traced.tensors
    return wide == op.default_type == "int64" and "int32" in op.types and not follows_input


def _with_axis_from_end(op: Op, traced: Trace) -> dict[str, Scalar]:
    param = param_with(op, Role.AXIS)
    if not param or op.params[0].inner_axes:  # it then counts inside one problem
        return traced.scalars
    axis: Any = traced.scalars.get(param.name, int(param.default_value))
    rank = traced.tensors[op.params[0].name].ndim
    return traced.scalars | {param.name: axis % rank - rank}


def _region_of(op: Op, traced: Trace) -> Region | None:
    """Wherever the op takes one, since a part of the call will need it."""
    if traced.region or not op.takes_shape:
        return traced.region
    if op.form == Form.ELEMENTS or OpFlag.COUNTS_SHAPE in op.flags:
        return Region.whole(next(iter(traced.results.values())).shape)
    return Region.whole(batch_of(op, traced.tensors, None, traced.scalars))


def _without_loss(array: Any) -> Any:
    array = np.asarray(array, array.dtype.newbyteorder("="))
    if _is_native(array.dtype):
        return array
    with jax.enable_x64(True):
        return jnp.asarray(array)


def read_call(op: Op, arguments: dict[str, Any]) -> tuple[Call, Tensors]:
    """Raises for everything that can be known to be wrong before the tensors have values."""
    shown = {name: _for_tracing(op, name, value) for name, value in arguments.items()}
    weak = [param.name for param in op.params if _is_weak(arguments.get(param.name))]
    traced = trace(op, shown, weak)
    if _needs_int32(op, shown, traced):
        shown["dtype"] = "int32"
        traced = trace(op, shown, weak)
    tensors = {
        name: arguments[name] if isinstance(arguments[name], jax.Array) else _without_loss(array)
        for name, array in traced.tensors.items()
    }
    scalars, region = _with_axis_from_end(op, traced), _region_of(op, traced)
    if "dtype" in shown:
        scalars = scalars | {"dtype": TYPE_NAMES[type_of(shown["dtype"])]}
    batch = batch_of(op, tensors, region, scalars)
    weak_names = tuple(name for name in weak if name in tensors)
    return Call(op, scalars, weak_names, region, batch, traced.results), tensors
