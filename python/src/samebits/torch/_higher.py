"""Forward mode and the losses' second derivatives in PyTorch."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch._C import _functorch
from torch.autograd import forward_ad

from .. import _higher
from .._descriptors import Op, OutputFlag
from .._higher import PullBack, Tensors
from .._higher import names_read as names_read
from .._plain_losses import Arrays


def _reduce(step: Callable[[Any, Any], Any], tensors: tuple[Any, ...], start: Any) -> Any:
    return functools.reduce(step, zip(*tensors, strict=True), start)


_ARRAYS = Arrays(
    torch, torch.special, torch.func.vjp, torch.Tensor.to, torch.take_along_dim, _reduce
)


def _primal(value: Any) -> Any:
    """A rule of forward mode must not see the tangents of its own level."""
    if not _functorch.is_batchedtensor(value):
        return forward_ad.unpack_dual(value).primal
    place = _functorch.maybe_get_bdim(value), _functorch.maybe_get_level(value)
    return _functorch._add_batch_dim(_primal(_functorch.get_unwrapped(value)), *place)


class _LossGradients(torch.autograd.Function):  # type: ignore[misc]
    """Has the value of `exact` and the derivatives of `plain`. Both map tensors to a tuple."""

    generate_vmap_rule = True

    @staticmethod
    def forward(exact: Any, plain: Any, *tensors: Any) -> Any:
        return exact(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.plain = inputs[1]
        ctx.save_for_backward(*inputs[2:])
        ctx.save_for_forward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        tensors = dict(enumerate(ctx.saved_tensors))
        varied = {i: each for i, each in tensors.items() if ctx.needs_input_grad[i + 2]}
        [found] = _ARRAYS.vjp(lambda v: ctx.plain(*(tensors | v).values()), varied)[1](cotangents)
        return None, None, *map(found.get, tensors)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):  # for the outer levels
            tensors = dict(enumerate(map(_primal, ctx.saved_tensors)))
            varied = {i: each for i, each in tensors.items() if each.is_floating_point()}
            results, back = _ARRAYS.vjp(lambda v: ctx.plain(*(tensors | v).values()), varied)
            return _ARRAYS.vjp(back, results)[1](({i: tangents[i + 2] for i in varied},))[0]


def pull_back(
    op: Op,
    exact: PullBack,
    values: Mapping[str, Any],
    grads: Mapping[str, Any],
    wanted: Mapping[str, Any],
) -> Tensors:
    """What `exact` gives, ready to be differentiated."""
    first = op.outputs[0].name
    is_watched = torch.is_grad_enabled() or forward_ad._current_level >= 0
    if not is_watched or not _higher.has_plain_form(op) or grads.keys() != {first}:
        return exact(values, grads, wanted)
    names = [name for name, value in values.items() if isinstance(value, torch.Tensor)]
    constants = {name: value for name, value in values.items() if name not in names}

    def run_exact(grad: Any, *tensors: Any) -> Any:
        found = exact(constants | dict(zip(names, tensors, strict=True)), {first: grad}, wanted)
        return tuple(found[name] for name in wanted)

    def run_plain(grad: Any, *tensors: Any) -> Any:
        given = constants | dict(zip(names, tensors, strict=True))
        return tuple(_higher.plain_pull_back(_ARRAYS, op, given, grad, wanted).values())

    # The plain form starts from the arguments alone.
    tensors = (values[name] if op.param_named(name) else values[name].detach() for name in names)
    found = _LossGradients.apply(run_exact, run_plain, grads[first], *tensors)
    return dict(zip(wanted, found, strict=True))


class _Call:
    """A call under forward mode, without its tensors."""

    def __init__(self, op: Op, exact: PullBack, run: Any, arguments: dict[str, Any]) -> None:
        self.op, self.run, self.pull = op, run, functools.partial(pull_back, op, exact)
        self.constants = {n: v for n, v in arguments.items() if not isinstance(v, torch.Tensor)}
        self.inputs, self.outputs = [n for n in arguments if n not in self.constants], list[str]()

    def values(self, tensors: Any) -> dict[str, Any]:
        return self.constants | dict(zip(self.inputs + self.outputs, tensors, strict=False))

    def has_tangent(self, name: str, result: torch.Tensor) -> bool:
        return result.is_floating_point() and name not in self.op.outputs_with(OutputFlag.SAVED)


class _ForwardMode(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *tensors: Any) -> Any:
        made = call.run(call.values(tensors))
        call.outputs = list(made)
        return tuple(made.values())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], results: Any) -> None:
        ctx.call, *tensors = inputs
        ctx.save_for_backward(*tensors, *results)
        ctx.save_for_forward(*tensors, *results)
        ctx.set_materialize_grads(False)
        pairs = zip(ctx.call.outputs, results, strict=True)
        ctx.mark_non_differentiable(*(r for n, r in pairs if not ctx.call.has_tangent(n, r)))

    @staticmethod
    def backward(ctx: Any, *arrived: Any) -> Any:
        call, values = ctx.call, ctx.call.values(ctx.saved_tensors)
        grads = {n: g for n, g in zip(call.outputs, arrived, strict=True) if g is not None}
        needs = zip(call.inputs, ctx.needs_input_grad[1:], strict=True)
        wanted = {name: values[name] for name, is_needed in needs if is_needed}
        return None, *map((call.pull(values, grads, wanted) if grads else {}).get, call.inputs)

    @staticmethod
    def jvp(ctx: Any, _: Any, *arrived: Any) -> Any:
        call = ctx.call
        tangents = {n: t for n, t in zip(call.inputs, arrived, strict=True) if t is not None}
        with forward_ad._set_fwd_grad_enabled(True):  # for the outer levels
            values = call.values(map(_primal, ctx.saved_tensors))
            return tuple(
                _higher.push_forward(_ARRAYS, call.op, call.pull, values, tangents, name)
                if call.has_tangent(name, values[name])
                else None
                for name in call.outputs
            )


def with_forward_mode(
    op: Op, exact: PullBack, run: Callable[[dict[str, Any]], Tensors], arguments: dict[str, Any]
) -> Tensors:
    """What `run` makes of the arguments, by name. Call it outside the dispatcher, where a rule may
    use torch.func; `run` itself must go straight to the custom op."""
    call = _Call(op, exact, run, arguments)
    results = _ForwardMode.apply(call, *map(arguments.get, call.inputs))
    return dict(zip(call.outputs, results, strict=True))
