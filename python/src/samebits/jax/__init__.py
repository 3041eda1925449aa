"""Every op as a JAX function, for jit, grad, vmap, scan and sharded arrays. See docs/jax.md.

>>> import samebits.jax as sj
>>> weights = sj.normal(sj.key(42).fold_in("layer0.weight"), (256, 256), std=0.02)

Each op is a function of this module, and `ops` maps the ops' names to those functions.
"""

import importlib.util
from collections.abc import Callable
from typing import Any

if not importlib.util.find_spec("jax"):
    raise ModuleNotFoundError("samebits.jax needs JAX: pip install jax", name="jax")

from .._registry import find_op
from ._functions import ops
from ._keys import Key, key

__all__ = ["Key", "key", "ops"]
__all__ += [name for name in ops if not find_op(name).is_backward]


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in ops:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return ops[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *ops})
