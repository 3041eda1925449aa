"""Attention with dropout and its backward pass as two ops, which a compiler keeps whole."""

import functools
import importlib.util
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._C import _DisableAutocast
from torch._functorch.utils import enable_single_level_autograd_function

from .._keys import Key
from . import _attention_blocks
from ._attention_blocks import Block, Options, blocks
from ._stream import key_tensor

_MOST_ELEMENTS = 2**48
_PLAIN = torch.Tensor, torch.nn.Parameter, type(None)


@functools.cache
def _flash_on(device: torch.device) -> Any:
    """The module of the fused kernels, where they can run."""
    is_recent = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    if not is_recent or importlib.util.find_spec("triton") is None:
        return None
    from . import _flash

    return _flash


def _flash_for(q: Any, v: Any) -> Any:
    fits = 0 < q.shape[-1] <= 256 and 0 < v.shape[-1] <= 256
    return _flash_on(q.device) if fits and q.dtype != torch.float64 else None


def _empty_like(x: Any, width: int) -> Any:
    """PyTorch's fused kernels put the heads of a position next to each other in float32, and in
    16 bits if they were so."""
    is_fused = x.is_cuda and x.ndim == 4 and x.dtype != torch.float64
    if is_fused and (x.dtype == torch.float32 or x.stride(1) < x.stride(2)):
        batch, heads, length, _ = x.shape
        strides = length * heads * width, width, heads * width, 1
        return x.new_empty_strided((batch, heads, length, width), strides)
    return x.new_empty((*x.shape[:-1], width))


def _empty_results(q: Any, k: Any, v: Any, *_: Any) -> tuple[Any, Any]:
    """In the second, the fused kernels keep two numbers of each row's softmax."""
    shape = (*q.shape[:-2], 2, q.shape[-2] if _flash_for(q, v) else 0)
    return _empty_like(q, v.shape[-1]), q.new_empty(shape, dtype=torch.float32)


def _empty_gradients(
    grad: Any, out: Any, totals: Any, of_bias: bool, q: Any, k: Any, v: Any, bias: Any, *_: Any
) -> tuple[Any, ...]:
    dbias = bias.new_empty(bias.shape) if of_bias else q.new_empty(0)
    return *[_empty_like(x, x.shape[-1]) for x in (q, k, v)], dbias


def _forward(q: Any, k: Any, v: Any, bias: Any, *options: Any) -> tuple[Any, Any]:
    out, totals = _empty_results(q, k, v)
    if flash := _flash_for(q, v):
        flash.Call(q, k, v, bias, Options(*options)).forward(out, totals)
    else:
        with _DisableAutocast():
            _attention_blocks.forward((q, k, v, bias), Options(*options), out)
    return out, totals


def _backward(*arguments: Any) -> tuple[Any, ...]:
    grad, out, totals, of_bias, q, k, v, bias, *options = arguments
    gradients, size = _empty_gradients(*arguments), (q.shape[-2], k.shape[-2])
    flash = _flash_for(q, v)
    # For a bias, the kernels write the gradient of every score, so it must be that large itself.
    if not flash or (of_bias and bias.shape[-2:] != size):
        with _DisableAutocast():
            wanted = gradients[: 3 + of_bias]
            _attention_blocks.backward((q, k, v, bias), Options(*options), grad, wanted)
        return gradients
    dscores = bias.new_zeros(*q.shape[:-2], *size) if of_bias else None
    call = flash.Call(q, k, v, bias, Options(*options))
    call.backward(out, totals, grad, *gradients[:3], dscores)
    if dscores is not None:
        gradients[3].copy_(dscores.sum_to_size(bias.shape))
    return gradients


def _is_unwatched(*tensors: Any) -> bool:
    """Whether a call may skip the dispatcher, which costs more than the kernels of a small one."""
    is_watched = (
        torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.compiler.is_compiling()
    )
    return not is_watched and all(type(x) in _PLAIN for x in tensors)


def attend(q: Any, k: Any, v: Any, bias: Any, options: Options) -> Any:
    """q, k and v have the same leading axes, and bias has their rank. There is a weight."""
    if torch.autograd.forward_ad._current_level >= 0:
        with _DisableAutocast():
            return torch.cat([block.attend(q, k, v, bias) for block in blocks(q, k, options)], -2)
    if isinstance(options.key, Key) and _is_unwatched(q, k, v, bias):
        return SamebitsAttention.apply(None, q, k, v, bias, options)
    key = key_tensor(options.key, q.device)
    return torch.ops.samebits._attention(q, k, v, bias, key, *options[1:])[0]


