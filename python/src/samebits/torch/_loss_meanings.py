"""PyTorch's losses in terms of our ops, with the arguments that they have in aten.

Each gives None for a call that PyTorch must answer itself: one that it refuses, and one whose input
is empty or complex. All rounding happens in our ops, so that no device or compiler changes a bit.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._table import ops

NONE, MEAN, SUM = range(3)
_REDUCTIONS = "none", "mean", "sum"
_HALVES = torch.float16, torch.bfloat16
_FLOATS = frozenset((*_HALVES, torch.float32, torch.float64))
_INTEGERS = frozenset((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))
_REALS = _FLOATS | _INTEGERS | {torch.bool}
_LARGEST = torch.finfo(torch.float32).max


def _dtype_of(x: Any) -> Any:
    """As autocast would make it. Our ops compute in float32 anyway, and need no copy."""
    is_cast = x.dtype in _HALVES and torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu")
    return torch.float32 if is_cast else x.dtype


def _promoted(x: Tensor, target: Tensor) -> Any:
    """The dtype of arithmetic on both, if that is a float of ours."""
    if x.dtype is target.dtype:
        return _dtype_of(x) if x.dtype in _FLOATS else None
    dtype = torch.result_type(x, target)
    is_cast = _dtype_of(x) is not x.dtype or _dtype_of(target) is not target.dtype
    is_ours = dtype in _FLOATS and x.dtype in _REALS and target.dtype in _REALS
    return None if not is_ours else torch.float32 if is_cast and dtype in _HALVES else dtype


def _is_constant(weight: Any) -> bool:
    """PyTorch refuses a derivative for most weights."""
    return not (weight.requires_grad and torch.is_grad_enabled())


def _broadcasts(a: Any, b: Any, both_ways: bool = False) -> bool:
    pairs = zip(reversed(a.shape), reversed(b.shape), strict=False)
    fits = all(m == n or m == 1 or (both_ways and n == 1) for m, n in pairs)
    return fits and (both_ways or a.ndim <= b.ndim)


def _fits(weight: Any, x: Tensor) -> bool:
    """Whether it is left out, or can weigh the elements of x."""
    return weight is None or (
        weight.dtype in _REALS and _is_constant(weight) and _broadcasts(weight, x)
    )


def _cast(loss: Any, dtype: Any) -> Any:
    return loss if loss.dtype is dtype else loss.to(dtype)


def _beside(x: Tensor, other: Any) -> Any:
    """Element-wise ops on a GPU take a tensor of rank 0 from the CPU."""
    if other is None or other.device == x.device:
        return other
    is_number = type(other) is Tensor and not other.requires_grad and other.isfinite()
    return other.item() if is_number else other.to(x.device)


def _in_order_of(models: list[Tensor], loss: Callable[..., Any], **tensors: Any) -> Any:
    """The losses, laid out in memory as the first of `models` that is not broadcast."""
    shape = tensors["pred"].shape
    orders = (each.dim_order() for each in models if each.shape == shape and 0 not in each.stride())
    order = next(orders, tuple(range(len(shape))))
    for name, each in tensors.items():
        if isinstance(each, Tensor):
            tensors[name] = each[(None,) * (len(shape) - each.ndim)].permute(order)
    return loss(**tensors).permute([order.index(axis) for axis in range(len(shape))])


def _by_element(
    op: str, x: Any, target: Any, reduction: int, dtype: Any, check: Any = False, **options: Any
) -> Any:
    if dtype is None:
        return None
    if x.shape != target.shape:
        if not _broadcasts(x, target, both_ways=True):
            return None
        x = x if _broadcasts(target, x) else torch.broadcast_tensors(x, target)[0]
    if not (count := x.numel()):
        return None
    # PyTorch's formulas for these two start from the target, and so give the result its layout.
    models = [target, x] if op in ("pointwise_kl_div", "sigmoid_cross_entropy") else [x, target]
    if x.is_cuda or target.is_cuda:
        x = x if x.is_cuda else x.to(target.device)
        target = _beside(x, target)
        options |= {n: _beside(x, v) for n, v in options.items() if isinstance(v, Tensor)}
    if reduction == NONE and not all(each.is_contiguous() for each in models):
        options |= {"pred": x, "target": target, "reduction": "none", "check": check}
        loss = _in_order_of(models, ops[op], **options)
    elif reduction == MEAN and options.get("weights") is not None:  # ours divides by their sum
        total = ops[op](x, target, reduction="sum", check=check, **options)
        loss = ops["multiply_add"](total, divisor=count, check=False)
    else:
        loss = ops[op](x, target, reduction=_REDUCTIONS[reduction], check=check, **options)
    return _cast(loss, dtype)


def mse_loss(x: Tensor, target: Tensor, reduction: int = MEAN) -> Any:
    return _by_element("squared_loss", x, target, reduction, _promoted(x, target))


def l1_loss(x: Tensor, target: Tensor, reduction: int = MEAN) -> Any:
    dtype = None if torch.bool in (x.dtype, target.dtype) else _promoted(x, target)
    return _by_element("absolute_loss", x, target, reduction, dtype)


def huber_loss(x: Tensor, target: Tensor, reduction: int = MEAN, delta: float = 1) -> Any:
    is_valid = x.dtype in _FLOATS and target.dtype in _REALS and 1 / _LARGEST < delta < _LARGEST
    dtype = _dtype_of(x) if is_valid else None
    return _by_element("huber_loss", x, target, reduction, dtype, delta=delta)


def smooth_l1_loss(x: Tensor, target: Tensor, reduction: int = MEAN, beta: float = 1) -> Any:
    dtype = _promoted(x, target) if 0 <= beta < _LARGEST else None
    return _by_element("smooth_l1_loss", x, target, reduction, dtype, beta=beta)


def kl_div(x: Tensor, target: Tensor, reduction: int = MEAN, *, log_target: bool = False) -> Any:
    dtype = _promoted(x, target) if x.dtype in _FLOATS and target.dtype in _FLOATS else None
    return _by_element("pointwise_kl_div", x, target, reduction, dtype, log_target=log_target)


def poisson_nll_loss(
    x: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Any:
    x = x.to(torch.get_default_dtype()) if x.dtype in _REALS - _FLOATS else x
    dtype = None if full and target.dtype is torch.bool else _promoted(x, target)
    if log_input:
        return _by_element("log_poisson_loss", x, target, reduction, dtype, full=full)
    dtype = dtype if 0 <= eps < _LARGEST else None
    return _by_element("poisson_loss", x, target, reduction, dtype, full=full, eps=eps)


def binary_cross_entropy(
    x: Tensor, target: Tensor, weight: Any = None, reduction: int = MEAN
) -> Any:
    is_banned = x.is_cuda and torch.is_autocast_enabled("cuda")
    is_alike = x.shape == target.shape and _dtype_of(x) is _dtype_of(target)
    if is_banned or not is_alike or not _fits(weight, x):
        return None
    # A NaN is no probability either. On a GPU it passes, for the sake of loss scaling.
    check, options = x.is_cpu or None, {"weights": weight, "eps": 0, "clamp": True}
    return _by_element("log_loss", x, target, reduction, _promoted(x, target), check, **options)


def binary_cross_entropy_with_logits(
    x: Tensor, target: Tensor, weight: Any = None, pos_weight: Any = None, reduction: int = MEAN
) -> Any:
    if x.shape != target.shape or x.dtype not in _FLOATS or target.dtype not in _FLOATS:
        return None
    if not _fits(weight, x) or not _fits(pos_weight, x):
        return None
    dtype, options = _dtype_of(target), {"weights": weight, "pos_weight": pos_weight}
    return _by_element("sigmoid_cross_entropy", x, target, reduction, dtype, **options)


def _by_labels(
    op: str, x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int, **options: Any
) -> Any:
    shape, axis = x.shape, min(1, x.ndim - 1)
    target = target[0] if axis == 0 and target.shape == (1,) else target
    is_index = target.dtype is torch.int64 or (target.dtype is torch.uint8 and x.ndim <= 2)
    if axis < 0 or not is_index or target.shape != shape[:axis] + shape[axis + 1 :]:
        return None
    if x.dtype not in _FLOATS or not x.numel() or x.device != target.device:
        return None
    if weight is not None:
        weight = weight.flatten() if x.ndim > 2 else weight
        is_alike = _dtype_of(weight) is _dtype_of(x) and weight.device == x.device
        if not is_alike or weight.shape != (shape[axis],) or not _is_constant(weight):
            return None
        if options.get("smoothing"):
            options["class_weights"] = weight
        else:  # which is faster, and lets a class that never occurs have an infinite weight
            options["weights"] = weight.take(target.long().clamp(0, shape[axis] - 1))
    loss = ops[op]
    if hasattr(x, "placements"):
        from ._dtensor_losses import by_rows  # not every build has torch.distributed

        loss = by_rows(loss)
    options |= {"reduction": _REDUCTIONS[reduction], "ignore_index": ignored}
    return _cast(loss(x, target, axis=axis, nan_if_empty=True, **options), _dtype_of(x))


def weigh_classes(target: Tensor, weight: Tensor, share: float, axis: int, dtype: Any) -> Any:
    """PyTorch weighs the probabilities after it has smoothed them by `share`."""
    wide = {"dtype": torch.promote_types(dtype, torch.float32), "check": False}
    if share:
        target = ops["multiply_add"](target, 1 - share, addend=share / target.shape[axis], **wide)
    return ops["multiply_add"](target, weight.view(-1, *[1] * (target.ndim - axis - 1)), **wide)


def _by_probabilities(x: Tensor, target: Tensor, weight: Any, reduction: int, share: float) -> Any:
    dtype, axis = _promoted(x, target), min(1, x.ndim - 1)
    if x.dtype not in _FLOATS or target.dtype not in _FLOATS or x.device != target.device:
        return None
    if axis < 0 or not x.numel():
        return None
    if weight is not None:
        if weight.shape != (x.shape[axis],) or weight.device != x.device or weight.is_complex():
            return None
        dtype = torch.promote_types(dtype, _dtype_of(weight))
        target, share = weigh_classes(target, weight, share, axis, dtype), 0
    options = {"reduction": _REDUCTIONS[reduction], "smoothing": share, "axis": axis}
    return _cast(ops["softmax_cross_entropy"](x, target, check=False, **options), dtype)


def cross_entropy_loss(
    x: Tensor,
    target: Tensor,
    weight: Any = None,
    reduction: int = MEAN,
    ignore_index: int = -100,
    smoothing: float = 0,
) -> Any:
    if not 0 <= smoothing <= 1:
        return None
    if x.shape == target.shape:
        is_valid = ignore_index < 0
        return _by_probabilities(x, target, weight, reduction, smoothing) if is_valid else None
    options = {"smoothing": smoothing}
    return _by_labels("cross_entropy", x, target, weight, reduction, ignore_index, **options)


def nll_loss(
    ranks: Any,
    x: Tensor,
    target: Tensor,
    weight: Any = None,
    reduction: int = MEAN,
    ignore_index: int = -100,
) -> Any:
    """aten has three of these, for inputs of different ranks."""
    if x.ndim not in ranks:
        return None
    return _by_labels("nll_loss", x, target, weight, reduction, ignore_index)


def _known(lengths: Any, may_wait: bool) -> Any:
    """As a list, if the host can read them."""
    if not isinstance(lengths, Tensor):
        return lengths
    is_real = type(lengths) is Tensor and not torch._C._are_functorch_transforms_active()
    return lengths.view(-1).tolist() if is_real and (lengths.is_cpu or may_wait) else None


def _padded(joined: Tensor, lengths: Tensor, width: int) -> Tensor:
    """A row for each sequence's labels. What follows them there is never read."""
    places = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(width, device=joined.device)
    return joined[places.clamp(0, joined.shape[0] - 1)]


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    frames: Any,
    labels: Any,
    blank: int = 0,
    reduction: int = MEAN,
    zero_infinity: bool = False,
) -> Any:
    """`frames` and `labels` are each sequence's lengths, as lists or as tensors on any device."""
    x = log_probs[:, None] if log_probs.ndim == 2 else log_probs
    if x.ndim != 3 or _dtype_of(x) not in (torch.float32, torch.float64) or not x.numel():
        return None
    (steps, batch, classes), is_joined = x.shape, targets.ndim == 1
    if not 0 <= blank < classes or not (is_joined or targets.shape[:-1] == (batch,)):
        return None
    is_capturing = x.is_cuda and torch.cuda.is_current_stream_capturing()
    # Only the longest of joined targets is worth waiting for: it sets the size of the workspace.
    known = _known(frames, False), _known(labels, is_joined and not is_capturing)
    for given, listed, most in zip(
        (frames, labels), known, (steps, targets.shape[-1]), strict=True
    ):
        is_tensor = isinstance(given, Tensor)
        if (given.numel() if is_tensor else len(given)) != batch:
            return None
        if (is_tensor and given.dtype not in _INTEGERS) or not all(
            0 <= n <= most for n in listed or ()
        ):
            return None
    if is_joined and known[1] and sum(known[1]) != targets.shape[0]:
        return None
    targets, frames, labels = (
        torch.as_tensor(each).to(x.device, torch.int64, non_blocking=x.is_cuda and not is_capturing)
        for each in (targets, frames, labels)
    )
    frames, labels = frames.reshape(-1), labels.reshape(-1)
    divisor = labels.clamp(min=1) * batch if reduction == MEAN else 1
    if is_joined:
        width = max(known[1]) if known[1] else torch.sym_min(targets.shape[0], steps + 1)
        targets = _padded(targets, labels, width)
        labels = labels if known[1] else labels.clamp(max=steps + 1)  # which no path can spell
    options = {"blank": blank, "zero_infinity": zero_infinity, "log_probs": True}
    losses = ops["ctc_loss"](
        x.transpose(0, 1), targets, frames, labels, reduction="none", **options
    )
    # PyTorch gives an infinite loss a gradient of NaN, by which loss scaling knows to skip a step.
    spoiler = 1 if zero_infinity else torch.where(losses.isinf(), math.inf, 1)
    losses = ops["multiply_add"](losses, spoiler, divisor=divisor, dtype=losses.dtype, check=False)
    if reduction != NONE:
        return ops["sum"](losses, check=False)
    return losses[0] if log_probs.ndim == 2 else losses
