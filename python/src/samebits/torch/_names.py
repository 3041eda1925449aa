"""Functions with one of PyTorch's names refuse a call that PyTorch would read another way.

The rules look at types and ranks, so a program that has such a call fails the first time.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from torch import SymInt, Tensor

from ._kernel import ArgumentError

_ADVICE = {
    "alpha_dropout": "(key, x, p) if training else x",
    "bernoulli": "(key, shape, p=input)",
    "binomial": "(key, n=count, p=prob)",
    "cross_entropy": "(pred=logits, target=labels, class_weights=weight, smoothing=label_smoothing)"
    " with the classes last and a label for each row, or use nn.CrossEntropyLoss",
    "ctc_loss": "(logits, labels, logit_lengths=..., label_lengths=...) with logits [batch, time,"
    " classes] and padded labels [batch, length]; its mean does not divide by their lengths",
    "dropout": "(key, x, p) if training else x, and scale= by name",
    "huber_loss": "(pred, target, reduction=..., delta=...)",
    "kl_div": "(pred=input, target=target.log()): both are logits, and the mean is batchmean",
    "multinomial": "(key, n=n, p=p) for counts, and choice or categorical for indices",
    "normal": "(key, size, mean=mean, std=std)",
    "poisson": "(key, rate=input)",
    "randint": "(key, size, low=low, high=high)",
    "sigmoid_cross_entropy": "(pred, target, weights=1 + (pos_weight - 1) * target) for targets"
    " of 0 and 1; its mean divides by the sum of the weights",
    "smooth_l1_loss": "(pred, target, reduction=..., beta=...)",
}
_MOST_BY_POSITION = {"cross_entropy": 2, "ctc_loss": 2, "dropout": 3, "kl_div": 0}


def _classes_may_move(args: Any, keywords: Any) -> bool:
    pred, target = args[0] if args else None, args[1] if len(args) > 1 else keywords.get("target")
    tensors = isinstance(pred, Tensor) and isinstance(target, Tensor)
    return tensors and (pred.ndim > 2 or target.shape != pred.shape[:-1])  # type: ignore[union-attr]


def _labels_may_be_joined(args: Any, keywords: Any) -> bool:
    given = {**dict(zip(("logits", "labels"), args, strict=False)), **keywords}
    return [getattr(given.get(name), "ndim", None) for name in ("logits", "labels")] == [3, 1]


def _shape_may_be_a_parameter(args: Any, keywords: Any) -> bool:
    last = {3: Tensor, 4: (tuple, list)}.get(len(args))  # as in (key, 0, std) and (key, 0, 9, size)
    fits = last and isinstance(args[1], (int, SymInt)) and isinstance(args[-1], last)
    return bool(fits) and "check" not in keywords


_IS_AMBIGUOUS: dict[str, Callable[[Any, Any], bool]] = {
    "bernoulli": lambda args, _: len(args) > 1 and isinstance(args[1], Tensor),
    "cross_entropy": _classes_may_move,
    "ctc_loss": _labels_may_be_joined,
    "normal": _shape_may_be_a_parameter,
    "randint": _shape_may_be_a_parameter,
    "smooth_l1_loss": lambda args, _: len(args) > 2 and isinstance(args[2], bool),
}


def guard(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as samebits.torch offers it. Its TypeErrors also say what to write."""
    if name not in _ADVICE:
        return function
    advice = f"Unlike in PyTorch, write {name}{_ADVICE[name]}"
    most, is_ambiguous = _MOST_BY_POSITION.get(name), _IS_AMBIGUOUS.get(name)

    @functools.wraps(function)
    def guarded(*args: Any, **keywords: Any) -> Any:
        if most is not None and len(args) > most:
            raise TypeError(f"{name}: takes {most} arguments by position. {advice}")
        if is_ambiguous is not None and is_ambiguous(args, keywords):
            raise ArgumentError(f"{name}: these arguments mean something else here. {advice}")
        try:
            return function(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{error}. {advice}") from None

    if most is not None:
        own = list(inspect.signature(function).parameters.values())
        named = [each.replace(kind=each.KEYWORD_ONLY) for each in own[most:]]
        vars(guarded)["__signature__"] = inspect.Signature(own[:most] + named)
    return guarded
