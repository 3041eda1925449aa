"""What the tests of samebits.torch share. Importing it skips them where PyTorch is missing."""

import hashlib
import importlib

import numpy as np
import pytest
from support import example

torch = pytest.importorskip("torch")
sbt = importlib.import_module("samebits.torch")


def tensors_of(call, device="cpu"):
    def convert(value):
        return torch.tensor(value, device=device) if isinstance(value, np.ndarray) else value

    return {name: convert(value) for name, value in call.items()}


def torch_example(op, device="cpu", example_set=2):
    return tensors_of(example(op, example_set), device)


def digest(tensors):
    found = hashlib.sha256()
    for x in tensors:
        found.update(f"{x.dtype}{x.shape}".encode())
        x = x.detach().cpu().flatten().clone(memory_format=torch.contiguous_format)
        found.update(x.view(torch.uint8).numpy() if x.numel() else b"")
    return found.hexdigest()[:16]


class Calls(torch.utils._python_dispatch.TorchDispatchMode):
    """Records each call of one of our custom ops."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.namespace == "samebits":
            self.seen.append((function, args))
        return function(*args, **kwargs or {})

    def names(self):
        return [function.name().removeprefix("samebits::") for function, _ in self.seen]


class Counting:
    """A backend for torch.compile that counts its graphs."""

    def __init__(self):
        torch.compiler.reset()
        self.graphs = 0

    def __call__(self, graph, inputs):
        self.graphs += 1
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
