"""Runs a call in phases where its classes, or the rows of a reduced loss, lie on several devices.

A phase is an op of the table, and a framework supplies the collectives between them.
docs/sharding.md gives the same steps for a host in C.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ._axes import Description
from ._descriptors import Form, Op, OutputFlag, Role
from ._registry import find_op

Named = dict[str, Any]
Run = Callable[..., list[Any]]
"""Calls an op by name, and gives its results. With `_saved`, the saved ones follow."""

GROUP = 128
"""A loss adds up its classes in groups of this many."""


class Shard(Protocol):
    """One device's range of the classes."""

    first_class: Any
    classes: int

    def run(self, name: str, /, **arguments: Any) -> list[Any]:
        """Runs an op as Run does. With `check` it has the caller's check, and otherwise none."""

    def gather(self, partial: Any, axis: int) -> Any:
        """Joins a tensor of all shards along an axis, which counts from the end."""

    def halo(self, logits: Any) -> Any:
        """The logits after these, up to a multiple of GROUP classes. None if none are needed."""

    def move_axis(self, tensor: Any, source: int, destination: int) -> Any: ...


def _taken_by(name: str, arguments: Mapping[str, Any]) -> Named:
    op = find_op(name)
    names = {"dtype", *(param.name for param in op.params)}
    names |= {"key", "shape", "at", "origin"} if op.takes_shape else set()
    return {n: v for n, v in arguments.items() if n in names and v is not None}


def _choice(op: Op, name: str, arguments: Mapping[str, Any]) -> str:
    [param] = (each for each in op.params if each.name == name)
    value = arguments.get(name, param.default)
    return value if isinstance(value, str) else param.choices[value]


def _is_plain(value: Any, condition: Callable[[Any], bool]) -> bool:
    """Whether an argument is a number that meets a condition, or was left out."""
    return value is None or (isinstance(value, int | float) and condition(value))


class _Phases:
    """The phases of one call. Each takes what it needs of the arguments and the earlier results."""

    def __init__(self, shard: Shard, arguments: Named) -> None:
        self.shard = shard
        self.known = arguments | {"first_class": shard.first_class, "classes": shard.classes}

    def run(self, name: str, check: bool = False, **more: Any) -> list[Any]:
        return self.shard.run(name, check=check, _saved=True, **_taken_by(name, self.known | more))

    def peaks_of(self, name: str) -> Any:
        return self.shard.gather(self.run("shard_peak", logits=self.known[name])[0], -1)

    def joined(self, op: str, axis: int, check: bool, **more: Any) -> list[Any]:
        [partial] = self.run(f"{op}_shard", check and op == "categorical", **more)
        partials = self.shard.gather(partial, axis)
        return self.run(f"{op}_shard_finish", check, partials=partials, **more)

    def classes_last(self, name: str) -> int:
        """Moves an argument's classes to its last axis, and returns the axis where they were."""
        axis = self.known.get("axis", -1)
        axis -= len(self.known["pred"].shape) if axis >= 0 else 0
        self.known[name] = self.shard.move_axis(self.known[name], axis, -1)
        return int(axis)

    def loss(self, op: Op) -> Named:
        given = dict(self.known)
        for name in (param.name for param in op.params if param.role == Role.INPUT):
            self.classes_last(name)
            prefix = "" if name == "pred" else f"{name}_"
            self.known[f"{prefix}peaks"] = self.peaks_of(name)
            self.known[f"{prefix}halo"] = self.shard.halo(self.known[name])
        smoothed = not _is_plain(given.get("smoothing"), lambda share: share == 0)
        out, row_stats = self.joined(op.name, -3, True, smoothed=smoothed)
        made = {"out": out, "row_stats": row_stats}
        if given.get("grad"):
            self.known = given | made
            made["grad_out"] = self.backward(f"{op.name}_backward")
        return made

    def backward(self, name: str) -> Any:
        """Runs the backward op. That needs no collective, since all shards saved the same
        values."""
        if name == "kl_div_backward" and 0 in self.known["pred"].shape:  # it refuses an empty shard
            return self.run("multiply_add", a=self.known["pred"])[0]
        if name != "cross_entropy_backward":
            return self.run(name)[0]
        axis = self.classes_last("pred")
        return self.shard.move_axis(self.run("cross_entropy_shard_backward")[0], -1, axis)

    def search(self, by_weight: bool) -> None:
        """Applies top_k or top_p. A step settles four bits of the cut's logit or of its class."""
        is_wide = str(self.known["peaks"].dtype).endswith("64")
        is_half = str(self.known["logits"].dtype).endswith("float16")
        digits = 16 if is_wide else 5 if is_half else 8
        digits += ((self.shard.classes - 1).bit_length() + 3) // 4
        partials = None
        for step in range(digits + 1):
            self.known["cut"], own = self.run(
                "shard_cut", step == 0, step=step, by_weight=by_weight, partials=partials
            )
            partials = self.shard.gather(own, -2) if step < digits else None

    def find_law(self) -> None:
        self.known["peaks"] = self.peaks_of("logits")
        if not _is_plain(self.known.get("top_k"), lambda k: not 0 < k < self.shard.classes):
            self.search(by_weight=False)
        if not _is_plain(self.known.get("top_p"), lambda share: share >= 1):
            self.search(by_weight=True)

    def token_logprobs(self) -> Named:
        self.find_law()
        names = "out", *(["entropy_out"] if self.known.get("entropy") else []), "row_stats"
        return dict(zip(names, self.joined("token_logprobs", -2, True), strict=True))

    def categorical(self, logprob: str) -> Named:
        self.find_law()
        [tokens] = self.joined("categorical", -2, True)
        if logprob == "False":
            return {"out": tokens}
        law = dict.fromkeys(("temperature", "min_p", "cut") if logprob == "raw" else ())
        logprobs, _ = self.joined("token_logprobs", -2, False, tokens=tokens, **law)
        return {"out": tokens, "logprob_out": logprobs}


