"""PyTorch's convolutions and their backward pass, with every sum in a fixed order.

Each is the op matmul_windows on strided views, so no window is copied. An output's terms are
numbered by channel, then by place in the kernel. A weight's are numbered by sample, then by place
in the image. So a sample's result does not depend on the other samples.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._aten_fills import run

_RANK = 3  # of the images that the op takes; those with fewer axes get leading ones of 1
_Sizes = Sequence[int]


class _Axis(NamedTuple):
    """Place `i` of the features reads the image at `i * stride - padding + tap * dilation`. A
    convolution maps the image to the features, and a transposed one does the reverse."""

    image: int
    features: int
    taps: int
    stride: int
    padding: int
    dilation: int


class _Phase(NamedTuple):
    """Places of the image that lie a stride apart, and so meet the same taps."""

    places: range
    taps: range
    """Of the flipped kernel."""
    start: int
    """The padded feature that the first place meets at the first of those taps."""
    dilation: int


_Axes = tuple[_Axis, ...]
_cached = functools.lru_cache(maxsize=4096)


@_cached
def _layout_of(view: Callable[..., Tensor], shape: _Sizes, strides: _Sizes, *args: Any) -> Any:
    made = view(torch.empty_strided(shape, strides, device="meta"), *args)
    return made.shape, made.stride(), made.storage_offset()


def _as(view: Callable[..., Tensor], x: Tensor, *args: Any) -> Tensor:
    """view(x, *args) in one step, since a small layer takes less time than its views do."""
    shape, strides, offset = _layout_of(view, x.shape, x.stride(), *args)
    return x.as_strided(shape, strides, x.storage_offset() + offset)


def _grouped(x: Tensor, groups: int) -> Tensor:
    """[N, C, ...] as [groups, C / groups, N, depth, height, width]."""
    lacking = [1] * (_RANK + 2 - x.ndim)
    return x.view(len(x), groups, x.shape[1] // groups, *lacking, *x.shape[2:]).movedim(0, 2)


def _grouped_weight(weight: Tensor, groups: int) -> Tensor:
    """[O, C, ...] as [groups, O / groups, C, depth, height, width]."""
    outputs, channels, *taps = weight.shape
    return weight.view(groups, outputs // groups, channels, *[1] * (_RANK - len(taps)), *taps)


def _windows(x: Tensor, groups: int, axes: Sequence[tuple[int, int, int, int, int]]) -> Tensor:
    """[groups, C / groups, *taps, N, *places], from each axis's start, taps, dilation, places and
    stride."""
    x = _grouped(x, groups)
    starts, taps, dilations, places, strides = zip(
        *[(0, 1, 1, 1, 1)] * (_RANK - len(axes)), *axes, strict=True
    )
    steps = x.stride()

    def scaled(factors: _Sizes) -> list[int]:
        return [factor * step for factor, step in zip(factors, steps[3:], strict=True)]

    return x.as_strided(
        (*x.shape[:2], *taps, x.shape[2], *places),
        (*steps[:2], *scaled(dilations), steps[2], *scaled(strides)),
        x.storage_offset() + sum(scaled(starts)),
    )


def _image_windows(x: Tensor, groups: int, axes: _Axes) -> Tensor:
    return _windows(x, groups, [(0, a.taps, a.dilation, a.features, a.stride) for a in axes])


def _transposed_windows(x: Tensor, groups: int, axes: _Axes) -> Tensor:
    return _image_windows(x, groups, axes).permute(0, 5, 6, 7, 8, 1, 2, 3, 4)


def _phase_weight(flipped: Tensor, groups: int, phase: tuple[_Phase, ...]) -> Tensor:
    taps = [slice(each.taps.start, None, each.taps.step) for each in phase]
    return _grouped_weight(flipped, groups).transpose(1, 2)[(..., *taps)]


def _phase_windows(x: Tensor, groups: int, phase: tuple[_Phase, ...]) -> Tensor:
    return _windows(
        x, groups, [(p.start, len(p.taps), p.dilation, len(p.places), 1) for p in phase]
    )


def _phase_image(x: Tensor, groups: int, phase: tuple[_Phase, ...]) -> Tensor:
    places = [slice(each.places.start, None, each.places.step) for each in phase]
    return _grouped(x, groups)[(..., *places)]


@_cached
def _phases(axis: _Axis) -> tuple[list[_Phase], tuple[int, int]]:
    """Those of an axis, and the zeros that they need before and after the features."""
    lead = (axis.taps - 1) * axis.dilation - axis.padding
    before = max(0, lead // axis.stride)
    after = max(0, (axis.image - 1 + axis.padding) // axis.stride + 1 - axis.features)
    common = math.gcd(axis.stride, axis.dilation)
    phases = []
    for first in range(min(axis.stride, axis.image)):
        reached = (first - lead + tap * axis.dilation for tap in range(axis.taps))
        met = ((tap, at // axis.stride) for tap, at in enumerate(reached) if at % axis.stride == 0)
        tap, start = next(met, (axis.taps, 0))
        places = range(first, axis.image, axis.stride)
        taps = range(tap, axis.taps, axis.stride // common)
        phases.append(_Phase(places, taps, before + start, axis.dilation // common))
    return phases, (before, after)


def _padded(x: Tensor, margins: Sequence[tuple[int, int]]) -> Tensor:
    sides = [side for pair in reversed(margins) for side in pair]
    return torch.constant_pad_nd(x, sides) if any(sides) else x


def _multiply(a: Tensor, b: Tensor, bias: Tensor | None, out: Tensor) -> None:
    bias = None if bias is None else bias.view(out.shape[:2])
    run("matmul_windows", out, a, b, bias, out=out)


def _to_features(
    image: Tensor, weight: Tensor, bias: Any, groups: int, axes: _Axes, out: Tensor
) -> Tensor:
    padded = _padded(image, [(each.padding, each.padding) for each in axes])
    windows = _as(_image_windows, padded, groups, axes)
    _multiply(_as(_grouped_weight, weight, groups), windows, bias, _as(_grouped, out, groups))
    return out


def _to_image(
    features: Tensor, weight: Tensor, bias: Any, groups: int, axes: _Axes, out: Tensor
) -> Tensor:
    """Each phase of the image is a convolution of the features with stride 1."""
    phases, margins = zip(*map(_phases, axes), strict=True)
    padded, flipped = _padded(features, margins), weight.flip(*range(2, weight.ndim))
    for phase in itertools.product(*phases):
        a, b = (
            _as(_phase_weight, flipped, groups, phase),
            _as(_phase_windows, padded, groups, phase),
        )
        _multiply(a, b, bias, _as(_phase_image, out, groups, phase))
    return out


def _to_weight(image: Tensor, features: Tensor, groups: int, axes: _Axes, out: Tensor) -> Tensor:
    padded = _padded(image, [(each.padding, each.padding) for each in axes])
    windows = _as(_transposed_windows, padded, groups, axes)
    _multiply(_as(_grouped, features, groups), windows, None, _as(_grouped_weight, out, groups))
    return out


@_cached
def _read_axes(
    x: _Sizes, weight: _Sizes, transposed: bool, groups: int, *options: _Sizes
) -> tuple[_Axes, _Sizes]:
    """The axes and the output's shape, from those of the input and the weight. `options` has the
    stride, the padding, the dilation and the output's padding."""

    def require(holds: object, needs: str) -> None:
        if not holds:
            raise RuntimeError(
                f"convolution: input is {list(x)} and weight {list(weight)}, with "
                f"groups {groups}, and stride, padding, dilation and output_padding {options}; "
                f"needs {needs}"
            )

    rank = len(weight) - 2
    lists = [list(each) * rank if len(each) == 1 else each for each in options]
    require(0 < rank <= _RANK and len(x) == len(weight), "both to have 3, 4 or 5 axes")
    require(all(len(each) == rank for each in lists), "one of each for every spatial axis")
    require(0 < groups <= weight[0] and weight[0] % groups == 0, "groups that divide the weight")
    channels = weight[0] if transposed else weight[1] * groups
    require(x[1] == channels, f"the input to have {channels} channels")
    axes = []
    for size, taps, stride, padding, dilation, extra in zip(x[2:], weight[2:], *lists, strict=True):
        require(min(taps, stride, dilation) > 0, "a positive kernel size, stride and dilation")
        require(min(padding, extra) >= 0, "no negative padding")
        require(extra < max(stride, dilation), "an output_padding below the stride or the dilation")
        reach = (taps - 1) * dilation + 1 - 2 * padding
        other = (size - 1) * stride + reach + extra if transposed else (size - reach) // stride + 1
        require(other > 0 and size > 0, "an input and an output of some size along each axis")
        image, features = (other, size) if transposed else (size, other)
        axes.append(_Axis(image, features, taps, stride, padding, dilation))
    outputs = weight[1] * groups if transposed else weight[0]
    return tuple(axes), (x[0], outputs, *(a.image if transposed else a.features for a in axes))


