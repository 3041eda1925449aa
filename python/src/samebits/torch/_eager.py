"""Eager calls that nothing watches. They skip the dispatcher, which costs more than a small op."""

from collections.abc import Callable
from typing import Any

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._device import DeviceContext

from .._keys import Key
from .._places import Place
from ._kernel import ArgumentError, device_named, place_on

_PLAIN_TENSORS = frozenset([torch.Tensor, torch.nn.Parameter])
_NO_TENSORS = frozenset(
    [int, float, bool, str, type(None), Key, tuple, list, slice, torch.Size, torch.dtype]
)
_CPU = place_on("cpu")
_ELSEWHERE = object()  # meta, or several devices
_places: dict[Any, Any] = {}

General = Callable[[tuple[Any, ...], dict[str, Any], Any, Place | None], Any]
"""Takes a call's arguments, keywords and device, and its place if only autograd needs to see it."""


def _new_place(device: Any) -> Any:
    named = device_named(device)
    place = _ELSEWHERE if named.type == "meta" else place_on(named)
    if named == device or named.type != "cuda":  # the current GPU can change
        _places[device] = place
    return place


def _mode_matters(values: tuple[Any, ...]) -> bool:
    """A default device is a mode too, but has no say beside a tensor."""
    modes = torch.overrides._get_current_function_mode_stack()
    sets_device = all(type(mode) is DeviceContext for mode in modes)
    return not (sets_device and any(type(value) in _PLAIN_TENSORS for value in values))


def with_shortcut(native: Callable[..., Any], general: General) -> Callable[..., Any]:
    """An op's function. Every call and loop in it counts on 256 elements, so it is in one piece."""

    def function(*args: Any, device: Any = None, **keywords: Any) -> Any:
        if (
            is_dynamo_compiling()
            or _len_torch_dispatch_stack()
            or (_is_torch_function_mode_enabled() and _mode_matters((*args, *keywords.values())))
            or _are_functorch_transforms_active()
            or _is_tracing()
            or forward_ad._current_level >= 0
        ):
            return general(args, keywords, device, None)
        place = None if device is None else _places.get(device) or _new_place(device)
        records = False
        for value in (*args, *keywords.values()) if keywords else args:
            if type(value) in _NO_TENSORS:
                continue
            if type(value) not in _PLAIN_TENSORS or value.is_neg():
                return general(args, keywords, device, None)
            own = _CPU if value.is_cpu else _places.get(value.device) or _new_place(value.device)
            place = own if place is None or place is own else _ELSEWHERE
            records = records or value.requires_grad
        if place is _ELSEWHERE or (records and torch.is_grad_enabled()):
            return general(args, keywords, device, None if place is _ELSEWHERE else place)
        keywords["_place"] = place or _CPU
        try:
            return native(*args, **keywords)
        except ValueError as error:
            raise ArgumentError(*error.args) from None

    return function
