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
from ._call import Call, Tensors, batch_of, column_axis, param_named, param_with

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
    if isinstance(value, jax.Array | np.ndarray):
        return getattr(value, "weak_type", False) or not _is_native(value.dtype.newbyteorder("="))
    return True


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


def _trace_in_native_type(op: Op, arguments: dict[str, Any], weak: list[str]) -> Trace:
    """Without x64, counts and indices default to int32, and floats cannot be 64 bits."""
    traced = trace(op, arguments, weak)
    typed = {output.name for output in op.outputs if output.extent == Extent.TYPED}
    dtypes = [result.dtype for name, result in traced.results.items() if name not in typed]
    wide = next((name for name in dtypes if name.endswith("64") and not _is_native(name)), None)
    if wide and "dtype" in arguments:
        raise TypeError(f"{op.name}: dtype is {wide}; needs a narrower one, or jax_enable_x64")
    if wide == op.default_type == "int64" and "int32" in op.types and _has_free_type(op, traced):
        arguments["dtype"] = "int32"
        return trace(op, arguments, weak)
    return traced


def _has_free_type(op: Op, traced: Trace) -> bool:
    return not (op.form == Form.SHAPED and op.params[0].name in traced.tensors)


def _with_axis_from_end(op: Op, traced: Trace) -> dict[str, Scalar]:
    param, first = param_with(op, Role.AXIS), op.params[0].name if op.params else ""
    if not param or op.params[0].inner_axes:  # it then counts inside one problem
        return traced.scalars
    axis = operator.index(traced.scalars.get(param.name, int(param.default_value)))  # type: ignore[arg-type]
    return traced.scalars | {param.name: axis - traced.tensors[first].ndim if axis >= 0 else axis}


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
    traced = _trace_in_native_type(op, shown, weak)
    tensors = {
        name: arguments[name] if isinstance(arguments[name], jax.Array) else _without_loss(array)
        for name, array in traced.tensors.items()
    }
    scalars = _with_axis_from_end(op, traced)
    if "dtype" in shown:
        scalars = scalars | {"dtype": TYPE_NAMES[type_of(shown["dtype"])]}
    batch = batch_of(op, tensors, traced.region, column_axis(op, scalars))
    region = traced.region
    if op.takes_shape and not region:
        whole = op.form == Form.ELEMENTS or OpFlag.COUNTS_SHAPE in op.flags
        region = Region.whole(next(iter(traced.results.values())).shape if whole else batch)
        batch = batch_of(op, tensors, region, -1)
    weak_names = tuple(name for name in weak if name in tensors)
    return Call(op, scalars, weak_names, region, batch, traced.results), tensors
