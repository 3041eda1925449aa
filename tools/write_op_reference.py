#!/usr/bin/env python3
"""Prints the op reference from the ops' descriptors.

`make op-reference` writes it to docs/ops.md.
"""

import textwrap
from pathlib import Path

import samebits
from samebits import _signatures
from samebits._derivatives import has_derivative
from samebits._descriptors import Form, Op, OpFlag, ParamFlag

OPS_FOLDER = Path(__file__).resolve().parents[1] / "ops"
REFERENCE_HEAD = """\
# Op reference

Each op has one name and one order of parameters in every host. [python.md](python.md) explains
`key`, `shape` and the arguments after `*`, which all ops share; in C, an op takes the parameters of
its table. A plot has the op's own draws as bars, and its exact law in orange.

A tensor's core axes are its last ones, and lie inside one row or problem. The axes before them
broadcast. Axes of one name have one extent, `?` marks one that may broadcast too, and `...` or `*`
stands for any number of axes.

`make op-reference` writes this page from the descriptors; do not edit it.
"""
BACKWARD_HEAD = """\
## Backward ops

These serve the gradients of the ops above, as [derivatives.md](derivatives.md) explains. PyTorch
and JAX call them for you. Any host can call them too; in Python they are in `samebits.ops`.
"""


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def index(ops: list[Op]) -> str:
    rows = [table_row("family", "ops"), "|---|---|"]
    for family in sorted(folder for folder in OPS_FOLDER.iterdir() if folder.is_dir()):
        # The stem leaves out the .v2 of a later version's folder.
        stems = {file.parent.stem for file in family.glob("*/descriptor.c")}
        if names := sorted(stems & {op.name for op in ops}):
            links = ", ".join(f"[{name}](#{name})" for name in names)
            rows.append(table_row(family.name.replace("_", " "), links))
    return "\n".join(rows)


def parameter_table(op: Op) -> str:
    arguments = {argument.name: argument for argument in _signatures.positional_arguments(op)}
    rows = [table_row("parameter", "default", "meaning"), "|---|---|---|"]
    for param in op.params:
        argument = arguments[param.name]
        default = "required" if ParamFlag.REQUIRED in param.flags else f"`{argument.default}`"
        rows.append(table_row(f"`{param.name}`", default, argument.summary))
    return "\n".join(rows)


def section(op: Op) -> str:
    signature = textwrap.fill(_signatures.signature(op), 96, subsequent_indent="    ")
    has_plot = OpFlag.KEYED in op.flags and op.form != Form.KEYS and op.version == 1
    has_plot &= not op.name.endswith("_shard")  # it draws what the whole op does
    derived = ", ".join(f"`{each.name}`" for each in op.params if has_derivative(op, each.name))
    parts = [
        f"## {op.name}" if op.version == 1 else f"## {op.name}, version {op.version}",
        op.summary,
        f"```python\n{signature}\n```",
        f"![Draws of {op.name} under their law](plots/{op.name}.svg)" if has_plot else "",
        parameter_table(op) if op.params else "",
        _signatures.notes(op) + (f" Gradients reach {derived}." if derived else ""),
    ]
    return "\n\n".join(filter(None, parts))


def backward_table(ops: list[Op]) -> str:
    rows = [table_row("op", "result"), "|---|---|"]
    for op in ops:
        names = ", ".join(each.name for each in _signatures.positional_arguments(op))
        rows.append(table_row(f"`{op.name}({names})`", op.summary))
    return "\n".join(rows)


def main() -> None:
    ops = sorted(samebits.descriptors, key=lambda op: (op.name, op.version))
    forward = [op for op in ops if not op.is_backward]
    print(REFERENCE_HEAD, "\n\n".join([index(forward), *map(section, forward)]), sep="\n")
    print("", BACKWARD_HEAD, backward_table([op for op in ops if op.is_backward]), sep="\n")


if __name__ == "__main__":
    main()
