"""From an op's Python arguments to JAX's arrays, and to the core's description of the call."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import concrete_or_error

from .. import _phases
from .._axes import Shape, Split
from .._descriptors import Check, Form, Op, OutputFlag, Role
from .._dtypes import type_of
from .._host_arrays import LISTS, array_of_list, blaming, is_array_like, plain_array
from .._native import TYPE_NAMES, plain_number
from .._tracing import stand_in, trace

Tensors = dict[str, Any]


class Operand(NamedTuple):
    shape: Shape
    dtype: Any
    is_weak: bool
    """Whether it has no say in the call's dtype."""


class Options(NamedTuple):
    check: Check = Check.NONE
    counts: bool = False
    """Whether a last result, `status`, counts the bad values."""
    stays: bool = False
    """Whether the call runs for its check's sake, even if nothing uses its results."""
    spec: tuple[Any, ...] = ()
    """The PartitionSpec that the caller wants for the first result."""


def _is_native(dtype: Any) -> bool:
    """Whether JAX keeps this dtype as it is. Without x64, it narrows every 64-bit dtype."""
    return bool(jax.dtypes.canonicalize_dtype(dtype) == dtype)


class Call:
    """Everything about a call except the values in its tensors. Making one checks the call."""

    def __init__(self, op: Op, options: Options, arguments: dict[str, Any]) -> None:
        self.op, self.options, self.arguments = op, options, arguments
        self.operands = {n: each for n, each in arguments.items() if isinstance(each, Operand)}
        self.weak = [n for n, each in self.operands.items() if each.is_weak and op.param_named(n)]
        if not all(type(n) is int for each in self.operands.values() for n in each.shape):
            raise TypeError(f"{op.name}: got an array of symbolic shape; needs fixed extents")
        shown = arguments | {n: stand_in(*each[:2]) for n, each in self.operands.items()}
        self.traced = trace(op, shown, self.weak)
        if self._needs_int32():
            self.arguments = arguments | {"dtype": "int32"}
            self.traced = trace(op, shown | {"dtype": "int32"}, self.weak)
        self.scalars = {n: v for n, v in self.traced.values.items() if n not in self.operands}
        if "dtype" in self.arguments:
            self.scalars["dtype"] = TYPE_NAMES[type_of(self.arguments["dtype"])]
        self.results = {n: (each.shape, each.dtype) for n, each in self.traced.results.items()}
        self.narrows = any("int" in t and not _is_native(t) for _, t in self.results.values())
        self.may_fail = bool(options.check) and self.traced.may_be_bad
        cut = {index for index, dim in enumerate(self.traced.dims) if dim.split != Split.NEVER}
        self.class_dim = _phases.class_dim(op, self.traced)
        self.reduces_rows = _phases.reduces_rows(op, self.traced)
        cut |= set(range(len(self.traced.batch) if self.reduces_rows else 0))
        cut |= set() if self.class_dim is None else {self.class_dim}
        if options.counts or options.check == Check.ALL:  # their indices are those of the whole
            cut, self.class_dim, self.reduces_rows = set(), None, False
        self.axes = {"origin": (None,), "status": (None,)} | {
            name: tuple(dim if dim in cut else None for dim in axes.dims)
            for name, axes in (self.traced.arguments | self.traced.results).items()
        }
        """For each axis of each tensor: the dimension that it may be cut along, or None."""
        self.axes["class_weights"] = (None,)
        self.results |= {"status": ((2,), "int64")} if options.counts else {}

    def _needs_int32(self) -> bool:
        """Without x64, counts and indices default to int32, and no one may ask for 64 bits."""
        op, typed = self.op, self.op.outputs_with(OutputFlag.TYPED)
        dtypes = [each.dtype for n, each in self.traced.results.items() if n not in typed]
        wide = next((name for name in dtypes if name.endswith("64") and not _is_native(name)), None)
        if wide and "dtype" in self.arguments:
            raise TypeError(f"{op.name}: dtype is {wide}; needs a narrower one, or jax_enable_x64")
        follows_input = op.form == Form.SHAPED and op.params[0].name in self.operands
        return wide == op.default_type == "int64" and "int32" in op.types and not follows_input

    def replace(self, arguments: dict[str, Any], **options: Any) -> "Call":
        return describe(self.op, self.options._replace(**options), self.arguments | arguments)

    def __repr__(self) -> str:
        return f"{self.op.name}{self.scalars}"


