"""Registers each op with PyTorch as torch.ops.samebits.NAME, or NAME.vN for a later version."""

import sys
from functools import partial

import torch

from .. import _registry
from .._descriptors import Op
from ._autograd import run_with_autograd
from ._batching import run_batched
from ._functions import make_function
from ._kernel import run, run_fake
from ._names import guard
from ._schema import Schema
from ._table import ops

schemas: dict[str, dict[int, Schema]] = {}
"""Of each op, by version."""

_library = torch.library.Library("samebits", "DEF")
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)


def _register(schema: Schema) -> None:
    _library.define(str(schema), tags=_TAGS)
    name, _, overload = schema.name.partition(".")
    schema.custom_op = getattr(getattr(torch.ops.samebits, name), overload or "default")
    _library.impl(schema.name, partial(run, schema), "CompositeExplicitAutograd")
    _library.impl(schema.name, partial(run_with_autograd, schema), "Autograd", with_keyset=True)
    torch.library.register_fake(schema.custom_op, partial(run_fake, schema), lib=_library)
    torch.library.register_vmap(schema.custom_op, partial(run_batched, schema), lib=_library)


def _publish(op: Op) -> None:
    versions = schemas.setdefault(op.name, {})
    versions[op.version] = Schema(op)
    _register(versions[op.version])
    if op.name not in ops:
        ops[op.name] = make_function(op.name, versions)
        package = vars(sys.modules["samebits.torch"])
        if op.name not in package:
            package[op.name] = guard(op.name, ops[op.name])
            package["__all__"].append(op.name)


def publish_ops() -> None:
    """Those that are loaded now, and those of later plugins."""
    _registry.follow_ops(_publish)
