"""A call as one XLA custom call. adapters/xla.c reads its attributes."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src.export import _export
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from .._adapters import open_adapter
from .._descriptors import Form
from ._call import Call, Check

Node = dict[str, Any]
"""The attributes of a custom call, which JSON can hold."""

_library = open_adapter("xla", "jax")
_CUDA_HANDLERS = {
    "samebits": _library.sb_xla_cuda,
    "samebits_capturable": _library.sb_xla_cuda_capturable,
}
for _target, _handler in _CUDA_HANDLERS.items():
    jax.ffi.register_ffi_target(_target, jax.ffi.pycapsule(_library.sb_xla_cpu), platform="cpu")
    jax.ffi.register_ffi_target(_target, jax.ffi.pycapsule(_handler), platform="CUDA")

# jax.export refuses other targets. Ours name an op's version and arguments, which outlive releases.
_export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.update(_CUDA_HANDLERS, ["samebits_whole"])


def node_of(call: Call, devices: int) -> Node:
    op, check = call.op, call.options.check
    # Such a call has nothing to report, and so need not meet the other devices.
    check = Check.LATER if devices > 1 and check and not call.may_fail else check
    return {
        "target": "samebits_capturable"
        if op.form in (Form.ELEMENTS, Form.KEYS) and check != Check.ALL
        else "samebits",
        "has_side_effect": call.options.stays,
        "integers": {"version": op.version, "check": check, "devices": devices},
        "op_name": op.name,
        "input_names": list(call.operands),
        "weak_names": call.weak,
        "output_names": list(call.results),
        "arguments": call.scalars | (call.region.lists() if call.region else {}),
    }


def _attribute(value: Any) -> Any:
    """A number goes in an array, which tells it from the handler's own attributes."""
    if isinstance(value, str | tuple | list):
        return value if isinstance(value, str) else np.array(value, np.int64)
    return np.array(
        [value], float if isinstance(value, float) else "u8" if value >> 63 > 0 else "i8"
    )


def _row_major(types: Sequence[Any]) -> Any:
    orders = (np.arange(each.rank, dtype=np.int64)[::-1].copy() for each in types)
    return ir.ArrayAttr.get(
        [ir.DenseIntElementsAttr.get(x, type=ir.IndexType.get()) for x in orders]
    )


def constant(array: Any) -> Any:
    return stablehlo.constant(
        ir.DenseElementsAttr.get(array, type=mlir.dtype_to_ir_type(array.dtype))
    )


def emit(node: Node, operands: Sequence[Any], result_types: Sequence[Any]) -> list[Any]:
    aliases = []
    if "status" in node["output_names"]:  # the op adds to it, so it starts as an operand
        aliases.append(stablehlo.OutputOperandAlias.get([len(result_types) - 1], len(operands), []))
        operands = [*operands, constant(np.zeros(2, np.int64))]
        node = node | {"input_names": [*node["input_names"], "status"]}
    names = {name: " ".join(node[name]) for name in ("input_names", "weak_names", "output_names")}
    integers = {name: np.int64(value) for name, value in node["integers"].items()}
    arguments = {name: _attribute(value) for name, value in node["arguments"].items()}
    made = stablehlo.CustomCallOp(
        result_types,
        operands,
        node["target"],
        has_side_effect=node["has_side_effect"],
        operand_layouts=_row_major([each.type for each in operands]),
        result_layouts=_row_major(result_types),
        output_operand_aliases=ir.ArrayAttr.get(aliases),
    )
    config = {"op_name": node["op_name"]} | names | integers | arguments
    made.attributes["mhlo.backend_config"] = mlir.ir_attribute(config)
    return list(made.results)
