"""Autograd for every op, from the formulas in its descriptor.

torch.library.register_autograd would not serve torch.func.grad. Like PyTorch's own operators, this
records one level of differentiation and leaves the others to the dispatcher.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .. import _derivatives
from .._descriptors import Form
from . import _higher
from ._onnx import export_node, is_exporting
from ._schema import Schema, unpack
from ._shapes import output_names
from ._table import ops

Run = Callable[[], Sequence[torch.Tensor]]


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


def _add_at(vector: torch.Tensor, indices: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return vector.index_put((indices,), values, accumulate=True)


@functools.cache
def _framework_on(device: Any) -> _derivatives.Framework:
    return _derivatives.Framework(torch, _OpsOn(device), _cast, _add_at)


@functools.cache
def _names_read(schema: Schema, wanted: tuple[str, ...]) -> frozenset[str]:
    return _higher.names_read(schema.op, wanted)


def pull_back_on(schema: Schema, device: Any) -> Any:
    return functools.partial(_derivatives.pull_back, _framework_on(device), schema.op)


def _forward(ctx: Any, schema: Schema, arguments: dict[str, Any], run: Run, *_: Any) -> Any:
    """Saves the tensors that the wanted derivatives read, and no others."""
    results = tuple(run())
    ctx.schema, ctx.constants, ctx.wanted = schema, {}, {}
    tensors: dict[str, torch.Tensor] = {}
    for name, value in arguments.items():
        (tensors if isinstance(value, torch.Tensor) else ctx.constants)[name] = value
    for name, tensor in tensors.items():
        if tensor.requires_grad:
            ctx.wanted[name] = _derivatives.Spec(tensor.shape, tensor.dtype)
    ctx.inputs, ctx.outputs = tuple(tensors), schema.outputs
    if schema.op.form == Form.SHAPED and len(schema.outputs) > 1:  # any may be left out
        ctx.outputs = output_names(schema, arguments)
    tensors.update(zip(ctx.outputs, results, strict=False))
    ctx.saved = sorted(tensors.keys() & _names_read(schema, tuple(ctx.wanted)))
    ctx.save_for_backward(*[tensors[name] for name in ctx.saved])
    ctx.set_materialize_grads(False)
    return results


def _with_memory(grad: torch.Tensor) -> torch.Tensor:
    """A sparse embedding sends a sparse gradient, and sgn sends zeros that are stored nowhere."""
    if grad.layout != torch.strided:
        return grad.to_dense()
    return grad.clone() if grad._is_zerotensor() else grad


def _backward(ctx: Any, *arrived: Any) -> tuple[Any, ...]:
    gradients = {}
    pairs = zip(ctx.outputs, arrived, strict=False)
    if grads := {name: _with_memory(grad) for name, grad in pairs if grad is not None}:
        values = ctx.constants | dict(zip(ctx.saved, ctx.saved_tensors, strict=True))
        exact = pull_back_on(ctx.schema, next(iter(grads.values())).device)
        gradients = _higher.pull_back(ctx.schema.op, exact, values, grads, ctx.wanted)
    return None, None, None, *map(gradients.get, ctx.inputs)


def _refuse_tangents(ctx: Any, *tangents: Any) -> None:
    raise NotImplementedError(f"{ctx.schema.op.name}: forward mode needs samebits.torch")


@functools.cache
def _function_for(name: str) -> Any:
    """Its name shows in grad_fn and in profiles."""
    methods = {"forward": _forward, "backward": _backward, "jvp": _refuse_tangents}
    return type(
        "Samebits" + name.title().replace("_", ""),
        (torch.autograd.function._SingleLevelFunction,),
        {name: staticmethod(method) for name, method in methods.items()},
    )


def record(schema: Schema, arguments: dict[str, Any], run: Run) -> Any:
    """Runs a call as a node of the autograd graph, and gives a tuple of its results."""
    tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
    return _function_for(schema.op.name).apply(schema, arguments, run, *tensors)


def run_with_autograd(schema: Schema, keyset: Any, *values: Any) -> Any:
    def run() -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return schema.custom_op.redispatch(keyset & torch._C._after_autograd_keyset, *values)

    def run_for_outer_levels() -> Any:
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return run()

    if is_exporting():  # a program that torch.export made earlier
        return export_node(schema, schema.given(values))
    records = torch.is_grad_enabled() and torch._C._any_requires_grad(*values)
    if not records and forward_ad._current_level < 0:
        return run()
    arguments = unpack(schema, schema.given(values))
    if not torch._C._are_functorch_transforms_active():
        return list(record(schema, arguments, run))
    with enable_single_level_autograd_function():
        return list(record(schema, arguments, run_for_outer_levels))
