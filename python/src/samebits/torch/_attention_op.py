"""Attention with dropout and its backward pass as two ops, which a compiler keeps whole."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function

from . import _attention_blocks as kernels
from ._attention_blocks import Block, Options, blocks

_MOST_ELEMENTS = 2**48


class _Function(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """Like PyTorch's operators, it records one level of torch.func. A public Function cannot."""

    _compiled_autograd_key = torch.autograd.Function._compiled_autograd_key


def attend(q: Any, k: Any, v: Any, bias: Any, options: Options) -> Any:
    """q, k and v have the same leading axes, and bias has their rank. There is a weight."""
    if torch.autograd.forward_ad._current_level >= 0:
        with torch._C._DisableAutocast():
            return torch.cat([block.attend(q, k, v, bias) for block in blocks(q, k, options)], -2)
    return torch.ops.samebits._attention(q, k, v, bias, *options)[0]


class SamebitsAttention(_Function):
    @staticmethod
    def forward(ctx: Any, results: Any, *arguments: Any) -> Any:
        (out, totals), (q, _, v, *_) = results, arguments
        ctx.save_for_backward(out if kernels.fuses(q, v) else None, totals, *arguments[:6])
        ctx.mark_non_differentiable(totals)
        ctx.set_materialize_grads(False)
        ctx.scalars = arguments[6:]
        return results

    @staticmethod
    def backward(ctx: Any, grad: Any, _: Any) -> Any:
        if grad is None:
            return (None,) * 12
        (out, totals, *inputs), of_bias = ctx.saved_tensors, ctx.needs_input_grad[4]
        out = None if out is None else out.detach()
        *gradients, dbias = torch.ops.samebits._attention_backward(
            grad, out, totals, of_bias, *inputs, *ctx.scalars
        )
        return None, *gradients, dbias if of_bias else None, *[None] * 7


class SamebitsAttentionBackward(_Function):
    @staticmethod
    def forward(ctx: Any, results: Any, grad: Any, *arguments: Any) -> Any:
        ctx.save_for_backward(grad, *arguments[3:9])
        ctx.of_bias, ctx.scalars = arguments[2], arguments[9:]
        return results

    @staticmethod
    def backward(ctx: Any, *arrived: Any) -> Any:
        grad, q, k, v, bias, key, origin = ctx.saved_tensors
        count = 4 if ctx.of_bias else 3
        inputs, constants = (q, k, v, bias)[:count], (bias,)[count - 3 :]

        def gradients(block: Block, grad: Any, *inputs: Any) -> Any:
            _, pull_back = torch.func.vjp(lambda *x: block.attend(*x, *constants), *inputs)
            return pull_back(grad[..., block.rows, :])

        sums: list[Any] = [0] * (count + 1)
        for block in blocks(q, k, Options(key, origin, *ctx.scalars)):
            _, pull_back = torch.func.vjp(partial(gradients, block), grad, *inputs)
            sums = [a + b for a, b in zip(sums, pull_back(arrived[:count]), strict=True)]
        return None, sums[0], None, None, None, *sums[1:], *[None] * (11 - count)


def _record(op: Any, function: Any, keyset: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        results = op.redispatch(keyset & torch._C._after_autograd_keyset, *arguments)
    with enable_single_level_autograd_function():
        return function.apply(results, *arguments)


def _for_each_example(op: Any, info: Any, axes: Any, *arguments: Any) -> tuple[Any, Any]:
    """The examples become a first axis, with a key for each."""

    def batched(x: Any, axis: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        return x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)

    *_, origin, p, scale, diagonal, shape, start = arguments
    *tensors, keys = map(batched, arguments[:-6], axes)
    shape = [info.batch_size, *shape]
    if origin is not None:  # the examples share the room that the next axis has for parts
        origin = torch.nn.functional.pad(origin, (1, 0))
        shape[keys.ndim - 1] //= max(-(-math.prod(shape) // _MOST_ELEMENTS), 1)
    results = op(*tensors, keys, origin, p, scale, diagonal, shape, [0, *start])
    return results, tuple(0 if each.ndim > 1 else None for each in results)


def _without_autocast(run: Callable[..., Any], *arguments: Any) -> Any:
    with torch._C._DisableAutocast():
        return run(*arguments)


_ARGUMENTS = (
    "Tensor q, Tensor k, Tensor v, Tensor? bias, Tensor key, Tensor? origin, float p, "
    "float scale, SymInt diagonal, SymInt[] shape, SymInt[] start"
)
_library = torch.library.Library("samebits", "FRAGMENT")


def _register(schema: str, run: Any, fake: Any, function: Any) -> None:
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.samebits, name).default
    _library.impl(name, partial(_without_autocast, run), "CompositeExplicitAutograd")
    _library.impl(name, partial(_record, op, function), "Autograd", with_keyset=True)
    torch.library.register_fake(op, fake, lib=_library)
    torch.library.register_vmap(op, partial(_for_each_example, op), lib=_library)


_register(
    f"_attention({_ARGUMENTS}) -> (Tensor, Tensor)",
    kernels.forward,
    kernels.empty_results,
    SamebitsAttention,
)
_register(
    f"_attention_backward(Tensor grad, Tensor? out, Tensor totals, bool of_bias, {_ARGUMENTS})"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    kernels.backward,
    kernels.empty_gradients,
    SamebitsAttentionBackward,
)
