"""Finds what a call's arguments hold for one bad element, row or problem."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._descriptors import Form, Op, Param, ParamFlag, Role
from ._places import place_of

Index = tuple[int | slice, ...]


def view(tensor: object) -> Any:
    return place_of(tensor).view(tensor)


def _inner_axes(
    op: Op, param: Param, tensors: dict[str, object], scalars: Mapping[str, Any]
) -> range:
    """A tensor's axes that lie inside one element, row or problem, counted from the end."""
    if param.is_shared:
        return range(-view(tensors[param.name]).ndim, 0)
    if op.form != Form.ROWS:
        return range(
            -(ParamFlag.PER_ROW not in param.flags if op.is_joint else param.inner_axes), 0
        )
    axis = next((int(scalars.get(p.name, -1)) for p in op.params if p.role == Role.AXIS), -1)
    axis -= view(tensors[op.params[0].name]).ndim if axis >= 0 else 0
    return range(axis, axis + (param.role == Role.INPUT))


def space_of(op: Op, tensors: dict[str, object], scalars: Mapping[str, Any]) -> tuple[int, ...]:
    """The shape of the elements, rows or problems."""
    result = tuple(view(tensors[op.outputs[0].name]).shape)
    if op.found_size:
        return (*result[:-1], result[-1] - 1)
    if op.is_joint or op.form == Form.KEYS:
        return result[:-1]
    if op.takes_shape:
        copied = [p.name for p in op.params if ParamFlag.COPIED in p.flags and p.name in tensors]
        return result[: len(result) - sum(view(tensors[name]).ndim - 1 for name in copied)]
    outer = []
    for param in op.params:
        if param.name in tensors:
            shape = view(tensors[param.name]).shape
            inner = _inner_axes(op, param, tensors, scalars)
            outer.append([shape[axis] for axis in range(-len(shape), 0) if axis not in inner])
    return np.broadcast_shapes(*outer)


class Part(NamedTuple):
    """A piece of an argument, on the host."""

    name: str
    place: Index
    values: NDArray[Any]

    def first_where(self, wrong: NDArray[np.bool_]) -> str | None:
        """Such as "logits[3, 17] is nan". `wrong` has the shape of `values`."""
        if not wrong.any():
            return None
        inner = np.unravel_index(wrong.argmax(), wrong.shape)
        offsets = iter(inner)
        at = [(i.start or 0) + next(offsets) if isinstance(i, slice) else i for i in self.place]
        subscript = f"[{', '.join(map(str, at))}]" if inner else ""
        return f"{self.name}{subscript} is {self.values[inner]!s}"


class Fault:
    def __init__(
        self,
        op: Op,
        tensors: dict[str, object],
        scalars: Mapping[str, Any],
        space: tuple[int, ...],
        first: int,
    ) -> None:
        self.op, self.tensors, self.scalars = op, tensors, scalars
        self.position = tuple(map(int, np.unravel_index(first, space)))
        self._params = {param.name: param for param in op.params}
        outputs = [tensors.get(output.name) for output in op.outputs]
        self.legible = [
            param
            for param in op.params
            if param.name in tensors and all(tensors[param.name] is not each for each in outputs)
        ]
        """The tensor arguments that no output has replaced."""

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(view(self.tensors[name]).shape)

    def part(self, name: str, *cuts: slice) -> Part:
        """What the fault sees of a tensor. `cuts` narrow the first of its inner axes."""
        tensor, param = self.tensors[name], self._params[name]
        shape = self.shape(name)
        inner = _inner_axes(self.op, param, self.tensors, self.scalars)
        # The rows of an op with a found size lie inside its problems.
        position = self.position[:-1] if self.op.found_size else self.position
        outer = [axis for axis in range(-len(shape), 0) if axis not in inner]
        index: list[int | slice] = [slice(None)] * len(shape)
        for axis, place in zip(reversed(outer), reversed(position), strict=False):
            index[axis] = place % shape[axis]
        for axis, cut in zip(inner, cuts, strict=False):
            index[axis] = cut
        return Part(name, tuple(index), place_of(tensor).on_host(view(tensor)[tuple(index)]))

    def number(self, name: str) -> Any:
        """A parameter's value there, be it a tensor, a scalar or the default."""
        if name in self.tensors:
            return self.part(name).values[()]
        return self.scalars.get(name, self._params[name].default)
