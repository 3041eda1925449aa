"""An op's Python arguments. Its function, docstring, type stub and reference all come from here."""

import functools
import math
import re
from typing import NamedTuple

from ._descriptors import Form, Op, OpFlag, Output, OutputFlag, Param, ParamFlag, Precision, Role
from ._native import TYPE_NAMES


class Argument(NamedTuple):
    name: str
    default: str | None
    """As source text; None where the argument is required."""
    annotation: str
    summary: str


CONVENTIONS = {
    "key": (
        None,
        "Key | Tensor",
        "The key that fixes the draws. A uint32 or int32 tensor [..., 4] is a batch of keys.",
    ),
    "shape": (
        "None",
        "Shape | None",
        "The shape of the full tensor. By default it is that of `out` or of the tensor arguments.",
    ),
    "at": (
        "None",
        "Part | None",
        "The slice of the full tensor to compute, such as np.s_[4:8] for four of its rows.",
    ),
    "origin": (
        "None",
        "Tensor | None",
        "An offset for that slice, as a tensor with an integer for each axis. It is read on the "
        "device, so it can change between the replays of a graph.",
    ),
    "dtype": ("None", "object", 'The dtype, from any framework or as a name such as "bfloat16".'),
    "check": ("True", "bool", "Whether to raise ValueError for a bad value inside a tensor."),
    "status": (
        "None",
        "Tensor | None",
        "An int64 tensor of two zeros. The op adds its number of bad values to the first entry, "
        "and keeps the lowest bad index in the second.",
    ),
    "version": ("1", "int", "The version of the op. Name one to keep its draws in later releases."),
}
"""The default, the annotation and the summary of each argument that the ops share."""


def _convention(name: str) -> Argument:
    return Argument(name, *CONVENTIONS[name])


def _spell_choices(param: Param) -> list[str]:
    """A choice also goes by its position, so Python's booleans can stand for the first two."""
    return [each if each in ("False", "True") else repr(each) for each in param.choices]


def _default(param: Param) -> str | None:
    value = param.default_value
    if ParamFlag.REQUIRED in param.flags:
        return None
    if ParamFlag.OPTIONAL in param.flags:
        return "None"
    if param.choices:
        return _spell_choices(param)[int(value)]
    if param.role in (Role.FLAG, Role.GRADIENT):
        return repr(bool(value))
    if math.isinf(value):
        return "1e999" if value > 0 else "-1e999"  # a signature can hold only literals
    return repr(param.default)


def _annotation(op: Op, param: Param) -> str:
    if param.choices:
        kinds = f"Literal[{', '.join(_spell_choices(param))}]"
    elif param.role in (Role.FLAG, Role.GRADIENT):
        kinds = "bool"
    elif param.role in (Role.COUNT, Role.AXIS):
        kinds = "int"
    elif param.role == Role.SIZES:
        kinds = "Shape"
    elif param.role in (Role.EDGES, Role.COLUMNS, Role.TENSOR) or (
        param.role == Role.INPUT and op.form not in (Form.ELEMENTS, Form.TERMS)
    ):
        kinds = "Tensor"
    else:
        kinds = "int | Tensor" if param.precision == Precision.INT64 else "float | Tensor"
    kinds += " | str" if ParamFlag.TAKES_TEXT in param.flags else ""
    return kinds + (" | None" if ParamFlag.OPTIONAL in param.flags else "")


def listed(items: list[str], conjunction: str) -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def valid_values(param: Param) -> str | None:
    """In words, such as "a finite number > 0". None means that every value is valid."""
    return listed(_spell_choices(param), "or") if param.choices else param.needs


def _summary(param: Param) -> str:
    valid = valid_values(param)
    return f"{param.summary} Must be {valid}." if valid else param.summary


def positional_arguments(op: Op) -> list[Argument]:
    """Those that may be given by position or by name."""
    arguments = []
    if OpFlag.KEYED in op.flags:
        name = "keys" if op.form == Form.KEYS else "key"
        arguments.append(_convention("key")._replace(name=name))
        if op.takes_shape and not (op.param_with(Role.INPUT) or OpFlag.COUNTS_SHAPE in op.flags):
            arguments.append(_convention("shape"))
    for param in op.params:
        default = _default(param)
        # Python cannot spell a required argument after a default, so it shows as `...`.
        if default is None and any(earlier.default for earlier in arguments):
            default = "..."
        arguments.append(Argument(param.name, default, _annotation(op, param), _summary(param)))
    if op.form == Form.ELEMENTS and op.param_with(Role.INPUT) and "float32" not in op.types:
        arguments.append(_convention("dtype"))  # the narrow type that it turns its input into
    return arguments


