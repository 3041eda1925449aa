"""A call as one XLA custom call. adapters/xla.c reads its attributes."""

from typing import Any

import jax
import numpy as np

from .._adapters import open_adapter
from .._descriptors import Form
from .._dtypes import known_types, numpy_dtype
from .._tracing import Scalar
from ._call import Call, Tensors

_FORMS_WITHOUT_WORKSPACE = (Form.ELEMENTS, Form.KEYS)

_library = open_adapter("xla", "jax")
for _target, _platform, _handler in [
    ("samebits", "cpu", _library.sb_xla_cpu),
    ("samebits", "CUDA", _library.sb_xla_cuda),
    ("samebits_capturable", "cpu", _library.sb_xla_cpu),
    ("samebits_capturable", "CUDA", _library.sb_xla_cuda_capturable),
]:
    jax.ffi.register_ffi_target(_target, jax.ffi.pycapsule(_handler), platform=_platform)


def _attribute(value: Scalar) -> Any:
    """A number goes in an array, which JAX neither narrows nor compares by value alone."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return np.array(value, np.int64)
    return np.array(
        [value],
        np.float64 if isinstance(value, float) else np.uint64 if value >> 63 > 0 else np.int64,
    )


def custom_call(call: Call, tensors: Tensors) -> Tensors:
    """The results by name. A status among the tensors comes back with its new count."""
    names = list(tensors)
    results = {
        name: jax.ShapeDtypeStruct(shape, numpy_dtype(known_types[dtype]))
        for name, (shape, dtype) in call.results.items()
    }
    aliases = {}
    if "status" in tensors:
        aliases[names.index("status")] = len(results)
        results["status"] = jax.ShapeDtypeStruct((2,), np.int64)
    arguments = {**call.scalars, **(call.region.lists() if call.region else {})}
    target = "samebits_capturable" if call.op.form in _FORMS_WITHOUT_WORKSPACE else "samebits"
    made = jax.ffi.ffi_call(target, list(results.values()), input_output_aliases=aliases)(
        *tensors.values(),
        op_name=call.op.name,
        version=np.int64(call.op.version),
        input_names=" ".join(names),
        weak_names=" ".join(call.weak),
        output_names=" ".join(call.results),
        **{name: _attribute(value) for name, value in arguments.items()},
    )
    return dict(zip(results, made, strict=True))
