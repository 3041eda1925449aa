"""Checks and describes a call without running it, for a framework that builds a graph."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._axes import Description, Shape, read_description
from ._descriptors import Op, OpFlag, OutputFlag, ParamFlag, Role
from ._registry import ops

Scalar = int | float | str | Shape


class Region(NamedTuple):
    """Along each axis, the part holds start + i * step of the full shape, for i < extent."""

    shape: Shape
    start: Shape
    extent: Shape
    step: Shape

    @staticmethod
    def whole(shape: Shape) -> "Region":
        return Region(shape, (0,) * len(shape), shape, (1,) * len(shape))

    def lists(self) -> dict[str, Shape]:
        """Under their names in a node, without those that say nothing."""
        part = {} if self == Region.whole(self.shape) else self._asdict()
        return {"shape": self.shape} | {f"at_{n}": v for n, v in part.items() if n != "shape"}


class Result(NamedTuple):
    shape: Shape
    dtype: str


class Trace(NamedTuple):
    scalars: dict[str, Scalar]
    tensors: dict[str, NDArray[Any]]
    """By name, with the key and the origin. Lists have become arrays."""
    region: Region | None
    results: dict[str, Result]
    description: Description


def stand_in(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """An array of no size in memory, to trace in place of a tensor."""
    dtype = np.dtype(dtype)
    return np.ndarray(shape, dtype, bytes(dtype.itemsize), strides=(0,) * len(shape))


def bind(
    name: str, args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[Op, dict[str, Any]]:
    """The op's version that a call asks for, and its arguments by name, without any None."""
    return _native.bind(ops[name], *args, **keywords)


def trace(op: Op, arguments: Mapping[str, Any], weak: Collection[str] = ()) -> Trace:
    """Raises what the op's function would, but for bad values inside tensors.

    Tensors are NumPy's, and are not read. Those named in `weak` have no say in the dtype.
    """
    keywords = {**arguments, "version": op.version, "_weak": dict.fromkeys(weak)}
    values, lists, fields = _native.trace(ops[op.name], **keywords)
    region, description = None, read_description(values, fields)
    if lists:
        whole = Region.whole(lists[0])
        region = Region(*(given or own for given, own in zip(lists, whole, strict=True)))
    return Trace(
        {name: value for name, value in values.items() if not isinstance(value, np.ndarray)},
        {name: value for name, value in values.items() if isinstance(value, np.ndarray)},
        region,
        {name: Result(axes.shape, axes.dtype) for name, axes in description.results.items()},
        description,
    )


class Vmap(NamedTuple):
    """How one call serves all examples. Each result then has their axis first."""

    inserts: dict[str, int]
    """These tensors get a first axis, the mapped one or a 1, and after it so many axes of 1."""
    whole: frozenset[str]
    """These must have the first axis in full. A key by value becomes such a tensor."""
    scalars: dict[str, Scalar]
    """In place of the example's. A region gets the axis too, and an origin a first 0."""
    was_reduced: bool
    """Whether each example reduced its one loss, which turns -0 into +0."""


def vmap_rule(op: Op, traced: Trace, mapped: Collection[str]) -> Vmap | None:
    """From the trace of one example. None where the examples need a call each."""
    call = traced.description
    scalars: dict[str, Scalar] = {}
    batched = {name: axes for name, axes in call.arguments.items() if axes.missing is not None}
    unbatched = {name for name, axes in call.results.items() if axes.missing is None}
    if "status" in traced.tensors or not batched.keys() >= set(mapped):
        return None
    if unbatched:
        # The loss of one row without weights is that row's own, as in per-example gradients.
        weighed = {op.name_with(Role.WEIGHTS), op.name_with(Role.COLUMNS)}
        given = {*traced.tensors, *traced.scalars}
        if call.batch or weighed & given or unbatched != op.outputs_with(OutputFlag.REDUCED):
            return None
        scalars[op.name_with(Role.REDUCTION)] = "none"
    if param := op.param_with(Role.AXIS):
        axis: Any = traced.scalars.get(param.name, param.default)
        key_rank = len(batched["key"].shape) - 1 if "key" in batched else 0
        rank = traced.tensors[op.params[0].name].ndim - key_rank
        scalars[param.name] = axis % rank - rank
    for param in op.params:
        if ParamFlag.AXES in param.flags:
            rank = traced.tensors[op.params[0].name].ndim
            listed: Any = traced.scalars.get(param.name, range(rank))
            scalars[param.name] = tuple(each % rank - rank for each in listed)
    inserts = {name: axes.missing or 0 for name, axes in batched.items()}
    whole = {name for name, axes in batched.items() if axes.is_whole}
    if OpFlag.KEYED in op.flags and "key" not in batched:
        inserts["key"] = 0 if op.keys_lead else len(call.batch)
        whole |= {"key"} if op.keys_lead else set()
    return Vmap(inserts, frozenset(whole), scalars, bool(unbatched))
