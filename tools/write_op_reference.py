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
HEAD = """\
# Op reference

This page lists every op. An op has the same name and the same parameters in NumPy, PyTorch, JAX,
ONNX and C. `help(samebits.normal)` prints one op's entry, and `make op-reference` writes this page
from the ops' descriptors, so do not edit it by hand.

- A signature shows the function in `samebits`. In C, pass the parameters of the op's table, in
  that order.
- A default of `...` marks a required parameter that follows an optional one, as in
  `poisson(key, rate=3)`.
- In a shape such as [..., classes], the `...` stands for any batch axes, which broadcast. Axes of
  the same name must have the same size.
- A value inside a tensor that breaks an op's requirements is a [bad value](checks.md).
- A plot shows the op's own draws as bars, and the exact distribution in orange.
"""
SHARED_HEAD = """\
## Shared arguments

The tables of the ops leave these arguments out. [The Python page](python.md#shared-arguments) has
examples of them.
"""
OUT = "A tensor to write the result into. An op with several results has a keyword for each."
BACKWARD_HEAD = """\
## Backward ops

These ops compute the gradients of the ops above, as [Derivatives](derivatives.md) explains. PyTorch
and JAX call them for you. You can also call them yourself, and Python has them in `samebits.ops`.
"""
# Each chapter's title, the page that explains its ops, and their folders in ops/.
CHAPTERS = [
    ("Keys", "python.md#keys", "keys"),
    ("Samplers", "accuracy.md#samplers", "samplers"),
    ("Dropout and rounding", "accuracy.md#samplers", "transforms"),
    ("Choices and permutations", "selection.md", "selection"),
    ("Tokens", "tokens.md", "tokens"),
    ("Graphs", "graphs.md", "graphs"),
    ("Losses over rows", "losses.md", "row_losses"),
    ("HL-Gauss and two-hot", "losses.md#hl-gauss-and-two-hot", "histogram"),
    ("Element-wise losses and CTC", "element-losses.md", "element_losses sequence_losses"),
    ("Confidences", "element-losses.md#confidences", "confidence"),
    ("Least squares", "least-squares.md", "least_squares"),
    ("Matrix products", "matmul.md", "products"),
    ("Arithmetic", "arithmetic.md", "arithmetic batch_norm elementwise layers optimizers"),
    ("Implicit gradients", "derivatives.md#samplers", "slopes"),
    ("Phases of sharded ops", "sharding.md#the-phases", "shards"),
]


def table(*rows: tuple[str, ...]) -> str:
    head, *body = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    return "\n".join([f"| {head} |", "|---" * len(rows[0]) + "|", *(f"| {row} |" for row in body)])


def family_of(op: Op) -> str:
    """An op lies in the folder of its name, or in that of the op whose name it extends."""
    folders = [file.parent for file in OPS_FOLDER.glob("*/*/descriptor.c")]
    homes = [folder for folder in folders if op.name.startswith(folder.stem)]
    return max(homes, key=lambda folder: len(folder.stem)).parent.name


def parameter_table(op: Op) -> str:
    defaults = {each.name: each.default for each in _signatures.positional_arguments(op)}
    rows = [("parameter", "default", "meaning", "must be")]
    for param in op.params:
        default = "required" if ParamFlag.REQUIRED in param.flags else f"`{defaults[param.name]}`"
        valid = _signatures.valid_values(param) or ""
        rows.append((f"`{param.name}`", default, param.summary, valid))
    return table(*rows) if any(row[3] for row in rows[1:]) else table(*(row[:3] for row in rows))


def section(op: Op) -> str:
    signature = textwrap.fill(_signatures.signature(op), 96, subsequent_indent="    ")
    has_plot = OpFlag.KEYED in op.flags and op.form != Form.KEYS and op.version == 1
    has_plot &= not op.name.endswith("_shard")  # it draws what the whole op does
    notes = _signatures.notes(op)
    if derived := [f"`{each.name}`" for each in op.params if has_derivative(op, each.name)]:
        notes.append(f"It is differentiable in {_signatures.listed(derived, 'and')}.")
    parts = [
        f"### {op.name}" if op.version == 1 else f"### {op.name}, version {op.version}",
        op.summary,
        f"```python\n{signature}\n```",
        f"![Draws of {op.name} and their distribution](plots/{op.name}.svg)" if has_plot else "",
        parameter_table(op) if op.params else "",
        "\n".join(f"- {note}" for note in notes),
    ]
    return "\n\n".join(filter(None, parts))


def shared_table() -> str:
    rows = [(f"`{name}`", summary) for name, (*_, summary) in _signatures.CONVENTIONS.items()]
    return table(("argument", "meaning"), *rows, ("`out`", OUT))


def backward_table(ops: list[Op]) -> str:
    rows = [("op", "what it does")]
    for op in ops:
        names = ", ".join(each.name for each in _signatures.positional_arguments(op))
        rows.append((f"`{op.name}({names})`", op.summary))
    return table(*rows)


def main() -> None:
    ops = sorted(samebits.descriptors, key=lambda op: (op.name, op.version))
    families = {op: family_of(op) for op in ops if not op.is_backward}
    if missing := set(families.values()) - {each for *_, own in CHAPTERS for each in own.split()}:
        raise SystemExit(f"add {', '.join(missing)} to CHAPTERS in {__file__}")
    index, chapters = [("chapter", "ops")], []
    for title, page, folders in CHAPTERS:
        own = [op for op, family in families.items() if family in folders.split()]
        links = [f"[{op.name}](#{op.name})" for op in own if op.version == 1]
        index.append((title, ", ".join(links)))
        chapters += [f"## {title}", f"[The manual]({page}) says more about these ops."]
        chapters += map(section, own)
    print(HEAD, table(*index), "", SHARED_HEAD, shared_table(), "", sep="\n")
    print(*chapters, BACKWARD_HEAD, sep="\n\n")
    print(backward_table([op for op in ops if op.is_backward]))


if __name__ == "__main__":
    main()
