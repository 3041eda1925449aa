# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
"""Triton kernels for attention with dropout, after Dao's FlashAttention-2 (2023).

They draw the mask of the op `dropout`, as docs/streams.md defines it. A program takes one tile of
one head, and no two write one element, so results repeat. A tensor goes to a kernel as its pointer
and strides. Triton reads annotations itself, so few parameters have one.
"""

import functools
import math
from typing import Any

import torch
import triton
import triton.language as tl

_LOG2_E = tl.constexpr(math.log2(math.e))
_DROPOUT = tl.constexpr(0xA13B29C60C02B510)  # the hash of the op's name
_VARYING = "keys", "origin", "seed", "stream", "first", "threshold", "diagonal"
_kernel = triton.jit(do_not_specialize=_VARYING)


@triton.jit
def _offset(strides, heads):
    """Where this program's head starts. `heads` are the extents of the leading axes."""
    rest = tl.program_id(0).to(tl.int64)
    offset = rest * 0
    for axis in tl.static_range(len(heads) - 1, -1, -1):
        offset += rest % heads[axis] * strides[axis]
        rest //= heads[axis]
    return offset


@triton.jit
def _locate(tensor, heads, rows, height, columns, width):
    """The addresses of a tile of this program's head, and which of them are in the tensor."""
    strides = tensor[1]
    rows, columns = rows[:, None].to(tl.int64), columns[None, :].to(tl.int64)
    within = rows * strides[len(heads)] + columns * strides[len(heads) + 1]
    return tensor[0] + _offset(strides, heads) + within, (rows < height) & (columns < width)


@triton.jit
def _load(tensor, heads, rows, height, columns, width):
    addresses, inside = _locate(tensor, heads, rows, height, columns, width)
    return tl.load(addresses, inside, other=0.0)


@triton.jit
def _store(tensor, heads, rows, height, columns, width, tile):
    addresses, inside = _locate(tensor, heads, rows, height, columns, width)
    tl.store(addresses, tile, inside)


@triton.jit
def _dot(a, b, total=None):
    """Three TF32 products have the accuracy of float32."""
    return tl.dot(a.to(b.dtype), b, total, input_precision="tf32x3")


@triton.jit
def _mask_of_head(keys, origin, seed, stream, first, threshold, place, heads):
    """What `_kept` needs: the key, the logical index of the head's first weight, the threshold.

    `keys` and `origin` are addresses, or 0. A CUDA graph needs them and its warm-up does not, so
    with tensors or None, Triton would compile again during the capture.
    """
    strides, heads_per_key, origin_stride = place
    seed, stream = tl.cast(seed, tl.uint64), tl.cast(stream, tl.uint64)
    if keys != 0:
        key = keys.to(tl.pointer_type(tl.int64)) + tl.program_id(0) // heads_per_key * 2
        seed, stream = tl.load(key).to(tl.uint64), tl.load(key + 1).to(tl.uint64)
    if origin != 0:
        first += tl.load(origin.to(tl.pointer_type(tl.int64))) * origin_stride
    return seed ^ _DROPOUT, stream, first + _offset(strides, heads), tl.cast(threshold, tl.uint32)


@triton.jit
def _four_bits(mask, blocks):
    """Bit i tells whether word i of a Philox block keeps its weight."""
    seed, stream, _, threshold = mask
    low, high = blocks.to(tl.uint32), (blocks >> 32).to(tl.uint32)
    a, b, c, d = tl.philox(seed, low, high, stream.to(tl.uint32), (stream >> 32).to(tl.uint32))
    bits = tl.where(a >= threshold, 1, 0) | tl.where(b >= threshold, 2, 0)
    return bits | tl.where(c >= threshold, 4, 0) | tl.where(d >= threshold, 8, 0)


