"""The autograd kernel of every custom op.

torch.library.register_autograd would not serve torch.func.grad. Like PyTorch's own operators, this
records one level of differentiation and leaves the others to the dispatcher.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .. import _derivatives
from .._descriptors import Form
from ._functions import ops
from ._schema import Schema, unpack
from ._shapes import output_names


class _OpsOn(Mapping[str, Callable[..., Any]]):
    """A formula's call may have no tensor left to give the device."""

    def __init__(self, device: Any) -> None:
        self._device = device

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return functools.partial(ops[name], device=self._device)

    def __iter__(self) -> Iterator[str]:
        return iter(ops)

    def __len__(self) -> int:
        return len(ops)


def _cast(tensor: torch.Tensor, dtype: Any) -> torch.Tensor:
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def _below_autograd(schema: Schema, keyset: Any, values: tuple[Any, ...]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return schema.custom_op.redispatch(keyset & torch._C._after_autograd_keyset, *values)


@functools.cache
def _names_read(schema: Schema, wanted: tuple[str, ...]) -> frozenset[str]:
    return _derivatives.names_read(schema.op, wanted)


def _keep(ctx: Any, schema: Schema, fields: dict[str, Any], results: list[torch.Tensor]) -> None:
    """Saves the tensors that the wanted derivatives read, and no others."""
    tensors = {name: each for name, each in fields.items() if isinstance(each, torch.Tensor)}
    ctx.schema = schema
    ctx.fields = {name: each for name, each in fields.items() if name not in tensors}
    ctx.wanted = {
        name: _derivatives.Spec(tuple(each.shape), each.dtype)
        for name, each in tensors.items()
        if each.requires_grad
    }
    ctx.outputs = schema.outputs[: len(results) - ("counts_bad" in fields)]
    if schema.op.form == Form.SHAPED and len(ctx.outputs) < len(schema.outputs):
        ctx.outputs = output_names(schema, fields)
    tensors |= zip(ctx.outputs, results, strict=False)
    ctx.saved = [name for name in tensors if name in _names_read(schema, tuple(ctx.wanted))]
    ctx.save_for_backward(*(tensors[name] for name in ctx.saved))
    ctx.set_materialize_grads(False)


def _forward(ctx: Any, schema: Schema, keyset: Any, *values: Any) -> tuple[torch.Tensor, ...]:
    if torch._C._are_functorch_transforms_active():  # outer levels need their modes back
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            results = _below_autograd(schema, keyset, values)
    else:
        results = _below_autograd(schema, keyset, values)
    _keep(ctx, schema, schema.given(values), results)
    return tuple(results)


def _backward(ctx: Any, *arrived: Any) -> tuple[Any, ...]:
    schema, gradients = ctx.schema, {}
    pairs = zip(ctx.outputs, arrived, strict=False)
    if grads := {name: grad for name, grad in pairs if grad is not None}:
        values = unpack(schema, ctx.fields) | dict(zip(ctx.saved, ctx.saved_tensors, strict=True))
        framework = _derivatives.Framework(torch, _OpsOn(next(iter(grads.values())).device), _cast)
        gradients = _derivatives.pull_back(framework, schema.op, values, grads, ctx.wanted)
    return None, None, *map(gradients.get, schema.names[: len(ctx.needs_input_grad) - 2])


def _refuse_tangents(ctx: Any, *tangents: Any) -> None:
    raise NotImplementedError(f"{ctx.schema.op.name}: there is no forward-mode derivative")


def autograd_kernel(schema: Schema) -> Callable[..., Any]:
    methods = {"forward": _forward, "backward": _backward, "jvp": _refuse_tangents}
    function: Any = type(
        "Samebits" + schema.op.name.title().replace("_", ""),
        (torch.autograd.function._SingleLevelFunction,),
        {name: staticmethod(method) for name, method in methods.items()},
    )

    def kernel(keyset: Any, *values: Any) -> Any:
        records = torch.is_grad_enabled() and torch._C._any_requires_grad(*values)
        if not records and forward_ad._current_level < 0:
            return _below_autograd(schema, keyset, values)
        if not torch._C._are_functorch_transforms_active():
            return list(function.apply(schema, keyset, *values))
        with enable_single_level_autograd_function():
            return list(function.apply(schema, keyset, *values))

    return kernel
