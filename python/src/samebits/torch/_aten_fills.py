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
    try:
        return ops[op](*args, **keywords, check=check, _place=places[like.device])
    except ValueError:
        copies = {id(x): x.clone() for x in (*args, *keywords.values()) if _is_misaligned(x)}
        if not copies:
            raise
    aligned = {name: copies.get(id(x), x) for name, x in keywords.items()}
    made = run(op, like, *(copies.get(id(x), x) for x in args), check=check, **aligned)
    for name, x in keywords.items():
        if name.endswith("out") and aligned[name] is not x:
            x.copy_(aligned[name])
    return keywords.get("out", made) if isinstance(made, torch.Tensor) else made


def _is_misaligned(x: Any) -> Any:
    """As weights are that a loader maps straight from a file."""
    return isinstance(x, torch.Tensor) and x.data_ptr() % x.element_size()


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


def _serve(name: str, op: str, defaults: tuple[Any, ...], is_doubtful: Any = None) -> Any:
    """`is_doubtful` picks out the calls that PyTorch may refuse though our op would not."""
    function, count = ops[op], len(defaults)

    @override(name)
    def fill(x: Any, a: Any = defaults[0], b: Any = defaults[-1], generator: Any = None) -> Any:
        """The parameters go one by one, since unpacking them would add a tenth to a small call."""
        if is_doubtful and is_doubtful(x, a, b):
            _vet_fill(name, x, *(a, b)[:count])
        key, place = draw_now(x, generator)
        try:
            if place:
                return _into(x, op, key, place, *(a, b)[:count])
            if count == 1:
                return function(key, None, a, out=x, check=False, _place=places[x.device])
            return function(key, None, a, b, out=x, check=False, _place=places[x.device])
        except (TypeError, ValueError):
            pass
        _vet_fill(name, x, *(a, b)[:count])
        return _fill_the_long_way(op, x, key, place, *(a, b)[:count])

    return fill


def _is_too_wide(x: torch.Tensor, low: float, high: float) -> Any:
    return (span := abs(low) + abs(high)) > 1 and span > _largest(x.dtype)


normal_ = _serve("normal_", "normal", (0.0, 1.0))
uniform_ = _serve("uniform_", "uniform", (0.0, 1.0), _is_too_wide)
_serve("bernoulli_.float", "bernoulli", (0.5,))
_serve("cauchy_", "cauchy", (0.0, 1.0), lambda x, median, sigma: sigma == 0)
_serve("exponential_", "exponential", (1.0,))
_serve("geometric_", "geometric", (None,), lambda x, p, _: p == 1)
_serve("log_normal_", "lognormal", (1.0, 2.0), lambda x, mean, std: std == 0)


@override("bernoulli_.Tensor")
def bernoulli_by_tensor_(x: torch.Tensor, p: torch.Tensor, generator: Any = None) -> Any:
    key, place = draw_now(x, generator)
    p = p if p.device == (device := x.device) else p.to(device)
    try:
        if p.dtype in FLOATS:
            return ops["bernoulli"](key, p=p, out=x, check=None, _place=places[device], **place)
    except (TypeError, ValueError) as error:
        if "an earlier call" in str(error):  # a bad value that a GPU found late
            raise ArgumentError(*error.args) from None
    vet("bernoulli_.Tensor", torch.empty(x.shape, dtype=x.dtype, device="cpu"), p)
    p, dtype = p.expand(x.shape), x.dtype if x.dtype in FLOATS else torch.bool
    return x.copy_(_new(x, key, place, "bernoulli", dtype, p if place else p.reshape(-1)))


@functools.cache
def end_of(dtype: Any) -> int:
    """One more than the largest draw of random_ without an upper bound."""
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps) + 1
    return 2 if dtype == torch.bool or dtype.is_complex else int(torch.iinfo(dtype).max) + 1


def _held_at_or_below(bound: int, dtype: Any) -> int:
    """The largest integer up to `bound` that a float dtype holds exactly."""
    spare = max(abs(bound).bit_length() - (end_of(dtype) - 1).bit_length() + 1, 0)
    return bound >> spare << spare


@override("random_.from")
def _random_from_(x: torch.Tensor, low: int, high: int | None, generator: Any = None) -> Any:
    key, place = draw_now(x, generator)
    if (end := high) is None:
        end = 2**63 if low == -(2**63) else min(end_of(x.dtype), 2**63)
    try:
        if place:
            return _into(x, "randint", key, place, low, end)
        return ops["randint"](key, None, low, end, out=x, check=False, _place=places[x.device])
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


@override("erfinv_")
def _erfinv_(x: torch.Tensor) -> Any:
    """It draws nothing, but trunc_normal_ of PyTorch and of timm pass uniform draws through it, and
    PyTorch's kernel rounds differently on each device."""
    if x.dtype not in FLOATS:
        return original("erfinv_", "CPU" if x.is_cpu else "CUDA")(x)
    return x.copy_(run("elementwise", x, x.reshape(-1), "erfinv").view(x.shape))