class _Function(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """Like PyTorch's operators, it records one level of torch.func. A public Function cannot."""

    _compiled_autograd_key = torch.autograd.Function._compiled_autograd_key


class SamebitsAttention(_Function):
    @staticmethod
    def forward(ctx: Any, results: Any, q: Any, k: Any, v: Any, bias: Any, options: Any) -> Any:
        """`results` are those of the op, if that has run."""
        out, totals = results or _forward(q, k, v, bias, *options)
        key, origin, *ctx.scalars = options
        ctx.key, key = (key, None) if isinstance(key, Key) else (None, key)
        ctx.save_for_backward(out if _flash_for(q, v) else None, totals, q, k, v, bias, key, origin)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        out, totals, q, k, v, bias, key, origin = ctx.saved_tensors
        of_bias = ctx.needs_input_grad[4]
        has_storage = torch._C._has_storage(grad)  # a batch of gradients has none
        if key is None and has_storage and not torch.is_grad_enabled() and _is_unwatched(grad):
            run, key = _backward, ctx.key
        else:
            run, out = torch.ops.samebits._attention_backward, out if out is None else out.detach()
            key = key_tensor(ctx.key, q.device) if key is None else key
        gradients = run(grad, out, totals, of_bias, q, k, v, bias, key, origin, *ctx.scalars)
        return None, *gradients[:3], gradients[3] if of_bias else None, None


class SamebitsAttentionBackward(_Function):
    @staticmethod
    def forward(ctx: Any, results: Any, *arguments: Any) -> Any:
        """The arguments are grad, q, k, v, bias and the options."""
        *tensors, (key, origin, *ctx.scalars) = arguments
        ctx.save_for_backward(*tensors, key, origin)
        return results

    @staticmethod
    def backward(ctx: Any, *arrived: Any) -> Any:
        grad, q, k, v, bias, key, origin = ctx.saved_tensors
        count = 4 if arrived[3].ndim > 1 else 3  # with the bias
        inputs, constants = (q, k, v, bias)[:count], (bias,)[count - 3 :]

        def gradients(block: Block, grad: Any, *inputs: Any) -> Any:
            _, pull_back = torch.func.vjp(lambda *x: block.attend(*x, *constants), *inputs)
            return pull_back(grad[..., block.rows, :])

        sums: list[Any] = [0] * (count + 1)
        for block in blocks(q, k, Options(key, origin, *ctx.scalars)):
            _, pull_back = torch.func.vjp(partial(gradients, block), grad, *inputs)
            sums = [a + b for a, b in zip(sums, pull_back(arrived[:count]), strict=True)]
        return None, *sums, *[None] * (5 - count)


def _record_forward(results: Any, q: Any, k: Any, v: Any, bias: Any, *options: Any) -> Any:
    return SamebitsAttention.apply(results, q, k, v, bias, options), results[1]


def _record_backward(results: Any, grad: Any, *arguments: Any) -> Any:
    inputs, options = arguments[3:7], arguments[7:]
    return SamebitsAttentionBackward.apply(results, grad, *inputs, options)


def _with_autograd(op: Any, record: Callable[..., Any], keyset: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        results = op.redispatch(keyset & torch._C._after_autograd_keyset, *arguments)
    with enable_single_level_autograd_function():
        return record(results, *arguments)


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


_ARGUMENTS = (
    "Tensor q, Tensor k, Tensor v, Tensor? bias, Tensor key, Tensor? origin, float p, "
    "float scale, SymInt diagonal, SymInt[] shape, SymInt[] start"
)
_library = torch.library.Library("samebits", "FRAGMENT")


def _register(schema: str, run: Any, fake: Any, record: Any) -> None:
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.samebits, name).default
    _library.impl(name, run, "CompositeExplicitAutograd")
    _library.impl(name, partial(_with_autograd, op, record), "Autograd", with_keyset=True)
    torch.library.register_fake(op, fake, lib=_library)
    torch.library.register_vmap(op, partial(_for_each_example, op), lib=_library)


_register(
    f"_attention({_ARGUMENTS}) -> (Tensor, Tensor)", _forward, _empty_results, _record_forward
)
_register(
    f"_attention_backward(Tensor grad, Tensor? out, Tensor totals, bool of_bias, {_ARGUMENTS})"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    _backward,
    _empty_gradients,
    _record_backward,
)
