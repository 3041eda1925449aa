"""Opens the libraries that XLA and ONNX Runtime call."""

import ctypes
import functools
from pathlib import Path

from . import _native


def adapter_path(host: str) -> Path:
    return Path(_native.__file__).with_name(f"libsamebits-{host}.so")


@functools.cache
def open_adapter(host: str, option: str) -> ctypes.CDLL:
    """The library then shares the package's plugins and settings, later ones too."""
    if not adapter_path(host).exists():
        raise ImportError(
            f"this samebits was built without its adapter for {host}; "
            f"build it again with the configure option --with-{option}=DIR"
        )
    library = ctypes.CDLL(str(adapter_path(host)))
    library.sb_adapter_use_context(ctypes.c_void_p(_native.CONTEXT))
    return library
