"""Where a run's tensors live: NumPy holds them on the CPU, and PyTorch on a GPU."""

import os
import platform
import re
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import samebits as sb

CORES = sorted(os.sched_getaffinity(0))


class Device(Protocol):
    kind: str
    description: str
    probe_bytes: int  # Enough to measure memory and not a cache.

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Any: ...
    def repeat(self, block: NDArray[Any], times: int, dtype: str | None = None) -> Any: ...
    def wait(self) -> None: ...
    def peak_bytes(self, run: Callable[[], object]) -> int: ...


class Cpu:
    kind = "cpu"
    probe_bytes = 2**28

    def __init__(self) -> None:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        self.description = f"{model[1] if model else platform.machine()}, one thread"
        os.environ.update(JAX_PLATFORMS="cpu", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
        import_module("ml_dtypes")  # It teaches NumPy the name bfloat16.
        use_cores(1)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Any:
        # Every framework's own allocator starts on a cache line; NumPy's does not.
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = np.zeros(size + 64, np.uint8)
        start = -memory.ctypes.data % 64
        return memory[start : start + size].view(dtype).reshape(shape)

    def repeat(self, block: NDArray[Any], times: int, dtype: str | None = None) -> Any:
        out = self.zeros((times * len(block), *block.shape[1:]), dtype or block.dtype.name)
        return np.concatenate([block] * times, out=out, casting="unsafe")

    def wait(self) -> None:
        """Calls on the CPU return when they are done."""

    def peak_bytes(self, run: Callable[[], object]) -> int:
        """NumPy reports its arrays to tracemalloc."""
        tracemalloc.start()
        run()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak


class Cuda:
    kind = "cuda"
    probe_bytes = 2**30

    def __init__(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.torch = import_module("torch")
        if not self.torch.cuda.is_available():
            raise RuntimeError("PyTorch sees no GPU")
        self.description = self.torch.cuda.get_device_name()

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.torch.zeros(shape, dtype=getattr(self.torch, dtype), device="cuda")

    def repeat(self, block: NDArray[Any], times: int, dtype: str | None = None) -> Any:
        tensor = self.torch.from_numpy(block).to("cuda", dtype and getattr(self.torch, dtype))
        return tensor.repeat(times, *[1] * (block.ndim - 1))

    def wait(self) -> None:
        self.torch.cuda.synchronize()

    def peak_bytes(self, run: Callable[[], object]) -> int:
        """What was asked for: the allocator may round a large block up by a megabyte."""
        self.torch.cuda.reset_peak_memory_stats()
        before = self.torch.cuda.memory_stats()["requested_bytes.all.current"]
        run()
        return int(self.torch.cuda.memory_stats()["requested_bytes.all.peak"] - before)


def use_cores(count: int) -> None:
    """Threads inherit this, so it also holds XLA, which has no setting for its pool."""
    os.sched_setaffinity(0, CORES if count > 1 else CORES[-1:])
    sb.set_threads(count)


@contextmanager
def threads(count: int) -> Iterator[None]:
    use_cores(count)
    try:
        yield
    finally:
        use_cores(1)


def to_host(array: Any) -> NDArray[np.float64]:
    """A float64 copy of any library's array."""
    if hasattr(array, "cpu"):
        array = array.detach().cpu().double().numpy()
    elif hasattr(array, "get"):
        array = array.get()
    return np.array(array, np.float64)
