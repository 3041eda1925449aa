"""A place is one framework on one device: it exports tensors, allocates, and knows its stream.

A framework is imported only once one of its tensors has been seen.
"""

import functools
import importlib
import importlib.util
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cuda import wait_for_default_stream
from ._dtypes import numpy_dtype, type_of
from ._host_arrays import is_array_like, plain_array
from ._native import TYPE_NAMES, set_torch_tensors

_DLPACK_HOST_DEVICES = (1, 3)  # plain and pinned memory
_DLPACK_CUDA_DEVICES = (2, 13)  # plain and managed memory
_DLPACK_DEFAULT_STREAM = 1


class Place(ABC):
    """Places are cached for ever, so the extension holds no reference to them."""

    on_device = False
    from_dlpack: Callable[[Any], Any] = staticmethod(np.from_dlpack)
    exchanges = False
    """Whether the extension reads tensors and the stream through PyTorch's DLPack functions."""

    @abstractmethod
    def allocator(self, shape: tuple[int, ...], type_number: int) -> Callable[[], Any]:
        """Makes a new tensor that a kernel may write, always with the same strides."""

    def export(self, tensor: Any, written: bool, consumer: "Place") -> object:
        """What the extension can hold, ready for use on the consumer's stream."""
        stream = (consumer.stream() or _DLPACK_DEFAULT_STREAM) if self.on_device else None
        try:
            capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1
            return tensor.__dlpack__(stream=stream) if stream else tensor.__dlpack__()
        if written and "dltensor_versioned" not in repr(capsule):  # as of a wrapped JAX array
            raise ValueError("got a tensor that may be immutable; needs a writable one")
        return capsule

    def refuse_tracked(self, tensor: Any, written: bool) -> None:  # noqa: B027
        """Raises ValueError if the framework would want a derivative through the tensor."""

    def stream(self) -> int:
        """The cudaStream_t to run on."""
        return 0

    def upload(self, array: NDArray[Any]) -> Any:
        """A copy on the device."""
        array = plain_array(array)
        dtype = np.float32 if array.dtype.name == "bfloat16" else None
        return self._copy_in(np.array(array, dtype, order="C"))

    def _copy_in(self, array: NDArray[Any]) -> Any:
        return array

    def finish(self) -> None:  # noqa: B027
        """Called after each launch on a device."""


class NumPy(Place):
    def allocator(self, shape: tuple[int, ...], type_number: int) -> Callable[[], Any]:
        return functools.partial(np.empty, shape, numpy_dtype(type_number))

    def export(self, tensor: Any, written: bool, consumer: Place) -> object:
        if not isinstance(tensor, np.ndarray):
            return super().export(tensor, written, consumer)
        array = plain_array(tensor)
        if written and not (array.dtype == tensor.dtype and tensor.flags.aligned):
            raise ValueError("got a misaligned or byte-swapped array; needs an aligned, native one")
        return array


class ArrayLike(NumPy):
    """What NumPy can read but DLPack cannot, such as a pandas column."""

    def export(self, tensor: Any, written: bool, consumer: Place) -> object:
        if written:
            kind = type(tensor).__name__
            raise TypeError(f"got a {kind}, whose array may be a copy; needs a writable tensor")
        return plain_array(tensor)


