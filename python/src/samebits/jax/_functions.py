"""The JAX function of each op."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import _keys, _registry
from .._adapters import describe_like
from .._descriptors import Form, Op
from .._offsets import needed_size
from .._tracing import bind
from . import _checks
from ._arguments import read_call
from ._batching import run
from ._call import Call, Tensors
from ._gradients import with_gradients
from ._keys import Key, words_of
from ._meshes import ask_for, place, vary_alike

_NOTES = """

In JAX, `check` is False unless given, `status` is a jax.new_ref, there is no `out`, and
`out_sharding` places the first result."""


def _narrowed(result: Any) -> Any:
    """Without x64, a 64-bit result gets 32. An integer that does not fit becomes all ones."""
    dtype = jax.dtypes.canonicalize_dtype(result.dtype)
    if dtype == result.dtype:
        return result
    with jax.enable_x64(True):
        narrow = result.astype(dtype)
        if dtype.kind == "f":
            return narrow
        return jnp.where(narrow.astype(result.dtype) == result, narrow, ~dtype.type(0))


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _run(call: Call, out_sharding: Any, tensors: Tensors) -> Tensors:
    results = run(call, tensors)
    if out_sharding is not None:
        first = next(iter(call.results))
        results[first] = place(results[first], out_sharding)
    return {name: _narrowed(result) for name, result in results.items()}


def _compute(call: Call, tensors: Tensors, arguments: dict[str, Any], out_sharding: Any) -> Tensors:
    call = call if out_sharding is None else ask_for(call, out_sharding)
    compute: Callable[[Tensors], Tensors] = functools.partial(_run, call, out_sharding)
    if not any(isinstance(tensor, jax.core.Tracer) for tensor in tensors.values()):
        return compute(tensors)
    tensors = vary_alike(tensors)
    arrays = {name for name in tensors if isinstance(arguments.get(name), jax.Array)}
    constants = {name: value for name, value in arguments.items() if name not in arrays}
    return with_gradients(call.op, compute, constants, ops)(tensors)


def _refuse_outputs(op: Op, arguments: dict[str, Any]) -> None:
    for output in op.outputs:
        if output.name in arguments:
            raise TypeError(
                f"{op.name}: got {output.name}; needs none, as JAX arrays are immutable"
            )


def _with_found_size(op: Op, arguments: dict[str, Any]) -> dict[str, Any]:
    """A call that leaves out the room in its results first runs for their offsets alone."""
    if not op.found_size or op.found_size.name in arguments:
        return arguments
    call, tensors = read_call(op, arguments)
    offsets = _run(call, None, tensors)[op.outputs[0].name]
    if isinstance(offsets, jax.core.Tracer):
        raise TypeError(f"{op.name}: {op.found_size.name} is missing; a traced call needs it")
    return arguments | {op.found_size.name: needed_size(np.asarray(offsets))}


def _call_op(name: str, /, *args: Any, out_sharding: Any = None, **keywords: Any) -> Any:
    op, arguments = bind(name, args, keywords)
    _refuse_outputs(op, arguments)
    checked, status = arguments.pop("check", False), arguments.pop("status", None)
    gives_keys = op.form == Form.KEYS and isinstance(arguments.get("key"), Key | _keys.Key)
    if "key" in arguments:
        arguments["key"] = words_of(name, arguments["key"])
    call, tensors = read_call(op, _with_found_size(op, arguments))
    if status is not None:
        _checks.vet_status(op, status)
    counted = {"status": _checks.cleared_status()} if checked or status is not None else {}
    made = _compute(call, tensors | counted, arguments, out_sharding)
    found = made.pop("status", None)
    if status is not None:
        _checks.add_to_status(status, found.astype(status.dtype))
    if checked:
        _checks.check(call, found, tensors | made)
    results = tuple(Key(made[each]) if gives_keys else made[each] for each in call.results)
    return results[0] if len(results) == 1 else results


@functools.cache
def _function_of(plain: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **keywords: Any) -> Any:
        return _call_op(plain.__name__, *args, **keywords)

    versions = (op for op in _registry.descriptors if op.name == plain.__name__)
    outputs = [output.name for op in versions for output in op.outputs]
    describe_like(function, plain, "samebits.jax", "out_sharding", lacks=outputs)
    function.__doc__ = f"{plain.__doc__}{_NOTES}"
    return function


class _Functions(Mapping[str, Callable[..., Any]]):
    """Follows `samebits.ops`, so that it has the ops of plugins that are loaded later."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return _function_of(_registry.ops[name])

    def __iter__(self) -> Iterator[str]:
        return iter(_registry.ops)

    def __len__(self) -> int:
        return len(_registry.ops)


ops = _Functions()
