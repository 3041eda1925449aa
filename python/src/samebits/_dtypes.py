"""Maps each framework's dtypes to the library's types, which are positions in TYPE_NAMES."""

import functools
import importlib
from typing import Any

import numpy as np

from ._native import TYPE_NAMES

known_types: dict[object, int] = {name: number for number, name in enumerate(TYPE_NAMES)}
"""Every spelling that `type_of` has accepted. The extension looks here first."""


def _name_of(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype.removeprefix("torch.") in TYPE_NAMES:
        return dtype.removeprefix("torch.")  # as in a model's saved configuration
    try:
        return str(np.dtype(dtype))  # a foreign byte order shows in this name
    except (TypeError, ValueError, SyntaxError):
        return repr(dtype)


def type_of(dtype: object) -> int:
    """The type of a name, or of a NumPy, ml_dtypes, PyTorch, JAX or CuPy dtype."""
    name = _name_of(dtype)
    if name not in TYPE_NAMES:
        raise TypeError(f"got dtype {name}; needs one of {', '.join(TYPE_NAMES)}")
    if isinstance(dtype, (str, type, np.dtype)) or type(dtype).__module__ == "torch":
        known_types[dtype] = known_types[name]
    return known_types[name]


@functools.cache
def numpy_dtype(number: int) -> np.dtype[Any]:
    name = TYPE_NAMES[number]
    if name != "bfloat16":
        return np.dtype(name)
    try:
        dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError as error:
        raise TypeError("a NumPy result in bfloat16 needs the package ml_dtypes") from error
    return dtype
