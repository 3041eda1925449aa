"""PyTorch's convolutions and their backward pass, with every sum in a fixed order.

Each is the op matmul_windows on strided views, so no window is copied. An output's terms are
numbered by channel, then by place in the kernel. A weight's are numbered by sample, then by place
in the image. So a sample's result does not depend on the other samples.
"""

import itertools
import math
from collections.abc import Sequence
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
    """The places `first`, `first + stride`, ... of the image, which meet the same taps."""

    first: int
    taps: range
    """Of the flipped kernel."""
    start: int
    """The feature that the first place meets at the first of those taps."""
    dilation: int


def _grouped(x: Tensor, groups: int) -> Tensor:
    """[N, C, ...] as [groups, C / groups, N, depth, height, width]."""
    lacking = [1] * (_RANK + 2 - x.ndim)
    return x.view(len(x), groups, x.shape[1] // groups, *lacking, *x.shape[2:]).movedim(0, 2)


def _grouped_weight(weight: Tensor, groups: int) -> Tensor:
    """[O, C, ...] as [groups, O / groups, C, depth, height, width]."""
    outputs, channels, *taps = weight.shape
    return weight.view(groups, outputs // groups, channels, *[1] * (_RANK - len(taps)), *taps)


def _padded(x: Tensor, margins: Sequence[tuple[int, int]]) -> Tensor:
    sides = [side for pair in reversed(margins) for side in pair]
    return torch.constant_pad_nd(x, sides) if any(sides) else x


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


def _image_windows(image: Tensor, groups: int, axes: list[_Axis]) -> Tensor:
    padded = _padded(image, [(each.padding, each.padding) for each in axes])
    return _windows(padded, groups, [(0, a.taps, a.dilation, a.features, a.stride) for a in axes])


def _multiply(a: Tensor, b: Tensor, bias: Tensor | None, out: Tensor) -> None:
    bias = None if bias is None else bias.view(out.shape[:2])
    run("matmul_windows", out, a, b, bias, out=out)


def _to_features(
    image: Tensor, weight: Tensor, bias: Any, groups: int, axes: list[_Axis], out: Tensor
) -> Tensor:
    windows = _image_windows(image, groups, axes)
    _multiply(_grouped_weight(weight, groups), windows, bias, _grouped(out, groups))
    return out


def _phases(axis: _Axis) -> list[_Phase]:
    lead = (axis.taps - 1) * axis.dilation - axis.padding
    common = math.gcd(axis.stride, axis.dilation)
    phases = []
    for first in range(min(axis.stride, axis.image)):
        places = (first - lead + tap * axis.dilation for tap in range(axis.taps))
        met = ((tap, at // axis.stride) for tap, at in enumerate(places) if at % axis.stride == 0)
        tap, start = next(met, (axis.taps, 0))
        taps = range(tap, axis.taps, axis.stride // common)
        phases.append(_Phase(first, taps, start, axis.dilation // common))
    return phases


def _to_image(
    features: Tensor, weight: Tensor, bias: Any, groups: int, axes: list[_Axis], out: Tensor
) -> Tensor:
    """Each phase of the image is a convolution of the features with stride 1."""
    phases = [_phases(each) for each in axes]
    margins = [
        (
            max(0, *(-phase.start for phase in own)),
            max(0, (axis.image - 1 + axis.padding) // axis.stride + 1 - axis.features),
        )
        for axis, own in zip(axes, phases, strict=True)
    ]
    padded, whole = _padded(features, margins), _grouped(out, groups)
    flipped = _grouped_weight(weight, groups).transpose(1, 2).flip(3, 4, 5)
    for phase in itertools.product(*phases):
        taps = [slice(each.taps.start, None, each.taps.step) for each in phase]
        places = [slice(p.first, None, a.stride) for p, a in zip(phase, axes, strict=True)]
        part = whole[(..., *places)]
        counts = part.shape[-len(axes) :]
        windows = [
            (each.start + before, len(each.taps), each.dilation, count, 1)
            for each, (before, _), count in zip(phase, margins, counts, strict=True)
        ]
        _multiply(flipped[(..., *taps)], _windows(padded, groups, windows), bias, part)
    return out


def _to_weight(
    image: Tensor, features: Tensor, groups: int, axes: list[_Axis], out: Tensor
) -> Tensor:
    windows = _image_windows(image, groups, axes).permute(0, 5, 6, 7, 8, 1, 2, 3, 4)
    _multiply(_grouped(features, groups), windows, None, _grouped_weight(out, groups))
    return out


def _read_axes(
    x: Tensor, weight: Tensor, options: Sequence[_Sizes], transposed: bool, groups: int
) -> list[_Axis]:
    """`options` has the stride, the padding, the dilation and the output's padding."""

    def require(holds: object, needs: str) -> None:
        if not holds:
            raise RuntimeError(
                f"convolution: input is {list(x.shape)} and weight {list(weight.shape)}, with "
                f"groups {groups}, and stride, padding, dilation and output_padding {options}; "
                f"needs {needs}"
            )

    rank = weight.ndim - 2
    lists = [list(each) * rank if len(each) == 1 else each for each in options]
    require(0 < rank <= _RANK and x.ndim == weight.ndim, "both to have 3, 4 or 5 axes")
    require(all(len(each) == rank for each in lists), "one of each for every spatial axis")
    require(
        0 < groups <= len(weight) and len(weight) % groups == 0, "groups that divide the weight"
    )
    channels = len(weight) if transposed else weight.shape[1] * groups
    require(x.shape[1] == channels, f"the input to have {channels} channels")
    axes = []
    for size, taps, stride, padding, dilation, extra in zip(
        x.shape[2:], weight.shape[2:], *lists, strict=True
    ):
        require(min(taps, stride, dilation) > 0, "a positive kernel size, stride and dilation")
        require(min(padding, extra) >= 0, "no negative padding")
        require(extra < max(stride, dilation), "an output_padding below the stride or the dilation")
        reach = (taps - 1) * dilation + 1 - 2 * padding
        other = (size - 1) * stride + reach + extra if transposed else (size - reach) // stride + 1
        require(other > 0 and size > 0, "an input and an output of some size along each axis")
        image, features = (other, size) if transposed else (size, other)
        axes.append(_Axis(image, features, taps, stride, padding, dilation))
    return axes


def _shape_of(x: Tensor, weight: Tensor, axes: list[_Axis], transposed: bool, groups: int) -> Any:
    if transposed:
        return len(x), weight.shape[1] * groups, *(each.image for each in axes)
    return len(x), len(weight), *(each.features for each in axes)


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
    axes = _read_axes(x, weight, (stride, padding, dilation, output_padding), transposed, groups)
    shape = _shape_of(x, weight, axes, transposed, groups)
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
    axes = _read_axes(x, weight, (stride, padding, dilation, output_padding), transposed, groups)
    _expect("weight", weight, x, weight.shape)
    _expect("grad_output", grad, x, _shape_of(x, weight, axes, transposed, groups))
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
