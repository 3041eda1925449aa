"""The function of each op. It goes through the custom op wherever PyTorch may be watching."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _registry
from .._adapters import describe_like
from .._descriptors import Extent, Form
from .._places import Place
from .._tracing import by_name
from . import _higher
from ._autograd import pull_back_on, record
from ._conversions import wrong_type
from ._eager import with_shortcut
from ._kernel import ArgumentError, run_at
from ._onnx import export_node, is_exporting
from ._schema import Schema, pack
from ._table import ops


def _follow_outputs(schema: Schema, arguments: dict[str, Any], given: dict[str, Any]) -> None:
    """What the outputs say about the call, which is made without them."""
    op = schema.op
    for output in op.outputs:
        tensor = given.get(output.name)
        if tensor is not None and output.extent not in (Extent.LOSS, Extent.TYPED):
            arguments.setdefault("dtype", tensor.dtype)
        if tensor is not None and output.extent == Extent.GRADIENT:
            arguments[schema.gradient_flag] = True
    first = given.get(schema.outputs[0])
    if first is not None and op.form == Form.ELEMENTS:
        arguments.setdefault("shape", first.shape)
        if "origin" in arguments:
            arguments.setdefault("at", tuple([slice(0, extent) for extent in first.shape]))


def _expect_alike(op: str, name: str, target: torch.Tensor, result: torch.Tensor) -> None:
    """copy_ would broadcast, convert and transfer."""
    for what in ("device", "dtype", "shape"):
        found, needed = getattr(target, what), getattr(result, what)
        if found != needed:
            raise ArgumentError(f"{op}: {name} has {what} {found}; needs {needed}")


def _store(op: str, name: str, target: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    if torch.is_grad_enabled() and (target.requires_grad or result.requires_grad):
        raise ArgumentError(f"{op}: {name}= has no gradient, but an argument requires one")
    _expect_alike(op, name, target, result)
    return target.copy_(result)


def _gather(op: str, status: torch.Tensor, found: torch.Tensor) -> None:
    _expect_alike(op, "status", status, found)
    earlier = (status[0] > 0) & ((found[0] == 0) | (status[1] < found[1]))
    status.copy_(torch.stack([status[0] + found[0], torch.where(earlier, status[1], found[1])]))


def _device_of(tensors: list[torch.Tensor]) -> Any:
    """With no tensor it is the default device, in a way that Dynamo follows."""
    return ([each for each in tensors if each.is_meta] or tensors or [torch.empty(0)])[0].device


def _through_custom_op(schema: Schema, arguments: dict[str, Any], device: Any) -> Any:
    tensors = [each for each in arguments.values() if isinstance(each, torch.Tensor)]
    if any(hasattr(each, "placements") for each in tensors):
        from ._sharding import run_sharded  # not every build has torch.distributed

        return run_sharded(schema, ops[schema.op.name], arguments)
    for name in (*schema.outputs, "status"):
        if name in arguments and not isinstance(arguments[name], torch.Tensor):
            raise wrong_type(schema.op.name, name, arguments[name], "a writable tensor of PyTorch")
    given = {name: arguments[name] for name in schema.outputs if name in arguments}
    if given:
        _follow_outputs(schema, arguments, given)
    device = _device_of([*given.values(), *tensors]) if device is None else torch.device(device)
    fields = pack(schema, arguments, device)
    fields["counts_bad"] = True if "status" in arguments else None
    if torch.autograd.forward_ad._current_level >= 0:
        exact = pull_back_on(schema, device)

        def run(given: dict[str, Any]) -> dict[str, Any]:
            made = schema.call(pack(schema, given, device) | {"counts_bad": fields["counts_bad"]})
            status = {"status": made.pop()} if "status" in given else {}
            return dict(zip(schema.outputs, made, strict=False)) | status

        results = list(_higher.with_forward_mode(schema.op, exact, run, arguments).values())
    else:
        results = list(export_node(schema, fields) if is_exporting() else schema.call(fields))
    if "status" in arguments:
        _gather(schema.op.name, arguments["status"], results.pop())
    for place, name in enumerate(schema.outputs[: len(results)]):
        if name in given:
            results[place] = _store(schema.op.name, name, given[name], results[place])
    return results[0] if len(results) == 1 else tuple(results)


def _is_simple(schema: Schema, arguments: dict[str, Any]) -> bool:
    """Whether it writes to no argument, and has no list in the place of a tensor."""
    for name, value in arguments.items():
        is_list = isinstance(value, (list, tuple)) and schema.types.get(name) == "Tensor"
        if is_list or name in schema.outputs or name == "status":
            return False
    return True


def make_function(name: str, versions: dict[int, Schema]) -> Callable[..., Any]:
    def general(
        args: tuple[Any, ...], keywords: dict[str, Any], device: Any, place: Place | None
    ) -> Any:
        version = keywords.get("version")
        schema = versions.get(1 if version is None else version)
        if schema is None:
            raise ArgumentError(f"{name}: version is {version}; needs one of {list(versions)}")
        arguments = by_name(name, schema.positional, schema.known, args, keywords)
        if place is None or not _is_simple(schema, arguments):
            return _through_custom_op(schema, arguments, device)
        results = record(schema, arguments, lambda: run_at(place, schema, arguments))
        return results[0] if len(results) == 1 else results

    function = with_shortcut(_registry.ops[name], general)
    describe_like(function, _registry.ops[name], "samebits.torch", "device")
    return function
