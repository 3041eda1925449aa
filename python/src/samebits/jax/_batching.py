"""vmap: the mapped axis joins the call's batch where that gives the same bits, else it loops."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from .._descriptors import Extent, Form, Role
from .._tracing import Region, Result
from ._call import Call, Tensors, inner_rank, keys_lead
from ._meshes import loop_over, run_on_mesh


def _reduces_one_plain_row(call: Call, tensors: Tensors) -> bool:
    """Such a loss is that row's own, which is what vmap of a per-example loss meets."""
    weighing = [call.op.param_with(role) for role in (Role.WEIGHTS, Role.COLUMNS)]
    given = {*tensors, *call.scalars}
    return not call.batch and not any(param and param.name in given for param in weighing)


def _can_join(call: Call, tensors: Tensors, mapped: dict[str, bool]) -> bool:
    shared = [name for name in tensors if inner_rank(call.op, name, tensors) is None]
    if "status" in tensors or any(mapped[name] for name in shared):
        return False
    return call.reduction == "none" or _reduces_one_plain_row(call, tensors)


def _joined_call(call: Call, size: int) -> Call:
    reduction = call.op.param_with(Role.REDUCTION)
    leading = Region.whole((size,))
    return dataclasses.replace(
        call,
        scalars={**call.scalars, **({reduction.name: "none"} if reduction else {})},
        region=call.region and Region(*map(tuple.__add__, leading, call.region)),
        batch=(size, *call.batch),
        cuts={axis + 1: names for axis, names in call.cuts.items()},
        results={
            name: Result((size, *shape), dtype) for name, (shape, dtype) in call.results.items()
        },
    )


def _joined_tensor(call: Call, name: str, size: int, lane: Tensors, tensor: Any) -> Any:
    """`lane` has the shapes that one lane sees. `tensor` may have the mapped axis before that."""
    op, shape, inner = call.op, lane[name].shape, inner_rank(call.op, name, lane)
    if inner is None:
        return jnp.pad(tensor, (1, 0)) if name == "origin" else tensor
    leads = name == "key" and keys_lead(op)
    missing = 0 if leads else len(call.batch) + inner - len(shape)
    lanes = size if tensor.ndim > len(shape) else 1
    tensor = tensor.reshape(lanes, *[1] * missing, *shape)
    follows_input = op.form in (Form.ROWS, Form.TERMS) or op.param_with(Role.WEIGHTS)
    gives_batch = follows_input and op.param_named(name) is op.params[0]
    return jnp.broadcast_to(tensor, (size, *tensor.shape[1:])) if leads or gives_batch else tensor


def _without_negative_zero(loss: Any) -> Any:
    """As a sum gives it. A comparison of floats would also flush subnormals."""
    bits = loss.view(f"uint{8 * loss.itemsize}")
    return jnp.where(bits << 1 == 0, 0, bits).view(loss.dtype)


def _run_mapped(call: Call, size: int, masks: Any, tensors: Tensors) -> tuple[Tensors, Any]:
    [mapped] = masks
    lane = {
        name: jax.ShapeDtypeStruct(tensor.shape[mapped[name] :], tensor.dtype)
        for name, tensor in tensors.items()
    }
    with jax.enable_x64(True):  # or 64-bit tensors would be narrowed on the way
        if _can_join(call, lane, mapped):
            joined = {
                name: _joined_tensor(call, name, size, lane, t) for name, t in tensors.items()
            }
            results = run(_joined_call(call, size), joined)
            for output in call.op.outputs:
                if output.extent == Extent.LOSS and call.reduction != "none":
                    results[output.name] = _without_negative_zero(results[output.name])
        else:
            lanes = {name: tensor for name, tensor in tensors.items() if mapped[name]}
            results = loop_over(lambda one: run(call, tensors | one), lanes)
    return results, dict.fromkeys(results, True)


def run(call: Call, tensors: Tensors) -> Tensors:
    mappable = jax.custom_batching.custom_vmap(functools.partial(run_on_mesh, call))
    mappable.def_vmap(functools.partial(_run_mapped, call))
    results: Tensors = mappable(tensors)
    return results
