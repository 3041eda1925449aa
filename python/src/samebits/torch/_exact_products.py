"""Matrix products and convolutions under exact=True."""

import itertools
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._aten_fills import run
from ._convolution import convolution, convolution_backward
from ._exact import compose, native, serve, widened
from ._exact_arithmetic import multiply_add

serve("convolution")(convolution)
serve("convolution_backward")(convolution_backward)
serve("_convolution", "_convolution.deprecated")(lambda *args: convolution(*args[:9]))


def _product(rank: int, a: Tensor, b: Tensor, bias: Any = None, **options: Any) -> Any:
    """Attention that a model writes out is batched. In one chain, masked keys change no bit."""
    is_alike = a.ndim == b.ndim == rank and a.shape[:-2] == b.shape[:-2] and a.dtype == b.dtype
    if not is_alike or a.shape[-1] != b.shape[-2] or a.is_cpu != b.is_cpu:
        return native("mm" if rank == 2 else "bmm")(a, b)  # which raises
    return run("matmul", a, a, b, bias, single_chain=rank == 3, **options)


@serve("mm")
def _mm(a: Tensor, b: Tensor) -> Any:
    return _product(2, a, b)


@serve("bmm")
def _bmm(a: Tensor, b: Tensor) -> Any:
    return _product(3, a, b)


def _added(rank: int, x: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any) -> Any:
    if x.dtype != a.dtype:
        raise RuntimeError(
            f"self and mat1 must have the same dtype, but got {x.dtype} and {a.dtype}"
        )
    if beta == alpha == 1 and x.shape == b.shape[-1:]:
        return _product(rank, a, b, x)
    product = _product(rank, a, b, dtype=torch.promote_types(a.dtype, torch.float32))
    addend = widened(x).expand(product.shape) * beta if beta else 0.0  # even a NaN is left out
    return multiply_add(product, a.dtype, b=alpha, addend=addend)


def _addbmm(x: Tensor, a: Tensor, b: Tensor, *factors: Any) -> Any:
    if not a.ndim == b.ndim == 3 or (len(a), a.shape[2]) != b.shape[:2]:
        return native("addbmm")(x, a, b)  # which raises
    return _added(2, x, a.transpose(0, 1).flatten(1), b.flatten(0, 1), *factors)


def _addmv(x: Tensor, a: Tensor, b: Tensor, *factors: Any) -> Any:
    return _added(2, x.unsqueeze(-1), a, b.unsqueeze(-1), *factors).squeeze(-1)


def _if_floats(name: str, ours: Any, *tensors: Tensor, beta: Any = 1, alpha: Any = 1) -> Any:
    if tensors[1].is_floating_point():
        return ours(*tensors, beta, alpha)
    return native(name)(*tensors, beta=beta, alpha=alpha)


_SUMS = {"addmm": partial(_added, 2), "baddbmm": partial(_added, 3)}
for _name, _ours in (_SUMS | {"addbmm": _addbmm, "addmv": _addmv}).items():
    serve(_name)(partial(_if_floats, _name, _ours))


@serve("mv")
def _mv(a: Tensor, b: Tensor) -> Any:
    return _product(2, a, b.unsqueeze(-1)).squeeze(-1)


@serve("dot", "vdot")
def _dot(a: Tensor, b: Tensor) -> Any:
    return _product(2, a.unsqueeze(0), b.unsqueeze(-1)).view(())


@serve("_grouped_mm")
def _grouped_mm(a: Tensor, b: Tensor, ends: Any = None, bias: Any = None, dtype: Any = None) -> Any:
    """The product of a mixture of experts. `ends` cut the operands of two axes into groups."""
    is_cut = ends is not None
    if bias is not None or dtype not in (None, a.dtype) or is_cut == (a.ndim == b.ndim == 3):
        raise RuntimeError("_grouped_mm: needs offs just for 2D inputs, no bias and one dtype")
    if not is_cut:
        return _bmm(a, b)
    groups = enumerate(itertools.starmap(slice, itertools.pairwise([0, *ends.tolist()])))
    if a.ndim == b.ndim:
        return torch.stack([_mm(a[:, own], b[own]) for _, own in groups])
    out = a.new_zeros(a.shape[-2], b.shape[-1])
    for i, own in groups:
        if a.ndim == 2:
            out[own] = _mm(a[own], b[i])
        else:
            out[:, own] = _mm(a[i], b[:, own])
    return out


def _as_matrix(x: Tensor) -> Tensor:
    return x.reshape(x.shape[:-1].numel(), x.shape[-1])


@compose("matmul")
def _matmul(a: Tensor, b: Tensor) -> Any:
    """PyTorch would choose between mm and bmm by the strides, and so by the batch size."""
    if a.ndim > 2 and b.ndim == 2 and not a.is_nested:
        return torch.ops.aten._unsafe_view(_as_matrix(a).mm(b), (*a.shape[:-1], b.shape[1]))
    return torch.ops.aten.matmul.default._op_dk(_COMPOSITE, a, b)


@compose("linear")
def _linear(x: Tensor, weight: Tensor, bias: Any = None) -> Any:
    """Likewise, it would choose whether to round before adding the bias."""
    if x.ndim > 2 and weight.ndim == 2 and getattr(bias, "ndim", 0) == 1 and not x.is_nested:
        flat = torch.addmm(bias, _as_matrix(x), weight.t())
        return torch.ops.aten._unsafe_view(flat, (*x.shape[:-1], weight.shape[0]))
    return torch.ops.aten.linear.default._op_dk(_COMPOSITE, x, weight, bias)


_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
