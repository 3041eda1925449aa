"""Checks and describes a call without running it, for a framework that builds a graph."""

import functools
from collections.abc import Collection, Mapping, Sequence
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native, _signatures
from ._descriptors import Form, Op, OpFlag, ParamFlag, Precision
from ._registry import descriptors, ops

Shape = tuple[int, ...]
Scalar = int | float | str | Shape


class Region(NamedTuple):
    """Along each axis, the part holds start + i * step of the full shape, for i < extent."""

    shape: Shape
    start: Shape
    extent: Shape
    step: Shape

    @staticmethod
    def whole(shape: Shape) -> "Region":
        return Region(shape, (0,) * len(shape), shape, (1,) * len(shape))

    def lists(self) -> dict[str, Shape]:
        """Under their names in a node, without those that say nothing."""
        part = {} if self == Region.whole(self.shape) else self._asdict()
        return {"shape": self.shape} | {f"at_{n}": v for n, v in part.items() if n != "shape"}


class Result(NamedTuple):
    shape: Shape
    dtype: str


class Trace(NamedTuple):
    scalars: dict[str, Scalar]
    tensors: dict[str, NDArray[Any]]
    """By name, with the key and the origin. Lists have become arrays."""
    region: Region | None
    results: dict[str, Result]


def stand_in(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """An array of no size in memory, to trace in place of a tensor."""
    dtype = np.dtype(dtype)
    return np.ndarray(shape, dtype, bytes(dtype.itemsize), strides=(0,) * len(shape))


def find_op(name: str, version: int) -> Op:
    versions = {op.version: op for op in descriptors if op.name == name}
    if not versions:
        raise ValueError(f"there is no op named {name!r}")
    if version not in versions:
        raise ValueError(f"{name}: version is {version!r}; needs one of {list(versions)}")
    return versions[version]


@functools.cache
def _argument_names(name: str, version: int) -> tuple[Op, list[str], set[str]]:
    op = find_op(name, version)
    positional = [argument.name for argument in _signatures.positional_arguments(op)]
    return op, positional, {*positional, *(each.name for each in _signatures.keyword_arguments(op))}


def by_name(
    op: str,
    positional: Sequence[str],
    known: Collection[str],
    args: tuple[Any, ...],
    keywords: Mapping[str, Any],
) -> dict[str, Any]:
    """A call's arguments without any None, which stands for the default. Dynamo traces this."""
    if len(args) > len(positional):
        raise TypeError(
            f"{op}: got {len(args)} positional arguments; takes at most {len(positional)}"
        )
    given = dict(zip(positional[: len(args)], args, strict=True))
    for name, value in keywords.items():
        if name not in known:
            raise TypeError(f"{op}: got an unexpected keyword argument '{name}'")
        if name in given:
            raise TypeError(f"{op}: got two values for {name}")
        given[name] = value
    if given.get("reduction", "") is None:
        raise TypeError(f'{op}: reduction has type NoneType; needs a text, such as "none"')
    # Dynamo would fix the bounds of a slice in order to compare it with None.
    return {name: value for name, value in given.items() if not isinstance(value, NoneType)}


def bind(
    name: str, args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[Op, dict[str, Any]]:
    """The op's version that a call asks for, and its arguments by name."""
    version = keywords.get("version")
    op, positional, known = _argument_names(name, 1 if version is None else version)
    arguments = by_name(name, positional, known, args, keywords)
    if op.form == Form.KEYS and "keys" in arguments:
        arguments["key"] = arguments.pop("keys")
    return op, arguments


def _check_scalars(op: Op, traced: Trace, keywords: dict[str, Any]) -> None:
    for param in op.params:
        value = traced.scalars.get(param.name)
        is_text = isinstance(value, str) and ParamFlag.TAKES_TEXT not in param.flags
        is_integral = param.precision == Precision.INT64
        if not param.is_option and (is_text or (is_integral and isinstance(value, float))):
            needs = "an integer" if is_integral else "a number"
            raise TypeError(f"{op.name}: {param.name} is {value!r}; needs {needs} or a tensor")
        if isinstance(value, int | float) and not param.domain.holds(value):
            raise ValueError(f"{op.name}: {param.name} is {value}; needs {param.domain.needs}")
    # Only the kernel can judge scalars together, so it draws one element.
    is_sampler = op.form == Form.ELEMENTS and OpFlag.KEYED in op.flags and not op.is_joint
    if is_sampler and not traced.tensors.keys() - {"key", "origin"}:
        one = {"key": _native.KeyBase(0), "shape": 1, "at": None, "origin": None}
        ops[op.name](**keywords | one, check=False)


def trace(op: Op, arguments: Mapping[str, Any], weak: Collection[str] = ()) -> Trace:
    """Raises what the op's function would, but for bad values inside tensors.

    Tensors are NumPy's, and are not read. Those named in `weak` have no say in the dtype.
    """
    key = "keys" if op.form == Form.KEYS else "key"
    keywords = {key if name == "key" else name: value for name, value in arguments.items()}
    values, lists, results = _native.trace(ops[op.name], _weak=dict.fromkeys(weak), **keywords)
    region = None
    if lists:
        whole = Region.whole(lists[0])
        region = Region(*(given or own for given, own in zip(lists, whole, strict=True)))
    traced = Trace(
        {name: value for name, value in values.items() if not isinstance(value, np.ndarray)},
        {name: value for name, value in values.items() if isinstance(value, np.ndarray)},
        region,
        {name: Result(*result) for name, result in results.items()},
    )
    _check_scalars(op, traced, keywords)
    return traced
