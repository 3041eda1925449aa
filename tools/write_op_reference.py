#!/usr/bin/env python3
"""Prints the op reference from the ops' descriptors.

`make op-reference` writes it to docs/ops.md.
"""

import samebits
from samebits import _signatures
from samebits._descriptors import Op, ParamFlag

REFERENCE_HEAD = """\
# Op reference

`make op-reference` writes this page from the descriptors; do not edit it. [python.md](python.md)
explains `key`, `shape` and the arguments after `*`, which all ops share. In C, an op has the same
name, and takes the parameters of its table in that order.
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


def main() -> None:
    print(reference(sorted(samebits.descriptors, key=lambda op: (op.name, op.version))), end="")


if __name__ == "__main__":
    main()