def has_phases(op: Op) -> bool:
    name = op.name.removesuffix("_backward")
    is_gumbel_max = (name, op.version) == ("categorical", 2)
    return is_gumbel_max or name in ("cross_entropy", "kl_div", "token_logprobs")


def class_dim(op: Op, call: Description) -> int | None:
    """The dimension of the classes, if they may be cut."""
    dim, inputs = len(call.batch), (param.name for param in op.params if param.role == Role.INPUT)
    if not has_phases(op) or "first_class" in call.values:
        return None
    spans = all(name in call.arguments and dim in call.arguments[name].dims for name in inputs)
    return dim if spans else None


def dtype_for(op: Op, call: Description) -> Named:
    """The phases cannot infer the call's dtype, as none of them has all its arguments."""
    result = call.results.get("grad_out", call.results["out"])
    return {} if op.name == "categorical" else {"dtype": result.dtype}


def run_on_shard(shard: Shard, op: Op, arguments: Named) -> Named:
    """The results of a call that reduces no rows. Any `class_weights` are those of all classes."""
    phases = _Phases(shard, arguments)
    if op.is_backward:
        return {"out": phases.backward(op.name)}
    if op.name == "categorical":
        return phases.categorical(_choice(op, "logprob", arguments))
    return phases.token_logprobs() if op.name == "token_logprobs" else phases.loss(op)


def is_reduced(op: Op, call: Description) -> bool:
    return bool(op.param_with(Role.REDUCTION)) and _choice(op, "reduction", call.values) != "none"


def reduces_rows(op: Op, call: Description) -> bool:
    """Whether reduce_losses has the call's order of summation. Element-wise losses have another."""
    is_loss = op.form != Form.TERMS and "batch_stats" in op.outputs_with(OutputFlag.SAVED)
    return is_loss and is_reduced(op, call)


def run_reduced(
    run: Run, whole: Callable[[str, Any], Any], op: Op, call: Description, arguments: Named
) -> Named:
    """Computes a reduced loss whose rows are sharded.

    `run` computes the losses of this device's rows. `whole(name, tensor)` gathers a tensor's rows
    from all devices.
    """
    saving = {"_saved": True} if arguments.get("grad") else {}
    losses, *saved = run(op.name, **arguments | saving | {"reduction": "none", "grad": False})
    given = {n: v for n, v in arguments.items() if n in ("weights", "reduction")}
    if op.param_named("ignore_index"):
        given = _taken_by("reduce_losses", arguments) | {"classes": call.dims[-1].extent}
    given = {name: whole(name, each) for name, each in (given | {"losses": losses}).items()}
    out, batch_stats = run("reduce_losses", **given, _saved=True)
    made = {"out": out, "batch_stats": batch_stats}
    made |= zip([op.outputs[-1].name], saved, strict=False)
    if arguments.get("grad"):
        backward = f"{op.name}_backward"
        [made["grad_out"]] = run(backward, **_taken_by(backward, arguments | made))
    return made
