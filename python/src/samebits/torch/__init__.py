"""Every samebits op as a PyTorch custom op, with autograd, torch.compile, vmap and DTensors.

>>> import samebits as sb, samebits.torch as sbt
>>> noise = sbt.normal(sb.key(42), (256, 256), std=0.02, device="cpu")

The functions take the arguments that they take in `samebits`, and also `device=`. By default they
never wait for a GPU, so a bad value there raises at a later call. To make PyTorch's own ops
reproducible without editing a model, see `enable`.
"""

from typing import TYPE_CHECKING

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"samebits.torch needs PyTorch 2.10 or later: {error}", name=error.name
    ) from error

from . import init, nn
from ._dropout import advance
from ._enable import disable, enable, is_enabled
from ._exact_sums import sum_parts
from ._kernel import ArgumentError
from ._keys import key
from ._library import publish_ops
from ._table import ops
from ._tickets import step

__all__ = [
    "ArgumentError",
    "advance",
    "disable",
    "enable",
    "init",
    "is_enabled",
    "key",
    "nn",
    "ops",
    "step",
    "sum_parts",
]

publish_ops()
del publish_ops

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    def __getattr__(name: str) -> Callable[..., Any]: ...
