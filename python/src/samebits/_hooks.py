"""Hands the extension the parts of a call that are written in Python."""

import numpy as np

from . import _native
from ._bad_values import report_bad_values
from ._dtypes import known_types, type_of
from ._lists import host_array
from ._offsets import needed_size
from ._places import HOST, place_of


def install() -> None:
    """The order is that of `python_hooks` in native.h."""
    _native.set_hooks(
        np.ndarray,
        np.generic,
        known_types,
        type_of,
        host_array,
        HOST,
        place_of,
        report_bad_values,
        needed_size,
    )
