"""Explains what `check=True` found."""

import contextlib
import math
from typing import Any

import numpy as np

from ._descriptors import Form, Op, Param, ParamFlag, Role
from ._offsets import end_of_row, needed_size
from ._places import place_of


def _view(tensor: object) -> Any:
    return place_of(tensor).view(tensor)


def _add_to_status(status: Any, count: int, first: int) -> None:
    earlier_count, earlier_first = status.tolist()
    status[0] = earlier_count + count
    status[1] = min(earlier_first, first) if earlier_count else first


def _outer_shape(op: Op, param: Param, tensor: object) -> tuple[int, ...]:
    """An argument's axes that run over elements, rows or problems."""
    shape = tuple(_view(tensor).shape)
    return () if param.is_shared else shape[: len(shape) - _inner_axes(op, param)]


def _inner_axes(op: Op, param: Param) -> int:
    if op.is_joint:
        return ParamFlag.PER_ROW not in param.flags
    return param.role == Role.INPUT if op.form == Form.ROWS else param.inner_axes


def _space(op: Op, tensors: dict[str, object]) -> tuple[int, ...] | None:
    """The shape of the elements, rows or problems, where the tensors show it."""
    if op.form in (Form.ELEMENTS, Form.KEYS):
        shape = tuple(_view(tensors[op.outputs[0].name]).shape)
        return shape[:-1] if op.is_joint or op.form == Form.KEYS else shape
    if op.takes_shape or op.found_size or any(param.role == Role.AXIS for param in op.params):
        return None
    given = [param for param in op.params if param.name in tensors]
    return np.broadcast_shapes(*(_outer_shape(op, param, tensors[param.name]) for param in given))


def _value_at(tensor: Any, position: tuple[int, ...]) -> float:
    along_own_axes = zip(position[len(position) - tensor.ndim :], tensor.shape, strict=True)
    value: float = tensor[tuple(index % extent for index, extent in along_own_axes)].item()
    return value


def _culprit(op: Op, tensors: dict[str, object], position: tuple[int, ...]) -> str | None:
    """The argument whose value there lies outside its domain."""
    outputs = [tensors.get(output.name) for output in op.outputs]
    for param in _bounded_params(op, tensors):
        tensor = tensors[param.name]
        overwritten = any(tensor is output for output in outputs)
        if param.is_shared or _inner_axes(op, param) or overwritten:
            continue
        value = _value_at(_view(tensor), position)
        if not param.domain.holds(value):
            return f"{param.name} is {value}; needs {param.domain.needs}"
    return None


def _lack_of_room(op: Op, size: Param, tensors: dict[str, object], row: int) -> str | None:
    offsets, filled = (tensors[output.name] for output in op.outputs[:2])
    room = _view(filled).shape[-1]
    if end_of_row(offsets, row) <= room:
        return None
    return f"{size.name} is {room}; needs at least {needed_size(offsets)}"


def _bounded_params(op: Op, tensors: dict[str, object]) -> list[Param]:
    return [param for param in op.params if param.name in tensors and param.domain.needs]


def _all_needs(op: Op, tensors: dict[str, object]) -> str:
    needs = [f"{param.name} to be {param.domain.needs}" for param in _bounded_params(op, tensors)]
    needs += [op.needs] if op.needs else []
    needs += ["an origin that keeps the part inside the shape"] if "origin" in tensors else []
    return "needs " + ("; and ".join(needs) or "other values")


def report_bad_values(op: Op, tensors: dict[str, object], count: int, first: int) -> ValueError:
    """Adds to the caller's status, and returns the error. `tensors` go by argument name."""
    if "status" in tensors:
        _add_to_status(_view(tensors["status"]), count, first)
    culprit = None
    where = f"index {first}"
    # A tensor of another producer may be one that NumPy cannot view, such as bfloat16.
    with contextlib.suppress(BufferError, RuntimeError):
        space = _space(op, tensors)
        if space is not None and first < math.prod(space):
            position = tuple(map(int, np.unravel_index(first, space)))
            where += f" {list(position)}" if len(position) > 1 else ""
            culprit = _culprit(op, tensors, position)
        elif op.found_size:
            culprit = _lack_of_room(op, op.found_size, tensors, first)
    has_rows = op.form in (Form.ROWS, Form.SHAPED) and not op.takes_shape
    thing = "row" if has_rows or op.is_joint else "element"
    things = thing + ("s" if count > 1 else "")
    cause = culprit or _all_needs(op, tensors)
    return ValueError(f"{op.name}: {count} bad {things}, the first at {where}: {cause}")
