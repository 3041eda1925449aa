"""Attention with dropout, one block of queries at a time, so that memory is linear in the sequence.

A block's mask is its part of the mask that `dropout` gives the whole matrix of weights. The
backward pass draws it again. q, k and v have the same leading axes, and bias has their rank.
"""

import functools
import importlib.util
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from ._table import ops

WEIGHTS_AT_ONCE = {"cpu": 2**20, "cuda": 2**25, "triton": 2**27}
_FEWEST_ROWS = 64
TRITON = True


class Options(NamedTuple):
    """A call's arguments after q, k, v and bias."""

    key: Any
    origin: Any
    """What a graph adds to `start` when it runs, or None."""
    p: float
    scale: float
    diagonal: int
    """Query i sees the keys up to i + diagonal."""
    shape: Sequence[int]
    """Of the weights of all ranks and micro-batches."""
    start: Sequence[int]
    """Where this call's weights start in those."""

    @property
    def factor(self) -> float:
        return 1 / (1 - self.p) if self.p < 1 else 0.0


class Block(NamedTuple):
    options: Options
    rows: slice
    keys: slice
    diagonal: int

    def of_bias(self, bias: Any) -> Any:
        """An axis that is broadcast stays whole."""
        return bias[..., self.rows if bias.shape[-2] > 1 else slice(None), self.keys]

    def cut(self, q: Any, k: Any, v: Any, bias: Any = None) -> list[Any]:
        q, k, v = q[..., self.rows, :], k[..., self.keys, :], v[..., self.keys, :]
        return [q, k, v, None if bias is None else self.of_bias(bias)]

    def mask(self, q: Any, dtype: torch.dtype) -> Any:
        """Ones and zeros. Every dtype but float64 has the same."""
        key, origin, p, _, _, shape, start = self.options
        parts = [*(slice(0, extent) for extent in q.shape[:-2]), self.rows, self.keys]
        at = tuple(slice(i + x.start, i + x.stop) for i, x in zip(start, parts, strict=True))
        one = torch.ones((), dtype=dtype, device=q.device)
        ones = one.expand([each.stop - each.start for each in at])
        place = {"shape": tuple(shape), "at": at, "origin": origin}
        return ops["dropout"](key, ones, p, scale=False, **place, check=False)

    def weights(self, q: Any, k: Any, bias: Any) -> Any:
        """From tensors that are cut."""
        scores = (q * self.options.scale) @ k.mT
        scores = scores if bias is None else scores + bias
        if self.diagonal + 1 < self.keys.stop:
            first = max(self.diagonal + 1, 0)
            later = scores[..., first:]
            hidden = torch.ones(later.shape[-2:], dtype=torch.bool, device=q.device)
            later.masked_fill_(hidden.triu(self.diagonal + 1 - first), -math.inf)
        may_see_nothing = bias is not None or self.diagonal < 0
        return torch._safe_softmax(scores, -1) if may_see_nothing else scores.softmax(-1)

    def attend(self, *inputs: Any) -> Any:
        """This block's rows of the result, by ops that have every derivative."""
        q, k, v, bias = self.cut(*inputs)
        q, k, v = _widen(q, k, v)
        kept = self.weights(q, k, bias) * self.mask(q, q.dtype)
        return (kept @ v * self.options.factor).to(inputs[0].dtype)


def _widen(*tensors: Any) -> list[Any]:
    return [x.to(torch.promote_types(x.dtype, torch.float32)).contiguous() for x in tensors]


