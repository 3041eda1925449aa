# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
"""Triton kernels for one block of queries, after Dao's FlashAttention-2 (2023).

They read the dropout mask and draw nothing. No two programs write one element, so results repeat.
A tensor goes to a kernel as a view: its pointer, strides and shape, for [batch, head, row, column].
Triton reads a kernel's annotations itself, so only its constants have them.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl

_LOG2_E = tl.constexpr(math.log2(math.e))
TUNE: dict[Any, Any] = {}


@triton.jit
def _locate(view, rows, columns):
    """The addresses of a tile of this program's head, and which of them are in the tensor."""
    strides, shape = view[1], view[2]
    head = tl.program_id(0).to(tl.int64)
    first = view[0] + head // shape[1] * strides[0] + head % shape[1] * strides[1]
    rows, columns = rows[:, None].to(tl.int64), columns[None, :].to(tl.int64)
    inside = (rows < shape[2]) & (columns < shape[3])
    return first + rows * strides[2] + columns * strides[3], inside


@triton.jit
def _load(view, rows, columns):
    addresses, inside = _locate(view, rows, columns)
    return tl.load(addresses, inside, other=0.0)


@triton.jit
def _store(view, rows, columns, tile):
    addresses, inside = _locate(view, rows, columns)
    tl.store(addresses, tile, inside)


@triton.jit
def _dot(a, b, total=None):
    """Three TF32 products have the accuracy of float32."""
    return tl.dot(a.to(b.dtype), b, total, input_precision="tf32x3")


@triton.jit
def _scores(q, k, bias, rows, columns, scale, diagonal, keys):
    """In base 2. Row i sees the keys up to i + diagonal."""
    scores = _dot(q, tl.trans(k)) * (scale * _LOG2_E)
    if bias is not None:  # Models hide keys by the lowest float, which must not overflow.
        tile = _load(bias, rows, columns).to(tl.float32)
        scores += tl.where(tile < -1e38, tile, tile * _LOG2_E)
    seen = columns[None, :] < tl.minimum(rows + diagonal + 1, keys)[:, None]
    return tl.where(seen, scores, -float("inf"))


@triton.jit(do_not_specialize=["diagonal"])
def _forward(
    Q, K, V, bias, mask, out, totals, scale, factor, diagonal,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    first, keys = (tl.num_programs(1) - 1 - tl.program_id(1)) * ROWS, K[2][2]  # longest first
    rows, features = first + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    q = _load(Q, rows, features)
    highest = tl.full([ROWS], -3.4028234663852886e38, tl.float32)
    total, result = tl.zeros([ROWS], tl.float32), tl.zeros([ROWS, WIDTH], tl.float32)
    for start in range(0, tl.minimum(first + ROWS + diagonal, keys), KEYS):
        columns = start + tl.arange(0, KEYS)
        scores = _scores(q, _load(K, columns, features), bias, rows, columns, scale, diagonal, keys)
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - higher[:, None]), tl.exp2(highest - higher)
        total, highest = total * shrink + tl.sum(weights, 1), higher
        weights *= _load(mask, rows, columns)
        result = _dot(weights, _load(V, columns, features), result * shrink[:, None])
    inverse = tl.where(total == 0, 0.0, 1 / total)  # a row that sees no key gives zeros
    _store(out, rows, features, result * (inverse * factor)[:, None])
    _store(totals, rows, tl.arange(0, 1), highest[:, None])
    _store(totals, rows, tl.arange(1, 2), inverse[:, None])


@triton.jit
def _weights(scores, totals, rows):
    highest, inverse = _load(totals, rows, tl.arange(0, 1)), _load(totals, rows, tl.arange(1, 2))
    return tl.exp2(scores - highest) * inverse