@triton.jit
def _kept(mask, rows, start, S, KEYS: tl.constexpr, ALIGNED: tl.constexpr):
    """A tile of the mask. Unless 4 divides S, a row may start inside a block."""
    index = mask[2] + rows.to(tl.int64) * S + start
    blocks = (index >> 2)[:, None] + tl.arange(0, KEYS // 4)[None, :]
    bits = _four_bits(mask, blocks)
    if not ALIGNED:
        bits = (bits | _four_bits(mask, blocks + 1) << 4) >> (index & 3).to(tl.int32)[:, None]
    even, odd = tl.interleave(bits & 1, bits & 4), tl.interleave(bits & 2, bits & 8)
    return tl.interleave(even, odd) != 0


@triton.jit
def _scores(q, k, bias, heads, rows, L, columns, S, scale, diagonal):
    """In base 2. Row i sees the keys up to i + diagonal."""
    scores = _dot(q, tl.trans(k)) * (scale * _LOG2_E)
    if bias is not None:  # Models hide keys by the lowest float, which must not overflow.
        tile = _load(bias, heads, rows, L, columns, S).to(tl.float32)
        scores += tl.where(tile < -1e38, tile, tile * _LOG2_E)
    seen = columns[None, :] < tl.minimum(rows + diagonal + 1, S)[:, None]
    return tl.where(seen, scores, -float("inf"))


@triton.jit
def _of_rows(numbers, rows, L, count):
    """The addresses of each row's first number, in a contiguous tensor [..., count, L]."""
    return numbers + (tl.program_id(0).to(tl.int64) * count * L + tl.minimum(rows, L - 1))


@triton.jit
def _weights(scores, totals, rows, L):
    """A row's totals are its highest score, and 1 over the sum in its softmax."""
    numbers = _of_rows(totals, rows, L, 2)
    return tl.exp2(scores - tl.load(numbers)[:, None]) * tl.load(numbers + L)[:, None]


@_kernel
def _forward(
    Q, K, V, bias, Out, totals,
    keys: tl.int64, origin: tl.int64,
    seed: tl.uint64, stream: tl.uint64, first: tl.int64, threshold: tl.int64, diagonal: tl.int32,
    scale, factor, place, heads, L, S, D, E,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr, ALIGNED: tl.constexpr,
):  # fmt: skip
    """There are L queries and S keys, of D features. Values have E."""
    mask = _mask_of_head(keys, origin, seed, stream, first, threshold, place, heads)
    top = (tl.num_programs(1) - 1 - tl.program_id(1)) * ROWS  # the longest rows go first
    rows, features = top + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    q = _load(Q, heads, rows, L, features, D)
    highest = tl.full([ROWS], -3.4028234663852886e38, tl.float32)
    total, out = tl.zeros([ROWS], tl.float32), tl.zeros([ROWS, WIDTH], tl.float32)
    for start in range(0, tl.minimum(top + ROWS + diagonal, S), KEYS):
        columns = start + tl.arange(0, KEYS)
        k, v = _load(K, heads, columns, S, features, D), _load(V, heads, columns, S, features, E)
        scores = _scores(q, k, bias, heads, rows, L, columns, S, scale, diagonal)
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - higher[:, None]), tl.exp2(highest - higher)
        total, highest = total * shrink + tl.sum(weights, 1), higher
        weights = tl.where(_kept(mask, rows, start, S, KEYS, ALIGNED), weights, 0.0)
        out = _dot(weights, v, out * shrink[:, None])
    inverse = tl.where(total == 0, 0.0, 1 / total)  # a row that sees no key gives zeros
    _store(Out, heads, rows, L, features, E, out * (inverse * factor)[:, None])
    tl.store(_of_rows(totals, rows, L, 2), highest, rows < L)
    tl.store(_of_rows(totals, rows, L, 2) + L, inverse, rows < L)


@_kernel
def _backward_of_queries(
    Q, K, V, bias, Out, Grad, dQ, dScores, totals, means,
    keys: tl.int64, origin: tl.int64,
    seed: tl.uint64, stream: tl.uint64, first: tl.int64, threshold: tl.int64, diagonal: tl.int32,
    scale, factor, place, heads, L, S, D, E,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr, ALIGNED: tl.constexpr,
):  # fmt: skip
    mask = _mask_of_head(keys, origin, seed, stream, first, threshold, place, heads)
    top = (tl.num_programs(1) - 1 - tl.program_id(1)) * ROWS
    rows, features = top + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    q, grad = _load(Q, heads, rows, L, features, D), _load(Grad, heads, rows, L, features, E)
    mean = tl.sum(grad.to(tl.float32) * _load(Out, heads, rows, L, features, E), 1)
    dq = tl.zeros([ROWS, WIDTH], tl.float32)
    for start in range(0, tl.minimum(top + ROWS + diagonal, S), KEYS):
        columns = start + tl.arange(0, KEYS)
        k, v = _load(K, heads, columns, S, features, D), _load(V, heads, columns, S, features, E)
        scores = _scores(q, k, bias, heads, rows, L, columns, S, scale, diagonal)
        kept = _kept(mask, rows, start, S, KEYS, ALIGNED)
        dweights = tl.where(kept, _dot(grad, tl.trans(v)) * factor, 0.0)
        dscores = _weights(scores, totals, rows, L) * (dweights - mean[:, None])
        dq = _dot(dscores, k, dq)
        if dScores is not None:
            _store(dScores, heads, rows, L, columns, S, dscores)
    _store(dQ, heads, rows, L, features, D, dq * scale)
    tl.store(_of_rows(means, rows, L, 1), mean, rows < L)


