"""torch.multinomial, by Gumbel-max.

The class with the largest log(weight) + Gumbel noise is the one with the largest weight over an
exponential draw. That form needs no logarithm, which devices round differently. A small change in
the weights seldom changes the winner.
"""

import math
from typing import Any

import torch

from ._aten import override
from ._aten_fills import FLOATS, run, vet
from ._aten_samplers import resized
from ._stream import Place, draw_now, with_room_for_parts

_BLOCK = 2**26  # the most noise that several rows have at a time
_MOST_CLASSES = 2**24  # PyTorch's limit


def _rows_of(place: Place, rows: int, first: int, count: int, inner: tuple[int, ...]) -> Place:
    """The place of some of a call's rows, where each has draws of the shape `inner`."""
    first += place["at"][0].start if place else 0
    at = (slice(first, first + count),)
    if "origin" not in place:
        return {"shape": (place["shape"][0] if place else rows, *inner), "at": at}
    origin = torch.nn.functional.pad(place["origin"][:1], (0, len(inner)))
    return {"shape": with_room_for_parts((rows, *inner)), "at": at, "origin": origin}


def _race(key: Any, place: Place, weights: Any, n: int, replace: bool, out: Any) -> None:
    """Weights are [rows, 1, classes], with a largest of 1 in each row."""
    rows, _, classes = weights.shape
    inner = (n if replace else 1, classes)
    step = max(_BLOCK // math.prod(inner), 1)
    blocks = (
        zip(weights.split(step), out.split(step), strict=True) if rows > step else [(weights, out)]
    )
    for number, (own, winners) in enumerate(blocks):
        noise = own.new_empty((own.shape[0], *inner))
        block = _rows_of(place, rows, number * step, len(own), inner) if place or number else {}
        run("exponential", out, key, out=noise, **block)
        if replace:
            torch.argmax(torch.div(own, noise, out=noise), -1, out=winners)
        else:  # weights of 0 come last, and would tie, which each device settles in its own way
            scores = own / noise
            winners.copy_(torch.where(scores > 0, scores, -noise)[:, 0].topk(n).indices)


def _from_tables(key: Any, place: Place, weights: Any, out: Any) -> None:
    """For many draws from a row, where a race for each would take too long."""
    if weights.ndim == 1:
        run("choice", out, key, weights=weights, out=out, **place)
        return
    for row, own in enumerate(weights):
        block = _rows_of(place, len(out), row, 1, out.shape[1:])
        run("choice", out, key, weights=own, out=out[row : row + 1], **block)


def _scaled(weights: Any, n: int, replacement: bool) -> Any:
    """With a largest of 1 in each row. Bad weights fail as they do in PyTorch."""
    is_wide = weights.dtype == torch.float64 or (n > 1 and not replacement)
    wide = weights.double() if is_wide else weights.float()
    scaled = wide / wide.amax(-1, keepdim=True).abs_()
    least = scaled.min()  # NaN, infinity and a row of zeros all give NaN
    if weights.is_cuda:
        torch._assert_async(
            least >= 0, "multinomial: needs finite weights >= 0, not all 0 in a row"
        )
    elif not least.item() >= 0:
        vet("multinomial", weights, n, replacement)
    return scaled


@override("multinomial", "multinomial.out")
def _multinomial(
    weights: Any, n: int, replacement: bool = False, generator: Any = None, out: Any = None
) -> Any:
    classes = weights.shape[-1] if weights.ndim in (1, 2) and weights.dtype in FLOATS else 0
    if not (0 < classes <= _MOST_CLASSES and n > 0 and (replacement or n <= classes)):
        vet("multinomial", weights, n, replacement)
    if out is not None and out.dtype != torch.int64:
        vet("multinomial.out", weights, n, replacement, out=torch.empty_like(out, device="cpu"))
    if out is not None and out.device != weights.device:
        raise RuntimeError("multinomial arguments must have the same device")
    shape, replace = (*weights.shape[:-1], n), replacement or n == 1
    out = weights.new_empty(shape, dtype=torch.int64) if out is None else resized(out, shape)
    key, place = draw_now(out, generator)
    if not weights.numel():
        return out
    scaled = _scaled(weights, n, replacement)
    if replace and n > 16 and n * classes > 2**14:
        _from_tables(key, place, scaled, out)
    elif weights.ndim == 2:
        _race(key, place, scaled.unsqueeze(1), n, replace, out)
    elif replace:
        _race(key, place, scaled.expand(n, 1, -1), 1, True, out.unsqueeze(1))
    else:  # like randperm, it is the same in each part of a step
        _race(key, {}, scaled[None, None], n, False, out[None])
    return out
