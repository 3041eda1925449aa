"""One device's program for a call whose classes are cut: its phases, and XLA's collectives."""

import itertools
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo

from .. import _phases
from .._axes import Region, Shape
from .._descriptors import Check
from .._dtypes import known_types, numpy_dtype
from .._native import TYPE_NAMES
from .._registry import find_op
from .._tracing import slices_of
from ._call import Call, Operand, Options
from ._custom_call import Node, emit, look_up, node_of, plan_meeting, type_of


class _Tensor(NamedTuple):
    value: Any
    shape: Shape
    dtype: Any


def _tensor_of(value: Any) -> _Tensor:
    dtypes = (numpy_dtype(known_types[name]) for name in TYPE_NAMES)
    dtype = next(each for each in dtypes if type_of(value.type.shape, each) == value.type)
    return _Tensor(value, tuple(value.type.shape), dtype)


class _Device:
    """Each row of `groups` has the devices that share some rows, in the order of their classes.
    Each has `width` columns, so the last ones may have padding."""

    def __init__(self, node: Node, groups: Any, classes: int, width: int) -> None:
        self.own, self.groups, self.classes, self.width = node["own"], groups, classes, width
        self.first_class = _tensor_of(look_up(np.argsort(groups, None) % groups.shape[1] * width))
        self.channels = itertools.count(1)

    def run(self, name: str, /, check: bool = False, **arguments: Any) -> list[_Tensor]:
        tensors = {n: v for n, v in arguments.items() if isinstance(v, _Tensor)}
        outline = {n: Operand(each.shape, each.dtype, False) for n, each in tensors.items()}
        options = Options(Check(self.own["check"]) if check else Check.NONE)
        with jax.enable_x64(True):
            call = Call(find_op(name), options, arguments | outline)
        node = node_of(call, self.own["devices"])
        plan_meeting(node)
        types = [type_of(shape, numpy_dtype(known_types[t])) for shape, t in call.results.values()]
        return list(map(_tensor_of, emit(node, [each.value for each in tensors.values()], types)))

    def _channel(self) -> Any:
        return stablehlo.ChannelHandle.get(next(self.channels), 1)

    def gather(self, partial: _Tensor, axis: int) -> _Tensor:
        shape = list(partial.shape)
        shape[axis] *= self.groups.shape[1]
        made = stablehlo.AllGatherOp(
            [type_of(shape, partial.dtype)],
            [partial.value],
            len(shape) + axis,
            ir.DenseIntElementsAttr.get(np.ascontiguousarray(self.groups, np.int64)),
            channel_handle=self._channel(),
            use_global_device_ids=True,
        )
        return _tensor_of(made.result)

    def halo(self, logits: _Tensor) -> _Tensor | None:
        shards, rank, pieces = self.groups.shape[1], len(logits.shape), []
        needed = max(-end % _phases.GROUP for end in range(0, shards * self.width, self.width))
        for distance, found in zip(range(1, shards), range(0, needed, self.width), strict=False):
            ends = *logits.shape[:-1], min(needed - found, self.width)
            head = stablehlo.slice(logits.value, [0] * rank, ends, [1] * rank)
            pairs = np.stack([self.groups[:, distance:], self.groups[:, :-distance]], -1)
            routes = ir.DenseIntElementsAttr.get(pairs.reshape(-1, 2).astype(np.int64))
            pieces.append(
                stablehlo.collective_permute(head, routes, channel_handle=self._channel())
            )
        return _tensor_of(stablehlo.concatenate(pieces, rank - 1)) if pieces else None

    def move_axis(self, tensor: _Tensor, source: int, destination: int) -> _Tensor:
        order = list(range(len(tensor.shape)))
        order.insert(destination % len(order), order.pop(source))
        return _tensor_of(stablehlo.transpose(tensor.value, order))


def emit_phases(node: Node, operands: list[Any], groups: Any, classes: int, width: int) -> Any:
    own, arguments = node["own"], node["arguments"] | node["phases"]
    arguments |= zip(own["input_names"].split(), map(_tensor_of, operands), strict=True)
    if "shape" in arguments:
        whole = Region.whole(arguments["shape"])._asdict()
        part = (arguments.get(f"at_{name}", whole[name]) for name in Region._fields[1:])
        arguments["at"] = slices_of(*part)
    device, op = _Device(node, groups, classes, width), find_op(own["op_name"])
    made = _phases.run_on_shard(device, op, arguments)
    return [made[name].value for name in own["output_names"].split()]
