"""An op's Python arguments. Its function, docstring, type stub and reference all come from here."""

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


_CONVENTIONS = {
    "key": (None, "Key | Tensor", "A key, or uint32 or int32 words [..., 4] for a batch of keys."),
    "shape": ("None", "Shape | None", "The full tensor's; by default that of out or the tensors."),
    "at": ("None", "Part | None", "Slices: the part of the full tensor to make."),
    "origin": ("None", "Tensor | None", "Integers [rank] on the device, which move the part."),
    "dtype": ("None", "object", "A name or a framework's dtype."),
    "check": ("True", "bool", "Whether to raise ValueError for a bad value inside a tensor."),
    "status": ("None", "Tensor | None", "int64[2]: gathers bad values' count and first index."),
    "version": ("1", "int", "The version of the op."),
}


def _convention(name: str) -> Argument:
    return Argument(name, *_CONVENTIONS[name])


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


def _summary(param: Param) -> str:
    needs = "one of " + ", ".join(_spell_choices(param)) if param.choices else param.needs
    return f"{param.summary} Needs {needs}." if needs else param.summary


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
        content = "gradient, which it asks for" if OutputFlag.GRADIENT in output.flags else "result"
        summary = f"A tensor for the {content}."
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
    """A whole kind goes by its name."""
    kinds: list[str] = []
    for kind, word in ("int", "integer"), ("float", "float"):
        members = [name for name in TYPE_NAMES if kind in name]
        held = [name for name in members if name in op.types]
        kinds += [f"any {word}"] if held == members else held
    *others, last = ["bool"] * ("bool" in op.types) + kinds
    return f"{', '.join(others)} or {last}" if others else last


def _spell_axes(op: Op) -> str:
    shown = [each for each in op.outputs if OutputFlag.SAVED not in each.flags]
    tensors: list[Param | Output] = [*op.params, *shown]
    return ", ".join(f"`{each.name}` ({each.axes})" for each in tensors if each.axes)


def notes(op: Op) -> str:
    """The op's results, dtypes and joint conditions, in words."""
    has_own_type = OutputFlag.TYPED in op.outputs[0].flags
    text = f"The dtype{' that it computes in' if has_own_type else ''} is {_spell_types(op)}"
    text += f"; {op.default_type} unless a tensor gives it." if len(op.types) > 1 else "."
    if any(OutputFlag.GRADIENT in output.flags for output in op.outputs):
        text += " Where the gradient is asked for, it is a second result."
    if axes := _spell_axes(op):
        text += f" Core axes: {axes}."
    if OpFlag.JOINT in op.flags:
        text += " The shape includes the last axis, which neither a part nor keys may split."
    return f"{text} Needs {op.needs}." if op.needs else text


_LINE = re.compile(r"\S.{0,79}(?= |$)|\S+")  # textwrap would double the time to import


def docstring(op: Op) -> str:
    lines = [*_LINE.findall(op.summary), "", "Args:"]
    for argument in positional_arguments(op) + keyword_arguments(op):
        wrapped = _LINE.findall(f"{argument.name}: {argument.summary}")
        lines.append("    " + "\n        ".join(wrapped))
    return "\n".join([*lines, "", *_LINE.findall(notes(op))])
