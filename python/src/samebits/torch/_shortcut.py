"""Tells native/shortcut.c how to see whether a call may skip PyTorch's dispatcher."""

import functools
from typing import Any

import torch
from torch.utils._device import DeviceContext

from .. import _native
from .._places import Place
from ._autograd import plan_recording
from ._kernel import device_named, place_on


class _Places(dict[Any, Place | None]):
    """By any spelling of a device. Meta has none."""

    def __missing__(self, device: Any) -> Place | None:
        named = device_named(device)
        place = None if named.type == "meta" else place_on(named)
        if named.type != "cuda" or torch.device(device) == named:  # the current GPU can change
            self[device] = place
        return place


def _mode_matters(has_device: bool) -> bool:
    """A default device is a mode too, but has no say in a call that has a device."""
    modes = torch.overrides._get_current_function_mode_stack()
    return not (has_device and all(type(mode) is DeviceContext for mode in modes))


def install() -> None:
    answers_when_unwatched = (
        *(torch._C._len_torch_dispatch_stack, 0),
        *(torch._C._are_functorch_transforms_active, False),
        *(torch._C._is_tracing, False),
        *(functools.partial(getattr, torch.autograd.forward_ad, "_current_level"), -1),
    )
    _native.set_torch(
        torch.Tensor,
        torch.nn.Parameter,
        answers_when_unwatched,
        torch._C._is_torch_function_mode_enabled,
        _mode_matters,
        _Places({None: place_on("cpu")}),
        torch.is_grad_enabled,
        torch._C._increment_version,
        plan_recording,
    )
