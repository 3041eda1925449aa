"""PyTorch's ops that fill a tensor in place. Its factories, such as randn, call these too.

A call goes straight to one of our ops. If that refuses it, PyTorch's own kernel tries a small copy
of the call, so bad input raises what PyTorch raises. What both passes is served the long way.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from .._keys import Key
from .._registry import ops
from ._aten import original, override
from ._kernel import ArgumentError, places
from ._stream import Place, draw_now

FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
_Draw = Callable[..., torch.Tensor]
"""Takes an op's name, a dtype and the op's parameters, and gives a new tensor of draws."""


def run(op: str, like: torch.Tensor, *args: Any, check: Any = False, **keywords: Any) -> Any:
    """One of our ops, on the device of `like` and out of autograd's sight."""
    return ops[op](*args, **keywords, check=check, _place=places[like.device])


def vet(name: str, *arguments: Any, **outputs: Any) -> None:
    """Raises if PyTorch's kernel for the CPU does. What that draws is thrown away."""
    on_cpu = [each.cpu() if isinstance(each, torch.Tensor) else each for each in arguments]
    original(name, "CPU")(*on_cpu, generator=torch.Generator(), **outputs)


def _vet_fill(name: str, x: torch.Tensor, *parameters: Any) -> None:
    vet(name, torch.empty(min(x.numel(), 1), dtype=x.dtype, device="cpu"), *parameters)


def _into(out: Any, op: str, key: Any, place: Place, *parameters: Any) -> Any:
    shape, at, origin = map(place.get, ("shape", "at", "origin"))
    return run(op, out, key, shape, *parameters, out=out, at=at, origin=origin)


def _new(x: torch.Tensor, key: Any, place: Place, op: str, dtype: Any, *parameters: Any) -> Any:
    """Flat where it can be, since PyTorch allows more axes than we do."""
    out = x.new_empty(x.shape if place else x.numel(), dtype=dtype)
    return _into(out, op, key, place, *parameters).view(x.shape)


def _moved(op: str, draw: _Draw, dtype: Any, centre: float, scale: float) -> torch.Tensor:
    if math.isfinite(centre) and math.isfinite(scale) and max(abs(centre), scale) < _largest(dtype):
        return draw(op, dtype, centre, scale)
    return draw(op, torch.float64) * scale + centre


@functools.cache
def _largest(dtype: Any) -> Any:
    return torch.finfo(dtype).max if dtype.is_floating_point or dtype.is_complex else math.inf


def _long_uniform(draw: _Draw, dtype: Any, low: float, high: float) -> torch.Tensor:
    """The dtype may have no value in [low, high)."""
    try:
        return draw("uniform", dtype, low, high)
    except ValueError:
        return draw("uniform", dtype).fill_(low)


def _long_lognormal(draw: _Draw, dtype: Any, mean: float, std: float) -> torch.Tensor:
    if max(abs(mean), std) < _largest(torch.float32):
        return draw("lognormal", dtype, mean, std)
    return _moved("normal", draw, torch.float64, mean, std).exp_()  # 0, infinite or NaN


def _long_exponential(draw: _Draw, dtype: Any, rate: float) -> torch.Tensor:
    try:
        return draw("exponential", dtype, rate)
    except ValueError:
        return draw("exponential", torch.float64) * (1 / rate)


def _long_geometric(draw: _Draw, _: Any, p: float) -> torch.Tensor:
    if p < 2**-50:  # the count may not fit an int64
        return draw("exponential", torch.float64, p).ceil_()
    return draw("geometric", torch.int64, p)


_LONG_WAYS: dict[str, Callable[..., torch.Tensor]] = {
    "bernoulli": lambda draw, dtype, p: draw("bernoulli", dtype, p),
    "cauchy": functools.partial(_moved, "cauchy"),
    "exponential": _long_exponential,
    "geometric": _long_geometric,
    "lognormal": _long_lognormal,
    "normal": functools.partial(_moved, "normal"),
    "uniform": _long_uniform,
}


def _fill_the_long_way(op: str, x: torch.Tensor, key: Any, place: Place, *parameters: Any) -> Any:
    if x.is_complex():
        second = key.fold_in(1) if isinstance(key, Key) else run("fold_in", x, key, 1)
        if op == "normal":  # the two parts share the variance
            parameters = parameters[0], parameters[1] / math.sqrt(2)
        _fill_the_long_way(op, x.real, key, place, *parameters)
        _fill_the_long_way(op, x.imag, second, place, *parameters)
        return x
    dtype = x.dtype if x.dtype in FLOATS else torch.float32
    return x.copy_(_LONG_WAYS[op](functools.partial(_new, x, key, place), dtype, *parameters))


