"""PyTorch. Functions take (torch, out, *inputs)."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..model import Call, Contender, Function, Work


def as_tensor(array: Any) -> Any:
    torch = import_module("torch")
    if isinstance(array, np.ndarray) and array.dtype.name == "bfloat16":
        return torch.as_tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.as_tensor(array)


def prepare(function: Function, work: Work, *, compiled: bool) -> Call:
    torch = import_module("torch")
    if work.device.kind == "cpu":
        torch.set_num_threads(1)
    if compiled:
        torch.compiler.reset()  # Rows share functions, which would reach the limit on recompiles.
        # Starting a pool of compilers takes longer than these few kernels do, and disturbs timing.
        options = {"compile_threads": 1}
        function = torch.compile(function, fullgraph=True, dynamic=False, options=options)
    tensors = map(as_tensor, (work.out, *work.inputs))
    return Call(partial(function, torch, *tensors), work.device.wait)


def torch_eager(function: Function, name: str = "PyTorch") -> list[Contender]:
    return [Contender(name, partial(prepare, function, compiled=False))]


def torch_compiled(function: Function, name: str = "torch.compile") -> list[Contender]:
    return [Contender(name, partial(prepare, function, compiled=True))]
