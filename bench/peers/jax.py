"""JAX under jit. Functions take (jax, out, *inputs), after a key if they draw.

They read only the shape and dtype of `out`, and return their large result last. That result is
donated to the next call, which is JAX's form of a preallocated output.
"""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from ..model import Call, Contender, Function, Work

KEY_KINDS = ("threefry2x32", "threefry4x32", "philox4x32", "rbg")


def prepare(function: Function, key_kind: str | None, work: Work) -> Call:
    jax = import_module("jax")
    if (jax.default_backend() == "cpu") != (work.device.kind == "cpu"):
        raise RuntimeError(f"JAX runs on {jax.default_backend()} here")
    scope = partial(jax.enable_x64, work.dtype == "float64")
    with scope():
        keys = [jax.random.key(42, impl=key_kind)] if key_kind else []
        inputs = [jax.numpy.from_dlpack(tensor) for tensor in work.inputs]
        out = jax.numpy.zeros(tuple(work.out.shape), work.dtype)
    jitted = jax.jit(partial(function, jax), donate_argnums=len(keys), keep_unused=True)

    def run() -> Any:
        nonlocal out
        result = jitted(*keys, out, *inputs)
        out = result[-1] if isinstance(result, tuple) else result
        return result

    return Call(run, lambda: out.block_until_ready(), scope)  # noqa: PLW0108 - `out` changes


def jax_jit(function: Function) -> list[Contender]:
    return [Contender("JAX", partial(prepare, function, None))]


def jax_random(function: Function, kinds: Sequence[str] = KEY_KINDS) -> list[Contender]:
    return [Contender(f"JAX {kind}", partial(prepare, function, kind)) for kind in kinds]
