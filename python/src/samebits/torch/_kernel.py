"""Runs a call on real tensors, or makes empty results for fake ones."""

from typing import Any

import torch

from .._places import Place, torch_place
from .._registry import ops
from ._schema import Schema, unpack
from ._shapes import empty_results


class ArgumentError(ValueError, RuntimeError):
    """A bad shape, device or value. It is a ValueError as in samebits, and a RuntimeError as in
    PyTorch."""

    __module__ = "samebits.torch"


class _Places(dict[Any, Place | None]):
    """By any spelling of a device. Meta has none."""

    def __missing__(self, spelled: Any) -> Place | None:
        device = torch.device(spelled)
        if device.type == "cuda" and device.index is None:  # the current GPU can change
            return self[torch.cuda.current_device()]
        device = device if device.type == "cuda" else torch.device(device.type)
        return self.setdefault(spelled, None if device.type == "meta" else torch_place(device))


places = _Places({None: torch_place(torch.device("cpu"))})


def device_of(schema: Schema, fields: dict[str, Any]) -> Any:
    """The one device of a call. A call on meta takes its key from anywhere."""
    devices = {name: each.device for name, each in fields.items() if isinstance(each, torch.Tensor)}
    if "device" in fields or not devices:
        asked = torch.device(fields.get("device", "cpu"))
        own = (each for each in devices.values() if asked.index is None and each.type == asked.type)
        devices["the result"] = next(own, asked)
    on_meta = [name for name, each in devices.items() if each.type == "meta"]
    if on_meta and "key" not in on_meta:
        devices.pop("key", None)
    (first, device), *others = devices.items()
    for name, other in others:
        if other != device:
            raise ArgumentError(
                f"{schema.op.name}: {first} is on {device}, but {name} is on {other}; "
                "needs all tensors on the same device"
            )
    return device


def run(schema: Schema, *values: Any, is_fake: bool = False) -> list[torch.Tensor]:
    fields = schema.given(values)
    device = device_of(schema, fields)
    try:
        if is_fake or device.type == "meta":
            return empty_results(schema, fields, device)
        counts = fields.get("counts_bad")
        status = torch.zeros(2, dtype=torch.int64, device=device) if counts else None
        made = ops[schema.op.name](**unpack(schema, fields), status=status, _place=places[device])
    except ValueError as error:
        raise ArgumentError(*error.args) from None
    return [*(made if isinstance(made, tuple) else [made]), *([status] if counts else [])]