def blocks(q: Any, k: Any, options: Options, engine: str | None = None) -> Iterator[Block]:
    *batch, length, _ = q.shape
    fitting = WEIGHTS_AT_ONCE[engine or q.device.type] // (math.prod(batch) * k.shape[-2])
    step = max(fitting // _FEWEST_ROWS, 1) * _FEWEST_ROWS
    for first in range(0, length, step):
        stop = min(first + step, length)
        keys = min(max(stop + options.diagonal, 1), k.shape[-2])
        yield Block(options, slice(first, stop), slice(0, keys), first + options.diagonal)


@functools.cache
def _has_triton(device: torch.device) -> bool:
    is_recent = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return is_recent and importlib.util.find_spec("triton") is not None


def fuses(q: Any, v: Any) -> bool:
    fits = q.dtype != torch.float64 and all(0 < x.shape[-1] <= 256 for x in (q, v))
    return TRITON and fits and _has_triton(q.device)


def _by_heads(*tensors: Any) -> list[Any]:
    """With four axes. What a kernel writes has four or is contiguous, so it stays a view."""
    return [x if x is None or x.ndim == 4 else x[None, None].flatten(0, -4) for x in tensors]


def _kernel_inputs(block: Block, *inputs: Any) -> list[Any]:
    q, k, v, bias = block.cut(*inputs)
    mask = block.mask(q, torch.bfloat16)
    return _by_heads(q, k, v, None if bias is None else bias.expand_as(mask), mask)


def _empty_like(x: Any, width: int) -> Any:
    """On a GPU, heads stay next to each other if they were, as in PyTorch's fused kernels."""
    if x.is_cuda and x.ndim == 4 and x.stride(1) < x.stride(2):
        return x.new_empty(x.shape[0], x.shape[2], x.shape[1], width).transpose(1, 2)
    return x.new_empty(*x.shape[:-1], width)


def empty_results(q: Any, k: Any, v: Any, *_: Any) -> tuple[Any, Any]:
    """The second is for the kernels, which keep two numbers of each row's softmax."""
    return _empty_like(q, v.shape[-1]), q.new_zeros(*q.shape[:-1], 2, dtype=torch.float32)


def empty_gradients(
    grad: Any, out: Any, totals: Any, of_bias: bool, q: Any, k: Any, v: Any, bias: Any, *_: Any
) -> tuple[Any, ...]:
    dbias = bias.new_empty(bias.shape) if of_bias else q.new_empty(0)
    return *(_empty_like(x, x.shape[-1]) for x in (q, k, v)), dbias


def forward(q: Any, k: Any, v: Any, bias: Any, *rest: Any) -> tuple[Any, Any]:
    options, (out, totals) = Options(*rest), empty_results(q, k, v)
    if not fuses(q, v):
        q, k, v = _widen(q, k, v)
        for block in blocks(q, k, options):
            out[..., block.rows, :] = block.attend(q, k, v, bias)
        return out, totals
    from . import _flash

    for block in blocks(q, k, options, "triton"):
        results = _by_heads(out[..., block.rows, :], totals[..., block.rows, :])
        scalars = options.scale, options.factor, block.diagonal
        _flash.forward(_kernel_inputs(block, q, k, v, bias), *results, *scalars)
    return out, totals


def _pull_back(block: Block, inputs: list[Any], grad: Any, into: list[Any]) -> Any:
    """Stores the block's gradient of q, adds those of k and v, and returns that of the scores."""
    (q, k, v, bias), (dq, dk, dv, _) = block.cut(*inputs), block.cut(*into)
    grad = grad[..., block.rows, :] * block.options.factor
    weights, mask = block.weights(q, k, bias), block.mask(q, q.dtype)
    dscores = torch._softmax_backward_data((grad @ v.mT).mul_(mask), weights, -1, q.dtype)
    dq.copy_(dscores @ k * block.options.scale)
    dk.add_(dscores.mT @ q, alpha=block.options.scale)
    dv.add_(weights.mul_(mask).mT @ grad)
    return dscores


def _pull_back_fused(block: Block, inputs: list[Any], by_rows: list[Any], into: list[Any]) -> Any:
    from . import _flash

    dq, dk, dv, dbias = block.cut(*into)
    shape = *dq.shape[:-1], block.keys.stop
    dscores = None if dbias is None else dq.new_zeros(shape, dtype=torch.float32)
    rows = _by_heads(*(each[..., block.rows, :] for each in by_rows))
    scalars = block.options.scale, block.options.factor, block.diagonal
    _flash.backward(_kernel_inputs(block, *inputs), *rows, _by_heads(dq, dk, dv, dscores), *scalars)
    return dscores


def backward(*arguments: Any) -> tuple[Any, ...]:
    grad, out, totals, of_bias, q, k, v, bias, *rest = arguments
    gradients, is_fused = empty_gradients(*arguments), fuses(q, v)
    parts = list(blocks(q, k, Options(*rest), "triton" if is_fused else None))
    wide = torch.promote_types(q.dtype, torch.float32) if len(parts) > 1 else None
    dq, *others = gradients if of_bias else gradients[:3]
    sums = [each.to(wide or each.dtype).zero_() for each in others]
    if not is_fused:
        q, k, v, grad = _widen(q, k, v, grad)
    for block in parts:
        if is_fused:
            dscores = _pull_back_fused(block, [q, k, v, bias], [out, totals, grad], [dq, *sums])
        else:
            dscores = _pull_back(block, [q, k, v, bias], grad, [dq, *sums])
        if of_bias:
            dbias = block.of_bias(sums[2])
            dbias.add_(dscores.sum_to_size(dbias.shape))
    for gradient, total in zip(others, sums, strict=True):
        gradient.copy_(total)
    return gradients
