"""Attention with dropout, one block of queries at a time, so that memory is linear in the sequence.

A block's mask is its part of the mask that `dropout` gives the whole matrix of weights. The
backward pass draws it again. q, k and v have the same leading axes, and bias has their rank.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from ._table import ops

WEIGHTS_AT_ONCE = {"cpu": 2**20, "cuda": 2**25}
_FEWEST_ROWS = 64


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

    @property
    def threshold(self) -> int:
        """A weight is dropped if its word is below this. `dropout` draws again for a word that
        equals it, which a fused kernel cannot afford, so p counts only down to 2^-32."""
        return min(int(self.p * 2**32), 2**32 - 1)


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
        (key, origin, *_, shape, start), p = self.options, self.options.threshold / 2**32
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


def blocks(q: Any, k: Any, options: Options) -> Iterator[Block]:
    *batch, length, _ = q.shape
    fitting = WEIGHTS_AT_ONCE[q.device.type] // (math.prod(batch) * k.shape[-2])
    step = max(fitting // _FEWEST_ROWS, 1) * _FEWEST_ROWS
    for first in range(0, length, step):
        stop = min(first + step, length)
        keys = min(max(stop + options.diagonal, 1), k.shape[-2])
        yield Block(options, slice(first, stop), slice(0, keys), first + options.diagonal)


def forward(inputs: Sequence[Any], options: Options, out: Any) -> None:
    q, k, v = _widen(*inputs[:3])
    for block in blocks(q, k, options):
        out[..., block.rows, :] = block.attend(q, k, v, inputs[3])


def backward(inputs: Sequence[Any], options: Options, grad: Any, gradients: Sequence[Any]) -> None:
    """`gradients` are those of q, k and v, and that of the bias if it needs one."""
    inputs, [grad] = [*_widen(*inputs[:3]), inputs[3]], _widen(grad)
    sums = [grad.new_zeros(each.shape) for each in gradients]
    for block in blocks(inputs[0], inputs[1], options):
        (q, k, v, bias), (dq, dk, dv, dbias) = block.cut(*inputs), block.cut(*sums)
        arriving = grad[..., block.rows, :] * options.factor
        weights, mask = block.weights(q, k, bias), block.mask(q, q.dtype)
        dscores = torch._softmax_backward_data((arriving @ v.mT).mul_(mask), weights, -1, q.dtype)
        dq.add_(dscores @ k, alpha=options.scale)
        dk.add_(dscores.mT @ q, alpha=options.scale)
        dv.add_(weights.mul_(mask).mT @ arriving)
        if dbias is not None:
            dbias.add_(dscores.sum_to_size(dbias.shape))
    for gradient, total in zip(gradients, sums, strict=True):
        gradient.copy_(total)
