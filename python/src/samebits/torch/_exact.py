"""The table of what enable(exact=True) puts in front of PyTorch's kernels.

Every call passes the dispatch key BackendSelect just before it reaches a device's kernel, in any
thread and on any device. There an op is served by a function of ours, is let through because
_exact_allowed.py lists it, or is refused. One that is let through costs nothing.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet, _DisableAutocast
from torch.utils._pytree import tree_leaves

from . import _exact_allowed as allowed
from ._aten import aten_op, hide_from_dynamo
from ._aten_fills import FLOATS
from ._aten_samplers import resized

GATE = "BackendSelect"
_AUTOGRAD = "AutogradCPU", "AutogradCUDA"
_CPU, _CUDA = DispatchKey.CPU, DispatchKey.CUDA
_BELOW = torch._C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
_BELOW = _BELOW.remove(DispatchKey.PythonDispatcher)
_BELOW_BITS = _BELOW.raw_repr()
_DENSE = {DispatchKeySet(a).add(b).raw_repr() for a in (_CPU, _CUDA) for b in (_CPU, _CUDA)}
_FLOATS = frozenset(FLOATS)
_INEXACT = frozenset(
    each
    for each in vars(torch).values()
    if isinstance(each, torch.dtype) and (each.is_floating_point or each.is_complex)
)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_served: dict[str, tuple[Callable[..., Any], bool]] = {}
_composed: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {}
_setups: list[Callable[[contextlib.ExitStack], None]] = []


def serve(*names: str, integers: bool = False) -> Callable[[_Function], _Function]:
    """Serves these aten ops below autograd, by a function that needs the schema's defaults.

    It gets dense tensors of real floats, on the CPU or CUDA. A call without floats goes to PyTorch,
    unless `integers` is set. The forms that work in place or have out= follow by themselves.
    """

    def register(function: _Function) -> _Function:
        _served.update(dict.fromkeys(names, (function, integers)))
        return function

    return register


def compose(*names: str, keys: tuple[str, ...] = ()) -> Callable[[_Function], _Function]:
    """Serves these aten ops above autograd, by a function that is made of differentiable ops."""

    def register(function: _Function) -> _Function:
        _composed.update(dict.fromkeys(names, (function, (*keys, *_AUTOGRAD, GATE))))
        return serve(*names, integers=True)(function)

    return register


def on_exact(setup: Callable[[contextlib.ExitStack], None]) -> None:
    """For any other change. `setup` gets an ExitStack, which is closed when the mode ends."""
    _setups.append(setup)


def patch(undo: contextlib.ExitStack, owner: Any, name: str, new: Any) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, new)


def native(name: str) -> Callable[..., Any]:
    """PyTorch's own kernel of a served op, for the device of its operands."""
    kernel = aten_op(name)._op_dk

    def call(*args: Any, **keywords: Any) -> Any:
        for each in args:
            if getattr(each, "is_cuda", False):
                return kernel(_CUDA, *args, **keywords)
        return kernel(_CPU, *args, **keywords)

    return call


def widened(x: Any) -> Any:
    """Floats of 16 bits compute in float32."""
    return x.float() if getattr(x, "dtype", None) in (torch.bfloat16, torch.float16) else x


def refusal(name: str, case: str = "") -> Exception:
    return NotImplementedError(
        f"{name}{case and ' '}{case} is not known to give the same bits on every device, so "
        "samebits.torch.enable(exact=True) refuses it"
    )


@functools.cache
def op_named(name: str) -> Any:
    """For example, "aten::sum.dim_IntList"."""
    space, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, space), packet), overload or "default")


def pass_on(name: str, keyset: Any, *args: Any, **keywords: Any) -> Any:
    """To the kernel below the gate. PyTorch has turned the 2 of `x + 2` back into a number."""
    op, below = op_named(name), keyset & _BELOW
    operands = zip(op._schema.arguments, args[:2], strict=False)
    if all(isinstance(x, Tensor) or each.type.kind() != "TensorType" for each, x in operands):
        return op.redispatch(below, *args, **keywords)
    if torch._C._should_allow_numbers_as_tensors(op._opname):
        return op._op_dk(below.highestPriorityTypeId(), *args, **keywords)
    dtype = torch.result_type(*args[:2])
    tensors = [
        x if isinstance(x, Tensor) else torch.tensor(x, device="cpu").to(dtype) for x in args[:2]
    ]
    return op.redispatch(below, *tensors, *args[2:], **keywords)


def _refuse_floats(name: str, values: Any) -> None:
    for x in values:
        if isinstance(x, list | tuple):
            _refuse_floats(name, x)
        elif isinstance(x, Tensor) and x.dtype in _INEXACT and not x.is_meta:
            layout = "nested" if x.is_nested else str(x.layout).removeprefix("torch.")
            kind = f"{layout} {str(x.dtype).removeprefix('torch.')}".removeprefix("strided ")
            raise refusal(name, f"of {kind} on {x.device.type}")


def guard(name: str, keyset: Any, *args: Any, **keywords: Any) -> Any:
    """Lets a call through if no float goes in or comes out."""
    _refuse_floats(name, (*args, *keywords.values()))
    results = pass_on(name, keyset, *args, **keywords)
    _refuse_floats(name, [results])
    return results