@triton.jit(do_not_specialize=["diagonal"])
def _backward_of_queries(
    Q, K, V, bias, mask, out, totals, Grad, means, dQ, dScores, scale, factor, diagonal,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    first, keys = (tl.num_programs(1) - 1 - tl.program_id(1)) * ROWS, K[2][2]
    rows, features = first + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    q, grad = _load(Q, rows, features), _load(Grad, rows, features)
    mean = tl.sum(grad.to(tl.float32) * _load(out, rows, features), 1)[:, None]
    _store(means, rows, tl.arange(0, 1), mean)
    dq = tl.zeros([ROWS, WIDTH], tl.float32)
    for start in range(0, tl.minimum(first + ROWS + diagonal, keys), KEYS):
        columns = start + tl.arange(0, KEYS)
        k, v = _load(K, columns, features), _load(V, columns, features)
        weights = _weights(_scores(q, k, bias, rows, columns, scale, diagonal, keys), totals, rows)
        dscores = weights * (_dot(grad, tl.trans(v)) * factor * _load(mask, rows, columns) - mean)
        dq = _dot(dscores, k, dq)
        if dScores is not None:
            _store(dScores, rows, columns, dscores)
    _store(dQ, rows, features, dq * scale)


@triton.jit(do_not_specialize=["diagonal"])
def _backward_of_keys(
    Q, K, V, bias, mask, totals, Grad, means, dK, dV, scale, factor, diagonal,
    ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    """Adds to dK and dV."""
    first, keys = tl.program_id(1) * KEYS, K[2][2]
    columns, features = first + tl.arange(0, KEYS), tl.arange(0, WIDTH)
    k, v = _load(K, columns, features), _load(V, columns, features)
    dk, dv = tl.zeros([KEYS, WIDTH], tl.float32), tl.zeros([KEYS, WIDTH], tl.float32)
    for start in range(tl.maximum(first - diagonal, 0), Q[2][2], ROWS):
        rows = start + tl.arange(0, ROWS)
        q, grad = _load(Q, rows, features), _load(Grad, rows, features)
        weights = _weights(_scores(q, k, bias, rows, columns, scale, diagonal, keys), totals, rows)
        kept, mean = _load(mask, rows, columns), _load(means, rows, tl.arange(0, 1))
        dv = _dot(tl.trans((weights * kept).to(q.dtype)), grad, dv)
        dscores = weights * (_dot(grad, tl.trans(v)) * factor * kept - mean)
        dk = _dot(tl.trans(dscores.to(q.dtype)), q, dk)
    _store(dK, columns, features, _load(dK, columns, features) + dk * scale)
    _store(dV, columns, features, _load(dV, columns, features) + dv * factor)


def _launch(kernel: Any, tiled: int, tensors: list[Any], scalars: Any) -> None:
    """A program takes one head, and one tile of the rows of tensors[tiled]."""
    q, _, v, *_ = tensors
    width = max(16, 1 << (max(q.shape[3], v.shape[3]) - 1).bit_length())
    tile = max(16, min(64, 2**14 // (width * q.itemsize**2 // 2)))  # to fit in shared memory
    options = {"ROWS": tile, "KEYS": tile, "num_stages": 2, "enable_fp_fusion": True} | TUNE.get(
        kernel, {}
    )
    views = [None if each is None else (each, each.stride(), (*each.shape,)) for each in tensors]
    grid = (
        q.shape[0] * q.shape[1],
        -(-tensors[tiled].shape[2] // options["KEYS" if tiled else "ROWS"]),
    )
    with torch.cuda.device(q.get_device()):
        kernel[grid](*views, *scalars, WIDTH=width, **options)


def forward(inputs: list[Any], out: Any, totals: Any, *scalars: Any) -> None:
    """`inputs` are q, k, v, bias and mask. `totals` gets two numbers for each row's softmax."""
    _launch(_forward, 0, [*inputs, out, totals], scalars)


def backward(inputs: list[Any], out: Any, totals: Any, grad: Any, into: Any, *scalars: Any) -> None:
    """`into` are the gradients of q, k and v, and that of the scores or None."""
    dq, dk, dv, dscores = into
    means = totals.new_empty(*totals.shape[:3], 1)
    _launch(_backward_of_queries, 0, [*inputs, out, totals, grad, means, dq, dscores], scalars)
    _launch(_backward_of_keys, 1, [*inputs, totals, grad, means, dk, dv], scalars)
