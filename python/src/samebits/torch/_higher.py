"""Forward mode and the losses' second derivatives in PyTorch."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch._C import _functorch
from torch.autograd import forward_ad
from torch.func import vjp

from .. import _higher
from .._derivatives import Run
from .._descriptors import Op, OutputFlag
from .._higher import Tensors
from .._plain_losses import Arrays


@dataclasses.dataclass
class _Rules:
    """A function of named values, and its derivatives. All results go by name too."""

    run: Callable[[Tensors], Tensors]
    pull: Callable[[Tensors, Tensors, Tensors], Tensors]
    """From the values, the gradients at the results, and the values that want one."""
    push: Callable[[Tensors, Tensors, list[str]], Tensors]
    """From the values, their tangents, and the results that have one."""
    reads_results: bool = False
    """Whether the values that those two get include the results."""
    fixed: Collection[str] = ()
    """Results without a derivative."""

    def __call__(self, values: Tensors) -> Tensors:
        self.constants = {n: v for n, v in values.items() if not isinstance(v, torch.Tensor)}
        self.inputs, self.outputs = [n for n in values if n not in self.constants], list[str]()
        results = _WithRules.apply(self, *map(values.get, self.inputs))
        return dict(zip(self.outputs, results, strict=True))

    def values(self, tensors: Any) -> Tensors:
        return self.constants | dict(zip(self.inputs + self.outputs, tensors, strict=False))


def _present(names: list[str], tensors: Sequence[Any]) -> Tensors:
    return {name: each for name, each in zip(names, tensors, strict=True) if each is not None}


def _primal(value: Any) -> Any:
    """A rule of forward mode must not see the tangents of its own level."""
    if not _functorch.is_batchedtensor(value):
        return forward_ad.unpack_dual(value).primal
    place = _functorch.maybe_get_bdim(value), _functorch.maybe_get_level(value)
    return _functorch._add_batch_dim(_primal(_functorch.get_unwrapped(value)), *place)


class _WithRules(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(rules: _Rules, *tensors: Any) -> Any:
        made = rules.run(rules.values(tensors))
        rules.outputs = list(made)
        return tuple(made.values())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], results: Any) -> None:
        ctx.rules, *tensors = inputs
        tensors += results if ctx.rules.reads_results else ()
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)
        made = _present(ctx.rules.outputs, results)
        ctx.moving = [
            n for n, r in made.items() if r.is_floating_point() and n not in ctx.rules.fixed
        ]
        ctx.mark_non_differentiable(*(r for n, r in made.items() if n not in ctx.moving))

    @staticmethod
    def backward(ctx: Any, *arrived: Any) -> Any:
        rules, values = ctx.rules, ctx.rules.values(ctx.saved_tensors)
        grads = _present(rules.outputs, arrived)
        needs = zip(rules.inputs, ctx.needs_input_grad[1:], strict=True)
        wanted = {name: values[name] for name, is_needed in needs if is_needed}
        return None, *map((rules.pull(values, grads, wanted) if grads else {}).get, rules.inputs)

    @staticmethod
    def jvp(ctx: Any, _: Any, *arrived: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):  # for the outer levels
            values = ctx.rules.values(map(_primal, ctx.saved_tensors))
            found = ctx.rules.push(values, _present(ctx.rules.inputs, arrived), ctx.moving)
        return tuple(map(found.get, ctx.rules.outputs))


def _with_derivatives(exact: Any, plain: Any, values: Tensors, moving: Any) -> Tensors:
    def linear(point: Tensors, varied: Tensors) -> Any:
        return vjp(lambda at: plain(point | at), {name: point[name] for name in varied})

    def pull(point: Tensors, grads: Tensors, wanted: Tensors) -> Any:
        results, back = linear(point, wanted)
        return back({n: grads.get(n, torch.zeros_like(r)) for n, r in results.items()})[0]

    def push(point: Tensors, tangents: Tensors, _: Any) -> Any:
        results, back = linear(point, tangents)
        return vjp(back, results)[1]((tangents,))[0]

    held = {n: v.detach() for n, v in values.items() if torch.is_tensor(v) and n not in moving}
    return _Rules(exact, pull, push)(values | held)


def _reduce(step: Callable[[Any, Any], Any], tensors: tuple[Any, ...], start: Any) -> Any:
    return functools.reduce(step, zip(*tensors, strict=True), start)


ARRAYS = Arrays(
    torch, torch.special, vjp, torch.Tensor.to, torch.take_along_dim, _reduce, _with_derivatives
)


def with_forward_mode(op: Op, run: Run, forward: Any, arguments: Tensors) -> Tensors:
    """What `forward` makes of the arguments, by name. Call it outside the dispatcher, where a rule
    may use torch.func; `forward` itself must go straight to the custom op."""

    def push(values: Tensors, tangents: Tensors, outputs: list[str]) -> Tensors:
        return {n: _higher.push_forward(ARRAYS, run, op, values, tangents, n) for n in outputs}

    pull = functools.partial(_higher.pull_back, ARRAYS, run, op)
    return _Rules(forward, pull, push, True, op.outputs_with(OutputFlag.SAVED))(arguments)