class Torch(Place):
    def __init__(self, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise ValueError(f"got a tensor on {device}; needs one on cpu or cuda")
        self._torch = torch = importlib.import_module("torch")
        self._device, self.from_dlpack = device, torch.from_dlpack
        self._dtypes = [getattr(torch, name, None) for name in TYPE_NAMES]
        self._tensor_type = torch.Tensor
        self.on_device = device.type == "cuda"
        self.exchanges = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
        set_torch_tensors(
            torch.Tensor,
            torch.nn.Parameter,
            _torch_place_at,
            torch._C._increment_version,
            torch.autograd.forward_ad,
        )
        # What compiled code allocates with, since torch.empty costs more than a small op. DLPack's
        # allocator would give a tensor that can be neither resized nor recorded on a stream.
        quick = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", None)
        self._quick = None if self.on_device and torch.cuda.device_count() > 1 else quick

    def allocator(self, shape: tuple[int, ...], type_number: int) -> Callable[[], Any]:
        dtype = self._dtypes[type_number]
        if self._quick and 0 not in shape:  # it knows only the current GPU
            strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
            return functools.partial(self._quick, shape, strides, dtype)
        return functools.partial(self._torch.empty, size=shape, dtype=dtype, device=self._device)

    def export(self, tensor: Any, written: bool, consumer: Place) -> object:
        if not isinstance(tensor, self._tensor_type):
            return super().export(tensor, written, consumer)
        if tensor.layout != self._torch.strided:
            raise TypeError(f"got a tensor whose layout is {tensor.layout}; needs a dense one")
        if tensor.is_neg():  # DLPack would drop the sign
            if written:
                raise ValueError("got a lazily negated view; needs a plain tensor")
            tensor = tensor.resolve_neg()
        if written:  # so that autograd notices if it saved the old values
            self._torch.autograd.graph.increment_version(tensor)
        if self.exchanges and (consumer is self or not self.on_device):
            return tensor
        if tensor.numel() and tensor.data_ptr() == tensor.storage_offset() * tensor.itemsize:
            raise ValueError("got a tensor without memory; needs memory for its elements")
        with self._torch.cuda.device_of(tensor):  # __dlpack__ refuses any other GPU
            return super().export(tensor.detach(), written, consumer)

    def refuse_tracked(self, tensor: Any, written: bool) -> None:
        if not isinstance(tensor, self._tensor_type):
            return
        torch, forward_ad = self._torch, self._torch.autograd.forward_ad
        if (
            tensor.requires_grad
            and torch.is_grad_enabled()
            and not (written and tensor.is_leaf)  # that is how a parameter is initialised
        ) or (forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor)[1] is not None):
            raise ValueError(
                "got a tensor that autograd tracks; needs samebits.torch, or a detached tensor"
            )

    def stream(self) -> int:
        return int(self._torch.cuda.current_stream(self._device).cuda_stream)

    def _copy_in(self, array: NDArray[Any]) -> Any:
        if array.ndim == 0:  # a fill can be captured, and one of integers flushes no subnormal
            bits = array.view(f"int{8 * array.itemsize}")
            filled = self.allocator((), type_of(bits.dtype))().fill_(bits.item())
            return filled.view(self._dtypes[type_of(array.dtype)])
        if self._torch.cuda.is_current_stream_capturing():
            raise ValueError("a CUDA graph cannot capture host values; needs a device tensor")
        return self._torch.from_numpy(array).to(self._device, non_blocking=True)


class CuPy(Place):
    on_device = True

    def __init__(self, ordinal: int) -> None:
        self._cupy = importlib.import_module("cupy")
        self._ordinal, self.from_dlpack = ordinal, self._cupy.from_dlpack

    def allocator(self, shape: tuple[int, ...], type_number: int) -> Callable[[], Any]:
        def allocate() -> Any:
            with self._cupy.cuda.Device(self._ordinal):
                return self._cupy.empty(shape, numpy_dtype(type_number))

        return allocate

    def export(self, tensor: Any, written: bool, consumer: Place) -> object:
        with self._cupy.cuda.Device(self._ordinal):
            return super().export(tensor, written, consumer)

    def stream(self) -> int:
        return int(self._cupy.cuda.get_current_stream(self._ordinal).ptr)

    def _copy_in(self, array: NDArray[Any]) -> Any:
        with self._cupy.cuda.Device(self._ordinal):
            return self._cupy.asarray(array)


