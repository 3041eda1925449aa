"""Turns what `check=True` found into an error."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

from ._causes import cause_of, vague_cause
from ._descriptors import Form, Op
from ._faults import Fault, space_of, view


def _add_to_status(status: Any, count: int, first: int) -> None:
    earlier_count, earlier_first = status.tolist()
    status[0] = earlier_count + count
    status[1] = min(earlier_first, first) if earlier_count else first


def _unit(op: Op) -> str:
    """What the status counts."""
    inner_axes = op.params[0].inner_axes if op.form == Form.SHAPED else 0
    if inner_axes > 1:
        return "problem"
    return "row" if inner_axes == 1 or op.form == Form.ROWS or op.is_joint else "element"


def report_bad_values(
    op: Op, tensors: dict[str, object], scalars: Mapping[str, Any], count: int, first: int
) -> ValueError:
    """Adds to the caller's status, and returns the error. Arguments and outputs go by name."""
    if "status" in tensors:
        _add_to_status(view(tensors["status"]), count, first)
    where, cause = f"index {first}", vague_cause(op, tensors)
    # A tensor of another producer may be one that NumPy cannot view, such as bfloat16.
    with contextlib.suppress(BufferError, MemoryError, RuntimeError):
        space = space_of(op, tensors, scalars)
        if first < math.prod(space):
            fault = Fault(op, tensors, scalars, space, first)
            where += f" {list(fault.position)}" if len(space) > 1 else ""
            cause = cause_of(fault)
    units = _unit(op) + ("s" if count > 1 else "")
    return ValueError(f"{op.name}: {count} bad {units}, the first at {where}: {cause}")
