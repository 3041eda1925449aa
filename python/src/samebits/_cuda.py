"""What the frameworks do not offer, through CUDA's driver."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

_RELAXED = 2  # CU_STREAM_CAPTURE_MODE_RELAXED


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *args: object) -> None:
    if code := getattr(_driver(), function)(*args):
        raise RuntimeError(f"{function} failed with CUDA driver error {code}")


@contextlib.contextmanager
def relaxed_capture() -> Iterator[None]:
    """Inside, this thread may allocate memory although a graph is being captured."""
    mode = ctypes.c_int(_RELAXED)
    _call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
    try:
        yield
    finally:
        _call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))


def wait_for_default_stream(ordinal: int) -> None:
    """Waits for the legacy default stream, for a framework such as JAX that has no streams."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxPushCurrent_v2", context)
    try:
        _call("cuStreamSynchronize", None)
    finally:
        _call("cuCtxPopCurrent_v2", ctypes.byref(context))
        _call("cuDevicePrimaryCtxRelease_v2", device)
