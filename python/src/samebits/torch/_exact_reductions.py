"""Sums, running sums, extremes and sorting under exact=True."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from ._aten_fills import run
from ._exact import compose, native, serve, widened


def _axes(x: Tensor, dim: Any) -> tuple[int, ...]:
    """No axes stand for all."""
    if not dim:
        return tuple(range(x.ndim))
    rank = max(x.ndim, 1)
    for each in dim:
        if not -rank <= each < rank:
            expected = f"expected to be in range of [{-rank}, {rank - 1}]"
            raise IndexError(f"Dimension out of range ({expected}, but got {each})")
    if len({each % rank for each in dim}) < len(dim):
        raise RuntimeError(f"a dim appears multiple times in the list of dims {dim}")
    return tuple(sorted(each % rank for each in dim)) if x.ndim else ()


def _count(x: Tensor, dim: Any) -> int:
    return math.prod(x.shape[axis] for axis in _axes(x, dim))


def total(x: Tensor, dim: Any, keepdim: bool = False) -> Any:
    """In float32 at least."""
    axes, dtype = _axes(x, dim), torch.promote_types(x.dtype, torch.float32)
    return run("sum", x, x, axes, keepdim, dtype=dtype) if axes else x.to(dtype, copy=True)


@serve("sum.dim_IntList")
def _sum(x: Tensor, dim: Any, keepdim: bool = False, dtype: Any = None) -> Any:
    x = x if dtype is None else x.to(dtype)
    if not x.is_floating_point():
        return x.sum(dim, keepdim, dtype=dtype)
    return total(x, dim, keepdim).to(x.dtype)


@serve("mean.dim")
def _mean(x: Tensor, dim: Any, keepdim: bool = False, dtype: Any = None) -> Any:
    x = x if dtype is None else x.to(dtype)
    if not x.is_floating_point():
        return native("mean.dim")(x, dim, keepdim)  # which raises
    return total(x, dim, keepdim).div_(_count(x, dim)).to(x.dtype)


def _spread(
    root: bool,
    with_mean: bool,
    x: Any,
    dim: Any = None,
    correction: Any = None,
    keepdim: bool = False,
) -> Any:
    count, correction = _count(x, dim), 1 if correction is None else correction
    mean = total(x, dim, True).div_(count)
    centred = widened(x) - mean
    variance = total(centred.mul_(centred), dim, keepdim).div_(max(count - correction, 0))
    spread = (variance.sqrt() if root else variance).to(x.dtype)
    return (spread, mean.view(spread.shape).to(x.dtype)) if with_mean else spread


for _name in "var", "std", "var_mean", "std_mean":
    serve(f"{_name}.correction")(functools.partial(_spread, "std" in _name, "mean" in _name))


@serve("linalg_vector_norm", "norm.ScalarOpt_dim", "norm.ScalarOpt_dim_dtype")
def _norm(x: Any, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    if not x.is_floating_point():
        return native("linalg_vector_norm")(x, p, dim, keepdim, dtype=dtype)  # which raises
    dtype, p = dtype or x.dtype, 2 if p is None else p
    x = widened(x.to(dtype))
    if p == 2:
        return total(x * x, dim, keepdim).sqrt().to(dtype)
    if math.isinf(p):
        return (torch.amax if p > 0 else torch.amin)(x.abs(), dim or (), keepdim).to(dtype)
    if p == 0:
        return total((x != 0).to(x.dtype), dim, keepdim).to(dtype)
    return (total(x.abs() ** p, dim, keepdim) ** (1 / p)).to(dtype)


def _scan(combine: Any, x: Tensor, dim: int, dtype: Any = None) -> Any:
    """In float64, over spans that double. An entry does not depend on how many follow it."""
    x = x if dtype is None else x.to(dtype)
    if not x.is_floating_point():
        return (torch.cumsum if combine is torch.add else torch.cumprod)(x, dim, dtype=dtype)
    running = x.to(torch.float64, memory_format=torch.contiguous_format, copy=True)
    rows, span = torch.atleast_1d(running).movedim(dim, 0), 1
    while span < len(rows):
        rows[span:] = combine(rows[:-span], rows[span:])
        span *= 2
    return running.to(x.dtype)


serve("cumsum")(functools.partial(_scan, torch.add))
serve("cumprod")(functools.partial(_scan, torch.mul))


@serve("prod", "prod.dim_int")
def _prod(x: Tensor, dim: int | None = None, keepdim: bool = False, dtype: Any = None) -> Any:
    x = x if dtype is None else x.to(dtype)
    if not x.is_floating_point():
        return x.prod(dtype=dtype) if dim is None else x.prod(dim, keepdim, dtype=dtype)
    rows = x.flatten() if dim is None else torch.atleast_1d(x).movedim(dim, 0)
    rows = torch.cat([rows.new_ones(1, *rows.shape[1:]), rows]).double()
    while (half := len(rows) // 2) > 0:
        rows = torch.cat([rows[:half] * rows[half : 2 * half], rows[2 * half :]])
    product = rows[0].to(x.dtype)
    return product.unsqueeze(dim or 0) if keepdim and x.ndim else product


@serve("histc", integers=True)
def _histc(x: Tensor, bins: int = 100, low: Any = 0, high: Any = 0) -> Any:
    values = x.double().flatten()
    if low == high and x.numel():
        low, high = values.min().item(), values.max().item()
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if not (bins > 0 and low < high and math.isfinite(high - low)):
        raise RuntimeError(
            f"histc: needs bins > 0 and a finite range, not {bins} in [{low}, {high}]"
        )
    places = ((values - low) * bins / (high - low)).clamp_max(bins - 1)
    places = places.where((values >= low) & (values <= high), bins).long()
    counts = places.new_zeros(bins + 1).scatter_add_(0, places, torch.ones_like(places))
    return counts[:bins].to(x.dtype)


def without_minus_zero(x: Any) -> Any:
    """The two zeros are equal, so either may win a comparison. Adding 0 turns -0 into 0."""
    return x + 0.0 if x.is_floating_point() else x


def _extreme(theirs: Any, *args: Any, **keywords: Any) -> Any:
    found = theirs(*args, **keywords)
    is_one = isinstance(found, Tensor)
    return without_minus_zero(found) if is_one else tuple(map(without_minus_zero, found))


for _name in (
    *("amax", "amin", "aminmax", "max.dim", "min.dim"),
    *("_unique", "_unique2", "unique_consecutive", "unique_dim"),
    *("fmax", "fmin", "maximum", "minimum"),
    *(f"clamp{side}{kind}" for side in ("", "_min", "_max") for kind in ("", ".Tensor")),
):
    serve(_name)(functools.partial(_extreme, native(_name)))

# PyTorch's gradient of the next three has zeros whose sign depends on the device.
compose("max")(lambda x: x.amax())
compose("min")(lambda x: x.amin())


@compose("median")
def _median_of_all(x: Tensor) -> Any:
    if not x.numel() or not x.is_floating_point():
        return native("median")(x.detach())
    return x.masked_fill(x > x.detach().flatten().median(0).values, -math.inf).amax()


_their_sort = native("sort.stable")


@serve("sort.stable", integers=True)
def _sort(x: Tensor, stable: Any = True, dim: int = -1, descending: bool = False) -> Any:
    """Equal values keep their order. A GPU's sum also clears the sign of a NaN."""
    _, order = _their_sort(without_minus_zero(x), stable=True, dim=dim, descending=descending)
    return x.gather(dim, order), order


