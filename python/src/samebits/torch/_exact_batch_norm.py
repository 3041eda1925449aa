"""Batch norm under exact=True."""

from typing import Any

from torch import Tensor

from ._exact import serve, widened
from ._exact_arithmetic import multiply_add
from ._exact_reductions import total


def _by_channel(x: Tensor, *vectors: Any) -> list[Any]:
    shape = x.shape[1], *[1] * (x.ndim - 2)
    return [each if each is None else widened(each).view(shape) for each in vectors]


@serve("native_batch_norm", "_native_batch_norm_legit")
def _batch_norm(x: Tensor, weight: Any, bias: Any, *rest: Any) -> Any:
    running_mean, running_var, is_training, momentum, eps = rest
    axes, count = (0, *range(2, x.ndim)), x.numel() // x.shape[1]
    mean = total(x, axes).div_(count) if is_training else widened(running_mean)
    centred = x - _by_channel(x, mean)[0]
    variance = total(centred * centred, axes).div_(count) if is_training else widened(running_var)
    rstd = (variance + eps).rsqrt()
    if is_training and running_mean is not None:
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
    if is_training and running_var is not None:
        unbiased = multiply_add(variance, running_var.dtype, c=count, divisor=count - 1)
        running_var.lerp_(unbiased, momentum)
    scale, bias = _by_channel(x, rstd if weight is None else rstd * weight, bias)
    out = multiply_add(centred, x.dtype, b=scale, addend=-0.0 if bias is None else bias)
    return (out, mean, rstd) if is_training else (out, mean.new_empty(0), mean.new_empty(0))


@serve("_native_batch_norm_legit.no_stats")
def _batch_norm_without_history(x: Tensor, weight: Any, bias: Any, *options: Any) -> Any:
    return _batch_norm(x, weight, bias, None, None, *options)


@serve("native_batch_norm_backward")
def _batch_norm_backward(grad: Tensor, x: Tensor, weight: Any, *rest: Any) -> Any:
    running_mean, running_var, mean, rstd, is_training, eps, wanted = rest
    if not is_training:
        mean, rstd = running_mean, (widened(running_var) + eps).rsqrt()
    axes, count = (0, *range(2, x.ndim)), x.numel() // x.shape[1]
    centred = x - _by_channel(x, mean)[0]
    of_bias, of_weight = total(grad, axes), total(centred * grad, axes).mul_(rstd)
    scale, of_x = rstd if weight is None else rstd * weight, None
    if wanted[0]:
        others: Any = -0.0
        if is_training:  # what reaches x through the mean and the variance
            share = scale / -count
            slope, shift = _by_channel(x, share * of_weight * rstd, share * of_bias)
            others = multiply_add(centred, centred.dtype, b=slope, addend=shift)
        of_x = multiply_add(grad, x.dtype, b=_by_channel(x, scale)[0], addend=others)
    dtype = rstd.dtype if weight is None else weight.dtype
    return of_x, *(
        g.to(dtype) if w else None for g, w in zip((of_weight, of_bias), wanted[1:], strict=True)
    )
