"""Waits for the GPU through CUDA's driver, for a framework such as JAX that has no streams."""

import ctypes
import functools


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *args: object) -> None:
    if code := getattr(_driver(), function)(*args):
        raise RuntimeError(f"{function} failed with CUDA driver error {code}")


def wait_for_default_stream(ordinal: int) -> None:
    """Returns when the device's legacy default stream has finished its work."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxPushCurrent_v2", context)
    try:
        _call("cuStreamSynchronize", None)
    finally:
        _call("cuCtxPopCurrent_v2", ctypes.byref(context))
        _call("cuDevicePrimaryCtxRelease_v2", device)
