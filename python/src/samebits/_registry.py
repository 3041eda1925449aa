"""Makes a function of each op in the library's table."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _hooks, _native, _signatures
from ._descriptors import Op, read_op

ops: dict[str, Callable[..., Any]] = {}
"""The function of each op, by name."""
descriptors: list[Op] = []
"""Every version of every op, in the order of the library's table."""

_versions: dict[str, dict[int, object]] = {}
_followers: list[Callable[[Op], None]] = []
_loading = threading.Lock()

_hooks.install()


def _make_function(op: Op) -> Callable[..., Any]:
    positional = _signatures.positional_arguments(op)
    slots = {each.name: each.slot for each in positional + _signatures.keyword_arguments(op)}
    versions = _versions.setdefault(op.name, {})
    function = _native.make_function(
        op,
        op.name,
        op.version,
        f"{_signatures.signature(op)}\n--\n\n{_signatures.docstring(op)}",
        "samebits",
        bytes(argument.slot for argument in positional),
        slots | {name: slot for name, slot in _native.SLOTS.items() if name.startswith("_")},
        versions,
    )
    versions[op.version] = function.__self__  # type: ignore[attr-defined]
    return function


def publish_ops() -> None:
    """Adds the ops that are new in the table to `ops` and to the package."""
    package = sys.modules["samebits"]
    while fields := _native.describe_op(len(descriptors)):
        op = read_op(fields)
        descriptors.append(op)
        function = _make_function(op)
        if op.version == 1 or op.name not in ops:
            # An op named like a part of the package is in `ops` only.
            if getattr(package, op.name, None) is ops.get(op.name):
                setattr(package, op.name, function)
                package.__all__ += [] if op.name in ops else [op.name]  # type: ignore[attr-defined]
            ops[op.name] = function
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
