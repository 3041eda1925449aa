"""Registers each op with PyTorch as torch.ops.samebits.NAME, or NAME.vN for a later version."""

import sys
from functools import partial
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active
from torch._functorch.utils import enable_single_level_autograd_function

from .. import _registry
from .._descriptors import Op
from .._tracing import vmap_rule
from .._vectors import taking_vectors
from . import _shortcut
from ._autograd import record
from ._batching import run_batched, run_vectorized
from ._functions import make_function
from ._kernel import run
from ._names import Guard
from ._onnx import export_node, is_exporting
from ._schema import Schema, unpack
from ._shapes import result_names, trace_of
from ._table import ops, schemas

_library = torch.library.Library("samebits", "DEF")
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)


def _run_with_autograd(schema: Schema, keyset: Any, *values: Any) -> Any:
    """torch.library.register_autograd would not serve torch.func.grad."""
    fields = schema.given(values)
    if is_exporting():  # a program that torch.export made earlier
        return export_node(schema, fields)
    tensors = [each for each in values if isinstance(each, torch.Tensor)]
    if torch.autograd.forward_ad._current_level >= 0 and any(
        torch.autograd.forward_ad.unpack_dual(each).tangent is not None for each in tensors
    ):
        raise NotImplementedError(f"{schema.op.name}: forward mode needs samebits.torch's function")
    tracks = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    if tracks and schema.saved and "saves" not in fields and _are_functorch_transforms_active():
        # What a reduction saves has no batch axes, so per-example gradients would need a loop.
        rule = vmap_rule(schema.op, trace_of(schema, fields), ())
        if rule and rule.was_reduced:
            loss, *others = schema.call(fields | rule.scalars)
            return [loss + 0.0, *others]
    saving = fields | {"saves": True} if tracks and schema.saved else fields
    with torch._C._AutoDispatchBelowAutograd():
        below = keyset & torch._C._after_autograd_keyset
        results = schema.custom_op.redispatch(below, *map(saving.get, schema.names))
    if not tracks or not any(each.is_floating_point() for each in results):
        return results
    named = dict(zip(result_names(schema, saving), results, strict=True))
    with enable_single_level_autograd_function():
        named |= record(schema.op, unpack(schema, fields) | named)
    return [each for name, each in named.items() if "saves" in fields or name not in schema.saved]


def _register(schema: Schema) -> None:
    _library.define(str(schema), tags=_TAGS)
    name, _, overload = schema.name.partition(".")
    schema.custom_op = getattr(getattr(torch.ops.samebits, name), overload or "default")
    _library.impl(schema.name, partial(run, schema), "CompositeExplicitAutograd")
    _library.impl(schema.name, partial(_run_with_autograd, schema), "Autograd", with_keyset=True)
    torch.library.register_fake(schema.custom_op, partial(run, schema, is_fake=True), lib=_library)
    _library.impl(schema.name, partial(run_vectorized, schema), "Batched")
    torch.library.register_vmap(schema.custom_op, partial(run_batched, schema), lib=_library)


def _publish(taken: set[str], op: Op) -> None:
    versions = schemas.setdefault(op.name, {})
    versions[op.version] = Schema(op)
    _register(versions[op.version])
    if op is _registry.find_op(op.name):  # the version that a call gets by default
        package, is_new = vars(sys.modules["samebits.torch"]), op.name not in ops
        ops[op.name], guard = (
            taking_vectors(op.name, make_function(op.name, Guard())),
            Guard(op.name),
        )
        if op.name not in taken:
            package[op.name] = make_function(op.name, guard) if guard.advice else ops[op.name]
            package["__all__"] += [op.name] if is_new and not op.is_backward else []


def publish_ops() -> None:
    """Registers the ops that are loaded now, and those of later plugins.

    An op whose name is already taken in the package appears only in `ops`.
    """
    _shortcut.install()
    _registry.follow_ops(partial(_publish, set(vars(sys.modules["samebits.torch"]))))
