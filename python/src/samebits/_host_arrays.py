"""Turns lists, pandas columns and odd arrays into plain NumPy arrays, without loss."""

import array as stdlib_array
import contextlib
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._descriptors import Form, Op, ParamFlag, Precision
from ._dtypes import type_of
from ._native import KeyBase

LISTS = (list, tuple, range)
"""These types are read like scalars, in that they have no dtype or device of their own."""


@contextlib.contextmanager
def blaming(op: str, argument: str) -> Iterator[None]:
    """Puts the op and the argument before a message, as the extension does."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{op}: {argument}: {error}") from error


def _integers_of(values: object) -> NDArray[Any]:
    """Returns Python's integers, because NumPy would turn [-1, 2**63] into floats."""
    np.asarray(values)  # refuses ragged lists
    items = np.asarray(values, dtype=object)
    return np.array([operator.index(item) for item in items.flat], object).reshape(items.shape)


def _wrapped(integers: NDArray[Any], bounds: range | None = None) -> NDArray[np.uint64]:
    """Modulo 2^64."""
    if bounds and not all(integer in bounds for integer in integers.flat):
        raise ValueError(f"got an integer outside [{bounds.start}, {bounds.stop})")
    return np.asarray(integers % 2**64, np.uint64)


def key_words(values: object) -> NDArray[np.uint32]:
    """Reads the words of keys from integers in the range of uint32 or int32."""
    return _wrapped(_integers_of(values), range(-(2**31), 2**32)).astype(np.uint32)


def seed_bits(name: str, values: object) -> NDArray[np.int64]:
    """Returns the 64 bits of each seed or stream in a list or array."""
    if isinstance(values, KeyBase):
        raise TypeError(f"key: {name} has type Key; needs integers")
    with blaming("key", name):
        return _wrapped(_integers_of(values), range(-(2**63), 2**64)).view(np.int64)


def array_of_list(op: Op, name: str, values: object) -> NDArray[Any]:
    """A list or a scalar that stands for one of the op's tensors."""
    if name == "key":
        return key_words(values)
    array, param = np.asarray(values), op.param_named(name)
    if param and (param.precision != Precision.INT64 or ParamFlag.COPIED in param.flags):
        return _without_objects(array)
    if array.dtype.kind in "iu":
        return array
    integers = _integers_of(values)
    if op.form == Form.KEYS:
        return _wrapped(integers).view(np.int64)
    if integers.max(initial=0) >= 2**63:
        return _wrapped(integers, range(2**64))
    return _wrapped(integers, range(-(2**63), 2**63)).view(np.int64)


def _without_objects(array: NDArray[Any]) -> NDArray[Any]:
    """Converts an array of objects, which NumPy makes of a mixed table or a huge integer."""
    numbers = int | float | np.bool_ | np.integer | np.floating
    if array.dtype != object or not all(isinstance(item, numbers) for item in array.flat):
        return array
    typed = np.array(array.tolist())
    return array.astype(np.float64) if typed.dtype == object else typed


def is_array_like(kind: type) -> bool:
    """Whether NumPy reads a type as an array. A Key and NumPy's scalars do not count."""
    has_array = hasattr(kind, "__array__") and not issubclass(kind, KeyBase | np.generic)
    return has_array or issubclass(kind, stdlib_array.array | memoryview)


def plain_array(values: object) -> NDArray[Any]:
    """An aligned array of one of our types in the machine's byte order; a copy only if need be."""
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        raise TypeError("got a masked array; needs one whose elements all count")
    array = _without_objects(np.asarray(values))
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    type_of(dtype)
    return array if array.dtype.isnative and array.flags.aligned else array.astype(dtype)
