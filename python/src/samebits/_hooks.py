"""Hands the extension the parts of a call that are written in Python."""

from typing import Any

import numpy as np

from . import _native
from ._dtypes import known_types, type_of
from ._host_arrays import array_of_list
from ._offsets import needed_size
from ._places import HOST, place_of


def _report_bad_values(*found: Any) -> ValueError:
    from ._bad_values import report_bad_values  # most processes never need it

    return report_bad_values(*found)


def install() -> None:
    """The order is that of `python_hooks` in native.h."""
    _native.set_hooks(
        np.ndarray,
        np.generic,
        known_types,
        type_of,
        array_of_list,
        HOST,
        place_of,
        _report_bad_values,
        needed_size,
    )
