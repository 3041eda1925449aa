"""check= and status=: what becomes of the count of bad values."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._bad_values import report_bad_values
from .._descriptors import Op
from ._call import Call, Tensors


def cleared_status() -> Any:
    with jax.enable_x64(True):
        return jnp.zeros(2, jnp.int64)


def vet_status(op: Op, status: Any) -> None:
    if not isinstance(status, jax.Ref):
        raise TypeError(
            f"{op.name}: status has type {type(status).__name__}; needs a jax.new_ref, "
            "as JAX arrays are immutable"
        )
    if status.shape != (2,) or status.dtype not in (np.int32, np.int64):
        raise ValueError(
            f"{op.name}: status is {status.dtype}{list(status.shape)}; needs int32[2] or int64[2]"
        )


def add_to_status(status: Any, found: Any) -> None:
    (count, first), (earlier_count, earlier_first) = found, status[...]
    is_lower = (count > 0) & ((earlier_count == 0) | (first < earlier_first))
    status[...] = jnp.stack([earlier_count + count, jnp.where(is_lower, first, earlier_first)])


def _raise_if_bad(call: Call, found: Any, tensors: Tensors) -> None:
    count, first = np.asarray(found).tolist()
    if count:
        on_host: dict[str, object] = {name: np.asarray(each) for name, each in tensors.items()}
        raise report_bad_values(call.op, on_host, call.scalars, count, first)


def check(call: Call, found: Any, tensors: Tensors) -> None:
    """Raises now if it can, else when the compiled program gets here."""
    if not isinstance(found, jax.core.Tracer):
        _raise_if_bad(call, found, tensors)
        return
    report = functools.partial(jax.debug.callback, functools.partial(_raise_if_bad, call))
    jax.lax.cond(found[0] != 0, report, lambda *_: None, found, jax.lax.stop_gradient(tensors))
