"""Checks and describes a call without running it, for a framework that builds a graph."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._axes import Axes, Description, Dim, Region, Shape
from ._descriptors import Form, Op, OpFlag, OutputFlag, ParamFlag, Role
from ._registry import ops


def stand_in(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """Returns an array that takes no memory, to trace in place of a tensor."""
    dtype = np.dtype(dtype)
    return np.ndarray(shape, dtype, bytes(dtype.itemsize), strides=(0,) * len(shape))


def slices_of(start: Sequence[Any], extent: Sequence[Any], step: Sequence[Any]) -> Any:
    """Turns a region into the slices of `at`. The numbers may be a framework's symbols."""
    ends = ((a, a + n * by, by) for a, n, by in zip(start, extent, step, strict=True))
    return tuple(slice(a, stop if by > 0 or stop >= 0 else None, by) for a, stop, by in ends)


def bind(
    name: str, args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[Op, dict[str, Any]]:
    """The op's version that a call asks for, and its arguments by name, without any None."""
    return _native.bind(ops[name], *args, **keywords)


def trace(op: Op, arguments: Mapping[str, Any], weak: Collection[str] = ()) -> Description:
    """Describes a call, and raises what it would raise, except for bad values inside tensors.

    The tensors are NumPy's, and their data is not read. Those named in `weak` do not affect the
    dtype.
    """
    keywords = {**arguments, "version": op.version, "_weak": dict.fromkeys(weak)}
    values, lists, fields = _native.trace(ops[op.name], **keywords)
    listed, *tensors, batch_rank, region_rank, may_be_bad = fields
    dims = tuple(Dim(*each) for each in listed)
    given, results = ({name: Axes(*axes) for name, axes in each.items()} for each in tensors)
    extents = tuple(dim.extent for dim in dims)
    region = None if region_rank < 0 else Region.whole(lists[0] if lists else extents[:region_rank])
    if region and lists:
        region = Region(*(each or own for each, own in zip(lists, region, strict=True)))
    return Description(values, dims, given, results, extents[:batch_rank], region, bool(may_be_bad))


class Vmap(NamedTuple):
    """How to turn the call for one example into a call for all, with their axis first."""

    inserts: dict[str, int]
    """Each tensor here gets a new first axis, which is the mapped one or has a size of 1. The
    number says how many axes of size 1 to insert after that."""
    whole: frozenset[str]
    """These tensors need the new axis at its full size. A Key is first turned into a tensor."""
    scalars: dict[str, Any]
    """These scalars replace the example's. The caller must also add the new axis to a region, and a
    leading 0 to an origin."""
    was_reduced: bool
    """Whether each example's single loss was reduced. A reduction turns -0 into +0."""


def vmap_rule(op: Op, call: Description, mapped: Collection[str]) -> Vmap | None:
    """Works the rule out from the call for one example. None means that vmap must loop."""
    scalars: dict[str, Any] = {}
    batched = {name: axes for name, axes in call.arguments.items() if axes.missing is not None}
    unbatched = {name for name, axes in call.results.items() if axes.missing is None}
    if "status" in call.values or not batched.keys() >= set(mapped):
        return None
    if unbatched:
        # The loss of one row without weights is that row's own, as in per-example gradients.
        weighed = {op.name_with(Role.WEIGHTS), op.name_with(Role.COLUMNS)}
        reduced = op.outputs_with(OutputFlag.REDUCED)
        if call.batch or weighed & call.values.keys() or unbatched != reduced:
            return None
        scalars[op.name_with(Role.REDUCTION)] = "none"
    for param in op.params:  # axes that count from the end stay right
        if param.role == Role.AXIS:
            key_rank = len(batched["key"].shape) - 1 if "key" in batched else 0
            rank = call.values[op.params[0].name].ndim - key_rank
            scalars[param.name] = call.values.get(param.name, param.default) % rank - rank
        elif ParamFlag.AXES in param.flags:
            rank = call.values[op.params[0].name].ndim
            listed = call.values.get(param.name, range(rank))
            scalars[param.name] = tuple(each % rank - rank for each in listed)
    inserts = {name: axes.missing or 0 for name, axes in batched.items()}
    whole = {name for name, axes in batched.items() if axes.is_whole}
    if OpFlag.KEYED in op.flags and "key" not in batched:
        leads = op.form != Form.KEYS or OpFlag.COUNTS_SHAPE in op.flags  # or else keys broadcast
        inserts["key"] = 0 if leads else len(call.batch)
        whole |= {"key"} if leads else set()
    return Vmap(inserts, frozenset(whole), scalars, bool(unbatched))
