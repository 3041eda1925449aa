"""The vmap rule of every custom op: each example gets the bits of a call of its own.

Most calls gain a leading axis, with a key for each example. The rest run in a loop.
"""

from typing import Any

import torch

from .._descriptors import AFTER_KEYS, Form, Param, ParamFlag, Role
from ._kernel import device_of
from ._keys import signed
from ._schema import Schema
from ._shapes import empty_results


def _needs_a_loop(schema: Schema, fields: dict[str, Any], mapped: dict[str, int]) -> bool:
    """Whether something spans the whole call, so that it would mix the examples."""
    for name, param in schema.params.items():
        if param.role == Role.REDUCTION:
            if fields.get(name, param.choices[int(param.default_value)]) != "none":
                return True
        elif (name in mapped and param.is_shared) or (
            ParamFlag.FOUND_SIZE in param.flags and name not in fields
        ):
            return True
    return "origin" in fields or "counts_bad" in fields


def _inner_rank(schema: Schema, param: Param) -> int:
    """How many of a tensor's last axes lie past the call's batch."""
    if schema.op.form == Form.SHAPED:
        return param.inner_axes
    if ParamFlag.PER_ROW in param.flags:
        return -1
    return int(schema.op.form == Form.ROWS and param.role == Role.INPUT)


def _add_axis(schema: Schema, fields: dict[str, Any], mapped: dict[str, int], size: int) -> None:
    key_rank = fields["key"].ndim - 1 - ("key" in mapped) if "key" in fields else 0
    inner = {}
    for name, param in schema.params.items():
        if isinstance(fields.get(name), torch.Tensor) and not param.is_shared:
            after_keys = fields[name].ndim - (name in mapped) - key_rank
            inner[name] = (
                after_keys if param.inner_axes == AFTER_KEYS else _inner_rank(schema, param)
            )
    ranks = [fields[name].ndim - (name in mapped) - count for name, count in inner.items()]
    rank = max(key_rank, len(fields.get("shape", ())), *ranks)
    if "key_words" in fields:
        fill = {"dtype": torch.int32, "device": device_of(schema, fields)}  # a graph can capture it
        words = [torch.full((), signed(word, 32), **fill) for word in fields.pop("key_words")]
        fields["key"] = torch.stack(words).view(torch.uint32)
    if "key" in fields:  # a batch of keys leads the shape, but broadcasts in an op on keys
        inner["key"] = 1 if schema.op.form == Form.KEYS else key_rank + 1 - rank
    for name, count in inner.items():
        each = fields[name]
        each = each.movedim(mapped[name], 0) if name in mapped else each.expand(size, *each.shape)
        fields[name] = each[(slice(None), *[None] * (1 + rank + count - each.ndim))]


def _shift_options(schema: Schema, fields: dict[str, Any], size: int) -> None:
    for name, first in {"shape": size, "at_start": 0, "at_extent": size, "at_step": 1}.items():
        if name in fields:
            fields[name] = [first, *fields[name]]
    for name, param in schema.params.items():
        if param.role == Role.AXIS and schema.op.form == Form.ROWS:
            axis = fields.get(name, int(param.default_value))
            fields[name] = axis + (axis >= 0)


def _in_a_loop(schema: Schema, fields: dict[str, Any], mapped: dict[str, int], size: int) -> Any:
    if size == 0:
        one = {name: fields[name].movedim(axis, 0) for name, axis in mapped.items()}
        one = fields | {name: each.new_empty(each.shape[1:]) for name, each in one.items()}
        results = empty_results(schema, one, device_of(schema, one))
        return [each.new_empty((0, *each.shape)) for each in results]
    examples = zip(*(fields[name].unbind(axis) for name, axis in mapped.items()), strict=True)
    results = [schema.call(fields | dict(zip(mapped, each, strict=True))) for each in examples]
    return [torch.stack(each) for each in zip(*results, strict=True)]


def run_batched(schema: Schema, info: Any, axes: Any, *values: Any) -> tuple[Any, int]:
    fields = schema.given(values)
    mapped = {name: axis for name, axis in schema.given(axes).items() if isinstance(axis, int)}
    if _needs_a_loop(schema, fields, mapped):
        return _in_a_loop(schema, fields, mapped, info.batch_size), 0
    _add_axis(schema, fields, mapped, info.batch_size)
    _shift_options(schema, fields, info.batch_size)
    return schema.call(fields), 0
