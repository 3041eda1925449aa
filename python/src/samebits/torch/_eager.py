"""Eager calls that nothing watches. They skip the dispatcher, which costs more than a small op."""

from typing import Any

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad

from .._keys import Key
from .._places import Place
from ._kernel import device_named, place_on

_PLAIN_TENSORS = frozenset([torch.Tensor, torch.nn.Parameter])
_NO_TENSORS = frozenset(
    [int, float, bool, str, type(None), Key, tuple, list, slice, torch.Size, torch.dtype]
)
_CPU = torch.device("cpu")
_places: dict[Any, Place] = {}


def survey(values: tuple[Any, ...], device: Any) -> tuple[Place | None, bool]:
    """The call's place, or None if it needs the dispatcher; and whether autograd records it."""
    if (
        _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or forward_ad._current_level >= 0
    ):
        return None, False
    device, records = device if device is None else device_named(device), False
    for value in values:
        kind = type(value)
        if kind in _NO_TENSORS:
            continue
        if kind not in _PLAIN_TENSORS or value.is_neg():
            return None, False
        if device is None:
            device = value.device
        elif device != value.device:
            return None, False
        records = records or value.requires_grad
    place = _places.get(device)
    if place is None and (device or _CPU).type != "meta":
        place = _places[device] = place_on(device or _CPU)
    return place, records and torch.is_grad_enabled()
