"""Writing through indices under exact=True, where several may name one place.

Sums there go through our scatter_add. Of plain writes the last one wins, as on one CPU thread.
"""

import functools
import itertools
import math
from typing import Any

import torch
from torch import Tensor

from ._aten_fills import run
from ._exact import native, refusal, serve, widened
from ._exact_reductions import without_minus_zero


def _sums(items: Tensor, rows: Tensor, shape: Any) -> Any:
    """Zeros of that shape, with each item added to its row. They have float32 at least."""
    dtype = torch.promote_types(items.dtype, torch.float32)
    if not items.numel():
        return items.new_zeros(shape, dtype=dtype)
    return run("scatter_add", items, items, rows, tuple(shape), dtype=dtype, check=None)


def _numbered(shape: Any, like: Tensor) -> Tensor:
    return torch.arange(math.prod(shape), device=like.device).view(shape)


def _added_at(x: Tensor, places: Tensor, values: Tensor) -> Any:
    """`places` count x's elements in row-major order."""
    if values.dtype != x.dtype:
        raise RuntimeError(f"Expected the source to have dtype {x.dtype}, but got {values.dtype}")
    sums = _sums(values.reshape(-1), places.reshape(-1), [x.numel()]).view(x.shape)
    return sums.add_(widened(x)).to(x.dtype)


def _last_writers(places: Tensor, count: int) -> Any:
    """For each of the flattened places, the number of the last entry that names it too."""
    places = places.reshape(-1).long()
    order = _numbered(places.shape, places)
    return places.new_zeros(count).scatter_reduce_(0, places, order, "amax")[places]


@serve("embedding_dense_backward")
def _embedding_backward(
    grad: Any, indices: Any, rows: int, padding: int, by_frequency: bool
) -> Any:
    indices, width = indices.reshape(-1), grad.shape[-1]
    sums = _sums(grad.reshape(len(indices), width), indices, (rows, width))
    if by_frequency:
        sums /= torch.bincount(indices, minlength=rows).clamp_min(1)[:, None]
    if padding >= 0:
        sums[padding] = 0
    return sums.to(grad.dtype)


@serve("index_add")
def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1) -> Any:
    rows, items = (torch.atleast_1d(each).movedim(dim, 0) for each in (x, source))
    if index.ndim > 1 or source.dtype != x.dtype or items.shape != (index.numel(), *rows.shape[1:]):
        return native("index_add")(x, dim, index, source)  # which raises
    sums = _sums(items, index.reshape(-1), rows.shape).movedim(0, dim).view(x.shape)
    return torch.add(widened(x), sums, alpha=alpha).to(x.dtype)


