#!/usr/bin/env python3
"""Prints the type stub of samebits or of an adapter, from the ops' descriptors.

It imports no framework, since the machine that builds the package may have none.
"""

import argparse
from typing import NamedTuple

import samebits
from samebits import _signatures
from samebits._descriptors import Op
from samebits._registry import find_op
from samebits._signatures import Argument

IMPORTS = """\
# Written by tools/write_stub.py.
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias
"""

NUMPY_HEAD = """\
from ._keys import Generator as Generator, Key as Key, key as key
from ._late_errors import synchronize as synchronize
from ._numpy_generator import NumPyGenerator as NumPyGenerator, default_rng as default_rng
from ._registry import descriptors as descriptors, load_plugin as load_plugin, ops as ops
from ._settings import Backend as Backend, backends as backends
from ._settings import set_isa as set_isa, set_threads as set_threads
from ._support import hl_gauss_support as hl_gauss_support

class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...

class SupportsArray(Protocol):
    def __array__(self) -> Any: ...

Tensor: TypeAlias = SupportsDLPack | SupportsArray | Sequence[Any]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Part: TypeAlias = slice | EllipsisType | tuple[slice | EllipsisType, ...]

__version__: str
"""

TORCH_HEAD = """\
from .. import Key, Part, Shape, Tensor
from . import init as init, nn as nn
from ._dropout import advance as advance
from ._enable import disable as disable, enable as enable, is_enabled as is_enabled
from ._exact_sums import sum_parts as sum_parts
from ._tickets import step as step
from ._kernel import ArgumentError as ArgumentError
from ._keys import key as key
from ._table import ops as ops
"""

JAX_HEAD = """\
import jax
import samebits

from .. import Part, Shape
from ._keys import Key as Key, key as key

# A plain key may stand wherever an array of keys may.
Tensor: TypeAlias = samebits.Tensor | samebits.Key | Key | jax.Array

ops: Mapping[str, Callable[..., Any]]
"""


class Package(NamedTuple):
    head: str
    placement: str | None = None
    """An adapter's argument that says where the result goes."""
    takes_outputs: bool = True


PACKAGES = {
    "samebits": Package(NUMPY_HEAD),
    "torch": Package(TORCH_HEAD, "device"),
    "jax": Package(JAX_HEAD, "out_sharding", takes_outputs=False),
}


def keywords(package: Package, op: Op) -> list[Argument]:
    plain = _signatures.keyword_arguments(op)
    if not package.placement:
        return plain
    absent = set() if package.takes_outputs else {output.name for output in op.outputs}
    changes = {
        "check": {"default": "None", "annotation": "bool | None"},
        "status": {"annotation": "Any"},
    }
    kept = [
        each._replace(**changes.get(each.name, {})) for each in plain if each.name not in absent
    ]
    return [*kept, Argument(package.placement, "None", "object", "")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=PACKAGES)
    package = PACKAGES[parser.parse_args().package]
    print(IMPORTS, package.head, sep="\n", end="")
    for op in sorted(samebits.descriptors, key=lambda op: op.name):
        if op is find_op(op.name):
            signature = _signatures.signature(op, annotated=True, keywords=keywords(package, op))
            text = op.summary if package.placement else _signatures.docstring(op)
            print(f"\ndef {signature} -> Any:\n    {text!r}")


if __name__ == "__main__":
    main()
