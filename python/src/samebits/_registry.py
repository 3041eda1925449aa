"""Makes a function of each op in the library's table."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native, _signatures
from ._descriptors import Op, OpFlag, read_op, slots_of
from ._dtypes import known_types, type_of
from ._host_arrays import array_of_list
from ._places import HOST, needed_size, place_of
from ._vectors import taking_vectors

ops: dict[str, Callable[..., Any]] = {}
"""The extension's function of each op, by name."""
public_ops: dict[str, Callable[..., Any]] = {}
"""Those that the package offers, among which matmul takes vectors too."""
descriptors: list[Op] = []
"""Every version of every op, in the order of the library's table."""

_versions: dict[str, dict[int, object]] = {}
_followers: list[Callable[[Op], None]] = []
_loading = threading.Lock()

# The parts of a call that are written in Python, in the order of `python_hooks` in native.h.
_native.set_hooks(
    np.ndarray, np.generic, known_types, type_of, array_of_list, HOST, place_of, needed_size
)


def _make_function(op: Op) -> Callable[..., Any]:
    slots = {"keys": _native.SLOTS["key"]} | slots_of(op)
    positional = [each.name for each in _signatures.positional_arguments(op)]
    named = [*positional, *(each.name for each in _signatures.keyword_arguments(op))]
    named += ["key"] if "keys" in named else []  # as `bind` names it
    versions = _versions.setdefault(op.name, {})
    function = _native.make_function(
        op,
        op.name,
        op.version,
        f"{_signatures.signature(op)}\n--\n\n{_signatures.docstring(op)}",
        "samebits",
        bytes(slots[name] for name in positional),
        {name: slot for name, slot in slots.items() if name in named or name.startswith("_")},
        versions,
    )
    versions[op.version] = function.__self__  # type: ignore[attr-defined]
    return function


def find_op(name: str, version: int | None = None) -> Op:
    """Without a version, the default one, or the first of an op that has none yet."""
    versions = {op.version: op for op in descriptors if op.name == name}
    if not versions:
        raise ValueError(f"there is no op named {name!r}")
    if version is None:
        default = max((n for n, op in versions.items() if OpFlag.DEFAULT in op.flags), default=1)
        return versions.get(default) or next(iter(versions.values()))
    if version not in versions:
        raise ValueError(f"{name}: version is {version!r}; needs one of {list(versions)}")
    return versions[version]


def publish_ops() -> None:
    """Adds the ops that are new in the table to `ops` and to the package."""
    package = sys.modules["samebits"]
    while fields := _native.describe_op(len(descriptors)):
        op = read_op(fields)
        descriptors.append(op)
        function = _make_function(op)
        if op is find_op(op.name):
            # An op named like a part of the package is in `ops` only.
            public = taking_vectors(op.name, function)
            if getattr(package, op.name, None) is public_ops.get(op.name):
                setattr(package, op.name, public)
                package.__all__ += [] if op.name in ops or op.is_backward else [op.name]  # type: ignore[attr-defined]
            ops[op.name], public_ops[op.name] = function, public
        for follower in _followers:
            follower(op)


def follow_ops(follower: Callable[[Op], None]) -> None:
    """Tells an adapter of each op, now and whenever a plugin adds one."""
    with _loading:
        for op in descriptors:
            follower(op)
        _followers.append(follower)


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Loads a plugin, and adds its ops to `ops` and to the package. Raises RuntimeError."""
    with _loading:
        _native.load_plugin(os.fsencode(path))
        publish_ops()
