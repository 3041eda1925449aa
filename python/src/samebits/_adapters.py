"""What the frameworks' modules share: their libraries in C, and their functions' signatures."""

import ctypes
import functools
import inspect
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from . import _native


def adapter_path(host: str) -> Path:
    return Path(_native.__file__).with_name(f"libsamebits-{host}.so")


@functools.cache
def open_adapter(host: str, option: str) -> ctypes.CDLL:
    """Loads an adapter's library, and makes it share this package's plugins and settings."""
    if not adapter_path(host).exists():
        raise ImportError(
            f"this samebits was built without its adapter for {host}; "
            f"build it again with the configure option --with-{option}=DIR"
        )
    library = ctypes.CDLL(str(adapter_path(host)))
    library.sb_adapter_use_context(ctypes.c_void_p(_native.CONTEXT))
    return library


def describe_like(
    function: Any,
    plain: Callable[..., Any],
    module: str,
    placement: str,
    lacks: Collection[str] = (),
    most: int = sys.maxsize,
) -> None:
    """Gives a framework's function the name, help and signature of the plain function.

    `check` defaults to None, the arguments in `lacks` are left out, and `placement` names a new
    last argument, such as `device`. Only the first `most` arguments may be given by position.
    """
    own = inspect.signature(plain).parameters
    kept = [
        each.replace(default=None) if name == "check" else each
        for name, each in own.items()
        if name not in lacks
    ]
    kept[most:] = [each.replace(kind=each.KEYWORD_ONLY) for each in kept[most:]]
    function.__signature__ = inspect.Signature([*kept, own["status"].replace(name=placement)])
    function.__name__ = function.__qualname__ = plain.__name__
    function.__doc__, function.__module__ = plain.__doc__, module
