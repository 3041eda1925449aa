"""What people pass for a tensor, a dtype or a list of extents, as a custom op takes it.

Dynamo traces all of this. It turns NumPy's arrays into tensors itself, so they are vetted only in
eager mode.
"""

from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from .._descriptors import Op
from .._dtypes import type_of
from .._host_arrays import LISTS, array_of_list, blaming, is_array_like, plain_array
from .._native import TYPE_NAMES

DTYPES = {name: getattr(torch, name) for name in TYPE_NAMES}
INTEGERS = (int, np.integer, torch.SymInt)
_Function = TypeVar("_Function")


def constant_for_dynamo(function: _Function) -> _Function:
    """torch.compiler.assume_constant_result, without the seconds that Dynamo takes to import."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def wrong_type(op: str, name: str, value: Any, needs: str) -> TypeError:
    return TypeError(f"{op}: {name} has type {type(value).__name__}; needs {needs}")


def dtype_of(op: str, dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    if isinstance(dtype, str) and dtype in DTYPES:
        return DTYPES[dtype]
    with blaming(op, "dtype"):
        return DTYPES[TYPE_NAMES[type_of(dtype)]]


def extents_of(op: str, name: str, shape: Any) -> list[Any]:
    has_items = not isinstance(shape, INTEGERS) and (
        isinstance(shape, LISTS) or (hasattr(shape, "ndim") and shape.ndim > 0)
    )
    extents = list(shape) if has_items else [shape]
    for extent in extents:
        if not isinstance(extent, INTEGERS) and not hasattr(extent, "__index__"):
            raise wrong_type(op, f"an extent of {name}", extent, "an integer")
    return extents


def _copy_of(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return _copy_of(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(np.array(array, order="C"))


def tensor_of(op: Op, name: str, value: Any, device: Any, needs: str) -> torch.Tensor:
    """A tensor stays where it is. What lies on the host goes to the device."""
    if isinstance(value, torch.Tensor):
        return value
    if torch.compiler.is_dynamo_compiling():
        return torch.as_tensor(np.array(value), device=device)
    if not isinstance(value, LISTS) and not is_array_like(type(value)):
        raise wrong_type(op.name, name, value, needs)
    with blaming(op.name, name):
        array = plain_array(array_of_list(op, name, value) if isinstance(value, LISTS) else value)
    return _copy_of(array).to(device)
