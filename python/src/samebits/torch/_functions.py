"""The function of each op. It goes through the custom op wherever PyTorch may be watching."""

import functools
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
from ._autograd import run_unchecked
from ._conversions import constant_for_dynamo, wrong_type
from ._higher import with_forward_mode
from ._kernel import ArgumentError
from ._names import Guard
from ._onnx import export_node, is_exporting
from ._schema import Schema, pack, unpack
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


def _in_forward_mode(schema: Schema, fields: dict[str, Any]) -> list[torch.Tensor]:
    def forward(values: dict[str, Any]) -> dict[str, torch.Tensor]:
        given = fields | {n: v for n, v in values.items() if torch.is_tensor(v)} | {"saves": True}
        return dict(zip(result_names(schema, given), schema.call(given), strict=True))

    run = functools.partial(run_unchecked, fields["device"])
    results = with_forward_mode(schema.op, run, forward, unpack(schema, fields))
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
    if device is None:  # with no tensor it is the default device, in a way that Dynamo follows
        on_meta = [each for each in tensors if each.is_meta]
        device = (on_meta or [*given.values(), *tensors] or [torch.empty(0)])[0].device
    fields = pack(schema, arguments, torch.device(device))
    if torch.autograd.forward_ad._current_level >= 0:  # whose rules Dynamo cannot trace
        results = torch.compiler.disable(_in_forward_mode)(schema, fields)
    else:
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

    describe_like(function, plain, "samebits.torch", "device", most=guard.most)
    return function
