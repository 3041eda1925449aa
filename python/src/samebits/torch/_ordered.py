"""Custom ops whose calls a compiler may neither merge, drop, reorder nor repeat."""

import functools
import sys
from typing import Any

import torch
from torch._library.effects import EffectType
from torch.utils.checkpoint import CheckpointPolicy

library = torch.library.Library("samebits", "FRAGMENT")


def _lower_in_order(lowering: Any, op: Any, *args: Any, **keywords: Any) -> Any:
    """PyTorch 2.10 records the order of effects under names that its scheduler does not look up."""
    graph = lowering.V.graph
    before, count = graph.effectful_ops.get(EffectType.ORDERED), len(graph.operations)
    results = lowering.fallback_handler(op, add_to_fallback_set=False)(*args, **keywords)
    for each in graph.operations[count:] if before else ():
        graph.additional_buffer_deps[each.get_operation_name()].add(before.get_name())
    return results


def _run_fake(name: str, fake: Any, *args: Any) -> Any:
    """A tracer runs this before it compiles, which is the time to tell it the op's needs."""
    meta = torch.fx.traceback.get_current_meta()
    if "recompute" in meta:  # a compiled checkpoint must keep the result
        meta["recompute"] = CheckpointPolicy.MUST_SAVE
    if (lowering := sys.modules.get("torch._inductor.lowering")) and torch.__version__ < "2.16":
        op = getattr(torch.ops.samebits, name).default
        lowering.lowerings[op] = functools.partial(_lower_in_order, lowering, op)
    return fake(*args)


def define_ordered(schema: str, run: Any, fake: Any) -> None:
    name = library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    library.impl(name, run, "CompositeExplicitAutograd")
    full_name = f"samebits::{name}"
    torch.library.register_fake(full_name, functools.partial(_run_fake, name, fake), lib=library)
    library._register_effectful_op(full_name, EffectType.ORDERED)
