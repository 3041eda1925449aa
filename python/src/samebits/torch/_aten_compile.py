"""Keeps torch.compile from changing the draws of PyTorch's random ops.

Inductor would substitute its own generator, and merge, drop or reorder calls. So while a graph is
traced, each call becomes one of a twin: an ordered custom op that makes the eager call.
"""

import contextlib
import functools
import itertools
import re
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.utils.checkpoint import _CachedTorchDispatchMode, _CachingTorchDispatchMode

from .. import _native
from ._aten import aten_op, hide_from_dynamo, on_enable, overrides
from ._ordered import define_ordered
from ._stream import as_shard, leaves_process, thread
from ._tickets import has_had_parts, on_first_parts

SEEDED = """
    _fused_dropout _sample_dirichlet _standard_gamma bernoulli bernoulli_ binomial cauchy cauchy_
    exponential exponential_ geometric geometric_ log_normal log_normal_ multinomial native_dropout
    normal normal_ normal_functional poisson rand rand_like randint randint_like randn randn_like
    random random_ randperm rrelu_with_noise rrelu_with_noise_ rrelu_with_noise_functional uniform
    uniform_
""".split()  # noqa: SIM905
"""The aten ops that reach a tracer and draw with kernels of ours."""

_FUNCTIONAL = torch._C._TorchDispatchModeKey.FUNCTIONAL
# A compiled checkpoint has modes above the tracer's, which must see the twin to keep its results.
_MODES = FunctionalTensorMode, _CachingTorchDispatchMode, _CachedTorchDispatchMode


class _Twin:
    """It takes the shard and then the op's arguments, all by position, and changes none of them.
    It returns the new values of those that the op writes, and then the op's other results."""

    def __init__(self, op: Any) -> None:
        self.op, self.parameters, returns = op, op._schema.arguments, op._schema.returns
        self.written = [i for i, each in enumerate(self.parameters) if each.is_write]
        self.new = [i for i, each in enumerate(returns) if not each.alias_info]
        shown = [each.alias_info.before_set for each in returns if each.alias_info]
        self.returned = [
            i for i in self.written if self.parameters[i].alias_info.before_set in shown
        ]
        listed = re.sub(r"\(\w!\)|\*, |=[^,]*", "", str(op._schema).split(") -> ")[0])
        name, _, parameters = listed.replace(".", "_").replace("aten::", "_aten_").partition("(")
        results = ", ".join(["Tensor"] * len(self.written + self.new))
        schema = f"{name}(SymInt[]? full, SymInt[]? start, {parameters}) -> ({results})"
        define_ordered(schema, self.run, self.run)
        self.twin = getattr(torch.ops.samebits, name).default

    def run(self, full: Any, start: Any, *values: Any) -> Any:
        fresh = torch.clone if "rrelu" in self.op.name() else torch.empty_like
        values = tuple(fresh(x) if i in self.written else x for i, x in enumerate(values))
        named = {each.name: x for each, x in zip(self.parameters, values, strict=True)}
        with contextlib.nullcontext() if full is None else as_shard(full, start):
            made = self.op(**named)
        made = made if isinstance(made, tuple) else (made,)
        results = *(values[i] for i in self.written), *(made[i] for i in self.new)
        return results if len(results) > 1 else results[0]

    def trace(self, mode: Any, op: Any, types: Any, args: Any, keywords: Any) -> Any:
        # A subclass, such as DTensor, first turns the call into one on plain tensors.
        is_traced = isinstance(mode, FunctionalTensorMode) or torch._C._get_dispatch_mode(
            _FUNCTIONAL
        )
        if not is_traced or leaves_process() or any(kind is not FunctionalTensor for kind in types):
            return mode.__torch_dispatch__(op, types, args, keywords)
        values = [*args]
        values += [keywords.get(p.name, p.default_value) for p in self.parameters[len(args) :]]
        with mode:
            made = self.twin(*thread.shard or (None, None), *values)
            made = made if isinstance(made, tuple) else (made,)
            for i, new in zip(self.written, made, strict=False):
                target = values[i] if values[i].shape == new.shape else values[i].resize_(new.shape)
                target.copy_(new)
        results = *(values[i] for i in self.returned), *made[len(self.written) :]
        return results if len(results) > 1 else results[0]


hide_from_dynamo(_Twin.run)


@functools.cache
def _twins() -> list[_Twin]:
    packets = [getattr(torch.ops.aten, name) for name in SEEDED]
    overloads = [getattr(packet, each) for packet in packets for each in packet.overloads()]
    return [_Twin(op) for op in overloads if torch.Tag.nondeterministic_seeded in op.tags]


def _trace_composite(
    function: Any, mode: Any, op: Any, types: Any, args: Any, keywords: Any
) -> Any:
    """Inference mode lets such an op reach the tracer, which would use PyTorch's formula for it."""
    if leaves_process() or any(kind is not FunctionalTensor for kind in types):
        return mode.__torch_dispatch__(op, types, args, keywords)
    with mode:
        return function(*args, **keywords)


@on_enable
def _install(library: Any, undo: contextlib.ExitStack) -> None:
    for name, key in overrides:
        if key == "AutogradCPU" and name.removesuffix("_").endswith("dropout"):
            rule = functools.partial(_trace_composite, overrides[name, key][0])
            torch.library.register_torch_dispatch(
                aten_op(name), FunctionalTensorMode, rule, lib=library
            )
    for each, mode in itertools.product(_twins(), _MODES):
        torch.library.register_torch_dispatch(each.op, mode, each.trace, lib=library)


@on_enable
def _tag_caches(_: Any, undo: contextlib.ExitStack) -> None:
    """Those on disk go by the graph that Dynamo made, which shows none of this."""
    config = torch.compiler.config
    entry = config._config["cache_key_tag"]  # other ways to set it hold in one thread only
    tag = f"{config.cache_key_tag} samebits {_native.VERSION}"

    def set_tag() -> None:
        entry.env_value_force = tag + " with parts" * has_had_parts()

    undo.callback(setattr, entry, "env_value_force", entry.env_value_force)
    undo.callback(on_first_parts.remove, set_tag)
    on_first_parts.append(set_tag)
    set_tag()
