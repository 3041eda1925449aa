"""Runs the backward ops that a descriptor names, for any framework; see samebits/backward.h."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

from . import _formulas
from ._descriptors import Backward, Bind, Form, Op, ParamFlag
from ._formulas import Framework as Framework
from ._formulas import Spec as Spec

_PLACEMENT = ("key", "shape", "at", "origin")


def _backward_of(op: Op, name: str) -> Backward | None:
    return param.backward if (param := op.param_named(name)) else None


def has_derivative(op: Op, name: str) -> bool:
    return _backward_of(op, name) is not None or _formulas.has_derivative(op, name)


@functools.cache
def _names(op: Op, call: Backward, kind: Bind) -> frozenset[str]:
    """The names that a call, with its inner calls, binds in one way."""
    names = {value for _, source, value in call.bindings if source == kind}
    if kind == Bind.SAVED:
        names.update(value for _, source, value in call.bindings if source == Bind.EXTENT)
        names.update(_PLACEMENT if call.keyed else (), [call.unless] if call.unless else ())
    elif call.op is None:
        names.add(op.outputs[0].name)
    inner = (_names(op, each, kind) for _, source, each in call.bindings if source == Bind.RESULT)
    return frozenset(names.union(*inner))


def names_read(op: Op, wanted: Collection[str]) -> frozenset[str]:
    """The arguments and outputs that `pull_back` needs for the gradients of `wanted`."""
    calls = (_backward_of(op, name) for name in wanted)
    rest = _formulas.names_read(op, [name for name in wanted if not _backward_of(op, name)])
    return rest.union(*(_names(op, call, Bind.SAVED) for call in calls if call))


def _saved(op: Op, values: Mapping[str, Any], name: str) -> Any:
    value, param = values.get(name), op.param_named(name)
    if value is None and param and not param.flags & (ParamFlag.OPTIONAL | ParamFlag.REQUIRED):
        return param.default
    return value


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def pull_back(
    framework: Framework,
    op: Op,
    values: Mapping[str, Any],
    grads: Mapping[str, Any],
    wanted: Mapping[str, Spec],
) -> dict[str, Any]:
    """The gradient of each parameter in `wanted`. Raises NotImplementedError for one that lacks it.

    `values` holds the call's arguments (with key, shape, at and origin) and its outputs, by name;
    only `names_read` matter. `grads` holds the gradient at each output that got one, by the
    output's name, and is not empty.
    """
    ops, grad = framework.ops, next(iter(grads.values()))
    wide = "float64" if _dtype_name(grad.dtype) == "float64" else "float32"
    place = {name: values.get(name) for name in _PLACEMENT}
    if op.form == Form.ELEMENTS and place["shape"] is None:
        place["shape"] = tuple(grad.shape)  # an argument that is now replaced may have given it
    if op.form == Form.ELEMENTS and place["origin"] is not None and not place["at"]:
        place["at"] = tuple(slice(0, extent) for extent in grad.shape)  # likewise
    shared: dict[Backward, Any] = {}

    def argument(kind: Bind, value: Any, spec: Spec) -> Any:
        if kind == Bind.RESULT:
            if value.indices or value not in shared:
                shared[value] = run(value, spec, None if value.indices else wide)
            return shared[value]
        if kind == Bind.SAVED:
            return _saved(op, values, value)
        if kind == Bind.GRADIENT:
            return grads.get(value)
        if kind == Bind.EXTENT:
            return values[value].shape[-1]
        return tuple(spec.shape) if kind == Bind.SHAPE else value

    def run(call: Backward, spec: Spec, dtype: str | None) -> Any:
        if call.op is None:
            return grad
        given = {name: argument(kind, value, spec) for name, kind, value in call.bindings}
        given |= {"dtype": dtype, "version": call.version} | (place if call.keyed else {})
        result = ops[call.op](**{name: each for name, each in given.items() if each is not None})
        return result[call.output] if isinstance(result, tuple | list) else result

    legacy = _formulas._Backward(framework, op, values, grads)

    def gradient(name: str, spec: Spec) -> Any:
        call = _backward_of(op, name)
        if not call:
            return legacy.gradient(name, spec)
        if not call or (call.unless and _saved(op, values, call.unless)):
            raise NotImplementedError(f"{op.name}: there is no derivative for {name}")
        for output in grads.keys() - _names(op, call, Bind.GRADIENT):
            raise NotImplementedError(f"{op.name}: {output} has no derivative for {name}")
        own = _dtype_name(spec.dtype)
        narrow = own != wide and "float64" not in (own, wide)
        narrow &= op.form != Form.ELEMENTS or tuple(grad.shape) == tuple(spec.shape)
        result = run(call, spec, own if narrow else wide)
        if tuple(result.shape) != tuple(spec.shape) and narrow:
            result = run(call, spec, wide)  # a sum must not add up rounded terms
        return legacy.fit(result, spec)

    return {name: gradient(name, spec) for name, spec in wanted.items()}
