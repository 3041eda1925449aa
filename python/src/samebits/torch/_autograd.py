"""Makes a call that has run a node of autograd's graph, whose backward pass is ops again."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import is_grad_enabled
from torch.compiler import is_dynamo_compiling

from .. import _derivatives, _registry, _signatures
from .._descriptors import Bind, Op, OutputFlag
from .._native import SLOTS, try_shortcut
from . import _higher
from ._table import ops

_PLACEMENT = ("key", "shape", "at", "origin", "dtype")
_Picker = Callable[[tuple[Any, ...]], Any]
_names_read = functools.cache(_higher.names_read)


def _picker(positions: list[int]) -> _Picker:
    """Gives those items of a tuple as a tuple, without a Python frame."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


class BackwardOps(dict[str, Callable[..., Any]]):
    """The functions for one backward pass, which note its calls. None has anything left to check,
    and some have no tensor to give the device."""

    def __init__(self, device: Any) -> None:
        self.device, self.calls = device, list[tuple[str, dict[str, Any], Any]]()

    def __missing__(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **keywords: Any) -> Any:
            result = ops[name](*args, **keywords | {"check": False}, device=self.device)
            self.calls.append((name, keywords, result))
            return result

        return call

    get = __missing__


def _cast(tensor: torch.Tensor, dtype: Any) -> torch.Tensor:
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def _add_at(vector: torch.Tensor, indices: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return vector.index_put((indices,), values, accumulate=True)


def pull_back_with(functions: BackwardOps, op: Op) -> Any:
    return functools.partial(
        _derivatives.pull_back, _derivatives.Framework(torch, functions, _cast, _add_at), op
    )


class _Replay(NamedTuple):
    """A backward pass that is one call. `pick` takes its positional arguments from what the node
    has kept, the arriving gradient and `fixed`."""

    function: Callable[..., Any]
    pick: _Picker
    fixed: tuple[Any, ...]
    keywords: dict[str, Any]


class Node:
    """How to record calls with equal shapes, dtypes and options. Each comes as a tuple of its
    arguments and outputs, whose `positions` go by name."""

    def __init__(self, op: Op, positions: Mapping[str, int], values: tuple[Any, ...]) -> None:
        tensors = {
            n: values[i] for n, i in positions.items() if isinstance(values[i], torch.Tensor)
        }
        shown = (each.name for each in op.outputs if OutputFlag.SAVED not in each.flags)
        self.op, self.outputs = op, [name for name in shown if name in tensors]
        self.wanted = {
            name: _derivatives.Spec(tensor.shape, tensor.dtype)
            for name, tensor in tensors.items()
            if tensor.requires_grad
        }
        read = [name for name in positions if name in _names_read(op, tuple(self.wanted))]
        constants, saved = [n for n in read if n not in tensors], [n for n in read if n in tensors]
        self.kept = [*constants, *saved]
        self.constants, self.saved, self.inputs = (
            _picker([positions[name] for name in names])
            for names in (constants, saved, self.wanted)
        )
        self.results = operator.itemgetter(*(positions[name] for name in self.outputs))
        self.apply = _function_for(op.name).apply
        self.replay: _Replay | None = None

    def pull_back(self, kept: tuple[Any, ...], arrived: tuple[Any, ...]) -> tuple[Any, ...]:
        # A sparse embedding sends a sparse gradient.
        pairs = zip(self.outputs, arrived, strict=True)
        grads = {
            n: g if g.layout == torch.strided else g.to_dense() for n, g in pairs if g is not None
        }
        if not grads:
            return (None,) * len(self.wanted)
        values = {n: each for n, each in zip(self.kept, kept, strict=True) if each is not None}
        functions = BackwardOps(next(iter(grads.values())).device)
        exact = pull_back_with(functions, self.op)
        gradients = _higher.pull_back(self.op, exact, values, grads, self.wanted)
        if len(functions.calls) == len(gradients) == len(arrived) == 1 and not self.replay:
            [(name, gradient)], [(called, keywords, result)] = gradients.items(), functions.calls
            if gradient is result and not keywords.keys() & {"at", "origin"}:
                self.replay = self._replay_of(name, called, keywords, values)
        return tuple(map(gradients.get, self.wanted))

    def _replay_of(
        self, name: str, called: str, keywords: dict[str, Any], values: Any
    ) -> _Replay | None:
        """Arguments that come neither from the forward call nor from autograd follow from shapes,
        dtypes and options, so they stay as they were."""
        [rule] = (param.backward for param in self.op.params if param.name == name)
        if not rule:
            return None
        [op] = (
            op for op in _registry.descriptors if (op.name, op.version) == (called, rule.version)
        )
        sources = {each: source for each, kind, source in rule.bindings if kind == Bind.SAVED}
        sources = {
            each: source for each, source in (*sources.items(), ("key", "key")) if source in values
        }
        sources |= {each: "" for each, kind, _ in rule.bindings if kind == Bind.GRADIENT}
        names, order = (
            [each.name for each in _signatures.positional_arguments(op)],
            [*self.kept, ""],
        )
        positions = [
            order.index(sources[each]) if each in sources else len(order) + i
            for i, each in enumerate(names)
        ]
        fixed = [None if each in sources else keywords.get(each) for each in names]
        rest = {each: value for each, value in keywords.items() if each not in names}
        return _Replay(
            _registry.ops[called], _picker(positions), tuple(fixed), rest | {"check": False}
        )


def _forward(ctx: Any, call: tuple[Node, tuple[Any, ...]], *_: Any) -> Any:
    node, values = call
    ctx.node, ctx.constants = node, node.constants(values)
    ctx.to_save, ctx.materialize_grads = node.saved(values), False
    return node.results(values)


def _backward(ctx: Any, *arrived: Any) -> tuple[Any, ...]:
    node, kept = ctx.node, ctx.constants + ctx.saved_tensors
    if node.replay and not (arrived[0] is None or is_grad_enabled() or is_dynamo_compiling()):
        function, pick, fixed, keywords = node.replay
        gradient = try_shortcut(function, None, *pick(kept + arrived + fixed), **keywords)
        if gradient is not None:
            return None, gradient
    return None, *node.pull_back(kept, arrived)


@functools.cache
def _function_for(name: str) -> Any:
    """Its name shows in grad_fn and in profiles. Like PyTorch's own operators, it records one level
    of torch.func and leaves the others to the dispatcher, which the public Function cannot."""
    return type(
        "Samebits" + name.title().replace("_", ""),
        (torch.autograd.function._SingleLevelFunction,),
        {"forward": staticmethod(_forward), "backward": staticmethod(_backward)},
    )


def record(op: Op, named: dict[str, Any]) -> dict[str, Any]:
    """Takes a call's arguments and outputs, and gives the outputs that autograd now tracks."""
    values = tuple(named.values())
    node = Node(op, {name: i for i, name in enumerate(named)}, values)
    results = node.apply((node, values), *node.inputs(values))
    return dict(zip(node.outputs, results if len(node.outputs) > 1 else [results], strict=True))


def record_slots(op: Op, nodes: dict[int, Node], tracked: int, values: tuple[Any, ...]) -> Any:
    """Likewise from the extension's slots. `nodes` lies with the call's plan."""
    node = nodes.get(tracked)
    if node is None:
        slots = {each.name: i for i, each in enumerate(op.outputs, SLOTS["output"])}
        slots |= {each.name: i for i, each in enumerate(op.params, SLOTS["param"])}
        node = nodes[tracked] = Node(op, slots | {name: SLOTS[name] for name in _PLACEMENT}, values)
    return node.apply((node, values), *node.inputs(values))
