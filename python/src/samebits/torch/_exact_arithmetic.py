"""Arithmetic and element-wise functions under exact=True.

IEEE 754 fixes one sum, product or quotient, so PyTorch's kernels keep those. We take over where a
device may fuse two steps, divide through a reciprocal, or round a number to 16 bits first.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._aten import aten_op
from ._aten_fills import run
from ._exact import native, serve, widened

_WIDE = torch.float32, torch.float64


def _float_type(*operands: Any) -> Any:
    """PyTorch's type of the result, where integers give the default float."""
    if len(operands) > 2:
        sized = [x for x in operands if x.ndim and x.is_floating_point()] or operands
        dtype = functools.reduce(torch.promote_types, [x.dtype for x in sized])
    else:
        dtype = torch.result_type(operands[0], operands[-1])
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def _result_for(operands: Any, dtype: Any) -> Any:
    """An empty one, with the layout of the first operand that has its shape."""
    tensors = [x for x in operands if isinstance(x, Tensor)] or [torch.empty((), device="cpu")]
    if len(tensors) == 1 or (tensors[0].ndim and len({x.shape for x in tensors}) == 1):
        return torch.empty_like(tensors[0], dtype=dtype)
    sized = [x for x in tensors if x.ndim or not x.is_cpu] or tensors
    if any(x.shape != sized[0].shape for x in sized):
        shape = torch.broadcast_tensors(*sized)[0].shape
        sized = [x for x in sized if x.shape == shape] or [sized[0].new_empty(()).expand(shape)]
    return torch.empty_like(sized[0], dtype=dtype)


def _operand(x: Any, out: Tensor) -> Any:
    """A number, or a tensor of floats on the device of `out`."""
    if not isinstance(x, Tensor) or (x.is_cpu and not x.ndim and not out.is_cpu):
        return float(x)
    if x.dtype == out.dtype:
        return x
    return x.to(torch.promote_types(out.dtype, torch.float32))


def _tensor(x: Any, out: Tensor) -> Any:
    x = _operand(x, out)
    if isinstance(x, Tensor):
        return x
    return out.new_full((), x, dtype=torch.float64).to(torch.promote_types(out.dtype, _WIDE[0]))


def _into(out: Tensor, op: str, *inputs: Any, **parameters: Any) -> Any:
    """One of our element-wise ops, on anything that PyTorch's take."""
    if not out.numel():
        return out
    tensors = [_tensor(x, out) for x in inputs]
    named = {k: x if isinstance(x, str) else _operand(x, out) for k, x in parameters.items()}
    return run(op, out, *tensors, **named, out=out)


def multiply_add(a: Any, dtype: Any, **others: Any) -> Any:
    """a * c / divisor, rounded step by step, and then times b plus addend, rounded once."""
    operands = others.get("addend"), a, *others.values()
    return _into(_result_for(operands, dtype), "multiply_add", a, **others)


def _agree(a: Any, b: Any) -> bool:
    """Whether all devices give PyTorch's kernel the same two operands."""
    dtype = getattr(a, "dtype", None)
    is_plain = dtype == getattr(b, "dtype", 0) or (dtype in _WIDE and a.ndim > 0)
    return is_plain or torch.result_type(a, b) in _WIDE


def _is_device_tensor(a: Any, b: Any) -> bool:
    return isinstance(b, Tensor) and (b.ndim > 0 or b.is_cuda or not getattr(a, "is_cuda", False))


def _serve_binary(name: str, is_native: Any, terms: Callable[..., dict[str, Any]]) -> None:
    """`terms` turns the op's arguments into those of multiply_add."""
    theirs, theirs_in_place = native(f"{name}.Tensor"), native(f"{name}_.Tensor")

    @serve(f"{name}.Tensor", integers=name == "div")
    def new(a: Any, b: Any, alpha: Any = 1) -> Any:
        if alpha == 1 and is_native(a, b):
            return theirs(a, b)
        if isinstance(alpha, float) and not torch.result_type(a, b).is_floating_point:
            return theirs(a, b, alpha=alpha)  # which raises
        return multiply_add(dtype=_float_type(a, b), **terms(a, b, alpha))

    @serve(f"{name}_.Tensor")
    def in_place(a: Any, b: Any, alpha: Any = 1) -> Any:
        if not a.is_floating_point() or (alpha == 1 and is_native(a, b)):
            return theirs_in_place(a, b) if alpha == 1 else theirs_in_place(a, b, alpha=alpha)
        return _into(a, "multiply_add", (given := terms(a, b, alpha)).pop("a"), **given)


