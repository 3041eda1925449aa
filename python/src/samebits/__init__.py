"""Random and loss ops that give the same bits on every device, thread count, layout and shard.

>>> import samebits as sb
>>> weights = sb.normal(sb.key(42).fold_in("layer0.weight"), (256, 256), std=0.02)

Each op is a function of this module, and `ops` maps the ops' names to those functions. They record
no gradients, so use samebits.torch or samebits.jax for training.
"""

from typing import TYPE_CHECKING

from . import _native
from ._keys import Generator, Key, key
from ._late_errors import synchronize
from ._numpy_generator import NumPyGenerator, default_rng
from ._registry import descriptors, load_plugin, publish_ops
from ._registry import public_ops as ops
from ._settings import Backend, backends, set_isa, set_threads
from ._support import hl_gauss_support

__version__ = _native.VERSION
__all__ = [
    "Backend",
    "Generator",
    "Key",
    "NumPyGenerator",
    "backends",
    "default_rng",
    "descriptors",
    "hl_gauss_support",
    "key",
    "load_plugin",
    "ops",
    "set_isa",
    "set_threads",
    "synchronize",
]

publish_ops()
del publish_ops

if TYPE_CHECKING:  # for the source tree; a built package has a stub that lists the ops
    from collections.abc import Callable
    from typing import Any

    def __getattr__(name: str) -> Callable[..., Any]: ...
