"""The arguments of an op's custom op, and the way between them and those of its function.

A parameter that is a scalar or a tensor has a field for each, since a schema has no unions.
Dynamo traces `pack`, so that uses only plain Python.
"""

from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
import torch

from .._descriptors import Form, Op, OpFlag, OutputFlag, Param, ParamFlag, Precision, Role
from .._host_arrays import LISTS, blaming, key_words
from .._keys import Key
from .._native import plain_number
from .._tracing import slices_of
from ._conversions import INTEGERS, dtype_of, extents_of, tensor_of, wrong_type
from ._keys import signed

_OPTIONS: dict[Role, tuple[str, Any, str]] = {
    Role.COUNT: ("SymInt", INTEGERS, "an integer"),
    Role.AXIS: ("int", INTEGERS, "an integer"),
    Role.SIZES: ("SymInt[]", object, ""),
    **dict.fromkeys((Role.FLAG, Role.GRADIENT), ("bool", (int, torch.SymBool), "true or false")),
    **dict.fromkeys((Role.CHOICE, Role.REDUCTION), ("str", str, "the name of a choice")),
}
"""An option's type in a schema, and the values that it takes."""
_PART = ("at_start", "at_extent", "at_step")
_ADDED = {
    **dict.fromkeys(("dropout", "alpha_dropout"), ("noise_shape",)),
    **dict.fromkeys(("cross_entropy", "softmax_cross_entropy", "kl_div"), ("axis", "nan_if_empty")),
    "ctc_loss": ("log_probs",),
    "log_loss": ("clamp",),
    "sigmoid_cross_entropy": ("pos_weight",),
}
"""What ops have gained since their release. It goes last, so that no other field moves."""


def _fields_of(op: Op) -> Iterator[tuple[str, str, str]]:
    """Each field's name and type, and the function's argument that it carries."""
    if OpFlag.KEYED in op.flags:
        yield from (("key", "Tensor", "key"), ("key_words", "SymInt[]", "key"))
    if op.takes_shape:
        yield "shape", "SymInt[]", "shape"
    for param in op.params:
        yield param.name, _OPTIONS.get(param.role, ["Tensor"])[0], param.name
        if param.role not in _OPTIONS:
            yield f"{param.name}_scalar", "Scalar", param.name
        if ParamFlag.TAKES_TEXT in param.flags:
            yield f"{param.name}_text", "str", param.name
    if op.takes_shape:
        yield from (*((name, "SymInt[]", "at") for name in _PART), ("origin", "Tensor", "origin"))
    yield from (("dtype", "ScalarType", "dtype"), ("device", "Device", ""))
    yield from (("check", "bool", "check"), ("counts_bad", "bool", ""))
    yield from (("saves", "bool", "_saved"), ("weak", "str", "_weak"))