_serve_binary("add", _agree, lambda a, b, alpha: {"a": b, "b": alpha, "addend": a})
_serve_binary("sub", _agree, lambda a, b, alpha: {"a": b, "b": -alpha, "addend": a})
_serve_binary("mul", _agree, lambda a, b, _: {"a": a, "b": b})
_serve_binary(
    "div",
    lambda a, b: _is_device_tensor(a, b) and _agree(a, b),
    lambda a, b, _: {"a": a, "divisor": b},
)


@serve("addcmul")
def _addcmul(x: Any, a: Any, b: Any, value: Any = 1) -> Any:
    return multiply_add(a, _float_type(x, a, b), b=b, c=value, addend=x)


@serve("addcdiv")
def _addcdiv(x: Any, a: Any, b: Any, value: Any = 1) -> Any:
    return multiply_add(a, _float_type(x, a, b), c=value, divisor=b, addend=x)


@serve("lerp.Scalar", "lerp.Tensor")
def _lerp(start: Any, end: Any, weight: Any) -> Any:
    """From the nearer end, so that weights of 0 and 1 are exact."""
    weight = widened(weight)
    if isinstance(weight, Tensor):
        is_far = weight.abs() >= 0.5
        base, weight = torch.where(is_far, end, start), torch.where(is_far, weight - 1, weight)
    else:
        base, weight = (end, weight - 1) if abs(weight) >= 0.5 else (start, weight)
    span = widened(end) - widened(start)
    return multiply_add(span, _float_type(start, end), b=weight, addend=base)


def _by_remainder(name: str, a: Any, b: Any) -> Any:
    """PyTorch's remainders are exact, but for a CPU's vector code, which strides rule out."""
    out = _result_for((a, b), _float_type(a, b))
    pairs = torch.stack([_tensor(x, out).to(out.dtype).expand(out.shape) for x in (a, b)], -1)
    return out.copy_(native(name)(*widened(pairs).unbind(-1)))


for _name in "fmod.Tensor", "remainder.Tensor", "floor_divide":
    serve(_name)(functools.partial(_by_remainder, _name))
serve("remainder.Scalar_Tensor")(functools.partial(_by_remainder, "remainder.Tensor"))


@serve("div.Tensor_mode", integers=True)
def _div_and_round(a: Any, b: Any, rounding_mode: str | None) -> Any:
    if rounding_mode is None:
        return torch.div(a, b)
    if rounding_mode not in ("floor", "trunc") or not torch.result_type(a, b).is_floating_point:
        return native("div.Tensor_mode")(a, b, rounding_mode=rounding_mode)
    return torch.floor_divide(a, b) if rounding_mode == "floor" else torch.div(a, b).trunc_()


@serve("round.decimals")
def _round(x: Tensor, decimals: int) -> Any:
    wide, scale = widened(x), float(10 ** abs(decimals))
    rounded = (wide * scale).round_() / scale if decimals >= 0 else (wide / scale).round_() * scale
    return rounded.to(x.dtype)


def _function(function: str, x: Tensor) -> Any:
    dtype = x.dtype if x.is_floating_point() else torch.get_default_dtype()
    return _into(torch.empty_like(x, dtype=dtype), "elementwise", x, function=function)


def _slope(function: str, grad: Tensor, x: Tensor) -> Any:
    out = _result_for((grad, x), _float_type(grad, x))
    return _into(out, "elementwise_backward", grad, x, function=function)


for _name in (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "rsqrt", "reciprocal"),
    *("sin", "cos", "tanh", "erf", "erfc", "erfinv", "sigmoid", "silu"),
):
    serve(_name, integers=_name != "silu")(functools.partial(_function, _name))
