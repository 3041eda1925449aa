"""Turns lists of Python numbers into arrays, without loss."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KEY_WORDS, _SIGNED, _UNSIGNED = (-(2**31), 2**32), (-(2**63), 2**63), (0, 2**64)


def _exact_integers(values: object, kind: str) -> NDArray[np.integer[Any]]:
    """NumPy alone would make floats of [-1, 2**63]."""
    items = np.asarray(values, dtype=object)
    integers = [operator.index(item) for item in items.flat]
    unsigned = kind == "integer" and max(integers, default=0) >= 2**63
    if kind != "bits" and integers:
        low, high = _KEY_WORDS if kind == "key" else _UNSIGNED if unsigned else _SIGNED
        if min(integers) < low or max(integers) >= high:
            raise ValueError(f"got an integer outside [{low}, {high})")
    wrapped = np.array([integer % 2**64 for integer in integers], np.uint64)
    return (wrapped if unsigned else wrapped.view(np.int64)).reshape(items.shape)


def host_array(values: object, kind: str) -> NDArray[Any]:
    """`kind` is "key" for key words, "bits" for integers modulo 2^64, "integer" or "number"."""
    array = np.asarray(values)  # refuses ragged lists
    if kind == "key":
        return _exact_integers(values, kind).astype(np.uint32)
    if kind != "number":
        return array if array.dtype.kind in "iu" else _exact_integers(values, kind)
    if array.dtype == object and all(isinstance(item, (int, float)) for item in array.flat):
        return array.astype(np.float64)
    return array