def _scattered(x: Tensor, dim: int, index: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """The places that a scatter names, and the part of the source that it reads."""
    index, source = torch.atleast_1d(index, source)
    if not index.numel():
        return index.flatten(), source.new_empty(0)
    if index.ndim != source.ndim or any(map(int.__gt__, index.shape, source.shape)):
        raise RuntimeError(f"Expected index {index.shape} to be no larger than src {source.shape}")
    return _numbered(x.shape, x).gather(dim, index), source[tuple(map(slice, index.shape))]


@serve("scatter_add")
def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Any:
    return _added_at(x, *_scattered(x, dim, index, source))


@serve("scatter_reduce.two")
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Any:
    if reduce == "prod":
        raise refusal("aten::scatter_reduce", 'with "prod"')
    if reduce not in ("sum", "mean"):
        theirs = native("scatter_reduce.two")
        return without_minus_zero(theirs(x, dim, index, source, reduce, include_self=include_self))
    start = widened(x) if include_self else widened(x).scatter(dim, index, 0)
    sums = _scatter_add(start, dim, index, widened(source))
    if reduce == "mean":
        ones = torch.ones_like(index, dtype=torch.int64)
        counts = torch.full_like(x, include_self, dtype=torch.int64).scatter_add_(dim, index, ones)
        sums /= counts.clamp_min(1)
    return sums.to(x.dtype)


def _scatter(theirs: Any, x: Tensor, dim: int, index: Tensor, source: Any) -> Any:
    if isinstance(source, Tensor) and index.numel() > 1:
        places, source = _scattered(x, dim, index, source)
        source = source.reshape(-1)[_last_writers(places, x.numel())].view(index.shape)
    return theirs(x, dim, index, source)


def _index_copy(theirs: Any, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Any:
    if index.numel() > 1 and source.ndim and source.size(dim) == index.numel():
        source = source.index_select(dim, _last_writers(index, x.size(dim)))
    return theirs(x, dim, index, source)


for _name in "scatter.src", "scatter_.src", "scatter.value", "scatter_.value":
    serve(_name, integers=True)(functools.partial(_scatter, native(_name)))
for _name in "index_copy", "index_copy_":
    serve(_name, integers=True)(functools.partial(_index_copy, native(_name)))


def _last_values(x: Tensor, indices: list[Any], values: Tensor) -> Any:
    """Those of x[indices] = values, such that all writes to one place are equal."""
    shape: list[int] = []
    for index in indices:
        count = index.ndim if index is not None and index.dtype in _MASKS else 1
        shape += [1] if index is None else x.shape[len(shape) : len(shape) + count]
    shape += [1] * (x.ndim - len(shape))
    places = torch.ops.aten.index(_numbered(shape, x), indices)
    places = places[(None,) * (values.ndim - places.ndim)]
    axes = [axis for axis, extent in enumerate(places.shape) if extent != 1]
    front = list(range(len(axes)))
    values = torch.broadcast_tensors(values, places)[0].movedim(axes, front)
    items = values.reshape(places.numel(), *values.shape[len(axes) :])
    return items[_last_writers(places, math.prod(shape))].view(values.shape).movedim(front, axes)


_MASKS = torch.bool, torch.uint8
_their_index_put = native("_index_put_impl_")


@serve("_index_put_impl_", integers=True)
def _index_put(
    x: Tensor, indices: list[Any], values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Any:
    if accumulate and x.is_floating_point():
        places = torch.ops.aten.index(_numbered(x.shape, x), indices)
        values = values.to(x.device).expand(*[1] * (values.ndim - places.ndim), *places.shape)
        return x.copy_(_added_at(x, places, values))
    may_repeat = any(i is not None and i.dtype not in _MASKS and i.numel() > 1 for i in indices)
    if may_repeat and not accumulate and values.numel() > 1:
        values = _last_values(x, indices, values)
    return _their_index_put(x, indices, values, accumulate, unsafe)


@serve("put_", integers=True)
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Any:
    flat = x.flatten().index_put([index.flatten()], source.flatten(), accumulate)
    return x.copy_(flat.view(x.shape))


def _max_pool_backward(rank: int, grad: Tensor, x: Tensor, *options: Any) -> Any:
    """Windows that are far enough apart never share a maximum, so each such set adds at once."""
    window, stride, _, dilation, _, places = options
    gaps = []
    for axis in range(rank):
        size, step, spread = (
            each[axis % len(each)] for each in (window, stride or window, dilation)
        )
        gaps.append((size - 1) * spread // step + 1)
    sums = x.new_zeros(x.shape, dtype=torch.promote_types(x.dtype, torch.float32)).flatten(-rank)
    for starts in itertools.product(*map(range, gaps)):
        own = ..., *map(slice, starts, [None] * rank, gaps)
        index, terms = places[own].flatten(-rank), grad[own].flatten(-rank)
        _their_scatter(sums, -1, index, sums.gather(-1, index).add_(terms))
    return sums.view(x.shape).to(grad.dtype)


def _adaptive_max_pool_backward(rank: int, grad: Tensor, x: Tensor, places: Tensor) -> Any:
    zeros = x.new_zeros(x.shape).flatten(-rank)
    return _scatter_add(zeros, -1, places.flatten(-rank), grad.flatten(-rank)).view(x.shape)


_their_scatter = native("scatter_.src")
for _rank in 2, 3:
    serve(f"max_pool{_rank}d_with_indices_backward")(functools.partial(_max_pool_backward, _rank))
    serve(f"adaptive_max_pool{_rank}d_backward")(
        functools.partial(_adaptive_max_pool_backward, _rank)
    )