serve("silu_backward")(functools.partial(_slope, "silu"))
serve("sigmoid_backward")(functools.partial(_slope, "sigmoid_output"))
serve("tanh_backward")(functools.partial(_slope, "tanh_output"))


def _gelu_named(approximate: str) -> str:
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return "gelu" if approximate == "none" else "gelu_tanh"


@serve("gelu")
def _gelu(x: Tensor, approximate: str = "none") -> Any:
    return _function(_gelu_named(approximate), x)


@serve("gelu_backward")
def _gelu_backward(grad: Tensor, x: Tensor, approximate: str = "none") -> Any:
    return _slope(_gelu_named(approximate), grad, x)


_POWERS = {0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


@serve("pow.Tensor_Scalar", "pow.Tensor_Tensor", "pow.Scalar")
def _pow(x: Any, exponent: Any) -> Any:
    out = _result_for((x, exponent), _float_type(x, exponent))
    if not isinstance(exponent, Tensor) and exponent in _POWERS:
        return _into(out, "elementwise", x, function=_POWERS[exponent])
    if not isinstance(exponent, Tensor) and exponent == 1:
        return out.copy_(x)
    return _into(out, "elementwise", x, function="power", exponent=exponent)


def _by_formula(formula: Callable[[Tensor], Any], x: Tensor) -> Any:
    return formula(x.double()).to(_float_type(x))


for _name, _formula in {
    "atanh": lambda x: (x.log1p() - (-x).log1p()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "exp2": lambda x: 2.0**x,
    "sinh": lambda x: (x.expm1() - (-x).expm1()) / 2,
    "tan": lambda x: x.sin() / x.cos(),
}.items():
    serve(_name, integers=True)(functools.partial(_by_formula, _formula))


def _in_float32(theirs: Any, *args: Any) -> Any:
    """These select, and at most round once, but a device may round their numbers to 16 bits."""
    if args[0].dtype in _WIDE or not any(isinstance(x, float | int) and x for x in args):
        return theirs(*args)
    return theirs(*map(widened, args)).to(_float_type(*filter(torch.is_tensor, args)))


@serve("hardshrink_backward", "softshrink_backward")
def _shrink_backward(grad: Tensor, x: Tensor, limit: Any) -> Any:
    """PyTorch's kernels differ where x is NaN."""
    return torch.where(widened(x).abs() <= limit, 0, grad)


for _name in "hardshrink", "threshold", "threshold_backward":
    serve(_name)(functools.partial(_in_float32, native(_name)))
# PyTorch's own relu keeps the sign of -0 on some devices.
for _name, _theirs in {"relu": native("threshold"), "relu_": native("threshold_")}.items():
    serve(_name)(functools.partial(lambda theirs, x: theirs(x, 0, 0), _theirs))


def _counted(name: str, *args: Any, out: Tensor) -> Any:
    """0, 1, 2 and so on in float64, as many as PyTorch's own kernel puts into `out`."""
    key = torch._C.DispatchKey.CUDA if out.is_cuda else torch._C.DispatchKey.CPU
    aten_op(name)._op_dk(key, *args, out=out)
    return torch.arange(out.numel(), device=out.device).view(out.shape).double()


@serve("arange.start_out")
def _arange(start: Any, end: Any, step: Any = 1, *, out: Tensor) -> Any:
    counts = _counted("arange.start_out", start, end, step, out=out)
    return out.copy_(counts * step + start) if out.is_floating_point() else out


def _spaced(start: Any, end: Any, steps: int, out: Tensor) -> Any:
    counts, step = _counted("linspace.out", 0, 1, steps, out=out), (end - start) / max(steps - 1, 1)
    from_end = end - (steps - 1 - counts) * step
    return torch.where(counts < max(steps // 2, 1), counts * step + start, from_end)


@serve("linspace.out", integers=True)
def _linspace(start: Any, end: Any, steps: int, *, out: Tensor) -> Any:
    return out.copy_(_spaced(start, end, steps, out))


@serve("logspace.out", integers=True)
def _logspace(start: Any, end: Any, steps: int, base: float = 10.0, *, out: Tensor) -> Any:
    return out.copy_(base ** _spaced(start, end, steps, out))