@_kernel
def _backward_of_keys(
    Q, K, V, bias, Grad, dK, dV, totals, means,
    keys: tl.int64, origin: tl.int64,
    seed: tl.uint64, stream: tl.uint64, first: tl.int64, threshold: tl.int64, diagonal: tl.int32,
    scale, factor, place, heads, L, S, D, E,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr, ALIGNED: tl.constexpr,
):  # fmt: skip
    mask = _mask_of_head(keys, origin, seed, stream, first, threshold, place, heads)
    start = tl.program_id(1) * KEYS
    columns, features = start + tl.arange(0, KEYS), tl.arange(0, WIDTH)
    k, v = _load(K, heads, columns, S, features, D), _load(V, heads, columns, S, features, E)
    dk, dv = tl.zeros([KEYS, WIDTH], tl.float32), tl.zeros([KEYS, WIDTH], tl.float32)
    for top in range(tl.maximum(start - diagonal, 0), L, ROWS):
        rows = top + tl.arange(0, ROWS)
        q, grad = _load(Q, heads, rows, L, features, D), _load(Grad, heads, rows, L, features, E)
        scores = _scores(q, k, bias, heads, rows, L, columns, S, scale, diagonal)
        kept = _kept(mask, rows, start, S, KEYS, ALIGNED)
        weights = tl.where(rows[:, None] < L, _weights(scores, totals, rows, L), 0.0)
        dv = _dot(tl.trans(tl.where(kept, weights, 0.0).to(q.dtype)), grad, dv)
        dweights = tl.where(kept, _dot(grad, tl.trans(v)) * factor, 0.0)
        dscores = weights * (dweights - tl.load(_of_rows(means, rows, L, 1))[:, None])
        dk = _dot(tl.trans(dscores.to(q.dtype)), q, dk)
    _store(dK, heads, columns, S, features, D, dk * scale)
    _store(dV, heads, columns, S, features, E, dv * factor)


@functools.lru_cache(256)
def _place(heads: Any, shape: Any, start: Any, key_axes: int) -> Any:
    """The logical index of the first weight, and what `_mask_of_head` needs for the others."""
    strides = tuple(math.prod(shape[i + 1 :]) if i >= key_axes else 0 for i in range(len(shape)))
    first = sum(i * stride for i, stride in zip(start, strides, strict=True))
    return first, (strides[:-2], math.prod(heads[key_axes:]), strides[key_axes])


@functools.cache
def _tiling(features: int, itemsize: int) -> dict[str, Any]:
    """The largest tiles that fit in the 99 KiB of shared memory that every such GPU has."""
    width = max(16, triton.next_power_of_2(features))
    tile = max(16, min(64, 2**15 // (width * itemsize**2)))
    return {"ROWS": tile, "KEYS": tile, "WIDTH": width, "num_stages": 2, "enable_fp_fusion": True}


class Call:
    """What the kernels of one call share."""

    def __init__(self, q: Any, k: Any, v: Any, bias: Any, options: Any) -> None:
        (*leading, length, features), keys, width = q.shape, k.shape[-2], v.shape[-1]
        heads, key, origin = tuple(leading), options.key, options.origin
        if isinstance(key, torch.Tensor):
            key_axes, origin = key.ndim - 1, None if origin is None else origin[key.ndim - 1 :]
            self.held, words = (key.contiguous().view(torch.int64), origin), (0, 0)
        else:
            key_axes, self.held, words = 0, (None, origin), (key.seed, key.stream)
        addresses = [0 if each is None else each.data_ptr() for each in self.held]
        first, place = _place(heads, tuple(options.shape), tuple(options.start), key_axes)
        law = options.threshold, options.diagonal, options.scale, options.factor
        self.inputs = q, k, v, None if bias is None else bias.expand(*heads, length, keys)
        self.rest = *addresses, *words, first, *law, place, heads, length, keys, features, width
        self.tiling = _tiling(max(features, width), q.itemsize)
        self.heads, self.length, self.keys = math.prod(heads), length, keys

    def _launch(self, kernel: Any, by_row: Any, *more: Any) -> None:
        tensors = [None if x is None else (x, x.stride()) for x in (*self.inputs, *more)]
        count, tile = (self.keys, "KEYS") if kernel is _backward_of_keys else (self.length, "ROWS")
        run = kernel[self.heads, -(-count // self.tiling[tile])]
        with torch.cuda.device(by_row[0].get_device()):
            run(*tensors, *by_row, *self.rest, ALIGNED=self.keys % 4 == 0, **self.tiling)

    def forward(self, out: Any, totals: Any) -> None:
        self._launch(_forward, [totals], out)

    def backward(self, out: Any, totals: Any, grad: Any, *gradients: Any) -> None:
        """`gradients` are those of q, k and v, and that of the scores or None."""
        dq, dk, dv, dscores = gradients
        by_row = totals.contiguous(), totals.new_empty(self.heads * self.length)
        self._launch(_backward_of_queries, by_row, out, grad, dq, dscores)
        self._launch(_backward_of_keys, by_row, grad, dk, dv)
