"""Eager calls that nothing watches skip the dispatcher, which costs more than a small op."""

from collections.abc import Callable
from typing import Any, NamedTuple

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
from .._native import try_shortcut
from .._places import Place
from ._kernel import ArgumentError, device_named, place_on

General = Callable[[tuple[Any, ...], dict[str, Any], Any, Place | None], Any]
"""Takes a call's arguments, keywords and device, and its place if only autograd needs to see it."""


class _Places(dict[Any, Place | None]):
    """By any spelling of a device. Meta has none."""

    def __missing__(self, device: Any) -> Place | None:
        named = device_named(device)
        place = None if named.type == "meta" else place_on(named)
        if named == device or named.type != "cuda":  # the current GPU can change
            self[device] = place
        return place


class _Settings(NamedTuple):
    """In the order that native/shortcut.c reads."""

    no_tensors: frozenset[type] = frozenset(
        [int, float, bool, str, type(None), Key, tuple, list, slice, torch.Size, torch.dtype]
    )
    plain_tensors: frozenset[type] = frozenset([torch.Tensor, torch.nn.Parameter])
    places: _Places = _Places()
    host: Place = place_on("cpu")
    is_grad_enabled: Callable[[], bool] = torch.is_grad_enabled


_SETTINGS = _Settings()


def _mode_matters(values: tuple[Any, ...]) -> bool:
    """A default device is a mode too, but has no say beside a tensor."""
    modes = torch.overrides._get_current_function_mode_stack()
    sets_device = all(type(mode) is DeviceContext for mode in modes)
    return not (sets_device and any(type(value) in _SETTINGS.plain_tensors for value in values))


def with_shortcut(native: Callable[..., Any], general: General) -> Callable[..., Any]:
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
        try:
            return try_shortcut(_SETTINGS, native, general, args, keywords, device)
        except ValueError as error:
            raise ArgumentError(*error.args) from None

    return function