class Schema:
    """Every field may be None. The results are a list of the outputs that the call asks for,
    with `saves` then those for the backward pass, and with `counts_bad` then a new status. `weak`
    names the tensors that stand for lists, and so have no say in the dtype."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.name = op.name if op.version == 1 else f"{op.name}.v{op.version}"
        fields = sorted(_fields_of(op), key=lambda field: field[2] in _ADDED.get(op.name, ()))
        self.types = {name: kind for name, kind, _ in fields}
        self.arguments = {name: argument for name, _, argument in _fields_of(op)}
        self.names = tuple(self.types)
        self.params = {param.name: param for param in op.params}
        self.tensors = tuple(each.name for each in op.params if self.types[each.name] == "Tensor")
        self.outputs = tuple(each.name for each in op.outputs if OutputFlag.SAVED not in each.flags)
        self.saved = tuple(each.name for each in op.outputs if OutputFlag.SAVED in each.flags)
        self.wraps_integers = op.form == Form.KEYS
        self.integers = tuple(each.name for each in op.params if each.precision == Precision.INT64)
        self.counted_by = op.name_with(Role.COUNT) if OpFlag.COUNTS_SHAPE in op.flags else ""
        self.gradient_flag = op.name_with(Role.GRADIENT)
        self.gradients = tuple(op.outputs_with(OutputFlag.GRADIENT))
        self.own_types = (*op.outputs_with(OutputFlag.WIDENED), *op.outputs_with(OutputFlag.TYPED))
        self.custom_op: Any = None

    def __str__(self) -> str:
        fields = ", ".join(f"{kind}? {name}=None" for name, kind in self.types.items())
        return f"{self.name}({fields}) -> Tensor[]"

    def given(self, values: Sequence[Any]) -> dict[str, Any]:
        """By name. The dispatcher leaves the last ones out where they are None."""
        pairs = zip(self.names, values, strict=False)
        return {name: value for name, value in pairs if value is not None}

    def call(self, fields: dict[str, Any]) -> list[torch.Tensor]:
        return list(self.custom_op(*[fields.get(name) for name in self.names]))


def unpack(schema: Schema, fields: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the op's function in `samebits`, from the fields of its custom op."""
    arguments = {schema.arguments[n]: v for n, v in fields.items() if v is not None}
    words = fields.get("key_words")
    if words and not any(isinstance(word, torch.SymInt) for word in words):
        arguments["key"] = Key(words[1] << 32 | words[0], words[3] << 32 | words[2])
    if "at" in arguments:
        arguments["at"] = slices_of(*(fields[name] for name in _PART))
    if "_weak" in arguments:
        arguments["_weak"] = dict.fromkeys(fields["weak"].split())
    arguments.pop("", None)
    return arguments | {"version": schema.op.version}


def _bound(index: Any, missing: Any, extent: Any, lowest: int) -> Any:
    """As slice.indices, which would fix a symbolic extent."""
    if index is None:
        return missing
    index = index + extent if index < 0 else index
    return lowest if index < lowest else extent + lowest if index > extent + lowest else index


