"""PyTorch's dropouts. On plain tensors they store a key for the backward pass, and no mask."""

import functools
from typing import Any

import torch
from torch._C._functorch import is_legacy_batchedtensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from .. import _registry
from .._native import try_shortcut
from ._aten import ABOVE_AUTOGRAD, aten_op, original, override
from ._aten_fills import FLOATS, run
from ._stream import draw, draw_now, is_watched, leaves_process
from ._table import ops

# torch.func has dropouts of its own, which differ between the CPU and CUDA.
_KEYS = (*ABOVE_AUTOGRAD, "FuncTorchDynamicLayerFrontMode")
_PLAIN = (torch.Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)


def _is_plain(x: torch.Tensor) -> Any:
    """Whether our ops can take it. An exported program keeps PyTorch's."""
    is_ours = type(x) in _PLAIN or x.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    is_ours = is_ours or hasattr(x, "placements")
    is_dense = x.layout is torch.strided and not x.is_nested
    return is_ours and is_dense and x.dtype in FLOATS and not leaves_process()


def _as_pytorch(name: str, x: torch.Tensor, p: float, train: bool) -> Any:
    """PyTorch's own formula. The ops that it draws with are ours."""
    return aten_op(name)._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, x, p, train)


def _channels_of(shape: Any) -> tuple[Any, ...]:
    return *shape[:2], *[1] * (len(shape) - 2)


class _InOnePass(torch.autograd.Function):  # type: ignore[misc]
    """Dropout into a tensor of x's layout. It is its own derivative, in both modes."""

    @staticmethod
    def forward(ctx: Any, key: Any, place: Any, p: float, x: torch.Tensor) -> Any:
        ctx.drop = functools.partial(_in_layout, "dropout", key, place, p)
        return run("dropout", x, key, x, p, out=torch.empty_like(x), **place)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return None, None, None, ctx.drop(grad)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return ctx.drop(tangents[-1])


def _in_layout(op: str, key: Any, place: Any, p: float, x: torch.Tensor) -> Any:
    """Our ops give contiguous results, and PyTorch's keep the order of x's axes in memory."""
    if x.is_contiguous():
        return ops[op](key, x, p, check=False, **place)
    is_real = type(x) is torch.Tensor and not (is_watched() or is_legacy_batchedtensor(x))
    if op == "dropout" and is_real and not x.is_meta:
        return _InOnePass.apply(key, place, p, x)
    return torch.empty_like(x).copy_(ops[op](key, x.contiguous(), p, check=False, **place))


def _by_op(op: str, x: torch.Tensor, p: float, by_channel: bool = False) -> Any:
    if hasattr(x, "placements"):
        from ._dtensor_draws import drop_on_shards  # not every build has torch.distributed

        return drop_on_shards(op, lambda shard: _by_op(op, shard, p, by_channel), x)
    key, place = draw(x)
    if by_channel:
        place = place | {"noise_shape": _channels_of(place.get("shape", x.shape))}
    return _in_layout(op, key, place, p, x)


def _has_size_from_data(x: torch.Tensor) -> bool:
    """Such as that of x[x > 0] in a graph, which cannot be compared with the bounds of a place."""
    return any(isinstance(n, torch.SymInt) and n.node.hint is None for n in x.shape)


def _elements(x: torch.Tensor, p: float) -> Any:
    if _is_plain(x) and (type(x) is torch.Tensor or not _has_size_from_data(x)):
        return _by_op("dropout", x, p)
    if (x.layout is torch.strided or x.is_nested) and x.is_floating_point():
        return torch.native_dropout(x, p, True)[0]
    return _as_pytorch("dropout", x, p, True)


def _channels(x: torch.Tensor, p: float) -> Any:
    if x.ndim < 2 or not x.is_floating_point():
        return _as_pytorch("feature_dropout", x, p, True)
    return x * _elements(x.new_ones(_channels_of(x.shape)), p)


def _alpha_elements(x: torch.Tensor, p: float) -> Any:
    if not _is_plain(x):
        return _as_pytorch("alpha_dropout", x, p, True)
    return _by_op("alpha_dropout", x, p)


def _alpha_channels(x: torch.Tensor, p: float) -> Any:
    if x.ndim < 2 or not _is_plain(x):
        return _as_pytorch("feature_alpha_dropout", x, p, True)
    return _by_op("alpha_dropout", x, p, by_channel=True)


def _dropout(drop: Any, in_place: bool, x: torch.Tensor, p: float, train: bool) -> Any:
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {p:g}")
    if not train or p == 0:
        return x
    return x.copy_(drop(x, p)) if in_place else drop(x, p)


for _name, _drop in {
    "dropout": _elements,
    "feature_dropout": _channels,
    "alpha_dropout": _alpha_elements,
    "feature_alpha_dropout": _alpha_channels,
}.items():
    override(_name, keys=_KEYS)(functools.partial(_dropout, _drop, False))
    override(_name + "_", keys=_KEYS)(functools.partial(_dropout, _drop, True))


@override("dropout", keys=ABOVE_AUTOGRAD)
def _usual_dropout(x: torch.Tensor, p: float, train: bool) -> Any:
    """The same in few steps, for the call that a model makes most."""
    is_usual = train and 0 < p <= 1 and type(x) is torch.Tensor and x.dtype in FLOATS
    if not is_usual or x.layout is not torch.strided or is_watched() or not x.is_contiguous():
        return _dropout(_elements, False, x, p, train)
    key, place = draw_now(x)
    y = None if place else try_shortcut(_registry.ops["dropout"], None, key, x, p, check=False)
    return ops["dropout"](key, x, p, check=False, **place) if y is None else y


def _with_mask(x: torch.Tensor, p: float, generator: Any) -> Any:
    """The mask is the one that `dropout` has."""
    key, place = draw_now(x, generator)
    drop = functools.partial(run, "dropout", x, key, p=p, **place)
    ones = x.new_ones(x.shape, dtype=x.dtype if x.dtype in FLOATS else torch.float32)
    factors = drop(x=ones, out=ones)
    mask = torch.ne(factors, 0, out=torch.empty_like(x, dtype=torch.bool))
    if x.dtype in FLOATS:
        return drop(x=x, out=torch.empty_like(x)), mask
    return x.clone().mul_(factors), mask


@override("native_dropout")
def _native_dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    if train is False or not 0 <= p <= 1:  # no draw, or an error
        return original("native_dropout", "CPU")(x, p, train)
    return _with_mask(x, p, None)


@override("_fused_dropout")
def _fused_dropout(x: torch.Tensor, kept: float, generator: Any = None) -> Any:
    y, mask = _with_mask(x, 1 - kept, generator)
    return y, mask.view(torch.uint8)