_calls: dict[Any, Call] = {}


def describe(op: Op, options: Options, arguments: dict[str, Any]) -> Call:
    """This is cached, because it costs more than a small op. The cache is keyed on how each scalar
    is spelled, so that it tells 1 from 1.0, and 0 from -0."""
    spelled = [(n, each if type(each) is Operand else repr(each)) for n, each in arguments.items()]
    key = op.name, op.version, options, jax.config.jax_enable_x64, *spelled
    call = _calls.get(key)
    if call is None:
        if len(_calls) >= 4096:
            _calls.clear()
        call = _calls[key] = Call(op, options, arguments)
    return call


@functools.cache
def _tensor_names(op: Op) -> frozenset[str]:
    names = (each.name for each in op.params if not each.is_option and each.role != Role.SIZES)
    return frozenset([*names, "key", "origin"])


def _constant_of(op: Op, name: str, value: Any) -> Any:
    if isinstance(value, jax.Array):
        cause = f"{op.name}: {name} is traced; needs a value that is known beforehand."
        return concrete_or_error(np.asarray, value, cause).tolist()
    if name == "dtype" and (value is int or value is float):  # as everywhere in JAX
        return jax.dtypes.canonicalize_dtype(value)
    if isinstance(value, np.floating):  # NumPy 1 spells a float32's 0.1 like Python's
        return plain_number(value)
    return value.copy() if isinstance(value, list | np.ndarray) else value  # the cache keeps it


def _host_tensor_of(op: Op, name: str, value: Any) -> Any:
    """None for a constant, or for what the op will refuse."""
    is_listed, param = isinstance(value, LISTS), op.param_named(name)
    if param and isinstance(value, int | float | np.number | np.bool_):
        # As a tensor, a step counter does not cost a compilation for each of its values.
        is_counter = op.form == Form.KEYS and isinstance(value, int | np.integer)
        if is_counter and 0 <= value < 2**31:
            return np.array(value, np.int32)
        is_listed = is_counter or param.role == Role.INPUT
    if not is_listed and not is_array_like(type(value)):
        return None
    with blaming(op.name, name):
        array = plain_array(array_of_list(op, name, value) if is_listed else value)
    if _is_native(array.dtype):
        return array
    with jax.enable_x64(True):
        return jnp.asarray(array.view())  # or JAX would remember the caller's array as 64-bit


def _refuse_wide_items(call: Call, arguments: dict[str, Any]) -> None:
    """Results that must lose 32 bits hold small positions, or items of the caller's own arrays."""
    for param in call.op.params:
        given = arguments[param.name] if param.name in call.weak else None
        if given is None or param.role == Role.PARAMETER or isinstance(given, jax.Array):
            continue
        items = np.asarray(given)
        narrow = items.astype(jax.dtypes.canonicalize_dtype(items.dtype))
        if items.dtype.kind in "iu" and (narrow != items).any():
            found = f"{call.op.name}: {param.name} holds {items[narrow != items][0]}"
            raise ValueError(f"{found}; needs 32 bits, or jax_enable_x64")


def read_call(op: Op, options: Options, arguments: dict[str, Any]) -> tuple[Call, list[Any]]:
    """The call, and the arrays for its operands."""
    tensors, outline, names = [], {}, _tensor_names(op)
    for name, value in arguments.items():
        tensor = None
        if name in names:
            tensor = value if isinstance(value, jax.Array) else _host_tensor_of(op, name, value)
        if tensor is None:
            outline[name] = _constant_of(op, name, value)
            continue
        # Numbers and lists are weak, traced or not, and so is what JAX itself would have narrowed.
        is_number = tensor.ndim == 0 and getattr(tensor, "weak_type", False)
        is_weak = is_number or not is_array_like(type(value)) or not _is_native(tensor.dtype)
        tensors.append(tensor)
        outline[name] = Operand(tensor.shape, tensor.dtype, is_weak)
    call = describe(op, options, outline)
    if call.narrows and options.check:
        _refuse_wide_items(call, arguments)
    return call, tensors