def _fill(name: str, op: str, x: torch.Tensor, generator: Any, *parameters: Any) -> Any:
    key, place = draw_now(x, generator)
    try:
        if place:
            return _into(x, op, key, place, *parameters)
        return ops[op](key, None, *parameters, out=x, check=False, _place=places[x.device])
    except (TypeError, ValueError):
        pass
    _vet_fill(name, x, *parameters)
    return _fill_the_long_way(op, x, key, place, *parameters)


@override("normal_")
def normal_(x: torch.Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Any:
    return _fill("normal_", "normal", x, generator, mean, std)


@override("uniform_")
def uniform_(x: torch.Tensor, low: float = 0.0, high: float = 1.0, generator: Any = None) -> Any:
    if not -32752 <= low < high <= 32752 and max(-low, high, high - low) > _largest(x.dtype):
        _vet_fill("uniform_", x, low, high)
    return _fill("uniform_", "uniform", x, generator, low, high)


@override("exponential_")
def _exponential_(x: torch.Tensor, rate: float = 1.0, generator: Any = None) -> Any:
    return _fill("exponential_", "exponential", x, generator, rate)


@override("cauchy_")
def _cauchy_(
    x: torch.Tensor, median: float = 0.0, sigma: float = 1.0, generator: Any = None
) -> Any:
    if sigma == 0:
        _vet_fill("cauchy_", x, median, sigma)
    return _fill("cauchy_", "cauchy", x, generator, median, sigma)


@override("log_normal_")
def _log_normal_(
    x: torch.Tensor, mean: float = 1.0, std: float = 2.0, generator: Any = None
) -> Any:
    if std == 0:
        _vet_fill("log_normal_", x, mean, std)
    return _fill("log_normal_", "lognormal", x, generator, mean, std)


@override("geometric_")
def _geometric_(x: torch.Tensor, p: float, generator: Any = None) -> Any:
    if p == 1:
        _vet_fill("geometric_", x, p)
    return _fill("geometric_", "geometric", x, generator, p)


@override("bernoulli_.float")
def _bernoulli_(x: torch.Tensor, p: float = 0.5, generator: Any = None) -> Any:
    return _fill("bernoulli_.float", "bernoulli", x, generator, p)


@override("bernoulli_.Tensor")
def bernoulli_by_tensor_(x: torch.Tensor, p: torch.Tensor, generator: Any = None) -> Any:
    key, place = draw_now(x, generator)
    p = p.to(x.device)
    try:
        if p.dtype in FLOATS:
            return run("bernoulli", x, key, p=p, out=x, check=None, **place)
    except (TypeError, ValueError) as error:
        if "an earlier call" in str(error):  # a bad value that a GPU found late
            raise ArgumentError(*error.args) from None
    vet("bernoulli_.Tensor", torch.empty(x.shape, dtype=x.dtype, device="cpu"), p)
    p, dtype = p.expand(x.shape), x.dtype if x.dtype in FLOATS else torch.bool
    return x.copy_(_new(x, key, place, "bernoulli", dtype, p if place else p.reshape(-1)))


@functools.cache
def _end_of(dtype: Any) -> Any:
    """One more than the largest draw of random_ without an upper bound."""
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps) + 1
    return 2 if dtype == torch.bool or dtype.is_complex else torch.iinfo(dtype).max + 1


def _held_at_or_below(bound: int, dtype: Any) -> int:
    """The largest integer up to `bound` that a float dtype holds exactly."""
    spare = max(abs(bound).bit_length() - (_end_of(dtype) - 1).bit_length() + 1, 0)
    return bound >> spare << spare


@override("random_.from")
def _random_from_(x: torch.Tensor, low: int, high: int | None, generator: Any = None) -> Any:
    key, place = draw_now(x, generator)
    is_full = high is None and low == -(2**63)
    end = high if high is not None else 2**63 if is_full else min(_end_of(x.dtype), 2**63)
    try:
        return run("randint", x, key, low=low, high=end, out=x, **place)
    except (TypeError, ValueError):
        pass
    _vet_fill("random_.from", x, low, high)
    if x.is_floating_point():  # so that rounding takes no draw out of the range
        low, end = -_held_at_or_below(-low, x.dtype), _held_at_or_below(end - 1, x.dtype) + 1
    return x.copy_(_new(x, key, place, "randint", torch.int64, low, max(end, low + 1)))


@override("random_.to")
def _random_to_(x: torch.Tensor, high: int, generator: Any = None) -> Any:
    return _random_from_(x, 0, high, generator)


@override("random_")
def _random_(x: torch.Tensor, generator: Any = None) -> Any:
    return _random_from_(x, 0, None, generator)
