"""Calls on DTensors. Each rank makes its own part, and only a call in phases communicates."""

import math
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from .. import _phases
from .._axes import Axes, Description, Split
from .._descriptors import Form, Op
from ._dtensor_phases import Rank, run_tracked, span_of
from ._kernel import ArgumentError
from ._schema import Schema, pack, unpack
from ._shapes import shapes_of, trace_of
from ._table import ops, schemas


def _cuts_by_placements(op: str, name: str, tensor: Any) -> list[list[int]]:
    """For each axis of a tensor, the axes of the mesh that cut it, outermost first."""
    cuts: list[list[int]] = [[] for _ in tensor.shape]
    for mesh_axis, placement in reversed(list(enumerate(getattr(tensor, "placements", ())))):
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


def _cuts(op: str, name: str, tensor: Any) -> list[list[int]]:
    """A DTensor may also hold an order that its placements do not show."""
    cuts = _cuts_by_placements(op, name, tensor)
    for entry in getattr(getattr(tensor, "_spec", None), "shard_order", None) or ():
        if list(entry.mesh_dims) != sorted(entry.mesh_dims):
            cuts[entry.tensor_dim] = list(entry.mesh_dims)
    return cuts


def start_of_shard(op: str, tensor: Any) -> list[int]:
    """Where this rank's block starts in a DTensor, or in one that a spec describes."""
    cuts = _cuts(op, "the tensor", tensor)
    if cuts != _cuts_by_placements(op, "the tensor", tensor):
        raise ArgumentError(f"{op}: the tensor has a shard_order; needs to be redistributed first")
    mesh, pairs = tensor.device_mesh, zip(tensor.shape, cuts, strict=True)
    return [span_of(mesh, *each, mesh.get_coordinate()).start for each in pairs]


def _gathered(value: Any) -> Any:
    return value.full_tensor() if isinstance(value, DTensor) else value


class _Part:
    """This rank's part of a call, whose dimensions are cut as those of the tensor `name` are."""

    def __init__(self, described: Op, call: Description, name: str, model: Any) -> None:
        op, self.class_dim = described.name, _phases.class_dim(described, call)
        self.is_reduced = _phases.reduces_rows(described, call)
        free = {index for index, dim in enumerate(call.dims) if dim.split != Split.NEVER}
        phased = {self.class_dim, *range(len(call.batch) if self.is_reduced else 0)} - {None}
        self.op, self.name, self.model, self.mesh = op, name, model, model.device_mesh
        self.call, self.axes = call, call.arguments | call.results
        if self.mesh.get_coordinate() is None:
            raise ArgumentError(f"{op}: this rank is not in the mesh of {name}")
        self.cuts: dict[Any, list[int]] = {}
        self.slices: dict[Any, slice] = {}
        for axis, cuts in enumerate(_cuts(op, name, model)):
            dim = self._dim(name, axis)
            if cuts and dim not in free | phased:
                raise ArgumentError(
                    f"{op}: {name} is sharded along axis {axis}, which the op reduces or works "
                    "along; needs that axis whole on each rank"
                )
            if cuts:
                span = span_of(self.mesh, model.shape[axis], cuts, self.mesh.get_coordinate())
                self.cuts[dim], self.slices[dim] = cuts, span
        self.needs_phases = not phased.isdisjoint(self.cuts)

    def _dim(self, name: str, axis: int) -> int | None:
        dims = self.axes[name].dims if name in self.axes else ()
        return dims[axis] if axis < len(dims) else None

    def _local(self, name: str, tensor: Any) -> torch.Tensor:
        if not isinstance(tensor, DTensor):
            if name in self.call.results and self.cuts:
                raise ArgumentError(f"{self.op}: {name} is plain; needs to be a DTensor too")
            if tensor.requires_grad and torch.is_grad_enabled() and self.cuts:
                raise ArgumentError(f"{self.op}: {name} has a gradient; needs to be a DTensor too")
            return tensor
        if tensor.device_mesh != self.mesh:
            raise ArgumentError(f"{self.op}: {name} is on another mesh; needs one for all tensors")
        pairs = zip(tensor.placements, self.model.placements, strict=True)
        summed = [Partial() if own.is_replicate() and own != model else own for own, model in pairs]
        if name not in self.axes or self.class_dim not in self.axes[name].dims:
            for mesh_axis in self.cuts.get(self.class_dim, ()):  # each has the whole gradient
                summed[mesh_axis] = tensor.placements[mesh_axis]
        return tensor.to_local(grad_placements=summed)

    def of(self, name: str, tensor: Any) -> torch.Tensor:
        """What this rank needs of a tensor, which is cut like the model or not at all."""
        if name == "class_weights" and self.needs_phases:
            return _gathered(tensor)
        local = self._local(name, tensor)
        for axis, cuts in enumerate(_cuts(self.op, name, tensor)):
            dim = self._dim(name, axis)
            if cuts and cuts != self.cuts.get(dim):
                raise ArgumentError(
                    f"{self.op}: {name} needs the result's placements, or Replicate"
                )
            if dim in self.cuts and not cuts:
                local = local[(*[slice(None)] * axis, self.slices[dim])]
        return local

    def region(self, full: Any, is_given: bool) -> dict[str, Any]:
        """What the local call takes as shape and at."""
        parts = [self.slices.get(dim, slice(0, extent)) for dim, extent in enumerate(full or ())]
        if any(self.call.dims[dim].split == Split.BY_REGION for dim in self.cuts):
            return {"shape": full, "at": tuple(parts)}
        return {"shape": [each.stop - each.start for each in parts]} if is_given else {}

    def whole(self, axes: Axes, shape: Any, local: torch.Tensor) -> Any:
        if _cuts(self.op, "", self.model) != _cuts_by_placements(self.op, "", self.model):
            raise ArgumentError(
                f"{self.op}: {self.name} has a shard_order, which no new DTensor can get; needs "
                "out= with that order, or to be redistributed first"
            )
        placements = list(self.model.placements)
        for dim, cuts in self.cuts.items():
            for mesh_axis in cuts:
                own = placements[mesh_axis]
                more = {"split_factor": own.split_factor} if hasattr(own, "split_factor") else {}
                is_cut = dim in axes.dims
                placements[mesh_axis] = (
                    type(own)(axes.dims.index(dim), **more) if is_cut else Replicate()
                )
        stride = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return DTensor.from_local(
            local, self.mesh, placements, shape=torch.Size(shape), stride=stride
        )