def refuse(name: str, *_: Any, **__: Any) -> Any:
    raise refusal(name)


def _refuse_complex(name: str, keyset: Any, x: Any, *args: Any, **keywords: Any) -> Any:
    return (guard if x.is_complex() else pass_on)(name, keyset, x, *args, **keywords)


def _is_ours(values: Any, integers: bool) -> bool:
    for each in values:
        dtype = getattr(each, "dtype", each if type(each) is torch.dtype else None)
        if dtype in _FLOATS or type(each) is float:
            integers = True
        elif dtype in _INEXACT or type(each) is complex:
            return False
    return integers


def _kernel(name: str, function: Callable[..., Any], integers: bool) -> Callable[..., Any]:
    def kernel(keyset: Any, *args: Any, **keywords: Any) -> Any:
        values = (*args, *keywords.values()) if keywords else args
        if keyset.raw_repr() & _BELOW_BITS not in _DENSE or not _is_ours(values, integers):
            return guard(name, keyset, *args, **keywords)
        with _DisableAutocast():
            return function(*args, **keywords)

    return kernel


def _composite(function: Callable[..., Any], _: Any, *args: Any, **keywords: Any) -> Any:
    return function(*args, **keywords)


def _one_by_one(name: str, _: Any, *args: Any, **keywords: Any) -> Any:
    """PyTorch's loop over the tensors of a foreach op, which a GPU would replace by one kernel."""
    return op_named(name)._op_dk(DispatchKey.CompositeExplicitAutograd, *args, **keywords)


def _store(target: Tensor, result: Tensor) -> Tensor:
    if not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )
    if target.shape != result.shape or (target.device != result.device and result.ndim):
        raise RuntimeError(
            f"output with shape {list(target.shape)} on {target.device} doesn't match the "
            f"broadcast shape {list(result.shape)} on {result.device}"
        )
    return target.copy_(result)


def _in_place(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    return _store(args[0], function(*args, **keywords))


def _with_out(function: Callable[..., Any], outs: list[str], *args: Any, **keywords: Any) -> Any:
    targets = [keywords.pop(each) for each in outs]
    pairs = zip(targets, tree_leaves(function(*args, **keywords)), strict=True)
    results = tuple(x if y is None else _store(resized(x, y.shape), y) for x, y in pairs)
    return results if len(results) > 1 else results[0]


def _other_forms(name: str, function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    """The overloads that take the same inputs and write their results, such as add_ and add.out."""

    def inputs(schema: Any) -> list[str]:
        return [str(each.type) for each in schema.arguments if not each.is_out]

    own = aten_op(name)._schema
    forms: dict[str, Callable[..., Any]] = {}
    for suffix in "", "_":
        for schema in torch._C._jit_get_schemas_for_operator(own.name + suffix):
            outs = [each.name for each in schema.arguments if each.is_out]
            if inputs(schema) == inputs(own) and (outs or suffix):
                form: Any = (_with_out, function, outs) if outs else (_in_place, function)
                forms[f"{schema.name}.{schema.overload_name}".rstrip(".")] = functools.partial(
                    *form
                )
    return forms


@functools.cache
def kernels() -> dict[tuple[str, str], Callable[..., Any]]:
    """By op and dispatch key."""
    names = {each for each in torch._C._dispatch_get_all_op_names() if each.startswith("aten::")}
    served = {name: entry for name, entry in _served.items() if f"aten::{name}" in names}
    functions: dict[str, tuple[Callable[..., Any], bool]] = {}
    for name, (function, integers) in served.items():
        functions = {n: (f, integers) for n, f in _other_forms(name, function).items()} | functions
        functions[f"aten::{name}"] = function, integers
    families = {allowed.family(name) for name in functions}
    table: dict[tuple[str, str], Callable[..., Any]] = {}
    for name in names:
        if name in functions:
            table[name, GATE] = _kernel(name, *functions[name])
        elif name.startswith("aten::_foreach_"):
            table[name, GATE] = functools.partial(_one_by_one, name)
        elif allowed.family(name) in allowed.IF_REAL:
            table[name, GATE] = functools.partial(_refuse_complex, name)
        elif allowed.is_refused_outright(name):
            table |= {(name, key): functools.partial(refuse, name) for key in (GATE, *_AUTOGRAD)}
        elif not allowed.is_allowed(name, families):
            table[name, GATE] = functools.partial(guard, name)
    for name, (function, keys) in _composed.items():
        if name in served:
            table |= {
                (f"aten::{name}", key): functools.partial(_composite, function) for key in keys
            }
    return table


def register(library: Any, name: str, key: str, kernel: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library.impl(name, hide_from_dynamo(kernel), key, with_keyset=True, allow_override=True)


def open_library(space: str, undo: contextlib.ExitStack) -> Any:
    library = torch.library.Library(space, "IMPL")
    undo.callback(library._destroy)
    return library


def install(undo: contextlib.ExitStack) -> None:
    library = open_library("aten", undo)
    for (name, key), kernel in kernels().items():
        register(library, name, key, kernel)
    for setup in _setups:
        setup(undo)
