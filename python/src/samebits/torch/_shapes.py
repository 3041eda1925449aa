"""Asks the library about a call whose tensors may have no memory, and symbols for extents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .._axes import Description
from .._dtypes import known_types, numpy_dtype, type_of
from .._tracing import stand_in, trace
from ._conversions import DTYPES
from ._schema import Schema, unpack

_UNKNOWN_SIZE = 7919  # stands for one that depends on data
# NumPy has no bfloat16 of its own, and PyTorch's users need not have ml_dtypes.
_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
known_types[_BFLOAT16] = known_types["bfloat16"]


def _example(value: Any, unknown: float = _UNKNOWN_SIZE) -> Any:
    """With each symbol at the value that it was traced with. This adds no guard."""
    if isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return unknown if value.node.hint is None else value.node.hint
    return tuple(map(_example, value)) if isinstance(value, (list, tuple)) else value


def _as_whole(schema: Schema, fields: dict[str, Any]) -> dict[str, Any]:
    """A part has the shapes of a full tensor of its size, wherever it starts."""
    whole = {n: v for n, v in fields.items() if v is not None and not n.startswith("at_")}
    if "at_extent" in fields:
        whole["shape"] = fields["at_extent"]
        if "noise_shape" in whole:  # which fits the full tensor, and changes no result's shape
            whole["noise_shape"] = [1] * len(whole["noise_shape"])
        whole |= {schema.counted_by: whole["shape"][-1]} if schema.counted_by else {}
    return whole


def trace_of(schema: Schema, fields: dict[str, Any], mapped: Mapping[str, int] = {}) -> Description:
    """Of the call, or of one example where vmap has `mapped` an axis of some tensors."""
    given = {}
    for name, value in _as_whole(schema, fields).items():
        if isinstance(value, torch.Tensor):
            shape = [n for axis, n in enumerate(value.shape) if axis != mapped.get(name)]
            is_bfloat16 = value.dtype == torch.bfloat16
            dtype = _BFLOAT16 if is_bfloat16 else numpy_dtype(type_of(value.dtype))
            given[name] = stand_in(_example(shape), dtype)
        elif isinstance(value, torch.SymFloat):
            given[name] = _example(value, schema.params[name.removesuffix("_scalar")].example.low)
        else:
            given[name] = _example(value)
    arguments = unpack(schema, given)
    return trace(schema.op, arguments, arguments.get("_weak", ()))


def result_names(schema: Schema, fields: dict[str, Any]) -> list[str]:
    return [*trace_of(schema, fields).results, *(["status"] if fields.get("counts_bad") else [])]


def shapes_of(schema: Schema, fields: dict[str, Any], call: Description) -> dict[str, Any]:
    """Of the results, in the call's symbols."""
    extents = {
        name: value.shape if isinstance(value, torch.Tensor) else value
        for name, value in _as_whole(schema, fields).items()
    }
    return call.result_shapes(extents, lambda a, b: torch._check(a == b))


def empty_results(schema: Schema, fields: dict[str, Any], device: Any) -> list[torch.Tensor]:
    if (size := schema.op.found_size) and size.name not in fields:
        raise ValueError(
            f"{schema.op.name}: {size.name} is missing; tracing needs it for the shapes"
        )
    call = trace_of(schema, fields)
    shapes = shapes_of(schema, fields, call)
    specs = [(shapes[name], DTYPES[axes.dtype]) for name, axes in call.results.items()]
    specs += [((2,), torch.int64)] if fields.get("counts_bad") else []
    return [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in specs]
