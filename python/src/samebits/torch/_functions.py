"""The function of each op. It goes through the custom op wherever PyTorch may be watching."""

from collections.abc import Callable
from types import NoneType
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .. import _registry
from .._adapters import describe_like
from .._descriptors import Form
from .._keys import Key
from .._native import try_shortcut
from .._tracing import bind
from . import _higher
from ._autograd import BackwardOps, pull_back_with
from ._conversions import constant_for_dynamo, wrong_type
from ._kernel import ArgumentError
from ._names import Guard
from ._onnx import export_node, is_exporting
from ._schema import Schema, pack
from ._shapes import result_names
from ._table import schemas


def _follow_outputs(schema: Schema, arguments: dict[str, Any], given: dict[str, Any]) -> None:
    """What the outputs say about the call, which is made without them."""
    for name, tensor in given.items():
        if name not in schema.own_types:
            arguments.setdefault("dtype", tensor.dtype)
        if name in schema.gradients:
            arguments[schema.gradient_flag] = True
    first = given.get(schema.outputs[0])
    if first is not None and schema.op.form == Form.ELEMENTS:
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


def _in_forward_mode(schema: Schema, arguments: dict[str, Any], device: Any) -> list[torch.Tensor]:
    def run(given: dict[str, Any]) -> dict[str, torch.Tensor]:
        fields = pack(schema, given, device) | {"saves": True}
        return dict(zip(result_names(schema, fields), schema.call(fields), strict=True))

    exact = pull_back_with(BackwardOps(device), schema.op)
    results = _higher.with_forward_mode(schema.op, exact, run, arguments)
    return [each for name, each in results.items() if name not in schema.saved]


def _through_custom_op(schema: Schema, arguments: dict[str, Any], device: Any) -> Any:
    tensors = [each for each in arguments.values() if isinstance(each, torch.Tensor)]
    for name in (*schema.outputs, "status"):
        if name in arguments and not isinstance(arguments[name], torch.Tensor):
            raise wrong_type(schema.op.name, name, arguments[name], "a writable tensor of PyTorch")
    given = {name: arguments[name] for name in schema.outputs if name in arguments}
    if given:
        _follow_outputs(schema, arguments, given)
    if any(hasattr(each, "placements") for each in tensors):
        from ._sharding import run_sharded  # not every build has torch.distributed

        if isinstance(arguments.get("key"), Key):  # a graph holds only plain values
            arguments["key"] = list(arguments["key"]._words)
        return run_sharded(schema.op.name, schema.op.version, **arguments)
    device = _device_of([*given.values(), *tensors]) if device is None else torch.device(device)
    if torch.autograd.forward_ad._current_level >= 0:  # whose rules Dynamo cannot trace
        results = torch.compiler.disable(_in_forward_mode)(schema, arguments, device)
    else:
        fields = pack(schema, arguments, device)
        results = export_node(schema, fields) if is_exporting() else schema.call(fields)
    if "status" in arguments:
        _gather(schema.op.name, arguments["status"], results.pop())
    for name, target in given.items():
        place = schema.outputs.index(name)
        if place >= len(results):
            raise TypeError(f"{schema.op.name}: the output {name} is given, but its flag is off")
        results[place] = _store(schema.op.name, name, target, results[place])
    return results[0] if len(results) == 1 else tuple(results)


@constant_for_dynamo
def _bind_marks(name: str, spelled: tuple[str, ...], marks: tuple[Any, ...]) -> Any:
    """The version and each argument's name and mark, or else what is wrong with the call."""
    count = len(marks) - len(spelled)
    try:
        op, arguments = bind(name, marks[:count], dict(zip(spelled, marks[count:], strict=True)))
    except (TypeError, ValueError) as error:
        return None, str(error)
    return op.version, tuple(arguments.items())


def _bind(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """Dynamo cannot trace the binder, but calls it on constants. So a value that the binder need
    not see goes as its position, in a tuple."""
    if not is_dynamo_compiling():
        op, arguments = bind(name, args, keywords)
        return op.version, arguments
    values, names = [*args, *keywords.values()], [*[""] * len(args), *keywords]
    marks = [
        value if names[i] == "version" or isinstance(value, (NoneType, bool)) else (i,)
        for i, value in enumerate(values)
    ]
    version, found = _bind_marks(name, tuple(keywords), tuple(marks))
    if version is None:
        raise TypeError(found)
    return version, {n: values[mark[0]] if isinstance(mark, tuple) else mark for n, mark in found}


def make_function(name: str, guard: Guard) -> Callable[..., Any]:
    """One frame holds all that a plain call runs in Python, since each would add a tenth."""
    plain, versions, fewest = _registry.ops[name], schemas[name], guard.fewest

    def function(*args: Any, device: Any = None, **keywords: Any) -> Any:
        try:
            if len(args) >= fewest:
                guard.vet(args, keywords)
            if not is_dynamo_compiling():
                results = try_shortcut(plain, device, *args, **keywords)
                if results is not None:
                    return results
            version, arguments = _bind(name, args, keywords)
            return _through_custom_op(versions[version], arguments, device)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ArgumentError(*error.args) from None
        except TypeError as error:
            if not guard.advice:
                raise
            raise TypeError(f"{error}{guard.advice}") from None

    describe_like(function, plain, "samebits.torch", "device")
    vars(function)["__signature__"] = guard.signature(function)
    return function
