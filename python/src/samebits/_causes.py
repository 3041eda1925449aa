"""Says which argument made a fault, what it holds and what it needs.

A descriptor's domains, roles and `needs` serve any op. Some ops relate one tensor to another, and
have a function here that tells those causes apart.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._descriptors import Form, Op, Param, ParamFlag, Precision, Role
from ._faults import Fault, Part, view
from ._offsets import end_of_row, needed_size

Causes = Iterator[str]


def _cause(part: Part, wrong: NDArray[np.bool_], needs: str | None) -> Causes:
    if got := part.first_where(wrong):
        yield f"{got}; needs {needs}"


def _outside_domain(fault: Fault, param: Param, part: Part) -> Causes:
    domain, exact = param.domain, part.values.astype(np.float64)
    yield from _cause(part, ~domain.holds(exact), domain.needs)
    dtype = str(view(fault.tensors[fault.op.outputs[0].name]).dtype)
    narrow = "float" in dtype and "64" not in dtype if "float64" in fault.op.types else True
    if param.precision == Precision.COMPUTE and narrow:
        needs = f"{domain.needs} once it is rounded to float32"
        yield from _cause(part, ~domain.holds(exact.astype(np.float32)), needs)


def _by_descriptor(fault: Fault, skipped: str = "") -> Causes:
    for param in fault.legible:
        if param.domain.needs and param.name != skipped:
            yield from _outside_domain(fault, param, fault.part(param.name))
    for param in fault.legible:
        if param.example.kind == 1:
            part, classes = fault.part(param.name), fault.shape(fault.op.params[0].name)[-1]
            wrong = (part.values < 0) | (part.values >= classes)
            yield from _cause(part, wrong, f"a class in [0, {classes}), or ignore_index")
        elif param.role == Role.EDGES:
            part = fault.part(param.name)
            wrong = ~np.isfinite(part.values) | np.r_[False, part.values[1:] <= part.values[:-1]]
            yield from _cause(part, wrong, "finite edges that increase")


def _not_finite(parts: list[Part]) -> list[str]:
    """The worst kind that any of them holds, since -inf is often valid."""
    for kind in np.isnan, np.isposinf, np.isneginf:
        if found := [got for part in parts if (got := part.first_where(kind(part.values)))]:
            return found
    return []


def _by_needs(fault: Fault) -> str:
    """What is not finite in a row or problem, or else each number that the fault was given."""
    inputs = [fault.part(param.name) for param in fault.legible if not param.domain.needs]
    got = _not_finite([] if fault.op.form == Form.TERMS else inputs) or [
        f"{param.name} is {fault.number(param.name)!s}"
        for param in fault.op.params
        if _is_one_number(fault, param)
    ]
    return "; ".join(filter(None, [", ".join(got), _needs(fault.op, fault.tensors, [])]))


def _is_one_number(fault: Fault, param: Param) -> bool:
    if param.name in fault.tensors:
        return param in fault.legible and fault.part(param.name).values.ndim == 0
    given = param.name in fault.scalars or ParamFlag.OPTIONAL not in param.flags
    return param.role == Role.PARAMETER and given


def _needs(op: Op, tensors: dict[str, object], others: list[str]) -> str:
    needs = [*others, op.needs] if op.needs else others
    needs += ["an origin that keeps the part inside the shape"] if "origin" in tensors else []
    return "needs " + ("; and ".join(needs) or "other values")


def vague_cause(op: Op, tensors: dict[str, object]) -> str:
    """All that the op needs, for where its tensors cannot be read."""
    bounded = [param for param in op.params if param.name in tensors and param.domain.needs]
    return _needs(op, tensors, [f"{param.name} to be {param.domain.needs}" for param in bounded])


def _in_ctc(fault: Fault) -> Causes:
    yield from _by_descriptor(fault)
    frames, classes = fault.shape("logits")[-2:]
    limits = {
        "logit_lengths": (frames, "the frames of logits"),
        "label_lengths": (fault.shape("labels")[-1], "the last axis of labels"),
        "blank": (classes - 1, "the last class of logits"),
    }
    given = {name: int(fault.number(name)) for name in limits}
    for name, (limit, meaning) in limits.items():
        if given[name] > limit:
            yield f"{name} is {given[name]}; needs at most {limit}, {meaning}"
    labels, blank = fault.part("labels", slice(given["label_lengths"])), given["blank"]
    wrong = (labels.values < 0) | (labels.values >= classes) | (labels.values == blank)
    yield from _cause(labels, wrong, f"a class in [0, {classes}) other than the blank, {blank}")
    needs = "frames with a finite logit and no NaN or +inf"
    if fault.op.params[0] in fault.legible:
        logits = fault.part("logits", slice(given["logit_lengths"]))
        closed = np.isneginf(logits.values).all(axis=-1, keepdims=True)
        yield from _cause(logits, closed | ~(logits.values < np.inf), needs)


def _in_graph(fault: Fault) -> Causes:
    yield from _by_descriptor(fault, skipped="weights")
    rows, edges = fault.shape("indptr")[-1] - 1, fault.shape("indices")[-1]
    node = fault.part("nodes", slice(fault.position[-1], fault.position[-1] + 1))
    wrong = (node.values < 0) | (node.values >= rows)
    yield from _cause(node, wrong, f"a row of indptr, in [0, {rows})")
    ends = fault.part("indptr", slice(node.values.item(), node.values.item() + 2))
    begin, end = ends.values.tolist()
    wrong = (ends.values < 0) | (ends.values > edges)
    yield from _cause(ends, wrong, f"an offset in [0, {edges}], the length of indices")
    needs = f"offsets that do not fall, and the one before is {begin}"
    yield from _cause(ends, np.array([False, end < begin]), needs)
    needs = f"a row of under 2^31 edges, and the offset before is {begin}"
    yield from _cause(ends, np.array([False, end - begin >= 2**31]), needs)
    for param in fault.legible:
        if param.name == "weights":
            yield from _outside_domain(fault, param, fault.part("weights", slice(begin, end)))
    offsets, room = fault.tensors["offsets"], fault.shape("neighbours")[-1]
    if end_of_row(offsets, fault.position) < 0:
        yield "indptr is int32; needs int64, as the sample has 2^31 edges or more"
    yield f"capacity is {room}; needs at least {needed_size(offsets)}"


def _in_weights(fault: Fault) -> Causes:
    if "weights" not in fault.tensors:
        return
    weights: NDArray[Any] = fault.part("weights").values
    if weights.ndim > 1:
        weights = np.ascontiguousarray(weights[1]).view(np.float64)
        if not (weights >= 0).all():
            yield "weights is the table of bad weights; needs finite ones >= 0, and one above 0"
    else:
        yield from _by_descriptor(fault)
    above = np.count_nonzero(weights)
    if above == 0:
        yield "weights are all 0; needs one above 0"
    if "origin" not in fault.tensors and not fault.scalars.get("replace", True):
        yield f"weights has {above} above zero; needs one for each draw without replacement"


_SPECIAL: dict[str, Callable[[Fault], Causes]] = {
    "choice": _in_weights,
    "choice_table": _in_weights,
    "ctc_loss": _in_ctc,
    "labor_sample": _in_graph,
}


def cause_of(fault: Fault) -> str:
    """Only the first cause is drawn, so each may assume that those before it do not hold."""
    with np.errstate(all="ignore"):
        return next(_SPECIAL.get(fault.op.name, _by_descriptor)(fault), None) or _by_needs(fault)
