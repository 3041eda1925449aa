"""What the peers that are C libraries share."""

import ctypes
from typing import Any

REAL_TYPES = {"float32": ctypes.c_float, "float64": ctypes.c_double}


def load(name: str, *paths: str) -> ctypes.CDLL:
    for path in paths:
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    raise ModuleNotFoundError(f"none of {paths} loads", name=name)


def call(function: Any, *args: object) -> None:
    if status := function(*args):
        raise RuntimeError(f"{function.__name__} returned {status}")
