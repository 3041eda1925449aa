"""While torch.onnx.export traces a custom op, it becomes a node of the domain ai.samebits."""

import sys
from typing import Any

import torch

from ..onnx import DOMAIN, OPSET, attributes_of
from ._kernel import run
from ._keys import signed
from ._schema import Schema


def is_exporting() -> bool:
    if torch.compiler.is_dynamo_compiling():
        return False
    return "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export()


def _computed(value: Any) -> torch.Tensor:
    """A scalar or a list as a value of the graph, where it may depend on the inputs' shapes."""
    if not isinstance(value, list | tuple):
        is_float = isinstance(value, float | torch.SymFloat)
        return torch.scalar_tensor(value, dtype=torch.float64 if is_float else torch.int64)
    items = list(map(_computed, value))
    return torch.stack(items) if items else torch.zeros(0, dtype=torch.int64)


def _is_fixed(value: Any) -> bool:
    """PyTorch cannot write an empty list as an attribute."""
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_fixed, value))
    return not isinstance(value, torch.SymInt | torch.SymFloat)


def export_node(schema: Schema, given: dict[str, Any]) -> list[torch.Tensor]:
    fields = {name: value for name, value in given.items() if value is not None}
    if fields.pop("counts_bad", False):
        raise NotImplementedError(f"{schema.op.name}: status cannot be exported; use check=True")
    check = fields.pop("check", None)
    weak = fields.pop("weak", "").split()
    fields.pop("device", None)
    inputs, attributes = {}, {}
    for field, value in fields.items():
        name = field if schema.arguments[field] == "at" else schema.arguments[field]
        if isinstance(value, torch.Tensor):
            inputs[name] = value
        elif name == "key":
            inputs[name] = _computed([signed(word, 32) for word in value]).to(torch.int32)
        elif _is_fixed(value):
            attributes[name] = value
        else:
            inputs[name] = _computed(value)
            weak.append(name)
    results = run(schema, *map(given.get, schema.names), is_fake=True)
    if "key_words" in fields and schema.wraps_integers:  # these would follow the key's int32
        attributes["dtype"] = results[0].dtype
    return list(
        torch.onnx.ops.symbolic_multi_out(
            f"{DOMAIN}::{schema.op.name}",
            list(inputs.values()),
            attributes_of(schema.op, inputs, attributes, check, weak),
            dtypes=[each.dtype for each in results],
            shapes=[each.shape for each in results],
            version=OPSET,
        )
    )
