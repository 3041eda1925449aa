"""A float32 training step of stock models, with enable(exact=True) and without samebits."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from ..checks import require
from ..model import Call, Case, Contender, Row, Sample, Work
from ..peers.pytorch import as_tensor

CLASSES = 1000
Model = Callable[[Any, Any, Any], tuple[Any, Any, Any]]
"""Takes torch, transformers and labels. Gives the model, its input and its optimiser."""


def gpt2(torch: Any, transformers: Any, tokens: Any) -> tuple[Any, Any, Any]:
    """124M on a GPU. On a CPU it has 4 layers of 256 features, and 8192 tokens."""
    small = {"n_layer": 4, "n_embd": 256, "n_head": 4, "vocab_size": 8192, "bos_token_id": 0}
    config = transformers.GPT2Config(**{} if tokens.is_cuda else small | {"eos_token_id": 0})
    model = transformers.GPT2LMHeadModel(config)
    return model, tokens, torch.optim.AdamW(model.parameters(), 1e-5)


def resnet18(torch: Any, transformers: Any, labels: Any) -> tuple[Any, Any, Any]:
    sizes = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "num_labels": CLASSES}
    config = transformers.ResNetConfig(layer_type="basic", **sizes)
    model = transformers.ResNetForImageClassification(config)
    images = torch.randn(len(labels), 3, 224, 224)
    return model, images, torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)


@contextlib.contextmanager
def without_tf32() -> Iterator[None]:
    with import_module("torch").backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def prepare(build: Model, scope: Any, work: Work, tensor_cores: bool = False) -> Call:
    torch, labels = import_module("torch"), as_tensor(work.inputs[0])
    with labels.device:
        model, x, optimizer = build(torch, import_module("transformers"), labels)
    model.train()

    def run() -> Any:
        with torch.autocast(labels.device.type, torch.bfloat16, tensor_cores):
            loss = model(x, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return Call(run, work.device.wait, scope)


def check(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    is_near = math.log(CLASSES) - 0.3 < outputs[0] < math.log(50257) + 0.3
    require(bool(is_near), "the first loss is not that of a guess")


def row(name: str, build: Model, cases: dict[str, tuple[tuple[int, ...], float]]) -> Row:
    def exact() -> Any:
        return import_module("samebits.torch").enable(exact=True)

    autocast = partial(prepare, build, contextlib.nullcontext, tensor_cores=True)
    return Row(
        f"exact_{name}",
        {device: Case(*case, ignoring=("bfloat16",)) for device, case in cases.items()},
        [Contender("samebits.torch.enable", partial(prepare, build, exact))],
        [
            [Contender("PyTorch", partial(prepare, build, without_tf32))],
            [Contender("bfloat16 autocast", autocast, ("cuda",))],
        ],
        check,
        inputs=[lambda rng, shape: rng.integers(CLASSES, size=shape)],
    )


ROWS = [
    row("gpt2", gpt2, {"cuda": ((8, 512), 0.75), "cpu": ((4, 128), 0.75)}),
    row("resnet18", resnet18, {"cuda": ((64,), 0.5)}),
]
