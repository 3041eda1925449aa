"""Hands the extension the parts of a call that are written in Python."""

from typing import Any

import numpy as np

from . import _native
from ._dtypes import known_types, type_of
from ._host_arrays import array_of_list
from ._places import HOST, place_of


def _needed_size(offsets: Any) -> int:
    """Room enough for every problem of an op with a found size. It waits for the device."""
    array = offsets if hasattr(offsets, "tolist") else place_of(offsets).from_dlpack(offsets)
    return int(np.max(array[..., -1].tolist(), initial=0))


def install() -> None:
    """The order is that of `python_hooks` in native.h."""
    _native.set_hooks(
        np.ndarray, np.generic, known_types, type_of, array_of_list, HOST, place_of, _needed_size
    )
