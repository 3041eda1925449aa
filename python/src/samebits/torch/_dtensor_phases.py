"""The collectives and the autograd node of a call on DTensors that runs in phases."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from .. import _derivatives, _phases, _registry
from .._descriptors import Op, OutputFlag
from .._phases import GROUP, Named
from ._kernel import ArgumentError
from ._schema import pack
from ._table import ops, schemas

_collectives = torch.ops._c10d_functional


def span_of(mesh: Any, extent: int, cuts: list[int], coordinate: Any) -> slice:
    """A rank's part of an axis. As with torch.chunk, the last parts may be empty."""
    start = 0
    for mesh_axis in cuts:
        chunk = -(-extent // mesh.size(mesh_axis))
        skipped = min(chunk * coordinate[mesh_axis], extent)
        start, extent = start + skipped, min(chunk, extent - skipped)
    return slice(start, start + extent)


def _overlap(wanted: slice, held: slice) -> slice:
    """As columns of what is held."""
    start, stop = max(wanted.start, held.start), min(wanted.stop, held.stop)
    return slice(start - held.start, stop - held.start) if start < stop else slice(0, 0)


class Rank:
    """Runs ops on this rank's tensors. The axes `cuts` of the mesh cut the classes, if any do."""

    def __init__(self, mesh: Any, cuts: list[int], classes: int, fields: Named) -> None:
        self.mesh, self.cuts, self.classes = mesh, cuts, classes
        self.device, self.check = fields["device"], fields["check"]
        places = itertools.product(*(range(mesh.size(each)) for each in cuts))
        self.spans = [span_of(mesh, classes, cuts, dict(zip(cuts, p, strict=True))) for p in places]
        self.own = span_of(mesh, classes, cuts, mesh.get_coordinate())
        self.first_class = self.own.start
        self.error: Exception | None = None

    def _call(self, name: str, arguments: Named) -> list[Any]:
        schema = schemas[name][1]
        if arguments.pop("_saved", False) and schema.saved:
            return list(schema.call(pack(schema, arguments, self.device) | {"saves": True}))
        results = ops[name](**arguments, device=self.device)
        return list(results) if isinstance(results, tuple) else [results]

    def run(self, name: str, /, check: bool = False, **arguments: Any) -> list[Any]:
        """Only this rank may have a bad row. So its error waits until the collectives are over."""
        try:
            return self._call(name, arguments | {"check": self.check if check else False})
        except ArgumentError as error:
            self.error = self.error or error
        return self._call(name, arguments | {"check": False})

    def run_any(self, name: str, /, **arguments: Any) -> list[Any]:
        """In phases, if the op works along classes that are cut."""
        op = _registry.find_op(name)
        if self.cuts and _phases.has_phases(op):
            return list(_phases.run_on_shard(self, op, arguments).values())
        return self.run(name, not op.is_backward, **arguments)

    def gather(self, partial: Any, axis: int) -> Any:
        for mesh_axis in reversed(self.cuts):
            group = self.mesh.get_group(mesh_axis)
            own = partial.contiguous()[None]
            parts = _collectives.all_gather_into_tensor(own, group.size(), group.group_name)
            partial = _collectives.wait_tensor(parts).movedim(0, axis - 1).flatten(axis - 1, axis)
        return partial

    def _lacking(self, span: slice) -> slice:
        """The classes that a span lacks to complete its last group. They are its halo."""
        starts_one = span.start + -span.start % GROUP < span.stop
        return slice(span.stop, min(span.stop + starts_one * (-span.stop % GROUP), self.classes))

    def halo(self, logits: Any) -> Any:
        if all(each.start == each.stop for each in map(self._lacking, self.spans)):
            return None
        taken = [_overlap(self._lacking(self.own), span) for span in self.spans]
        if len(self.cuts) > 1:  # no one group has all these ranks
            head = logits[..., :GROUP]
            heads = self.gather(torch.nn.functional.pad(head, (0, GROUP - head.shape[-1])), -1)
            pairs = zip(heads.split(GROUP, -1), taken, strict=True)
            return torch.cat([head[..., part] for head, part in pairs], -1)
        given = [_overlap(self._lacking(span), self.own) for span in self.spans]
        sent = torch.cat([logits.movedim(-1, 0)[part] for part in given]).contiguous()
        counts = ([part.stop - part.start for part in parts] for parts in (taken, given))
        group = self.mesh.get_group(self.cuts[0]).group_name
        halo = _collectives.all_to_all_single(sent, *counts, group)
        return _collectives.wait_tensor(halo).movedim(0, -1)

    def move_axis(self, tensor: Any, source: int, destination: int) -> Any:
        return tensor.movedim(source, destination)


class _InPhases(torch.autograd.Function):  # type: ignore[misc]
    """The op's own backward pass, on this rank's tensors."""

    @staticmethod
    def forward(ctx: Any, call: Any, *tensors: Any) -> Any:
        ctx.rank, ctx.op, forward, ctx.constants, ctx.inputs, ctx.outputs = call
        made = forward(ctx.constants | dict(zip(ctx.inputs, tensors, strict=True)))
        if ctx.rank.error:
            raise ctx.rank.error
        ctx.saved = [name for name in made if name in ctx.op.outputs_with(OutputFlag.SAVED)]
        ctx.save_for_backward(*tensors, *map(made.get, ctx.saved))
        ctx.set_materialize_grads(False)
        return tuple(map(made.get, ctx.outputs))

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *arrived: Any) -> Any:
        def run(name: str, /, **arguments: Any) -> Any:
            return ctx.rank.run_any(name, **arguments)[0]

        values = ctx.constants | dict(zip(ctx.inputs + ctx.saved, ctx.saved_tensors, strict=True))
        grads = {n: grad for n, grad in zip(ctx.outputs, arrived, strict=True) if grad is not None}
        needs = zip(ctx.inputs, ctx.needs_input_grad[1:], strict=True)
        wanted = {name: values[name] for name, is_needed in needs if is_needed}
        found = _derivatives.pull_back(run, ctx.op, values, grads, wanted) if grads else {}
        return None, *map(found.get, ctx.inputs)


def run_tracked(
    rank: Rank, op: Op, forward: Callable[[Named], Named], arguments: Named, outputs: list[str]
) -> Any:
    """Those outputs of `forward`, with a node in autograd's graph."""
    tensors = {name: each for name, each in arguments.items() if isinstance(each, torch.Tensor)}
    constants = {name: each for name, each in arguments.items() if name not in tensors}
    saves = torch.is_grad_enabled() and any(each.requires_grad for each in tensors.values())
    call = rank, op, forward, constants | {"_saved": saves}, list(tensors), outputs
    return _InPhases.apply(call, *tensors.values())
