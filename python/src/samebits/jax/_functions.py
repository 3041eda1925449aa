"""The JAX function of each op."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from .. import _keys, _registry
from .._adapters import describe_like
from .._descriptors import Check, Form, Op
from .._places import needed_size
from .._tracing import bind
from .._vectors import taking_vectors
from . import _derivatives  # noqa: F401 (it gives the primitive its rules)
from ._call import Options
from ._keys import Key, words_of
from ._primitive import run

_NOTES = """

In JAX, there is no `out`, and `status` is a jax.new_ref. `out_sharding` gives the
sharding of the first result."""


def _read_options(op: Op, arguments: dict[str, Any], status: Any, sharding: Any) -> Options:
    for output in op.outputs:
        if output.name in arguments:
            raise TypeError(
                f"{op.name}: got {output.name}; needs none, as JAX arrays are immutable"
            )
    if status is not None and not isinstance(status, jax.Ref):
        found = f"{op.name}: status has type {type(status).__name__}"
        raise TypeError(f"{found}; needs a jax.new_ref, as JAX arrays are immutable")
    if status is not None and (status.shape != (2,) or status.dtype not in (np.int32, np.int64)):
        found = f"{op.name}: status is {status.dtype}{list(status.shape)}"
        raise ValueError(f"{found}; needs int32[2] or int64[2]")
    if sharding is not None and not isinstance(sharding, NamedSharding | PartitionSpec):
        found = f"{op.name}: out_sharding has type {type(sharding).__name__}"
        raise TypeError(f"{found}; needs a NamedSharding or a PartitionSpec")
    given = arguments.pop("check", None)
    # Whoever passes a status reads it for bad values.
    check = Check.ALL if given else Check.ARGUMENTS if given is status is None else Check.NONE
    spec = () if sharding is None else tuple(getattr(sharding, "spec", sharding))
    return Options(check, status is not None, check == Check.ALL, spec)


def _add_to_status(status: Any, found: Any) -> None:
    (count, first), (earlier_count, earlier_first) = found.astype(status.dtype), status[...]
    is_lower = (count > 0) & ((earlier_count == 0) | (first < earlier_first))
    status[...] = jnp.stack([earlier_count + count, jnp.where(is_lower, first, earlier_first)])


def _call_op(name: str, /, *args: Any, out_sharding: Any = None, **keywords: Any) -> Any:
    op, arguments = bind(name, args, keywords)
    status = arguments.pop("status", None)
    options = _read_options(op, arguments, status, out_sharding)
    gives_keys = op.form == Form.KEYS and isinstance(arguments.get("key"), Key | _keys.Key)
    if "key" in arguments:
        arguments["key"] = words_of(name, arguments["key"])
    if (size := op.found_size) and size.name not in arguments:  # it first runs for its offsets
        offsets = run(op, Options(), arguments)[op.outputs[0].name]
        if isinstance(offsets, jax.core.Tracer):
            raise TypeError(f"{name}: {size.name} is missing; a traced call needs it")
        arguments[size.name] = needed_size(np.asarray(offsets))
    made = run(op, options, arguments, out_sharding)
    if status is not None:
        _add_to_status(status, made.pop("status"))
    results = tuple(map(Key, made.values()) if gives_keys else made.values())
    return results[0] if len(results) == 1 else results


ops: dict[str, Callable[..., Any]] = {}


def _publish(op: Op) -> None:
    """Also for the ops of a plugin that is loaded later."""

    def function(*args: Any, **keywords: Any) -> Any:
        return _call_op(op.name, *args, **keywords)

    if op is _registry.find_op(op.name):
        plain, outputs = _registry.ops[op.name], [output.name for output in op.outputs]
        describe_like(function, plain, "samebits.jax", "out_sharding", lacks=outputs)
        function.__doc__ = f"{plain.__doc__}{_NOTES}"
        ops[op.name] = taking_vectors(op.name, function)


_registry.follow_ops(_publish)
