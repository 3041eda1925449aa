"""Puts our losses in the place of PyTorch's, and hands it the calls that are not ours."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from . import _loss_meanings as meanings
from ._aten import ABOVE_AUTOGRAD, aten_op, original, override
from ._kernel import ArgumentError
from ._stream import leaves_process

# The first of these comes before the rules that torch.func has for the losses. The second comes
# before tracers and tensor subclasses, which in inference mode would take a loss apart.
_KEYS = ("FuncTorchDynamicLayerFrontMode", "PythonTLSSnapshot", *ABOVE_AUTOGRAD)
_PLAIN = (Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)

_LOSSES: dict[str, Callable[..., Any]] = {
    "binary_cross_entropy": meanings.binary_cross_entropy,
    "binary_cross_entropy_with_logits": meanings.binary_cross_entropy_with_logits,
    "cross_entropy_loss": meanings.cross_entropy_loss,
    "ctc_loss.IntList": meanings.ctc_loss,
    "ctc_loss.Tensor": meanings.ctc_loss,
    "huber_loss": meanings.huber_loss,
    "kl_div": meanings.kl_div,
    "l1_loss": meanings.l1_loss,
    "mse_loss": meanings.mse_loss,
    "nll_loss": functools.partial(meanings.nll_loss, (1, 2)),
    "nll_loss2d": functools.partial(meanings.nll_loss, (4,)),
    "nll_loss_nd": functools.partial(meanings.nll_loss, range(1, 33)),
    "poisson_nll_loss": meanings.poisson_nll_loss,
    "smooth_l1_loss": meanings.smooth_l1_loss,
}


def _passes_ops_on(x: Any) -> bool:
    """Whether a subclass takes any op. The result of a pending collective does, after a wait."""
    return x.__torch_dispatch__ is Tensor.__torch_dispatch__ or hasattr(x, "trigger_wait")


def _are_ours(args: tuple[Any, ...], is_ctc: bool) -> bool:
    """Whether our ops can take all tensors. Those of CTC may come from any device."""
    device = args[0].device
    for each in args:
        if not isinstance(each, Tensor):
            continue
        if type(each) not in _PLAIN and not _passes_ops_on(each):
            return False
        if each.layout is not torch.strided or each.is_nested or not (each.is_cpu or each.is_cuda):
            return False
        is_apart = each.device != device and not is_ctc
        if is_apart and not any(x.is_cpu and x.ndim == 0 for x in (each, args[0])):
            return False
    return True


def our_loss(name: str, *args: Any, **options: Any) -> Any:
    """Our loss, or None. After a bad value on the CPU, PyTorch's kernel raises its own error."""
    try:
        return _LOSSES[name](*args, **options)
    except ArgumentError:
        if not args[0].is_cpu:
            raise
    return None


def _serve(name: str, key: str, keyset: Any, *args: Any, **options: Any) -> Any:
    loss = None
    if leaves_process():  # an exported program must run without samebits
        pass
    elif _are_ours(args, name[:3] == "ctc"):
        loss = our_loss(name, *args, **options)
    elif any(hasattr(each, "placements") for each in args):
        from ._dtensor_losses import on_dtensors  # not every build has torch.distributed

        by_rows = functools.partial(our_loss, name) if name.startswith(("cross", "nll")) else None
        return on_dtensors(aten_op(name), by_rows, args, options)
    return original(name, key, keyset)(*args, **options) if loss is None else loss


for _name in _LOSSES:
    for _key in _KEYS:
        override(_name, keys=(_key,), with_keyset=True)(functools.partial(_serve, _name, _key))
