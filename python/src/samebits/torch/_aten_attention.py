"""PyTorch's attention with dropout. A call without dropout goes to PyTorch's own kernels."""

import math
from functools import partial
from typing import Any

import torch

from ._aten import ABOVE_AUTOGRAD, aten_op, original, override
from ._attention_blocks import Options
from ._attention_op import attend
from ._stream import draw, leaves_process

SDPA = "scaled_dot_product_attention"
TORCH_FUNC = "FuncTorchDynamicLayerFrontMode"


def _attend(q: Any, k: Any, v: Any, bias: Any, p: float, scale: float, diagonal: int) -> Any:
    shape = *q.shape[:-1], k.shape[-2]
    key, place = draw(q, shape)
    if 0 in shape:  # nothing to compute, but each input has a gradient
        return (q @ k.mT if bias is None else q @ k.mT + bias.to(q.dtype)) @ v
    start = [each.start for each in place["at"]] if place else [0] * q.ndim
    options = Options(
        key, place.get("origin"), p, scale, diagonal, place.get("shape", shape), start
    )
    return attend(q, k, v, bias, options)


def _attention(
    q: Any, k: Any, v: Any, mask: Any, p: float, scale: float | None, diagonal: int
) -> Any:
    """q, k and v have the same leading axes. Query i sees the keys up to i + diagonal."""
    if mask is not None:
        mask = mask[(None,) * (q.ndim - mask.ndim)]
        if mask.dtype == torch.bool:
            mask = torch.zeros_like(mask, dtype=q.dtype).masked_fill(~mask, -math.inf)
    scale = 1 / math.sqrt(q.shape[-1] or 1) if scale is None else scale
    if hasattr(q, "placements"):
        from ._dtensor_draws import attend_on_shards  # not every build has torch.distributed

        return attend_on_shards(
            partial(_attend, p=p, scale=scale, diagonal=diagonal), q, k, v, mask
        )
    return _attend(q, k, v, mask, p, scale, diagonal)


def _fits(shape: Any, full: Any) -> bool:
    pairs = zip(reversed(shape), reversed(full), strict=False)
    return len(shape) <= len(full) and all(a == b or a == 1 for a, b in pairs)


def aligned(q: Any, k: Any, v: Any, mask: Any, is_grouped: bool) -> Any:
    """q, k and v with the same leading axes. None for a wrong call, and for one whose values have
    axes that its weights lack."""
    if min(q.ndim, k.ndim, v.ndim) < (3 if is_grouped else 2) or not q.is_floating_point():
        return None
    if any(x.dtype != q.dtype or x.device != q.device for x in (k, v)):
        return None
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        return None
    if is_grouped:
        if any(not x.shape[-3] or q.shape[-3] % x.shape[-3] for x in (k, v)):
            return None
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    batch = q.shape[:-2]
    if not batch == k.shape[:-2] == v.shape[:-2]:
        batch = torch.broadcast_tensors(q[..., :0, :0], k[..., :0, :0])[0].shape[:-2]
        if not _fits(v.shape[:-2], batch):
            return None
        q, k, v = (x.expand(*batch, -1, -1) for x in (q, k, v))
    if mask is not None and (
        mask.dtype not in (torch.bool, torch.float32, q.dtype)
        or mask.device != q.device
        or not _fits(mask.shape, (*batch, q.shape[-2], k.shape[-2]))
    ):
        return None
    return q, k, v


