"""A call as one XLA custom call. adapters/xla.c reads its attributes."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src.export import _export
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from .._adapters import open_adapter
from .._descriptors import Check, Form
from ._call import Call

Node = dict[str, Any]
"""The target, attributes and arguments of a custom call, in a form that JSON can hold."""

_meetings = itertools.count(1)
_xla = open_adapter("xla", "jax")
_ON_CUDA = {"samebits": _xla.sb_xla_cuda, "samebits_capturable": _xla.sb_xla_cuda_capturable}
for _target, _handler in _ON_CUDA.items():
    jax.ffi.register_ffi_target(_target, jax.ffi.pycapsule(_xla.sb_xla_cpu), platform="cpu")
    jax.ffi.register_ffi_target(_target, jax.ffi.pycapsule(_handler), platform="CUDA")

# jax.export refuses other targets. Ours name an op's version and arguments, which outlive releases.
_export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.update(_ON_CUDA, ["samebits_whole"])


def node_of(call: Call, devices: int) -> Node:
    op, check, region = call.op, call.options.check, call.traced.region
    if devices > 1 and check and not call.may_fail:  # it need not meet the other devices
        check = Check.LATER
    lacks_workspace = op.form in (Form.ELEMENTS, Form.KEYS) and check != Check.ALL
    names = {"input_names": call.operands, "weak_names": call.weak, "output_names": call.results}
    return {
        "target": "samebits_capturable" if lacks_workspace else "samebits",
        "stays": call.options.stays,
        "own": {"op_name": op.name, "version": op.version, "check": check, "devices": devices}
        | {attribute: " ".join(each) for attribute, each in names.items()},
        "arguments": call.scalars | (region.lists() if region else {}),
    }


def plan_meeting(node: Node) -> None:
    """For a call that every device makes. In one process they meet; see adapters/xla_peers.h."""
    if jax.process_count() == 1:
        node["own"]["meeting"] = next(_meetings)


def type_of(shape: Sequence[int], dtype: Any) -> Any:
    return ir.RankedTensorType.get(shape, mlir.dtype_to_ir_type(dtype))


def constant(array: Any) -> Any:
    kind = mlir.dtype_to_ir_type(array.dtype)
    return stablehlo.constant(ir.DenseElementsAttr.get(array, type=kind))


def look_up(table: Any) -> Any:
    """Each device gets the entry of its number."""
    start = stablehlo.partition_id(), *[constant(np.zeros((), np.uint32))] * (table.ndim - 1)
    entry = stablehlo.dynamic_slice(constant(table), start, [1, *table.shape[1:]])
    return stablehlo.reshape(type_of(table.shape[1:], table.dtype), entry)


def _attribute(value: Any) -> Any:
    """A number goes in an array, which tells it from the handler's own attributes."""
    if isinstance(value, str | tuple | list):
        return value if isinstance(value, str) else np.array(value, np.int64)
    return np.array([value], "f8" if isinstance(value, float) else "u8" if value >= 2**63 else "i8")


def _row_major(types: Sequence[Any]) -> Any:
    orders = (np.arange(each.rank - 1, -1, -1, dtype=np.int64) for each in types)
    return [ir.DenseIntElementsAttr.get(each, type=ir.IndexType.get()) for each in orders]


def emit(node: Node, operands: Sequence[Any], types: Sequence[Any]) -> list[Any]:
    config: Node = {n: v if isinstance(v, str) else np.int64(v) for n, v in node["own"].items()}
    config |= {name: _attribute(value) for name, value in node["arguments"].items()}
    aliases = []
    if "status" in config["output_names"].split():  # the op adds to it, so it is an operand too
        aliases.append(stablehlo.OutputOperandAlias.get([len(types) - 1], len(operands), []))
        operands = [*operands, constant(np.zeros(2, np.int64))]
        config["input_names"] += " status"
    made = stablehlo.CustomCallOp(
        types,
        operands,
        node["target"],
        has_side_effect=node["stays"],
        operand_layouts=ir.ArrayAttr.get(_row_major([each.type for each in operands])),
        result_layouts=ir.ArrayAttr.get(_row_major(types)),
        output_operand_aliases=ir.ArrayAttr.get(aliases),
    )
    made.attributes["mhlo.backend_config"] = mlir.ir_attribute(config)
    return list(made.results)
