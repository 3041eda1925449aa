#!/usr/bin/env python3
"""Prints the op reference, or with --stub the package's type stub, from the ops' descriptors.

`make op-reference` writes the first to docs/ops.md.
"""

import argparse

import samebits
from samebits import _signatures
from samebits._descriptors import Op, ParamFlag

REFERENCE_HEAD = """\
# Op reference

`make op-reference` writes this page from the descriptors; do not edit it. [python.md](python.md)
explains `key`, `shape` and the arguments after `*`, which all ops share. In C, an op has the same
name, and takes the parameters of its table in that order.
"""

STUB_HEAD = """\
# Written by tools/write_op_reference.py.
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy

class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...

Tensor: TypeAlias = SupportsDLPack | Sequence[Any] | numpy.generic
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Part: TypeAlias = slice | EllipsisType | tuple[slice | EllipsisType, ...]

__version__: str
"""


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(op: Op) -> str:
    title = op.name if op.version == 1 else f"{op.name}, version {op.version}"
    lines = [f"## {title}", "", f"```python\n{_signatures.signature(op)}\n```", "", op.summary, ""]
    arguments = {argument.name: argument for argument in _signatures.positional_arguments(op)}
    if op.params:
        lines += [table_row("parameter", "default", "meaning"), "|---|---|---|"]
        for param in op.params:
            argument = arguments[param.name]
            default = "required" if ParamFlag.REQUIRED in param.flags else f"`{argument.default}`"
            lines.append(table_row(f"`{param.name}`", default, argument.summary))
        lines.append("")
    return "\n".join([*lines, _signatures.notes(op), ""])


def reference(ops: list[Op]) -> str:
    index = ", ".join(f"[{op.name}](#{op.name})" for op in ops if op.version == 1)
    return "\n".join([REFERENCE_HEAD, index + "\n", *map(section, ops)])


def stub(ops: list[Op]) -> str:
    lines = [STUB_HEAD]
    for module, names in {
        "_keys": ["Generator", "Key", "key"],
        "_registry": ["descriptors", "load_plugin", "ops"],
        "_settings": ["Backend", "backends", "set_isa", "set_threads"],
    }.items():
        lines += [f"from .{module} import {name} as {name}" for name in names]
    for op in ops:
        if op.version == 1:
            lines += ["", f"def {_signatures.signature(op, annotated=True)} -> Any:"]
            lines.append(f"    {_signatures.docstring(op)!r}")
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stub", action="store_true", help="print the type stub")
    write = stub if parser.parse_args().stub else reference
    print(write(sorted(samebits.descriptors, key=lambda op: (op.name, op.version))), end="")


if __name__ == "__main__":
    main()
