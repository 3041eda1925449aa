"""Maps each framework's dtypes to the library's types, which are positions in TYPE_NAMES."""

import functools
import importlib
from typing import Any

import numpy as np

from ._native import TYPE_NAMES

known_types: dict[object, int] = {name: number for number, name in enumerate(TYPE_NAMES)}
"""Every spelling that `type_of` has accepted. The extension looks here first."""

_SHORT_NAMES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64"}


def _name_of(dtype: Any) -> str:
    # Other libraries write torch.float16, Float16 or fp16, or have one of those as a `name`.
    own = str(getattr(dtype, "name", dtype)).rpartition(".")[2].lower()
    own = _SHORT_NAMES.get(own, own)
    if own in TYPE_NAMES and not isinstance(dtype, np.dtype):
        return own
    try:
        return str(np.dtype(dtype))  # a foreign byte order shows in this name
    except (TypeError, ValueError, SyntaxError):
        return repr(dtype)


def type_of(dtype: object) -> int:
    """The type of a name, or of any framework's dtype."""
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
