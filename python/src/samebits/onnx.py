"""The custom-op library for ONNX Runtime, and the nodes that it runs. See docs/onnx.md.

>>> options = onnxruntime.SessionOptions()
>>> options.register_custom_ops_library(samebits.onnx.library_path())
"""

import importlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ._adapters import adapter_path, open_adapter
from ._descriptors import Check, Op, ParamFlag
from ._dtypes import type_of
from ._host_arrays import blaming
from ._native import TYPE_NAMES, plain_number
from ._registry import find_op
from ._tracing import bind

__all__ = ["DOMAIN", "OPSET", "library_path", "make_node"]

DOMAIN = "ai.samebits"
OPSET = 1
"""The version of the format of nodes. Each node names its own op's version."""


def library_path() -> str:
    """The file to register with a session's options. In this process, the library then follows
    `samebits.load_plugin` and `samebits.set_threads`."""
    open_adapter("onnxruntime", "onnxruntime")
    return str(adapter_path("onnxruntime"))


def _spelled(op: Op, name: str, value: Any) -> int | str | list[int]:
    """ONNX's float attributes have 32 bits, so a float is written in decimal."""
    value = plain_number(value[()] if isinstance(value, np.ndarray) else value)
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if name == "dtype":
        with blaming(op.name, name):
            return TYPE_NAMES[type_of(value)]
    if isinstance(value, int):
        param = op.param_named(name)
        if param and 0 <= value < len(param.choices):
            return param.choices[value]
        if param and ParamFlag.TAKES_TEXT in param.flags:
            return (value + 2**63) % 2**64 - 2**63  # a text would mean something else
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float | str):
        return str(value)
    if isinstance(value, Sequence) and all(isinstance(item, int | np.integer) for item in value):
        return list(map(int, value))
    raise TypeError(
        f"{op.name}: {name} has type {type(value).__name__}; "
        "needs a number, a text or a list of integers, or to be an input"
    )


def attributes_of(
    op: Op,
    inputs: Collection[str],
    arguments: Mapping[str, Any],
    check: bool | None,
    weak: Collection[str],
) -> dict[str, int | str | list[int]]:
    """All attributes of a node, from the names of its inputs and its other arguments."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if (ratio := op.param_named("sigma_ratio")) and ratio.name not in inputs:
        given.setdefault(ratio.name, ratio.default_value)  # a node without it means 2
    own: dict[str, int | str] = {
        "op_version": op.version,
        "input_names": " ".join(inputs),
        "attribute_names": " ".join(given),
        "weak_names": " ".join(weak),
        "check": int(Check.ARGUMENTS if check is None else bool(check)),
    }
    attributes = {name: _spelled(op, name, value) for name, value in given.items()}
    return {name: value for name, value in own.items() if value} | attributes


def make_node(
    op: str,
    inputs: Mapping[str, str],
    outputs: str | Sequence[str],
    /,
    *,
    version: int | None = None,
    check: bool | None = None,
    weak: Collection[str] = (),
    **arguments: Any,
) -> Any:
    """An onnx.NodeProto. `inputs` maps arguments, such as key, to the graph's values."""
    if not isinstance(inputs, Mapping):
        raise TypeError(f"{op}: inputs has type {type(inputs).__name__}; needs a dict by argument")
    helper = importlib.import_module("onnx.helper")
    inputs = {"key" if name == "keys" else name: value for name, value in inputs.items()}
    descriptor = find_op(op, version)
    parameters = {name: each for name, each in arguments.items() if descriptor.param_named(name)}
    bind(op, (), parameters | {"version": descriptor.version})
    results = [outputs] if isinstance(outputs, str) else list(outputs)
    node = helper.make_node(op, list(inputs.values()), results, domain=DOMAIN)
    for name, value in attributes_of(descriptor, inputs, arguments, check, weak).items():
        kind = helper.AttributeProto.INTS if isinstance(value, list) else None
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    return node