def _part_of(op: str, at: Any, shape: list[Any]) -> dict[str, list[Any]]:
    items = list(at) if isinstance(at, tuple) else [at]
    gaps = [place for place, item in enumerate(items) if isinstance(item, EllipsisType)]
    gap = gaps[0] if gaps else len(items)
    before, after = items[:gap], items[gap + 1 :]
    if len(before + after) > len(shape):
        raise ValueError(f"{op}: at has too many slices; needs at most the shape's rank")
    parts = []
    whole = [slice(None)] * (len(shape) - len(before + after))
    for item, extent in zip(before + whole + after, shape, strict=True):
        if not isinstance(item, slice) or item.step == 0:
            raise TypeError(f"{op}: at needs slices whose step is not 0, and at most one Ellipsis")
        step = 1 if item.step is None else item.step
        first, last, lowest = (0, extent, 0) if step > 0 else (extent - 1, -1, -1)
        start = _bound(item.start, first, extent, lowest)
        count = -((start - _bound(item.stop, last, extent, lowest)) // step)
        parts.append((start, count, step) if count > 0 else (0, 0, 1))
    return {name: [part[i] for part in parts] for i, name in enumerate(_PART)}


def _pack_key(schema: Schema, key: Any, device: Any) -> dict[str, Any]:
    if isinstance(key, Key):
        return {"key_words": list(key._words)}
    if key is None:
        raise TypeError(f"{schema.op.name}: key is missing")
    if isinstance(key, (list, tuple)) and len(key) == 4 and isinstance(key[0], (int, torch.SymInt)):
        if not torch.compiler.is_compiling() and all(type(w) is not torch.SymInt for w in key):
            with blaming(schema.op.name, "key"):
                key_words(key)
        return {"key_words": [word % 2**32 for word in key]}
    if isinstance(key, LISTS) and torch.compiler.is_dynamo_compiling():
        key = np.asarray(key).astype(np.int32)
    needs = "samebits.key(seed), or uint32 words [..., 4]"
    return {"key": tensor_of(schema.op, "key", key, device, needs)}


def _pack_integer(schema: Schema, name: str, value: Any, device: Any) -> dict[str, Any]:
    """A Scalar holds only int64."""
    if -(2**63) <= value < 2**63:
        return {f"{name}_scalar": value}
    if name not in schema.integers:
        return {f"{name}_scalar": float(value)}
    if not schema.wraps_integers and not 0 <= value < 2**64:
        raise ValueError(f"{schema.op.name}: {name} needs to be an integer from -2^63 to 2^64 - 1")
    bits = torch.full((), signed(value, 64), dtype=torch.int64, device=device)
    return {name: bits.view(torch.uint64)}


def _option_of(op: str, param: Param, value: Any) -> Any:
    """The dispatcher would refuse a wrong type with the whole schema for a message."""
    kind, types, needs = _OPTIONS[param.role]
    if isinstance(value, int) and param.choices and 0 <= value < len(param.choices):
        return param.choices[int(value)]
    if not isinstance(value, types):
        raise wrong_type(op, param.name, value, needs)
    return extents_of(op, param.name, value) if kind == "SymInt[]" else value


def _pack_param(schema: Schema, name: str, value: Any, device: Any) -> dict[str, Any]:
    if isinstance(value, np.generic):
        value = plain_number(value)
    if schema.types[name] != "Tensor":
        return {name: _option_of(schema.op.name, schema.params[name], value)}
    if isinstance(value, str) and f"{name}_text" in schema.types:
        return {f"{name}_text": value}
    if isinstance(value, int):
        return _pack_integer(schema, name, value, device)
    if isinstance(value, (float, torch.SymFloat, torch.SymInt)):
        return {f"{name}_scalar": value}
    return {name: tensor_of(schema.op, name, value, device, "a number, a list or a tensor")}


def _pack_region(schema: Schema, arguments: dict[str, Any], fields: dict[str, Any]) -> None:
    shape, origin = arguments.get("shape"), arguments.get("origin")
    if shape is None and "at" in arguments and schema.counted_by:
        shape = (*(fields["key"].shape[:-1] if "key" in fields else ()), fields[schema.counted_by])
    if shape is not None:
        fields["shape"] = extents_of(schema.op.name, "shape", shape)
    if "at" in arguments and shape is None:
        raise TypeError(f"{schema.op.name}: shape is missing; at needs that of the full tensor")
    if "at" in arguments:
        fields.update(_part_of(schema.op.name, arguments["at"], fields["shape"]))
    if origin is not None:
        is_symbolic = isinstance(origin, LISTS) and any(isinstance(i, torch.SymInt) for i in origin)
        if is_symbolic or (isinstance(origin, LISTS) and torch.compiler.is_dynamo_compiling()):
            origin = torch.as_tensor(origin, device=fields["device"])
        fields["origin"] = tensor_of(schema.op, "origin", origin, fields["device"], "integers")


def pack(schema: Schema, arguments: dict[str, Any], device: Any) -> dict[str, Any]:
    """The fields of a call without its outputs, from the arguments that are not None."""
    check = arguments.get("check")
    fields = {"device": device, "check": None if check is None else bool(check)}
    if "key" in schema.types:
        fields.update(_pack_key(schema, arguments.get("key"), device))
    for name, value in arguments.items():
        if name in schema.params:
            fields.update(_pack_param(schema, name, value, device))
    lists = [name for name in schema.tensors if isinstance(arguments.get(name), LISTS)]
    lists += list(arguments.get("_weak", ()))
    fields["weak"] = " ".join(lists) or None
    fields["dtype"] = dtype_of(schema.op.name, arguments.get("dtype"))
    fields["counts_bad"] = True if "status" in arguments else None
    _pack_region(schema, arguments, fields)
    return fields
