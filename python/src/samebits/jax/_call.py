"""A call without its tensors, and how their axes follow its batch.

The batch is the shape of a call's independent elements, rows or problems. vmap adds an axis to it,
and sharding cuts it into parts.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._descriptors import AFTER_KEYS, Extent, Form, Op, ParamFlag, Role
from .._tracing import Region, Result, Scalar, Shape

Tensors = dict[str, Any]
Axes = tuple[int | None, ...]
"""For each axis of a tensor: the axis of the batch that it follows, or None."""
Cuts = dict[int, tuple[str, ...]]
"""The axes of a mesh that cut each axis of the batch."""


def inner_rank(op: Op, name: str, tensors: Tensors) -> int | None:
    """How many axes lie inside one element, row or problem; None if all share the tensor."""
    param = op.param_named(name)
    if not param or param.is_shared:
        return 1 if name == "key" else None
    if op.is_joint:
        return int(ParamFlag.PER_ROW not in param.flags)
    if op.form == Form.ROWS:
        return int(param.role == Role.INPUT)
    if param.inner_axes == AFTER_KEYS:
        return int(tensors[name].ndim - (tensors["key"].ndim - 1 if "key" in tensors else 0))
    return param.inner_axes


def keys_lead(op: Op) -> bool:
    """Whether keys follow the batch's first axes, and so do not broadcast."""
    return op.form != Form.KEYS


def _column_axis(op: Op, scalars: Mapping[str, Any]) -> int:
    param = op.param_with(Role.AXIS)
    return int(scalars[param.name]) if param and op.form == Form.ROWS else -1


def batch_of(
    op: Op, tensors: Tensors, region: Region | None, scalars: Mapping[str, Scalar]
) -> Shape:
    if region:
        return region.extent[:-1] if op.is_joint else region.extent
    if op.form == Form.ROWS and op.has_input:
        rows = list(tensors[op.params[0].name].shape)
        del rows[_column_axis(op, scalars)]
        return tuple(rows)
    ranks = {name: inner_rank(op, name, tensors) for name in tensors}
    outer = {
        name: tensors[name].shape[: max(tensors[name].ndim - rank, 0)]
        for name, rank in ranks.items()
        if rank is not None
    }
    keys: Shape = outer.pop("key", ()) if keys_lead(op) else ()
    return (*keys, *np.broadcast_shapes(*outer.values())[len(keys) :])


@dataclass(frozen=True, eq=False)
class Call:
    op: Op
    scalars: Mapping[str, Scalar]
    """With the dtype. An axis counts from the end, so that it survives vmap."""
    weak: tuple[str, ...]
    region: Region | None
    batch: Shape
    results: Mapping[str, Result]
    cuts: Cuts = field(default_factory=dict)
    """Those that the caller asks for."""

    @functools.cached_property
    def _spelling(self) -> str:
        """Unlike the values, it tells 0.0 from -0.0."""
        parts = self.scalars, self.weak, self.region, self.batch, self.results, self.cuts
        return f"{self.op.name} {self.op.version} {parts!r}"

    def __hash__(self) -> int:
        return hash(self._spelling)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._spelling == other._spelling

    def __repr__(self) -> str:
        return self._spelling

    @property
    def reduction(self) -> str:
        param = self.op.param_with(Role.REDUCTION)
        if not param:
            return "none"
        choice = self.scalars.get(param.name, int(param.default_value))
        return param.choices[choice] if isinstance(choice, int) else str(choice)

    def _around_columns(self) -> Axes:
        axes: list[int | None] = list(range(len(self.batch)))
        axes.insert(len(axes) + 1 + _column_axis(self.op, self.scalars), None)
        return tuple(axes)

    def tensor_axes(self, name: str, tensors: Tensors) -> Axes:
        rank, inner = len(tensors[name].shape), inner_rank(self.op, name, tensors)
        if inner is None:
            return (None,) * rank
        if name == "key" and keys_lead(self.op):
            return (*range(rank - 1), None)
        has_columns = self.op.form == Form.ROWS and inner == 1
        full = self._around_columns() if has_columns else (*range(len(self.batch)), *[None] * inner)
        return tuple(
            axis if axis is not None and extent == self.batch[axis] else None
            for axis, extent in zip(full[len(full) - rank :], tensors[name].shape, strict=True)
        )

    def result_axes(self, name: str) -> Axes:
        rank = len(self.results[name].shape)
        extent = next(output.extent for output in self.op.outputs if output.name == name)
        if extent == Extent.LOSS and self.reduction != "none":
            return ()
        if self.op.form == Form.ROWS and rank > len(self.batch):
            return self._around_columns()
        return (*range(len(self.batch)), *[None] * (rank - len(self.batch)))
