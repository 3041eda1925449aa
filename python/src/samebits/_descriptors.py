"""The descriptors of samebits/op.h, as Python data."""

import functools
from collections.abc import Mapping
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

from ._native import SLOTS, TYPE_NAMES

# In the order of their values in C.
Form = IntEnum("Form", "ELEMENTS ROWS KEYS TERMS SHAPED", start=0)
Role = IntEnum(
    "Role",
    "PARAMETER INPUT EDGES COUNT FLAG CHOICE WEIGHTS UPSTREAM REDUCTION GRADIENT COLUMNS AXIS "
    "TENSOR SIZES",
    start=0,
)
Precision = IntEnum("Precision", "COMPUTE FLOAT64 INT64", start=0)
Check = IntEnum("Check", "NONE ALL ARGUMENTS LATER", start=0)
Bind = IntEnum("Bind", "SAVED GRADIENT NUMBER CHOICE SHAPE RESULT EXTENT")  # samebits/backward.h
OutputFlag = IntFlag("OutputFlag", "WIDENED TYPED REDUCED SHARED GRADIENT SAVED")
OpFlag = IntFlag(
    "OpFlag",
    "KEYED RAW_KEY WIDE BAD_RESULTS CHAINED JOINT TAKES_SHAPE COUNTS_SHAPE DEFAULT BACKWARD",
)


class ParamFlag(IntFlag):
    REQUIRED = 1
    OPTIONAL = 2
    TAKES_TEXT = 4
    SHARED = 16
    AXES = 32
    COPIED = 128
    FOUND_SIZE = 256


_NO_DEFAULT = int(ParamFlag.OPTIONAL | ParamFlag.REQUIRED)  # an IntFlag's & is slow


class Backward(NamedTuple):
    op: str | None
    """None passes the first output's gradient on."""
    version: int
    bindings: tuple[tuple[str, Bind, Any], ...]
    """Each argument that is not left out, its source, and the name, number or call there."""
    output: int
    unless: str | None
    otherwise: "Backward | None"
    keeps_type: bool
    keyed: bool


class Example(NamedTuple):
    """See samebits/example.h."""

    low: float
    high: float
    sets: int
    axes: str | None
    kind: int


class Param(NamedTuple):
    name: str
    summary: str
    role: Role
    precision: Precision
    flags: ParamFlag
    default_value: float
    needs: str | None
    """Its valid values, in words; None where all are valid."""
    choices: tuple[str, ...]
    axes: str | None
    example: Example
    types: tuple[str, ...]
    """Those that a tensor may have; empty where only the precision limits them."""
    is_option: bool
    """Whether it is a count, flag, choice or axis, which is never a tensor."""
    backward: Backward | None

    @property
    def default(self) -> float:
        """An int where it is whole."""
        return int(self.default_value) if self.default_value.is_integer() else self.default_value


class Output(NamedTuple):
    name: str
    axes: str | None
    flags: OutputFlag
    when: str | None


class Op(NamedTuple):
    """One version of an op."""

    name: str
    version: int
    summary: str
    form: Form
    flags: OpFlag
    types: tuple[str, ...]
    default_type: str
    params: tuple[Param, ...]
    outputs: tuple[Output, ...]
    needs: str | None

    def __hash__(self) -> int:
        return hash((self.name, self.version))  # hashing all fields would slow each backward pass

    def param_named(self, name: str) -> Param | None:
        return next((param for param in self.params if param.name == name), None)

    def param_with(self, role: Role) -> Param | None:
        return next((param for param in self.params if param.role == role), None)

    def name_with(self, role: Role) -> str:
        """Of the parameter in a role; empty where there is none."""
        return param.name if (param := self.param_with(role)) else ""

    def outputs_with(self, flag: OutputFlag) -> set[str]:
        return {output.name for output in self.outputs if flag in output.flags}

    def with_defaults(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that are not None, and the default of each other parameter that has one."""
        defaults = {p.name: p.default for p in self.params if not int(p.flags) & _NO_DEFAULT}
        return defaults | {name: each for name, each in values.items() if each is not None}

    @property
    def is_backward(self) -> bool:
        return OpFlag.BACKWARD in self.flags

    @property
    def takes_shape(self) -> bool:
        """Whether a call may name a full tensor, and a part of it."""
        return self.form == Form.ELEMENTS or OpFlag.TAKES_SHAPE in self.flags

    @property
    def found_size(self) -> Param | None:
        """The count without which a call must wait for the size of its outputs."""
        return next((param for param in self.params if ParamFlag.FOUND_SIZE in param.flags), None)


@functools.cache
def slots_of(op: Op) -> dict[str, int]:
    """Where the extension has each output and argument of a call."""
    outputs = {each.name: slot for slot, each in enumerate(op.outputs, SLOTS["output"])}
    params = {each.name: slot for slot, each in enumerate(op.params, SLOTS["param"])}
    rest = {name: slot for name, slot in SLOTS.items() if name not in ("output", "param")}
    return rest | outputs | params


@functools.cache
def _type_names(types: int) -> tuple[str, ...]:
    return tuple(each for bit, each in enumerate(TYPE_NAMES) if types >> bit & 1)


def _read_backward(fields: tuple[Any, ...]) -> Backward:
    op, version, listed, output, unless, otherwise, *rest = fields
    bindings = []
    for name, kind, value in listed:
        whole = int(value) if kind == Bind.NUMBER and value.is_integer() else value
        bindings.append((name, Bind(kind), _read_backward(value) if kind == Bind.RESULT else whole))
    otherwise = otherwise and _read_backward(otherwise)
    return Backward(op, version, tuple(bindings), output, unless, otherwise, *rest)


def _read_param(fields: tuple[Any, ...], backward: tuple[Any, ...] | None) -> Param:
    raw = Param._make((*fields, backward and _read_backward(backward)))
    return raw._replace(
        role=Role(raw.role),
        precision=Precision(raw.precision),
        flags=ParamFlag(raw.flags),
        example=Example(*raw.example),
        types=_type_names(raw.types),
    )


def read_op(fields: tuple[Any, ...]) -> Op:
    """From what `_native.describe_op` returns."""
    name, version, summary, form, flags, types, default_type, params, outputs, needs, calls = fields
    return Op(
        name,
        version,
        summary,
        Form(form),
        OpFlag(flags),
        _type_names(types),
        TYPE_NAMES[default_type],
        tuple(map(_read_param, params, calls)),
        tuple(Output(each, axes, OutputFlag(bits), when) for each, axes, bits, when in outputs),
        needs,
    )