def _run_in_phases(
    schema: Schema, part: _Part, fields: dict[str, Any], local: dict[str, Any]
) -> Any:
    """`fields` are those of the whole call, and `local` has this rank's tensors and region."""
    op, call, cuts = schema.op, part.call, part.cuts.get(part.class_dim, [])
    logits = call.arguments[op.params[0].name]
    classes = int(fields[op.params[0].name].shape[logits.dims.index(len(call.batch))])
    rank = Rank(part.mesh, cuts, classes, fields)
    arguments = unpack(schema, fields) | local | (_phases.dtype_for(op, call) if cuts else {})
    arguments = {n: v for n, v in arguments.items() if n not in ("check", "version")}

    def all_rows(name: str, own: Any) -> Any:
        if name != "losses":
            return _gathered(fields[name]) if isinstance(own, torch.Tensor) else own
        unreduced = fields | {"reduction": "none"}
        described = trace_of(schema, unreduced)
        shape = shapes_of(schema, unreduced, described)["out"]
        return part.whole(described.results["out"], shape, own).full_tensor()

    def forward(given: dict[str, Any]) -> dict[str, Any]:
        if part.is_reduced:
            return _phases.run_reduced(rank.run_any, all_rows, op, call, given)
        return _phases.run_on_shard(rank, op, given)

    results = run_tracked(rank, op, forward, arguments, list(call.results))
    return results if len(results) > 1 else results[0]


# Dynamo cannot trace the library's description, so it leaves this to the tracer below it.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def run_sharded(op: str, number: int, /, **arguments: Any) -> Any:
    schema = schemas[op][number]
    sharded = {name: each for name, each in arguments.items() if isinstance(each, DTensor)}

    def rank(name: str) -> Any:
        """An output, else the largest argument that is cut, else the largest."""
        is_cut = not all(each.is_replicate() for each in sharded[name].placements)
        return name in schema.outputs, is_cut, sharded[name].ndim, name != "key"

    model = max(sharded, key=rank)
    fields = pack(schema, arguments, sharded[model].device)
    call = trace_of(schema, fields)
    if schema.op.form == Form.TERMS and _phases.is_reduced(schema.op, call):  # it has no phases
        for name in [name for name in sharded if name not in schema.outputs]:
            whole = [Replicate()] * sharded[name].device_mesh.ndim
            arguments[name] = fields[name] = sharded[name] = sharded[name].redistribute(
                placements=whole
            )
    part = _Part(schema.op, call, model, sharded[model])
    if part.cuts and arguments.keys() & {"at", "origin"}:
        raise ArgumentError(f"{op}: {model} is sharded, which takes the place of at and origin")
    tensors = {n: v for n, v in (arguments | fields).items() if isinstance(v, torch.Tensor)}
    local = {name: part.of(name, each) for name, each in tensors.items()}
    shapes = shapes_of(schema, fields, call)
    full = call.region and shapes[schema.outputs[0]][: len(call.region.shape)]
    local |= part.region(full, "shape" in arguments) if part.cuts else {}
    if part.needs_phases:
        for name in arguments.keys() & {"status", *schema.outputs}:
            raise ArgumentError(
                f"{op}: got {name}; needs none where the classes or the reduced rows are sharded"
            )
        results = _run_in_phases(schema, part, fields, local)
    else:
        weak = dict.fromkeys((fields["weak"] or "").split())
        results = ops[op](**arguments | local, _weak=weak)
    if not torch.compiler.is_compiling():  # a DTensor counts its changes apart from its shard's
        torch.autograd.graph.increment_version([sharded[n] for n in schema.outputs if n in sharded])
    pairs = zip(
        call.results.items(), results if isinstance(results, tuple) else [results], strict=False
    )
    wholes = [
        arguments[n] if n in arguments else part.whole(axes, shapes[n], made)
        for (n, axes), made in pairs
    ]
    return tuple(wholes) if isinstance(results, tuple) else wholes[0]