def _empty(shape: _Sizes, x: Tensor, weight: Tensor) -> Tensor:
    """As in PyTorch, the channels come last in memory where they do in either input."""
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim, torch.contiguous_format)
    is_last = any(
        not t.is_contiguous() and t.is_contiguous(memory_format=last) for t in (x, weight)
    )
    layout = last if is_last else torch.contiguous_format
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)


def _expect(name: str, tensor: Tensor | None, x: Tensor, shape: _Sizes) -> None:
    if tensor is not None and (tensor.dtype, tensor.device, tensor.shape) != (
        x.dtype,
        x.device,
        shape,
    ):
        raise RuntimeError(
            f"convolution: {name} is {tensor.dtype} {list(tensor.shape)} on {tensor.device}; "
            f"needs {x.dtype} {list(shape)} on {x.device}"
        )


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes,
    transposed: bool,
    output_padding: _Sizes,
    groups: int,
) -> Tensor:
    options = map(tuple, (stride, padding, dilation, output_padding))
    axes, shape = _read_axes(x.shape, weight.shape, transposed, groups, *options)
    _expect("weight", weight, x, weight.shape)
    _expect("bias", bias, x, shape[1:2])
    forward = _to_image if transposed else _to_features
    return forward(x, weight, bias, groups, axes, _empty(shape, x, weight))


def convolution_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_sizes: _Sizes | None,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes,
    transposed: bool,
    output_padding: _Sizes,
    groups: int,
    output_mask: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    options = map(tuple, (stride, padding, dilation, output_padding))
    axes, shape = _read_axes(x.shape, weight.shape, transposed, groups, *options)
    _expect("weight", weight, x, weight.shape)
    _expect("grad_output", grad, x, shape)
    for_x = for_weight = for_bias = None
    if output_mask[0]:
        backward = _to_features if transposed else _to_image
        for_x = backward(grad, weight, None, groups, axes, _empty(x.shape, x, weight))
    if output_mask[1]:
        image, features = (grad, x) if transposed else (x, grad)
        for_weight = _to_weight(image, features, groups, axes, torch.empty_like(weight))
    if output_mask[2]:
        for_bias = run("sum", grad, grad, (0, *range(2, grad.ndim)))
    return for_x, for_weight, for_bias