def _ranks(x: Tensor, dim: int, first: int, count: int, descending: bool = False) -> Any:
    rows = torch.atleast_1d(x)
    if not 0 <= first <= first + count <= rows.size(dim):
        raise RuntimeError("selected index k out of range")
    order = _sort(rows, dim=dim, descending=descending)[1].narrow(dim, first, count)
    return order.clone(memory_format=torch.contiguous_format) if x.ndim else order.new_zeros(())


@serve("topk", integers=True)
def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, _: bool = True) -> Any:
    order = _ranks(x, dim, 0, k, largest)
    return x.gather(dim, order), order


def _picked(x: Tensor, dim: int, index: Tensor, keepdim: bool) -> Any:
    return tuple(each if keepdim else each.squeeze(dim) for each in (x.gather(dim, index), index))


@serve("kthvalue", integers=True)
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    return _picked(x, dim, _ranks(x, dim, k - 1, 1), keepdim)


@serve("median.dim", integers=True)
def _median(x: Tensor, dim: int, keepdim: bool = False) -> Any:
    middle, is_nan = _ranks(x, dim, (_count(x, [dim]) - 1) // 2, 1), x.isnan()
    index = torch.where(is_nan.any(dim, True), is_nan.byte().argmax(dim, True), middle)
    return _picked(x, dim, index, keepdim)
