"""Calls on DTensors. Each rank makes its own part with `at`, and none communicates."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial

from .._descriptors import Form, Role
from ._conversions import extents_of
from ._kernel import ArgumentError
from ._schema import Schema


def _cuts(op: str, name: str, tensor: Any) -> list[list[int]]:
    """For each axis of a tensor, the axes of the mesh that cut it, outermost first."""
    cuts: list[list[int]] = [[] for _ in tensor.shape]
    placements = tensor.placements if isinstance(tensor, DTensor) else ()
    for mesh_axis in reversed(range(len(placements))):
        placement = placements[mesh_axis]
        if placement.is_replicate():
            continue
        if placement.is_partial():
            raise ArgumentError(f"{op}: {name} is Partial; needs it to be redistributed first")
        later = cuts[placement.dim]
        # FSDP's strided shard cuts what tensor parallelism has already cut.
        factor = getattr(placement, "split_factor", 1)
        if factor not in (1, math.prod([tensor.device_mesh.size(each) for each in later])):
            raise ArgumentError(f"{op}: {name} has interleaved shards; needs a block on each rank")
        later.insert(0 if factor == 1 else len(later), mesh_axis)
    return cuts


class _Part:
    """This rank's part of a call's full tensor, which `model` lays out."""

    def __init__(self, schema: Schema, name: str, model: Any) -> None:
        self.schema, self.op = schema, schema.op.name
        self.model, self.mesh = model, model.device_mesh
        self.cuts = _cuts(self.op, name, model)
        coordinate = self.mesh.get_coordinate()
        if coordinate is None:
            raise ArgumentError(f"{self.op}: this rank is not in the mesh of {name}")
        self.slices = []
        for extent, cuts in zip(model.shape, self.cuts, strict=True):
            start = 0
            for mesh_axis in cuts:  # as torch.chunk does, with empty parts at the end
                chunk = -(-extent // self.mesh.size(mesh_axis))
                skipped = min(chunk * coordinate[mesh_axis], extent)
                start, extent = start + skipped, min(chunk, extent - skipped)
            self.slices.append(slice(start, start + extent))

    def _local(self, name: str, tensor: Any) -> torch.Tensor:
        if not isinstance(tensor, DTensor):
            if name in self.schema.outputs and any(self.cuts):
                raise ArgumentError(f"{self.op}: {name} is plain; needs to be a DTensor too")
            if tensor.requires_grad and torch.is_grad_enabled() and any(self.cuts):
                raise ArgumentError(f"{self.op}: {name} has a gradient; needs to be a DTensor too")
            return tensor
        if tensor.device_mesh != self.mesh:
            raise ArgumentError(f"{self.op}: {name} is on another mesh; needs one for all tensors")
        pairs = zip(tensor.placements, self.model.placements, strict=True)
        summed = [Partial() if own.is_replicate() and own != model else own for own, model in pairs]
        return tensor.to_local(grad_placements=summed)

    def of(self, name: str, tensor: Any) -> torch.Tensor:
        """What this rank needs of an argument, which is cut like the model or not at all."""
        local, cuts = self._local(name, tensor), _cuts(self.op, name, tensor)
        per_row = name in self.schema.per_row
        first = 0 if name == "key" else len(self.cuts) - per_row - tensor.ndim
        for axis in range(tensor.ndim - (name == "key")):
            follows = 0 <= first + axis < len(self.cuts) and name not in ("status", "origin")
            needed = self.cuts[first + axis] if follows else []
            if cuts[axis] and (
                cuts[axis] != needed or tensor.shape[axis] != self._full(first + axis)
            ):
                raise ArgumentError(
                    f"{self.op}: {name} needs the result's placements, or Replicate"
                )
            if needed and not cuts[axis] and tensor.shape[axis] != 1:
                if tensor.shape[axis] != self._full(first + axis):
                    raise ArgumentError(f"{self.op}: {name} needs to broadcast to the full tensor")
                local = local[(*[slice(None)] * axis, self.slices[first + axis])]
        return local

    def _full(self, axis: int) -> Any:
        return self.model.shape[axis]

    def whole(self, local: torch.Tensor) -> Any:
        if not any(self.cuts):
            return DTensor.from_local(local, self.mesh, self.model.placements)
        shape = self.model.shape
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        placements = self.model.placements
        return DTensor.from_local(local, self.mesh, placements, shape=shape, stride=strides)


def _is_element_wise(schema: Schema, arguments: dict[str, Any]) -> bool:
    reductions = [name for name, param in schema.params.items() if param.role == Role.REDUCTION]
    unreduced = all(arguments.get(name) == "none" for name in reductions)
    return schema.op.form == Form.ELEMENTS or (schema.op.form == Form.TERMS and unreduced)


def _model_among(schema: Schema, sharded: dict[str, Any]) -> str:
    """An output, else the largest argument that is cut, else the largest."""
    ranking = {
        name: (
            name in schema.outputs,
            name in schema.params,
            not all(each.is_replicate() for each in tensor.placements),
            tensor.ndim,
            tensor.numel(),
        )
        for name, tensor in sharded.items()
    }
    return max(ranking, key=ranking.__getitem__)


def _region(schema: Schema, arguments: dict[str, Any], name: str, part: _Part) -> dict[str, Any]:
    op, shape = schema.op.name, list(part.model.shape)
    if not _is_element_wise(schema, arguments):
        raise ArgumentError(f"{op}: {name} is sharded; only element-wise calls take shards")
    if "at" in arguments or "origin" in arguments:
        raise ArgumentError(f"{op}: {name} is sharded, which takes the place of at and origin")
    if name == "key" or extents_of(op, "shape", arguments.get("shape", shape)) != shape:
        raise ArgumentError(f"{op}: {name} is sharded; needs the result's shape, or a sharded out")
    if schema.is_joint and part.cuts[-1]:
        raise ArgumentError(f"{op}: {name} is cut along its last axis, which is one draw")
    return {"shape": shape, "at": tuple(part.slices)} if schema.op.form == Form.ELEMENTS else {}


def run_sharded(schema: Schema, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    tensors = {name: each for name, each in arguments.items() if isinstance(each, torch.Tensor)}
    name = _model_among(schema, {k: v for k, v in tensors.items() if isinstance(v, DTensor)})
    part = _Part(schema, name, tensors[name])
    region = _region(schema, arguments, name, part) if any(part.cuts) else {}
    local = {name: part.of(name, each) for name, each in tensors.items()}
    results = function(**(arguments | local | region))
    if not torch.compiler.is_compiling():  # a DTensor counts its changes apart from its shard's
        torch.autograd.graph.increment_version([tensors[n] for n in schema.outputs if n in tensors])
    several = isinstance(results, tuple)
    wholes = [
        arguments[output] if output in arguments else part.whole(result)
        for output, result in zip(schema.outputs, results if several else [results], strict=False)
    ]
    return tuple(wholes) if several else wholes[0]