def _public(
    theirs: Any,
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """What we leave to PyTorch raises there, or comes back through its `dropout`."""
    has_two_masks = is_causal and mask is not None  # which PyTorch takes only on a GPU
    is_served = 0 < p <= 1 and (q.is_cuda or (q.is_cpu and not has_two_masks)) and not q.is_nested
    if is_served and not leaves_process() and (inputs := aligned(q, k, v, mask, enable_gqa)):
        q, k, v = inputs
        return _attention(q, k, v, mask, p, scale, 0 if is_causal else k.shape[-2])
    return theirs(q, k, v, mask, p, is_causal, scale=scale, enable_gqa=enable_gqa)


@override(SDPA, keys=ABOVE_AUTOGRAD)
def _below_autocast(*args: Any, **keywords: Any) -> Any:
    return _public(original(SDPA, "CPU"), *args, **keywords)  # one kernel for all devices


def autocast(x: Any) -> Any:
    is_cast = torch.is_tensor(x) and x.is_floating_point() and x.dtype != torch.float64
    if is_cast and not x.is_meta and torch.is_autocast_enabled(x.device.type):
        return x.to(torch.get_autocast_dtype(x.device.type))
    return x


@override(SDPA, keys=(TORCH_FUNC,), with_keyset=True)
def _above_torch_func(keyset: Any, *args: Any, **keywords: Any) -> Any:
    """vmap would take the call apart before it came to the keys of autograd."""
    return _public(original(SDPA, TORCH_FUNC, keyset), *map(autocast, args), **keywords)


def _named(name: str, args: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    names = (each.name for each in aten_op(name)._schema.arguments)
    return dict(zip(names, args, strict=False)) | keywords


def _refusal(name: str) -> Exception:
    return NotImplementedError(
        f"aten::{name}: samebits cannot draw the dropout inside this kernel; needs a dropout of 0, "
        "or scaled_dot_product_attention or an RNN module on plain tensors"
    )


def _fused(name: str, given: dict[str, Any], theirs: Any) -> Any:
    """A fused kernel that is called by name, as causal_lower_right does. Its other results do not
    depend on the mask, so they come from a call without dropout."""
    unserved = "cu_seqlens_q", "seqlen_k", "window_size", "return_debug_mask"
    if any(given.get(each) is not None and given[each] is not False for each in unserved):
        raise _refusal(name)
    with torch.no_grad():
        _, *others = theirs(**given | {"dropout_p": 0.0})
    heads = 2 if name == "_efficient_attention_forward" else 1
    q, k, v = (given[each].transpose(1, heads) for each in ("query", "key", "value"))
    mask, causality = given.get("attn_bias", given.get("bias")), given.get("custom_mask_type")
    if given.get("is_causal"):
        causality = 2 if "flash" in name else 1
    diagonal = [k.shape[2], 0, k.shape[2] - q.shape[2]][causality or 0]  # none, top, bottom
    q, k, v = aligned(q, k, v, None, q.shape[1] != k.shape[1])
    out = _attention(q, k, v, mask, given["dropout_p"], given.get("scale"), diagonal)
    return out.transpose(1, heads), *others


def _guard(name: str, key: str, index: int, keyset: Any, *args: Any, **keywords: Any) -> Any:
    """args[index] is the probability of dropout."""
    theirs = original(name, key, keyset)
    if len(args) <= index or not args[index]:
        return theirs(*args, **keywords)
    given = _named(name, args, keywords)
    if name in _SERVED:
        return _fused(name, given, theirs)
    if given.get("train", True) and given.get("num_layers") != 1:
        raise _refusal(name)
    return theirs(*args, **keywords)


_SERVED = (
    "_scaled_dot_product_flash_attention",
    "_scaled_dot_product_efficient_attention",
    "_efficient_attention_forward",
)
# Each guard costs a call without dropout some time, so only the innermost ops have one.
_GUARDED = {
    "AutogradCUDA": _SERVED,
    "CUDA": (
        "_flash_attention_backward",  # it lacks the mask of a forward pass that we served
        "_efficient_attention_backward",
        "_efficient_attention_forward",
        "_flash_attention_forward",
        "_flash_attention_forward.quantized",
        "_flash_attention_forward_no_dropout_inplace",
        "_cudnn_attention_forward",
        "_triton_scaled_dot_attention",
        "_cudnn_init_dropout_state",
        "_cudnn_rnn",
        "miopen_rnn",
    ),
    "MPS": ("_scaled_dot_product_attention_math_for_mps", "_lstm_mps"),
}
for _key, _names in _GUARDED.items():
    for _name in _names:
        try:
            _arguments = [each.name for each in aten_op(_name)._schema.arguments]
        except AttributeError:  # this version of PyTorch lacks the op
            continue
        _index = _arguments.index("dropout_p" if "dropout_p" in _arguments else "dropout")
        override(_name, keys=(_key,), with_keyset=True)(partial(_guard, _name, _key, _index))