def keyword_arguments(op: Op) -> list[Argument]:
    """Those that may be given by name only."""
    arguments = [_convention(name) for name in ("shape", "at", "origin") if op.takes_shape]
    for output in op.outputs:
        summary = "A tensor to write this result into, in place of a new one."
        if OutputFlag.GRADIENT in output.flags:
            summary = "A tensor to write the gradient into. Passing it implies grad=True."
        if OutputFlag.SAVED not in output.flags:
            arguments.append(Argument(output.name, "None", "Tensor | None", summary))
    arguments += map(_convention, ("dtype", "check", "status"))
    arguments.append(_convention("version")._replace(default=str(op.version)))
    taken = {argument.name for argument in positional_arguments(op)}
    return [argument for argument in arguments if argument.name not in taken]


def signature(op: Op, annotated: bool = False, keywords: list[Argument] | None = None) -> str:
    """The op's name and arguments, as source text. An adapter gives its own `keywords`."""

    def spell(argument: Argument) -> str:
        head = f"{argument.name}: {argument.annotation}" if annotated else argument.name
        equals = " = " if annotated else "="
        return head + (equals + argument.default if argument.default else "")

    keywords = keywords or keyword_arguments(op)
    spelled = [*map(spell, positional_arguments(op)), "*", *map(spell, keywords)]
    return f"{op.name}({', '.join(spelled)})"


def _spell_types(op: Op) -> str:
    """Says "any float type" where the op takes all four, and likewise for integers."""
    kinds = ["bool"] * ("bool" in op.types)
    for kind, word in ("int", "integer"), ("float", "float"):
        members = [name for name in TYPE_NAMES if kind in name]
        held = [name for name in members if name in op.types]
        kinds += [f"any {word} type"] if held == members else held
    return listed(kinds, "or")


def _spell_shapes(op: Op) -> list[str]:
    """Such as "`bias` is [columns]". It leaves out the tensors that may have any rank."""
    shared = {each.name for each in op.params if ParamFlag.SHARED in each.flags}
    has_batch = OpFlag.KEYED in op.flags or op.params[0].name not in shared
    shown = [each for each in op.outputs if OutputFlag.SAVED not in each.flags]
    tensors: list[Param | Output] = [*op.params, *shown]
    shapes = []
    for each in tensors:
        if each.axes and "*" not in each.axes and "..." not in each.axes:
            batch = "..., " * (has_batch and each.name not in shared)
            verb = "broadcasts to" if "?" in each.axes else "is"
            axes = re.sub("[?/]", "", each.axes).replace(",", ", ")
            shapes.append(f"`{each.name}` {verb} [{batch}{axes}]")
    return shapes


def notes(op: Op) -> list[str]:
    """A sentence or two for each of the op's dtypes, shapes, results and requirements."""
    has_own_type = OutputFlag.TYPED in op.outputs[0].flags
    found = [f"{'The op computes in' if has_own_type else 'The dtype is'} {_spell_types(op)}."]
    if len(op.types) > 1:
        found[0] += f" It is {op.default_type} unless `dtype` or a tensor sets it."
    if op.params and (shapes := _spell_shapes(op)):
        opening = "With the default `axis`, " if op.param_with(Role.AXIS) else ""
        found.append(f"{opening}{listed(shapes, 'and').replace(' is ', ' has the shape ', 1)}.")
    if any(OutputFlag.GRADIENT in output.flags for output in op.outputs):
        found.append("With `grad=True`, the op returns the gradient as a second result.")
    if OpFlag.JOINT in op.flags:
        found.append("`shape` includes the last axis, which `at` and a batch of keys cannot split.")
    return [*found, f"The op requires {op.needs}."] if op.needs else found


# textwrap would double the time to import.
_wrap = functools.cache(re.compile(r"\S.{0,79}(?= |$)|\S+").findall)


def docstring(op: Op) -> str:
    lines = [*_wrap(op.summary), "", "Args:"]
    for argument in positional_arguments(op) + keyword_arguments(op):
        lines.append("    " + "\n        ".join(_wrap(f"{argument.name}: {argument.summary}")))
    return "\n".join([*lines, "", *_wrap(" ".join(notes(op)))])
