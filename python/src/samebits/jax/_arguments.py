"""From an op's Python arguments to a call and its tensors."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import concrete_or_error

from .._descriptors import Extent, Form, Op, OpFlag, Role
from .._dtypes import type_of
from .._host_arrays import LISTS, array_of_list, blaming, is_array_like, plain_array
from .._native import TYPE_NAMES
from .._tracing import Region, Scalar, Shape, Trace, stand_in, trace
from ._call import Call, Tensors, batch_of


class _Tensor(NamedTuple):
    shape: Shape
    dtype: Any
    is_weak: bool
    """Whether it is a list or a scalar, traced or not."""


class _Constant:
    """Compares by its spelling, which tells 1 from 1.0 and 0.0 from -0.0."""

    __slots__ = ("spelling", "value")

    def __init__(self, value: Any) -> None:
        self.value, self.spelling = value, repr(value)

    def __hash__(self) -> int:
        return hash(self.spelling)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and self.spelling == other.spelling


def _is_native(dtype: Any) -> bool:
    """Whether JAX keeps the dtype, which without x64 it does for none of 64 bits."""
    return bool(jax.dtypes.canonicalize_dtype(dtype) == dtype)


def _constant_of(op: Op, name: str, value: Any) -> _Constant:
    if isinstance(value, jax.Array):
        cause = f"{op.name}: {name} is traced; needs a value that is known beforehand."
        value = concrete_or_error(np.asarray, value, cause).tolist()
    elif name == "dtype" and (value is int or value is float):  # as everywhere in JAX
        value = jax.dtypes.canonicalize_dtype(value)
    elif isinstance(value, np.floating):  # NumPy 1 spells a float32's 0.1 like Python's
        value = float(value)
    return _Constant(value)


def _tensor_of(op: Op, name: str, value: Any) -> Any:
    """None for a constant, or for what the op will refuse."""
    param = op.param_named(name)
    if (param.is_option or param.role == Role.SIZES) if param else name not in ("key", "origin"):
        return None
    if isinstance(value, jax.Array):
        return value
    is_listed = isinstance(value, LISTS)
    if param and isinstance(value, int | float | np.number | np.bool_):
        # As a tensor, a step counter does not cost a compilation for each of its values.
        is_counter = op.form == Form.KEYS and isinstance(value, int | np.integer)
        is_listed = is_counter or param.role == Role.INPUT
    if not is_listed and not is_array_like(type(value)):
        return None
    with blaming(op.name, name):
        return plain_array(array_of_list(op, name, value) if is_listed else value)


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
    param = op.param_with(Role.AXIS)
    if not param or op.form == Form.SHAPED:  # it then counts inside one problem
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


@functools.lru_cache(1024)
def _describe(op: Op, _x64: bool, *outline: tuple[str, _Tensor | _Constant]) -> Call:
    """Cached, since it costs more than a small op."""
    tensors = {name: each for name, each in outline if isinstance(each, _Tensor)}
    shown = {name: each.value for name, each in outline if isinstance(each, _Constant)}
    shown |= {name: stand_in(each.shape, each.dtype) for name, each in tensors.items()}
    # What JAX itself would have narrowed has no say in the dtype either.
    weak = tuple(
        name
        for name, each in tensors.items()
        if op.param_named(name) and (each.is_weak or not _is_native(each.dtype))
    )
    traced = trace(op, shown, weak)
    if _needs_int32(op, shown, traced):
        shown["dtype"] = "int32"
        traced = trace(op, shown, weak)
    scalars, region = _with_axis_from_end(op, traced), _region_of(op, traced)
    if "dtype" in shown:
        scalars = scalars | {"dtype": TYPE_NAMES[type_of(shown["dtype"])]}
    batch = batch_of(op, traced.tensors, region, scalars)
    return Call(op, scalars, weak, region, batch, traced.results)


def _without_loss(tensor: Any) -> Any:
    if not isinstance(tensor, np.ndarray) or _is_native(tensor.dtype):
        return tensor
    with jax.enable_x64(True):
        return jnp.asarray(tensor.view())  # or JAX would remember the caller's array as 64-bit


def read_call(op: Op, arguments: dict[str, Any]) -> tuple[Call, Tensors]:
    """Raises for everything that can be known to be wrong before the tensors have values."""
    tensors: Tensors = {}
    outline: dict[str, _Tensor | _Constant] = {}
    for name, value in arguments.items():
        tensor = _tensor_of(op, name, value)
        if tensor is None:
            outline[name] = _constant_of(op, name, value)
            continue
        is_scalar = tensor.ndim == 0 and getattr(tensor, "weak_type", False)
        is_weak = is_scalar or not is_array_like(type(value))
        tensors[name] = _without_loss(tensor)
        outline[name] = _Tensor(tensor.shape, tensor.dtype, is_weak)
    return _describe(op, jax.config.jax_enable_x64, *outline.items()), tensors