class Jax(Place):
    """Results are written into new arrays before anyone else has seen them."""

    def __init__(self, device: Any) -> None:
        self._jax = jax = importlib.import_module("jax")
        self._device = device
        sharding = jax.sharding.SingleDeviceSharding(device)
        self._zeros = jax.jit(jax.numpy.zeros, static_argnums=(0, 1), out_shardings=sharding)
        self.on_device = device.platform != "cpu"

    def allocator(self, shape: tuple[int, ...], type_number: int) -> Callable[[], Any]:
        jax, dtype = self._jax, numpy_dtype(type_number)

        def allocate() -> Any:
            with jax.enable_x64(True):  # or JAX would narrow a 64-bit result
                if jax.sharding.get_abstract_mesh().empty:
                    return self._zeros(shape, dtype)
                # An array that is not committed to its device can be used on the caller's mesh.
                with jax.set_mesh(None), jax.default_device(self._device):
                    return jax.numpy.zeros(shape, dtype)

        return allocate

    def export(self, tensor: Any, written: bool, consumer: Place) -> object:
        if written:
            raise ValueError("got a JAX array, which is immutable; needs a writable tensor")
        if self._jax.dtypes.issubdtype(tensor.dtype, self._jax.dtypes.prng_key):
            raise TypeError("got a key of jax.random; needs samebits.jax, which takes those")
        if len(tensor.devices()) > 1:
            tensor = self._copy_in(tensor)
        return super().export(tensor, written, consumer)

    def _copy_in(self, array: Any) -> Any:
        with self._jax.enable_x64(True):
            return self._jax.device_put(array, self._device)

    def finish(self) -> None:
        # JAX can be told neither when the results are ready nor how long to keep the inputs.
        wait_for_default_stream(self._device.local_hardware_id)


HOST = NumPy()
_ARRAY_LIKE = ArrayLike()
torch_place = functools.cache(Torch)
_cupy_place = functools.cache(CuPy)
_jax_place = functools.cache(Jax)


def _torch_place_at(ordinal: int) -> Place:
    """The CPU has the ordinal -1."""
    device = importlib.import_module("torch").device
    return torch_place(device("cpu") if ordinal < 0 else device("cuda", ordinal))


def _place_of_jax_array(array: Any) -> Place:
    """An array on several devices is gathered on the first."""
    return _jax_place(min(array.devices(), key=lambda device: device.id))


def _place_of_other_producer(tensor: Any) -> Place:
    """NumPy serves it on the host. On a GPU, PyTorch or CuPy does, an imported one first."""
    device_type, ordinal = tensor.__dlpack_device__()
    if device_type in _DLPACK_HOST_DEVICES:
        return HOST
    if device_type not in _DLPACK_CUDA_DEVICES:
        raise ValueError(f"got a tensor on DLPack device type {device_type}; needs cpu or cuda")
    for name in sorted(("cupy", "torch"), key=lambda name: name not in sys.modules):
        if importlib.util.find_spec(name):
            if name == "cupy":
                return _cupy_place(ordinal)
            return _torch_place_at(ordinal)
    raise TypeError("got a CUDA tensor of an unknown framework; needs PyTorch or CuPy to allocate")


@functools.cache
def _finder_for(kind: Any) -> Callable[[Any], Place]:
    torch, cupy, jax = map(sys.modules.get, ("torch", "cupy", "jax"))
    if issubclass(kind, np.ndarray):
        return lambda _: HOST
    if torch and issubclass(kind, torch.Tensor):
        if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"got a {kind.__name__}; needs a tensor with memory of its own")
        return lambda tensor: torch_place(tensor.device)
    if cupy and issubclass(kind, cupy.ndarray):
        return lambda array: _cupy_place(array.device.id)
    if jax and issubclass(kind, jax.core.Tracer):
        raise TypeError("got a JAX tracer; needs a concrete array, outside jit, vmap and grad")
    if jax and issubclass(kind, jax.Array):
        return _place_of_jax_array
    if hasattr(kind, "__dlpack__") and hasattr(kind, "__dlpack_device__"):
        return _place_of_other_producer
    if is_array_like(kind):
        return lambda _: _ARRAY_LIKE
    raise TypeError(f"got a {kind.__name__}; needs a float, an int, a list or an array")


def place_of(tensor: object) -> Place:
    kind: type = type(tensor)
    return _finder_for(kind)(tensor)


def needed_size(offsets: Any) -> int:
    """Room enough for every problem of an op with a found size. It waits for the device."""
    array = offsets if hasattr(offsets, "tolist") else place_of(offsets).from_dlpack(offsets)
    return int(np.max(array[..., -1].tolist(), initial=0))
