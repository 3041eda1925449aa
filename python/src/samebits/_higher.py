"""Forward mode and the losses' second derivatives, for any framework."""

import functools
from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

from . import _derivatives
from ._derivatives import Named, Run, Spec
from ._descriptors import Op, Param, Precision, Role
from ._plain_losses import HUGE, Arrays, PlainLosses

Tensors = dict[str, Any]
_GRAD = "_grad"  # the name of the incoming gradient among a loss's values


def _core_axes(op: Op, name: str, values: Named) -> tuple[int, ...]:
    rank = sum(len(p.axes.split(",")) for p in op.params if p.name == name and p.axes)
    axis = op.param_with(Role.AXIS)
    return (values.get(axis.name, axis.default),) if axis and rank else tuple(range(-rank, 0))


def _expanded(xp: Any, rows: Any, axes: tuple[int, ...]) -> Any:
    return xp.moveaxis(rows[(None,) * len(axes)], tuple(range(len(axes))), axes)


def _has_plain_form(op: Op) -> bool:
    return hasattr(PlainLosses, op.name) and op.param_with(Role.REDUCTION) is not None


def names_read(op: Op, wanted: Collection[str]) -> frozenset[str]:
    """The names of the values to save for the gradients of `wanted`, and for their derivatives."""
    every = [param.name for param in op.params] if _has_plain_form(op) else []
    return _derivatives.names_read(op, wanted).union(every)


def _plain_loss(losses: PlainLosses, op: Op, a: Any) -> Any:
    xp, plain = losses.xp, getattr(losses, op.name)
    labelled = hasattr(a, "ignore_index")
    terms, weights = plain(a), 1 if a.weights is None else a.weights
    weights = xp.ones_like(terms) * weights * (a.target != a.ignore_index if labelled else 1)
    if labelled or a.weights is not None:  # a weight of 0 hides whatever lies under it
        hidden, a = (weights == 0) & ~(abs(terms) < HUGE), SimpleNamespace(**vars(a))
        for param in op.params:
            if param.backward and param.role != Role.WEIGHTS:
                mask = _expanded(xp, hidden, _core_axes(op, param.name, vars(a)))
                setattr(a, param.name, xp.where(mask, 0.5, getattr(a, param.name)))
        terms = plain(a)
    if a.reduction in ("none", "sum"):
        return weights * terms if a.reduction == "none" else (weights * terms).sum()
    shares = weights * losses.class_weight(a) if labelled else weights
    total = (shares if a.reduction == "mean" else weights != 0).sum()
    return (weights * terms).sum() * (total != 0) / xp.where(total == 0, 1, total)


def _plain_pull_back(arrays: Arrays, op: Op, values: Named, wanted: Collection[str]) -> Any:
    """A loss's gradients, which the framework can differentiate any number of times."""
    xp, zero = arrays.xp, arrays.xp.zeros_like(values[_GRAD].sum())

    def convert(param: Param, value: Any) -> Any:
        if value is None or param.is_option:
            return param.choices[value] if param.choices and isinstance(value, int) else value
        dtype = int if param.precision == Precision.INT64 else zero.dtype
        if not hasattr(value, "shape"):
            return xp.full_like(zero, value, dtype=dtype)
        value = arrays.cast(value, dtype)
        return value if dtype is int else xp.where(xp.isinf(value), xp.sign(value) * HUGE, value)

    def loss(varied: Tensors) -> Any:
        given = op.with_defaults({**values, **varied})
        converted = {param.name: convert(param, given.get(param.name)) for param in op.params}
        return _plain_loss(PlainLosses(*arrays), op, SimpleNamespace(**converted))

    return arrays.vjp(loss, {name: values[name] for name in wanted})[1](values[_GRAD])[0]


def pull_back(
    arrays: Arrays, run: Run, op: Op, values: Named, grads: Named, wanted: Named
) -> Tensors:
    """Runs the backward pass as _derivatives.pull_back does.

    A loss's gradients keep the bits of its backward op. If they are differentiated again, the
    framework differentiates the loss's formula in _plain_losses.
    """
    first, specs = op.outputs[0].name, {n: Spec(x.shape, x.dtype) for n, x in wanted.items()}
    if not _has_plain_form(op) or grads.keys() != {first}:
        return _derivatives.pull_back(run, op, values, grads, specs)
    return arrays.with_derivatives(
        lambda given: _derivatives.pull_back(run, op, given, {first: given[_GRAD]}, specs),
        lambda given: _plain_pull_back(arrays, op, given, specs),
        {**values, _GRAD: grads[first]},
        [_GRAD, *(param.name for param in op.params)],  # the plain form reads no output
    )


def push_forward(
    arrays: Arrays, run: Run, op: Op, values: Named, tangents: Tensors, output: str
) -> Any:
    """Computes the tangent of an output, for forward mode. `values` must hold that output too."""
    xp, out = arrays.xp, values[output]
    ones, pull = xp.ones_like(out), functools.partial(pull_back, arrays, run, op)
    if not op.param_with(Role.REDUCTION) or output != op.outputs[0].name:
        # The backward pass is linear in the gradient, so this is its transpose.
        return arrays.vjp(lambda grad: pull(values, {output: grad}, tangents), ones)[1](tangents)[0]
    total = xp.zeros_like(out)
    for name, tangent in tangents.items():
        # Each row gets a parameter of its own, so that the rows' gradients are not added up.
        axes, value = _core_axes(op, name, values), values[name]
        rows = _expanded(xp, ones, axes) if out.ndim else ones
        value = xp.broadcast_to(value, xp.broadcast_shapes(value.shape, rows.shape))
        gradient = pull({**values, name: value}, {output: ones}, {name: value})[name]
        terms = arrays.cast(gradient, out.dtype) * arrays.cast(tangent, out.dtype)
        total = total + (terms.sum() if not out.ndim else terms.sum(axes) if axes else terms)
    return total
