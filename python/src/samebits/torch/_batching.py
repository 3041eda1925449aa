"""The vmap rule of every custom op: each example gets the bits of a call of its own.

Most calls gain a leading axis, with a key for each example. The rest run in a loop.
"""

from types import SimpleNamespace
from typing import Any

import torch

from .._tracing import Vmap, vmap_rule
from ._kernel import device_of
from ._keys import signed
from ._schema import Schema
from ._shapes import empty_results, trace_of


def _at_once(schema: Schema, fields: dict[str, Any], mapped: Any, size: int, rule: Vmap) -> Any:
    if "key_words" in fields:
        fill = {"dtype": torch.int32, "device": device_of(schema, fields)}  # a graph can capture it
        words = [torch.full((), signed(word, 32), **fill) for word in fields.pop("key_words")]
        fields["key"] = torch.stack(words).view(torch.uint32)
    for name, count in rule.inserts.items():
        each = fields[name]
        each = each.movedim(mapped[name], 0) if name in mapped else each.expand(size, *each.shape)
        fields[name] = each[(slice(None), *[None] * count)]
    for name, first in {"shape": size, "at_start": 0, "at_extent": size, "at_step": 1}.items():
        if name in fields:
            fields[name] = [first, *fields[name]]
    if "origin" in fields:
        fields["origin"] = torch.nn.functional.pad(fields["origin"], (1, 0))
    first, *others = schema.call(fields | rule.scalars)
    return [first + 0.0 if rule.was_reduced else first, *others]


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
    fields, found_size = schema.given(values), schema.op.found_size
    mapped = {name: axis for name, axis in schema.given(axes).items() if isinstance(axis, int)}
    spans_the_call = "counts_bad" in fields or (found_size and found_size.name not in fields)
    rule = not spans_the_call and vmap_rule(schema.op, trace_of(schema, fields, mapped), mapped)
    if not rule:
        return _in_a_loop(schema, fields, mapped, info.batch_size), 0
    return _at_once(schema, fields, mapped, info.batch_size, rule), 0


def run_vectorized(schema: Schema, *values: Any) -> list[torch.Tensor]:
    """For the older vmap behind `vectorize=True` and `is_grads_batched`, which has one level."""
    is_mapped = torch._C._functorch.is_legacy_batchedtensor
    axes = [0 if isinstance(each, torch.Tensor) and is_mapped(each) else None for each in values]
    pairs = zip(values, axes, strict=True)
    plain = [
        each if axis is None else torch._remove_batch_dim(each, 1, 0, 0) for each, axis in pairs
    ]
    info = SimpleNamespace(batch_size=len(plain[axes.index(0)]))
    results, _ = run_batched(schema, info, axes, *plain)
    return [torch._add_batch_dim(each, 0, 1) for each in results]
