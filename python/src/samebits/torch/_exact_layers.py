"""Softmax, layer norm and its kin, attention, pooling and recurrent cells under exact=True."""

import functools
import itertools
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ._aten import aten_op, original
from ._aten_attention import SDPA, TORCH_FUNC, aligned, autocast
from ._aten_fills import run
from ._exact import compose, serve, widened


def _along(op: str, dim: int, dtype: Any, *tensors: Tensor, **options: Any) -> Any:
    """One of our ops on rows, where those lie along `dim`."""
    out = tensors[0].new_empty(tensors[0].shape, dtype=dtype)
    views: Any = *tensors, out
    if not out.ndim or dim not in (-1, out.ndim - 1):
        views = [torch.atleast_1d(each).movedim(dim, -1) for each in views]
    if out.numel():
        run(op, out, *views[:-1], **options, out=views[-1])
    return out


def _softmax(log: bool, x: Tensor, dim: int, half_to_float: bool) -> Any:
    return _along("softmax", dim, torch.float32 if half_to_float else x.dtype, x, log=log)


def _softmax_backward(log: bool, grad: Tensor, out: Tensor, dim: int, dtype: Any) -> Any:
    return _along("softmax_backward", dim, dtype, grad, out, log=log)


for _name, _log in {"_softmax": False, "_log_softmax": True}.items():
    serve(_name)(functools.partial(_softmax, _log))
    serve(f"{_name}_backward_data")(functools.partial(_softmax_backward, _log))


@serve("_safe_softmax")
def _safe_softmax(x: Tensor, dim: int, dtype: Any = None) -> Any:
    return _along("softmax", dim, dtype or x.dtype, x.to(dtype or x.dtype), safe=True)


def _rows(shape: Any, x: Tensor, *parameters: Any) -> list[Any]:
    """With the normalised axes as one."""
    shapes = x.shape[-len(shape) :], *(each.shape for each in parameters if each is not None)
    if not shape or any(list(each) != list(shape) for each in shapes):
        raise RuntimeError(
            f"Given normalized_shape={list(shape)}, expected an input that ends in it, and a "
            f"weight and a bias of that shape, but got {[list(x.shape), *map(list, shapes[1:])]}"
        )
    return [each if each is None else each.flatten(-len(shape)) for each in (x, *parameters)]


