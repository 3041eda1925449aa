"""Tells native/shortcut.c how to see whether a call may skip PyTorch's dispatcher."""

import torch
from torch.utils._device import DeviceContext

from .. import _native
from ._autograd import plan_recording
from ._kernel import places


def _mode_matters(has_device: bool) -> bool:
    """A default device is a mode too, but has no say in a call that has a device."""
    modes = torch.overrides._get_current_function_mode_stack()
    return not (has_device and all(type(mode) is DeviceContext for mode in modes))


def install() -> None:
    answers_when_unwatched = (
        *(torch._C._len_torch_dispatch_stack, 0),
        *(torch._C._are_functorch_transforms_active, False),
        *(torch._C._is_tracing, False),
    )
    _native.set_torch(
        answers_when_unwatched,
        torch._C._is_torch_function_mode_enabled,
        _mode_matters,
        places,
        torch.is_grad_enabled,
        plan_recording,
    )
