"""Makes a call that has run a node of autograd's graph, whose backward pass is ops again."""

import functools
from typing import Any

import torch

from .. import _derivatives, _higher, _native, _registry
from .._descriptors import Bind, Op, OutputFlag, slots_of
from ._higher import ARRAYS
from ._table import ops

_names_read = functools.cache(_higher.names_read)


def run_unchecked(device: Any, name: str, /, **keywords: Any) -> Any:
    """A call of a backward pass, which may have no tensor to give the device."""
    return ops[name](**keywords, check=False, device=device)


class Node:
    """What the backward passes share of calls with equal shapes, dtypes and options."""

    def __init__(self, op: Op, values: dict[str, Any]) -> None:
        """From one such call's arguments and outputs."""
        tensors = {name: each for name, each in values.items() if isinstance(each, torch.Tensor)}
        tracked = {name: each for name, each in tensors.items() if each.requires_grad}
        self.wanted = {name: _derivatives.Spec(x.shape, x.dtype) for name, x in tracked.items()}
        read = [name for name in values if name in _names_read(op, tuple(tracked))]
        self.constants = [name for name in read if name not in tensors]
        self.saved = [name for name in read if name in tensors]
        shown = (each.name for each in op.outputs if OutputFlag.SAVED not in each.flags)
        self.op, self.outputs = op, [name for name in shown if name in tensors]
        self.lists = self.constants, self.saved, self.outputs, list(tracked)
        self.replay: Any = None

    def pull_back(self, kept: Any, saved: Any, arrived: Any) -> tuple[Any, ...]:
        """`kept` holds this node, and then the constants."""
        grads = {n: grad for n, grad in zip(self.outputs, arrived, strict=True) if grad is not None}
        if not grads:
            return (None,) * (1 + len(self.wanted))
        # A sparse embedding sends a sparse gradient.
        grads |= {n: grad.to_dense() for n, grad in grads.items() if grad.layout != torch.strided}
        values = dict(zip(self.constants + self.saved, kept[1:] + saved, strict=True))
        calls: list[tuple[str, dict[str, Any], Any]] = []

        def run(name: str, /, **keywords: Any) -> Any:
            result = run_unchecked(next(iter(grads.values())).device, name, **keywords)
            calls.append((name, keywords, result))
            return result

        if torch.is_grad_enabled() or torch.autograd.forward_ad._current_level >= 0:
            gradients = _higher.pull_back(ARRAYS, run, self.op, values, grads, self.wanted)
        else:
            gradients = _derivatives.pull_back(run, self.op, values, grads, self.wanted)
        if len(calls) == len(gradients) == len(arrived) == 1 and not self.replay:
            [(called, keywords, result)], [(name, gradient)] = calls, gradients.items()
            self.replay = self._replay_of(name, called, keywords) if gradient is result else None
        calls.clear()  # autograd copies a gradient that anything else still holds
        return None, *map(gradients.get, self.wanted)

    def _replay_of(self, name: str, called: str, keywords: dict[str, Any]) -> Any:
        """A backward pass that is one call, as native/autograd.c repeats it. An argument that comes
        neither from the forward call nor from autograd follows from shapes, dtypes and options."""
        [rule] = (param.backward for param in self.op.params if param.name == name)
        op = _registry.find_op(called)
        if not rule or rule.unless or (rule.op, rule.version) != (op.name, op.version):
            return None
        places = {each: (0, 1 + i) for i, each in enumerate(self.constants)}
        places |= {each: (1, i) for i, each in enumerate(self.saved)}
        sources = {each: places.get(each) for each in ("key", "shape", "at", "origin")}
        sources |= {each: places.get(at) for each, kind, at in rule.bindings if kind == Bind.SAVED}
        sources |= {each: (2, 0) for each, kind, _ in rule.bindings if kind == Bind.GRADIENT}
        given = {n: v for n, v in (keywords | {"check": False}).items() if n != "version"}
        steps = [(slots_of(op)[n], *(sources.get(n) or (3, i))) for i, n in enumerate(given)]
        fixed = tuple(None if sources.get(each) else value for each, value in given.items())
        return _registry.ops[called], b"".join(map(bytes, steps)), fixed


def _backward(ctx: Any, *arrived: Any) -> Any:
    """For compiled autograd, which runs it between two graphs."""
    return torch.compiler.disable(ctx.kept[0].pull_back)(ctx.kept, ctx.saved_tensors, arrived)


@functools.cache
def _apply_for(name: str) -> Any:
    """The name shows in grad_fn and in profiles. Like PyTorch's own operators, this records one
    level of torch.func and leaves the others to the dispatcher, which a public Function cannot."""
    methods = {"forward": _native.forward, "backward": staticmethod(_backward)}
    methods["_compiled_autograd_key"] = torch.autograd.Function._compiled_autograd_key
    base = torch.autograd.function._SingleLevelFunction
    function: Any = type("Samebits" + name.title().replace("_", ""), (base,), methods)
    function._backward_cls.apply = _native.backward
    return function.apply


def record(op: Op, values: dict[str, Any]) -> dict[str, Any]:
    """Takes a call's arguments and outputs, and gives the outputs that autograd now tracks."""
    node = Node(op, values)
    constants, saved, outputs, inputs = (tuple(map(values.get, names)) for names in node.lists)
    results = _apply_for(op.name)(((node, *constants), saved, outputs), *inputs)
    return dict(zip(node.outputs, results, strict=True))


def plan_recording(op: Op, by_slot: tuple[Any, ...]) -> tuple[Any, ...]:
    """How the extension does that for calls like this one. It keeps the answer with their plan."""
    slots = slots_of(op)
    node = Node(op, {n: by_slot[slot] for n, slot in slots.items() if by_slot[slot] is not None})
    return _apply_for(op.name), node, *(bytes(slots[name] for name in each) for each in node.lists)
