"""Calls libsamebits as a C host does, through none of the package's code."""

import ctypes
from ctypes import POINTER, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

import samebits

INT, FLOAT, TENSOR, SIZES = 1, 3, 4, 6
DLPACK_CPU, DLPACK_CODES = 1, {"i": 0, "u": 1, "f": 2, "b": 6}

library = ctypes.CDLL(str(Path(samebits.__file__).with_name("libsamebits.so.0")))
library.sb_last_error.restype = c_char_p


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", POINTER(ctypes.c_ssize_t)),
        ("strides_and_offset", c_int64 * 2),
    )


class Value(Structure):
    _fields_ = (("kind", c_int32), ("flags", c_int32), ("word", c_int64), ("count", c_size_t))


class Call(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("args", POINTER(Value)),
        ("arg_count", c_size_t),
        ("outputs", POINTER(Value)),
        ("output_count", c_size_t),
        ("key", c_int32 * 4),
        ("keys", c_void_p),
        ("region_to_interrupt_data", c_int64 * 8),
        ("check", c_int64),
        ("later_fields", c_int64 * 32),
    )


def succeed(code):
    assert code == 0, library.sb_last_error()


def value_of(argument, kept):
    if argument is None or isinstance(argument, int):
        return Value() if argument is None else Value(INT, 0, argument)
    if isinstance(argument, float):
        return Value(FLOAT, 0, np.float64(argument).view(np.int64))
    if isinstance(argument, tuple):
        kept.append((c_int64 * len(argument))(*argument))
        return Value(SIZES, 0, ctypes.addressof(kept[-1]), len(argument))
    assert argument.flags.c_contiguous
    dtype = DLPACK_CODES[argument.dtype.kind], 8 * argument.itemsize, 1, 0
    shape = argument.ctypes.shape_as(ctypes.c_ssize_t)
    kept.append(Tensor(argument.ctypes.data, (DLPACK_CPU, 0), argument.ndim, dtype, shape))
    return Value(TENSOR, 0, ctypes.addressof(kept[-1]))


def run(name, version, keys, args, outputs):
    """Fills the outputs. Both lists follow the descriptor, with None for what is left out."""
    context, op, kept = c_void_p(), c_void_p(), []
    lists = [
        (Value * len(each))(*(value_of(item, kept) for item in each)) for each in (args, outputs)
    ]
    call = Call(ctypes.sizeof(Call), lists[0], len(args), lists[1], len(outputs))
    call.keys = value_of(keys, kept).word
    succeed(library.sb_context_create(byref(context)))
    try:
        succeed(library.sb_find_op(context, name.encode(), version, byref(op)))
        succeed(library.sb_run(context, op, byref(call)))
    finally:
        library.sb_context_destroy(context)
