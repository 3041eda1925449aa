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
_places: dict[Any, Place] = {}


def _new_place(device: Any) -> Place | None:
    named = device_named("cpu" if device is None else device)
    if named.type == "meta":
        return None
    _places[named] = place = place_on(named)
    if named.type == "cpu":  # what "cuda" means can change
        _places[device] = place
    return place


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
    records, found = False, None
    for value in values:
        if type(value) in _NO_TENSORS:
            continue
        if type(value) not in _PLAIN_TENSORS or value.is_neg():
            return None, False
        if found is None:
            found = value.device
        elif found != value.device:
            return None, False
        records = records or value.requires_grad
    wanted = found if device is None else device
    place = _places.get(wanted) or _new_place(wanted)
    if found is not None and wanted is not found and place is not _places.get(found):
        return None, False
    return place, records and torch.is_grad_enabled()
