"""PyTorch's random ops whose parameters are tensors, and randperm.

Between the draws they use only arithmetic that rounds once, which all devices do alike.
"""

import functools
from typing import Any

import torch
from torch._prims_common.wrappers import _maybe_resize_out

from ._aten import original, override
from ._aten_fills import FLOATS, bernoulli_by_tensor_, end_of, normal_, run, uniform_, vet
from ._kernel import ArgumentError
from ._stream import draw_now


def resized(out: Any, shape: Any) -> Any:
    """With PyTorch's warning if it had elements."""
    return out if out.shape == shape else _maybe_resize_out(out, shape)


@override("bernoulli.out")
def _bernoulli(p: torch.Tensor, generator: Any = None, *, out: torch.Tensor) -> Any:
    return bernoulli_by_tensor_(out.resize_(p.shape), p, generator)


def _vet_std(std: torch.Tensor) -> None:
    if std.is_cuda and torch.cuda.is_current_stream_capturing():
        torch._assert_async(std.min() >= 0, "normal expects all elements of std >= 0.0")
    elif std.is_complex() or not std.min().item() >= 0:
        vet("normal.float_Tensor", 0.0, std)


@override(
    *[
        f"normal.{kinds}{suffix}"
        for kinds in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
        for suffix in ("", "_out")
    ]
)
def _normal(mean: Any, std: Any = 1.0, generator: Any = None, out: Any = None) -> Any:
    tensors = [each for each in (mean, std) if isinstance(each, torch.Tensor)]
    if isinstance(std, torch.Tensor) and std.numel():
        _vet_std(std)
    shape = tensors[0].shape
    if shape != tensors[-1].shape:
        shape = torch.broadcast_tensors(*tensors)[0].shape
    out = tensors[0].new_empty(shape) if out is None else resized(out, shape)
    if isinstance(std, torch.Tensor):
        normal_(out, generator=generator).mul_(std)
    else:
        normal_(out, 0.0, std, generator=generator)
    # The devices round a Python number differently in a sum of 16-bit floats.
    return out.add_(mean if isinstance(mean, torch.Tensor) else out.new_full((), mean))


@override("poisson")
def _poisson(rate: torch.Tensor, generator: Any = None) -> Any:
    if rate.dtype not in FLOATS:
        vet("poisson", rate)
    key, place = draw_now(rate, generator)
    try:
        return run("poisson", rate, key, rate=rate, check=None, **place).to(rate.dtype)
    except ValueError as error:
        vet("poisson", rate.double())
        raise ArgumentError(*error.args) from None


@override("binomial")
def _binomial(count: torch.Tensor, p: torch.Tensor, generator: Any = None) -> Any:
    if count.dtype not in FLOATS or p.dtype != count.dtype:
        vet("binomial", count, p)
    count, p = torch.broadcast_tensors(count, p)
    key, place = draw_now(count, generator)
    # PyTorch takes a count or a probability beyond its range for the nearest within.
    n = count.nan_to_num(0).double().clamp_(0, 2.0**62).long()
    drawn = run("binomial", p, key, n=n, p=p.clamp(0, 1), **place)
    return drawn.to(count.dtype).masked_fill_(p.isnan() | count.isnan(), torch.nan)


@override("_standard_gamma")
def _standard_gamma(alpha: torch.Tensor, generator: Any = None) -> Any:
    if alpha.dtype not in FLOATS:
        vet("_standard_gamma", alpha)
    key, place = draw_now(alpha, generator)
    tiny = torch.finfo(alpha.dtype).tiny  # PyTorch's least draw, which an alpha of 0 gives too
    return run("gamma", alpha, key, alpha=alpha.clamp_min(tiny), **place).clamp_min_(tiny)


@override("_sample_dirichlet")
def _sample_dirichlet(alpha: torch.Tensor, generator: Any = None) -> Any:
    if alpha.dtype not in FLOATS:
        vet("_sample_dirichlet", alpha)
    key, place = draw_now(alpha, generator)
    limits, place = torch.finfo(alpha.dtype), place if alpha.ndim > 1 else {}
    rows = torch.atleast_1d(alpha.clamp_min(limits.tiny))
    shares = run("dirichlet", rows, key, alpha=rows, **place) if alpha.numel() else rows
    return shares.clamp_(limits.tiny, 1 - limits.eps / 2).view(alpha.shape)


@override("randperm.generator_out")
def _randperm(n: int, generator: Any = None, *, out: torch.Tensor) -> Any:
    """It is the same in each part of a step, since a piece of a permutation is not one."""
    key, _ = draw_now(out, generator)
    if not 0 <= n <= end_of(out.dtype):
        vet("randperm.generator_out", n, out=torch.empty(0, dtype=out.dtype, device="cpu"))
    out = out if out.shape == (n,) else out.resize_(n)
    if out.dtype is torch.int64:
        return run("permutation", out, key, n, out=out)
    return out.copy_(run("permutation", out, key, n))


def _rrelu(name: str, x: Any, noise: Any, *options: Any, **more: Any) -> Any:
    lower, upper, training, generator = options + (1 / 8, 1 / 3, False, None)[len(options) :]
    if not training or noise.shape != x.shape or x.dtype not in FLOATS:  # no draw, or an error
        return original(name, "CUDA" if x.is_cuda else "CPU")(x, noise, *options, **more)
    slopes = uniform_(x.new_empty(x.shape), lower, upper, generator=generator)
    noise.copy_(slopes.masked_fill_(~(x <= 0), 1))  # autograd has saved it, and must see no change
    out = x if name.endswith("_") else more["out"] if more else x.new_empty(x.shape)
    return torch.mul(x, noise, out=out)


for _name in "rrelu_with_noise", "rrelu_with_noise_", "rrelu_with_noise.out":
    override(_name)(functools.partial(_rrelu, _name))
