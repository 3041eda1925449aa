"""Runs the backward ops that a descriptor names, for any framework; see samebits/backward.h."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._descriptors import Backward, Bind, Form, Op

Named = Mapping[str, Any]
Run = Callable[..., Any]
"""Calls an op by name in the framework, without a check."""
_PLACEMENT = ("key", "shape", "at", "origin")


class Spec(NamedTuple):
    shape: tuple[Any, ...]
    dtype: Any


def has_derivative(op: Op, name: str) -> bool:
    return any(param.backward for param in op.params if param.name == name)


@functools.cache
def _names(op: Op, call: Backward, kind: Bind) -> frozenset[str]:
    """What a call reads, with its inner calls: saved values, or else the outputs' gradients."""
    names = {value for _, source, value in call.bindings if source == kind}
    if kind == Bind.SAVED:
        names.update(value[0] for _, source, value in call.bindings if source == Bind.EXTENT)
        names.update(_PLACEMENT if call.keyed else (), [call.unless] if call.unless else ())
    elif call.op is None:
        names.add(op.outputs[0].name)
    inner = [value for _, source, value in call.bindings if source == Bind.RESULT]
    return frozenset(names).union(*(_names(op, c, kind) for c in [*inner, call.otherwise] if c))


def names_read(op: Op, wanted: Collection[str]) -> frozenset[str]:
    """The arguments and outputs that `pull_back` needs for the gradients of `wanted`."""
    calls = (param.backward for param in op.params if param.backward and param.name in wanted)
    return frozenset[str]().union(*(_names(op, call, Bind.SAVED) for call in calls))


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


class _Pass:
    """The backward pass of one call. Parameters share the inner calls that they have in common."""

    def __init__(self, run: Run, op: Op, values: Named, grads: Named) -> None:
        self.run, self.op, self.grads, self.grad = run, op, grads, next(iter(grads.values()))
        self.values = op.with_defaults(values)
        self.wide = "float64" if _dtype_name(self.grad.dtype) == "float64" else "float32"
        self.results: dict[Backward, Any] = {}
        if op.form == Form.ELEMENTS:  # an argument that is now replaced may have given the shape
            self.values.setdefault("shape", tuple(self.grad.shape))
            if "origin" in self.values and not self.values.get("at"):
                self.values["at"] = tuple(slice(0, extent) for extent in self.grad.shape)

    def argument(self, kind: Bind, value: Any, shape: Any) -> Any:
        if kind == Bind.RESULT:
            if value not in self.results:
                self.results[value] = self.result(value, shape, self.wide)
            return self.results[value]
        if kind in (Bind.EXTENT, Bind.SHAPE):
            return np.shape(self.values[value[0]])[value[1]] if value else shape
        source = {Bind.SAVED: self.values, Bind.GRADIENT: self.grads}.get(kind)
        return value if source is None else source.get(value)

    def result(self, call: Backward, shape: Any, dtype: str) -> Any:
        if call.op is None:
            return self.grad
        given = {name: self.argument(kind, value, shape) for name, kind, value in call.bindings}
        given |= {name: self.values.get(name) for name in _PLACEMENT if call.keyed}
        given |= {"dtype": None if call.keeps_type else dtype, "version": call.version}
        result = self.run(call.op, **{n: v for n, v in given.items() if v is not None})
        return result[call.output] if isinstance(result, tuple | list) else result

    def gradient(self, name: str, shape: Any, dtype: str) -> Any:
        op, wide, param = self.op, self.wide, self.op.param_named(name)
        call = param.backward if param else None
        call = call.otherwise if call and call.unless and self.values[call.unless] else call
        if not call:
            raise NotImplementedError(f"{op.name}: there is no derivative for {name}")
        for output in self.grads.keys() - _names(op, call, Bind.GRADIENT):
            raise NotImplementedError(f"{op.name}: {output} has no derivative for {name}")
        # A 16-bit gradient comes straight from the call, unless it is then summed.
        narrow = dtype != wide and "float64" not in (dtype, wide)
        narrow &= op.form != Form.ELEMENTS or tuple(self.grad.shape) == shape
        result = self.result(call, shape, dtype if narrow else wide)
        if narrow and tuple(result.shape) != shape:
            result = self.result(call, shape, wide)
        lacking = tuple(range(-len(result.shape), -len(shape)))
        stretched = tuple(i for i in range(-len(shape), 0) if result.shape[i] != shape[i])
        for axes, keepdims in (lacking, False), (stretched, True):
            if axes:
                result = self.run("sum", x=result, axis=axes, keepdims=keepdims, dtype=wide)
        converts = _dtype_name(result.dtype) != dtype
        return self.run("multiply_add", a=result, dtype=dtype) if converts else result


def pull_back(run: Run, op: Op, values: Named, grads: Named, wanted: Named) -> dict[str, Any]:
    """The gradient for each `Spec` in `wanted`, from the forward call's arguments and outputs
    (`values`) and the gradient at each output that got one."""
    step = _Pass(run, op, values, grads)
    return {n: step.gradient(n, tuple(x.shape), _dtype_name(x.dtype)) for n, x in wanted.items()}
