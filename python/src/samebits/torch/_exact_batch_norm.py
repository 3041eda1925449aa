"""Batch norm under exact=True."""

import math
from typing import Any

from torch import Tensor

from ._aten_fills import run
from ._exact import serve, widened


def _in_three_axes(x: Tensor) -> Tensor:
    shape = x.shape
    return x.reshape(shape[0], shape[1], math.prod(shape[2:]))


@serve("native_batch_norm", "_native_batch_norm_legit")
def _batch_norm(x: Tensor, weight: Any, bias: Any, *rest: Any) -> Any:
    running_mean, running_var, is_training, momentum, eps = rest
    if not is_training and running_mean is None:
        raise RuntimeError("running_mean must be defined in evaluation mode")
    updates = is_training and running_mean is not None
    vectors = running_mean, running_var, weight, bias
    out, mean, rstd, *running = run(
        "batch_norm", x, _in_three_axes(x), *vectors, updates, momentum, eps
    )
    if updates:
        running_mean.copy_(running[0][0])
        running_var.copy_(running[0][1])
    saved = (mean, rstd) if is_training else (mean.new_empty(0), mean.new_empty(0))
    return out.view(x.shape), *saved


@serve("_native_batch_norm_legit.no_stats")
def _batch_norm_without_history(x: Tensor, weight: Any, bias: Any, *options: Any) -> Any:
    return _batch_norm(x, weight, bias, None, None, *options)


@serve("native_batch_norm_backward")
def _batch_norm_backward(grad: Tensor, x: Tensor, weight: Any, *rest: Any) -> Any:
    running_mean, running_var, mean, rstd, is_training, eps, wanted = rest
    if not is_training:
        mean, rstd = running_mean, (widened(running_var) + eps).rsqrt()
    values = _in_three_axes(grad), _in_three_axes(x)
    of_x, *others = run(
        "batch_norm_backward", x, *values, mean, rstd, weight, not is_training, dtype=x.dtype
    )
    if weight is not None and weight.dtype != others[0].dtype:
        others = [each.to(weight.dtype) for each in others]
    found = of_x.view(x.shape), *others
    return tuple(each if is_wanted else None for each, is_wanted in zip(found, wanted, strict=True))