@serve("native_layer_norm")
def _layer_norm(x: Tensor, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    rows, kept = _rows(shape, x, weight, bias), (*x.shape[: -len(shape)], *[1] * len(shape))
    if not x.numel():
        return x.new_empty(x.shape), *(widened(x).new_zeros(kept) for _ in range(2))
    out, mean, rstd = run("layer_norm", x, *rows, eps, _saved=True)
    return out.view(x.shape), mean.view(kept), rstd.view(kept)


@serve("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Any, x: Any, shape: Any, mean: Any, rstd: Any, weight: Any, bias: Any, wanted: Any
) -> Any:
    inputs, count = (x, weight, bias), len(shape)
    if not x.numel():
        return tuple(
            torch.zeros_like(x) if w else None for x, w in zip(inputs, wanted, strict=True)
        )
    saved = (
        grad.flatten(-count),
        x.flatten(-count),
        *(s.view(x.shape[:-count]) for s in (mean, rstd)),
    )
    found: list[Any] = [None] * 3
    if wanted[0]:
        found[0] = run(
            "layer_norm_backward", x, *saved, None if weight is None else weight.flatten()
        )
    if wanted[1] or wanted[2]:
        dtype = (bias if weight is None else weight).dtype
        found[1:] = run("layer_norm_weight_backward", x, *saved, bias=True, dtype=dtype)
    triples = zip(found, inputs, wanted, strict=True)
    return tuple(each.view(x.shape) if is_wanted else None for each, x, is_wanted in triples)


@compose("rms_norm")
def _rms_norm(x: Tensor, shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps if eps is None else eps
    rows, weight = map(widened, _rows(shape, x, weight))
    rows = rows * ((rows * rows).mean(-1, keepdim=True) + eps).rsqrt()
    return (rows if weight is None else rows * weight).to(x.dtype).view(x.shape)


@compose("group_norm")
def _group_norm(
    x: Tensor, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, _: bool = True
) -> Any:
    if groups <= 0 or x.size(1) % groups:
        raise RuntimeError(f"group_norm: {x.size(1)} channels do not make {groups} equal groups")
    rows = widened(x).reshape(x.shape[0], groups, math.prod(x.shape[1:]) // groups)
    out = torch.layer_norm(rows, rows.shape[-1:], eps=eps).view(x.shape)
    shape = x.shape[1], *[1] * (x.ndim - 2)
    out = out if weight is None else out * weight.view(shape)
    return (out if bias is None else out + bias.view(shape)).to(x.dtype)


@compose("native_group_norm")
def _group_norm_and_statistics(x: Tensor, weight: Any, bias: Any, *sizes_and_eps: Any) -> Any:
    n, channels, area, groups, eps = sizes_and_eps
    rows = x.reshape(n, groups, channels // groups * area)
    variance, mean = torch.var_mean(rows, -1, correction=0)
    return _group_norm(x, groups, weight, bias, eps), mean, (variance + eps).rsqrt()


@compose("_weight_norm")
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Any:
    return v * (g / torch.norm_except_dim(v, 2, dim))


@compose(SDPA, keys=(TORCH_FUNC,))
def _attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """Softmax and bmm ignore zeros wherever they are, so a masked key changes no bit."""
    q, k, v, mask = map(autocast, (q, k, v, mask))  # torch.func comes before autocast
    if q.is_nested or not (inputs := aligned(q, k, v, mask, enable_gqa)):
        theirs = original(SDPA, "CPU")
        return theirs(q, k, v, mask, p, is_causal, scale=scale, enable_gqa=enable_gqa)
    dtype, (q, k, v) = q.dtype, map(widened, inputs)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, q.new_zeros(()), -math.inf)
    if is_causal:
        later = q.new_full((q.shape[-2], k.shape[-2]), -math.inf).triu_(1)
        mask = later if mask is None else mask + later
    scale = 1 / math.sqrt(q.shape[-1] or 1) if scale is None else scale
    with torch._C._DisableAutocast():
        scores = (q * scale) @ k.mT
        weights = torch._safe_softmax(scores if mask is None else scores + mask, -1)
        weights = torch.dropout(weights, p, True)
        return (weights @ v if v.ndim > 2 else (weights[None] @ v[None])[0]).to(dtype)


def _shape_of(name: str, x: Tensor, *options: Any) -> Any:
    """That of the op's result. PyTorch raises here if the arguments are wrong."""
    return aten_op(name)._op_dk(torch._C.DispatchKey.Meta, x.detach().to("meta"), *options).shape


def _average_pool(rank: int, x: Tensor, *options: Any) -> Any:
    shape = _shape_of(f"avg_pool{rank}d", x, *options)
    window, stride, padding, _, counts_padding, divisor = (
        options + (None, (), (0,), False, True, None)[len(options) :]
    )
    if divisor == 0:
        raise RuntimeError("divisor must be not zero")
    sums, counts = widened(x), x.new_ones((), dtype=torch.int64)
    for axis in range(-rank, 0):
        size, step, pad = (each[axis % len(each)] for each in (window, stride or window, padding))
        after = (shape[axis] - 1) * step + size - pad - x.shape[axis]
        padded = functional.pad(sums, [0, 0] * (-axis - 1) + [pad, after])
        sums = padded.unfold(axis, size, step).sum(-1)
        starts = torch.arange(shape[axis], device=x.device) * step - pad
        edge = pad if counts_padding else 0
        inside = (starts + size).clamp_max(x.shape[axis] + edge) - starts.clamp_min(-edge)
        counts = counts[..., None] * inside
    return (sums / (divisor or counts)).to(x.dtype)


def _pad(name: str, x: Tensor, margins: Any) -> Any:
    """By indexing, whose gradient has an order."""
    shape = _shape_of(name, x, margins)
    for i, before in enumerate(margins[::2], 1):
        places, last = torch.arange(shape[-i], device=x.device) - before, x.shape[-i] - 1
        places = (
            last - (last - places.abs()).abs() if "reflection" in name else places.clamp(0, last)
        )
        x = x.index_select(-i, places)
    return x


for _kind, _rank in itertools.product(("reflection", "replication"), (1, 2, 3)):
    compose(f"{_kind}_pad{_rank}d")(functools.partial(_pad, f"{_kind}_pad{_rank}d"))
for _rank in 2, 3:
    compose(f"avg_pool{_rank}d")(functools.partial(_average_pool, _rank))


def _gates(count: int, x: Any, h: Any, of_x: Any, of_h: Any, *biases: Any) -> Any:
    pairs = zip((x, h), (of_x, of_h), (*biases, None, None), strict=False)
    return [functional.linear(*each).chunk(count, 1) for each in pairs]


@compose("lstm_cell")
def _lstm_cell(x: Tensor, state: Any, *weights: Any) -> Any:
    keep, forget, new, show = map(torch.add, *_gates(4, x, state[0], *weights))
    cell = forget.sigmoid() * state[1] + keep.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell


@compose("gru_cell")
def _gru_cell(x: Tensor, h: Tensor, *weights: Any) -> Any:
    from_x, from_h = _gates(3, x, h, *weights)
    reset, update = ((from_x[i] + from_h[i]).sigmoid() for i in range(2))
    new = (from_x[2] + reset * from_h[2]).tanh()
    return (h - new) * update + new
