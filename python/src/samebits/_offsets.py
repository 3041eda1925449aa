"""Reads the offsets that an op with a found size gives first."""

import numpy as np

from ._places import place_of


def needed_size(offsets: object) -> int:
    """Room enough for every problem of the batch. It waits for the device."""
    return int(np.max(place_of(offsets).view(offsets)[..., -1].tolist(), initial=0))


def end_of_row(offsets: object, position: tuple[int, ...]) -> int:
    """`position` is a problem's, then the row's in that."""
    return int(place_of(offsets).view(offsets)[..., 1:][position])
