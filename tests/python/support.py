"""What the tests share: valid calls of any op, and each framework's tensors."""

import functools
from pathlib import Path

import numpy as np
import pytest

import samebits as sb
from samebits._descriptors import Form, OpFlag, ParamFlag, Precision, Role

ROOT = Path(__file__).parents[2]
BUILD = Path(sb.__file__).parents[2]
"""The build folder, where the package has not left it."""
ROWS, COLUMNS = 5, 12
LABEL, OFFSETS = 1, 2  # kinds of examples
OPS = list(sb.descriptors)


def op_id(op):
    return f"{op.name}-v{op.version}"


def assert_same_bits(got, expected):
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_same_bits(*pair)
        return
    got, expected = to_numpy(got), to_numpy(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert got.tobytes() == expected.tobytes()


def _example_tensor(op, param, space, rng):
    low, high = (0, COLUMNS - 1) if param.example.kind == LABEL else param.example[:2]
    if param.role == Role.EDGES:
        return np.linspace(low, high, COLUMNS + 1, dtype=np.float32)
    axes = (param.example.axes or (param.axes or "").replace(",", " ")).split()
    rows = space[:-1] if OpFlag.JOINT in op.flags else space
    outer = () if ParamFlag.SHARED in param.flags else rows
    values = rng.uniform(low, high, (*outer, *(int(a) if a.isdigit() else COLUMNS for a in axes)))
    if param.example.kind == OFFSETS:
        values.sort()
        values[..., 0], values[..., -1] = low, high
    integral = param.precision == Precision.INT64 and ParamFlag.COPIED not in param.flags
    return np.asarray(values, np.int32 if integral else np.float32)


def example(op, example_set=2):
    """The keywords of a valid call with NumPy tensors wherever it takes one."""
    rng = np.random.default_rng(1)
    space = (ROWS, COLUMNS) if op.form in (Form.ELEMENTS, Form.TERMS) else (ROWS,)
    inputs = [param for param in op.params if param.role == Role.INPUT]
    call = {"version": op.version}
    if OpFlag.KEYED in op.flags:
        call["keys" if op.form == Form.KEYS else "key"] = sb.key(3).split(ROWS)
    elif inputs and all(ParamFlag.SHARED in param.flags for param in inputs):
        space = ()
    if op.takes_shape and OpFlag.COUNTS_SHAPE not in op.flags:
        call["shape"] = space
    for param in op.params:
        if param.example.sets not in (0, example_set):
            continue
        if param.role == Role.COUNT:
            call[param.name] = (op.form == Form.SHAPED and int(param.example.high)) or COLUMNS
        elif param.role == Role.SIZES:
            call[param.name] = tuple(map(int, param.example.axes.split()))
        elif param.role == Role.GRADIENT:
            call[param.name] = True
        elif param.role in (Role.FLAG, Role.CHOICE, Role.REDUCTION, Role.AXIS):
            assert ParamFlag.REQUIRED not in param.flags
        else:
            call[param.name] = _example_tensor(op, param, space, rng)
    return call


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def split_example(op):
    """The tensors of the op's example, and its other arguments."""
    call = example(op)
    if op.default_type == "bfloat16":  # which ONNX Runtime cannot hand to NumPy
        call["dtype"] = "float16"
    tensors = {name: value for name, value in call.items() if isinstance(value, np.ndarray)}
    return tensors, {name: value for name, value in call.items() if name not in tensors}


def to_numpy(tensor):
    package = type(tensor).__module__.partition(".")[0]
    if package == "cupy":
        return tensor.get()
    if package != "torch":
        return np.asarray(tensor)
    import torch

    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(pytest.importorskip("ml_dtypes").bfloat16)
    return tensor.numpy()


def need_cuda():
    if not any(backend.name == "cuda" and backend.available for backend in sb.backends()):
        pytest.skip("the CUDA backend is not available")


def torch_on(device):
    if device == "cuda":
        need_cuda()
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return torch


def converter(place):
    """The function that copies a NumPy array to a place such as "torch-cuda"; or skips."""
    framework, device = place.split("-")
    if framework == "torch":
        return functools.partial(torch_on(device).tensor, device=device)
    if device == "cuda":
        need_cuda()
    if framework == "cupy":
        return pytest.importorskip("cupy").asarray
    jax = pytest.importorskip("jax")
    try:
        return functools.partial(jax.device_put, device=jax.devices(device)[0])
    except RuntimeError:
        pytest.skip("JAX has no GPU")


class Producer:
    """A tensor that speaks DLPack and nothing else."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


class LegacyProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)
