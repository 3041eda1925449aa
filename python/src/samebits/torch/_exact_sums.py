"""Sums over processes under exact=True, in an order that no transport or process count changes."""

import contextlib
import functools
import weakref
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.utils._pytree import tree_leaves, tree_map

from ._exact import GATE, on_exact, open_library, pass_on, patch, refusal, register
from ._tickets import current_part


def _ordered_sum(rows: Tensor, owned: list[list[Any]], group: Any) -> Tensor:
    """Process r has a row for each key in owned[r]. All get the sum, taken in the keys' order.

    Each process adds up one slice of the rows, and then they share the slices.
    """
    size, length = len(owned), rows.shape[1]
    width = -(-length // size)
    sent = torch.nn.functional.pad(rows, (0, size * width - length))
    sent = sent.view(len(rows), size, width).transpose(0, 1).reshape(size * len(rows), width)
    keys = [key for each in owned for key in each]
    received = rows.new_empty(len(keys), width)
    dist.all_to_all_single(received, sent, [*map(len, owned)], [len(rows)] * size, group)
    first, *others = sorted(range(len(keys)), key=keys.__getitem__)
    for each in others:
        received[first] += received[each]
    slices = rows.new_empty(size, width)
    dist.all_gather(list(slices), received[first], group)
    return slices.view(-1)[:length]


class _Parts:
    """The gradients of each part that this process has run, kept apart until DDP synchronises.

    They are then added in the order of the parts, as one process does when it accumulates them.
    """

    def __init__(self, model: Any, divisor: int) -> None:
        self.group, self.divisor = model.process_group, divisor
        self.parameters, self.skips_unused = model._module_parameters, model.find_unused_parameters
        self.kept: dict[Any, dict[Tensor, Tensor]] = {}
        self.owned: list[Any] = []
        self.key, self.parts, self.is_summed = (0, 0), 1, True

    def start(self) -> None:
        """Before a forward pass."""
        n, part, self.parts = current_part()
        key, graded = (n, part), [each for each in self.parameters if each.grad is not None]
        if not graded or key in self.kept or (self.is_summed and n != self.key[0]):
            self.kept = {}
        elif key != self.key and (self.kept or not self.is_summed):
            if not self.is_summed:
                self.kept[self.key] = {each: _as_in_bucket(each) for each in graded}
            for each in graded:
                each.grad.detach().fill_(-0.0)  # adding to which changes no bit
        self.key, self.is_summed = key, False

    def reduce(self, bucket: Any) -> Any:
        if bucket.index() == 0:
            self.kept[self.key], self.owned = {}, [None] * self.group.size()
            dist.all_gather_object(self.owned, list(self.kept), self.group)
            self.is_summed = True
        flat, parameters = bucket.buffer(), bucket.parameters()
        pieces = flat.clone().split([each.numel() for each in parameters])
        self.kept[self.key] |= zip(parameters, pieces, strict=True)
        rows = flat.new_full((len(self.kept), len(flat)), -0.0)
        for row, gradients in zip(rows, self.kept.values(), strict=True):
            for parameter, piece in zip(parameters, row.split([*map(len, pieces)]), strict=True):
                if parameter in gradients:
                    piece.copy_(gradients[parameter])
        total = _ordered_sum(rows, self.owned, self.group) / self.divisor
        if self.skips_unused:  # DDP would not write those that only earlier parts used
            for each, piece in zip(parameters, total.split([*map(len, pieces)]), strict=True):
                if each.grad is not None:
                    each.grad.copy_(piece.as_strided(each.shape, torch.empty_like(each).stride()))
        future: Any = torch.futures.Future(devices=[flat.device] if flat.is_cuda else None)
        future.set_result(total)
        if bucket.is_last() and sum(map(len, self.owned)) >= self.parts:
            self.kept = {}
        return future


def _as_in_bucket(parameter: Any) -> Any:
    """A bucket holds a gradient in the order of its parameter's memory."""
    laid_out = torch.empty_like(parameter).copy_(parameter.grad.detach())
    return laid_out.as_strided([laid_out.numel()], [1])


_parts: weakref.WeakKeyDictionary[Any, _Parts] = weakref.WeakKeyDictionary()


def _start(model: Any, *_: Any) -> None:
    if model in _parts and torch.is_grad_enabled():
        _parts[model].start()


def _attach(model: Any, divisor: int) -> None:
    """The model's own register_comm_hook would keep the group where pickling finds it."""
    parts = _Parts(model, divisor)
    dist._register_comm_hook(model.reducer, parts, _Parts.reduce)
    model.register_forward_pre_hook(_start)
    _parts[model] = parts


def sum_parts(model: DistributedDataParallel) -> None:
    """Makes DDP give the sum of the gradients of all parts of a step, in the order of the parts.

    It no longer divides by the number of processes, so the result does not depend on that number.
    Call it before the first forward pass, and divide each loss by `parts` for a mean.
    """
    if not isinstance(model, DistributedDataParallel):
        raise TypeError(f"sum_parts: model is a {type(model).__name__}; needs one that DDP wraps")
    _attach(model, 1)


@on_exact
def _order_data_parallel(undo: contextlib.ExitStack) -> None:
    theirs: Any = DistributedDataParallel._pre_forward

    def pre_forward(model: Any, *args: Any, **keywords: Any) -> Any:
        if model not in _parts and not model._comm_hooks:
            _attach(model, model.process_group.size())
            _start(model)
        return theirs(model, *args, **keywords)

    patch(undo, DistributedDataParallel, "_pre_forward", pre_forward)


_REDUCTIONS = {
    **dict.fromkeys(("allreduce_", "allreduce_coalesced_", "reduce_"), 0),
    **dict.fromkeys(("reduce_scatter_", "_reduce_scatter_base_"), 1),
    "reduce_scatter_tensor_coalesced_": 1,
}
"""The place of each one's inputs among its arguments. The group and the ReduceOp follow."""


def _collective(name: str, at: int, keyset: Any, *args: Any) -> Any:
    """The first process brings the ordered sum and the others zeros, which any order adds alike."""
    inputs, group = args[at], dist.ProcessGroup.unbox(args[at + 1])
    kind, size = dist.ReduceOp.RedOpType(args[at + 2].op()), group.size()
    is_float = any(x.is_floating_point() and not x.is_meta for x in tree_leaves(inputs))
    if not is_float or kind in (dist.ReduceOp.MIN, dist.ReduceOp.MAX):
        return pass_on(name, keyset, *args)
    if kind not in (dist.ReduceOp.SUM, dist.ReduceOp.AVG):
        raise refusal(name, f"with {kind.name}")
    if kind == dist.ReduceOp.SUM and size <= 2:
        return pass_on(name, keyset, *args)

    def share(x: Tensor) -> Tensor:
        total = _ordered_sum(x.reshape(1, -1), [[rank] for rank in range(size)], group)
        total = total / size if kind == dist.ReduceOp.AVG else total
        target = torch.empty_like(x) if at else x
        return target.fill_(-0.0) if group.rank() else target.copy_(total.view(x.shape))

    ours = tree_map(share, inputs), args[at + 1], torch.classes.c10d.ReduceOp()  # a sum
    return pass_on(name, keyset, *args[:at], *ours, *args[at + 3 :])


@on_exact
def _order_collectives(undo: contextlib.ExitStack) -> None:
    library = open_library("c10d", undo)
    for name, at in _REDUCTIONS.items():
        register(library, name, GATE, functools.partial(_collective, f"c10d::{name}", at))
