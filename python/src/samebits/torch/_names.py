"""Functions with one of PyTorch's names refuse a call that PyTorch would read another way.

The rules look at types and ranks, so a program that has such a call fails the first time.
"""

from collections.abc import Callable
from typing import Any

from torch import SymInt, Tensor

from ._kernel import ArgumentError

_ADVICE = {
    "alpha_dropout": "(key, x, p) if training else x",
    "batch_norm": "(x[samples, channels, area], ..., update=training), which returns statistics",
    "bernoulli": "(key, shape, p=input)",
    "binomial": "(key, n=count, p=prob)",
    "cross_entropy": "(pred=logits, target=labels, class_weights=weight, smoothing=label_smoothing)"
    " with the classes last or axis=1, and a label for each row, or use nn.CrossEntropyLoss",
    "ctc_loss": "(logits, labels, logit_lengths=..., label_lengths=...) with logits [batch, time,"
    " classes] and padded labels [batch, length]; its mean does not divide by their lengths",
    "dropout": "(key, x, p) if training else x, and scale= by name",
    "huber_loss": "(pred, target, reduction=..., delta=...)",
    "kl_div": "(pred=input, target=target.log()): both are logits, and the mean is batchmean",
    "layer_norm": "(x, weight, bias), which normalises the last axis",
    "multinomial": "(key, n=n, p=p) for counts, and choice or categorical for indices",
    "nll_loss": "(pred=input, target=labels, class_weights=weight) with the classes last or axis=1",
    "normal": "(key, size, mean=mean, std=std)",
    "poisson": "(key, rate=input)",
    "randint": "(key, size, low=low, high=high)",
    "smooth_l1_loss": "(pred, target, reduction=..., beta=...)",
    "softmax": "(x.movedim(dim, -1)), since it works on the last axis",
}
_ANY_NUMBER = 1000
_MOST_BY_POSITION = {
    "alpha_dropout": 3,
    "batch_norm": 5,
    "cross_entropy": 2,
    "ctc_loss": 2,
    "dropout": 3,
    "kl_div": 0,
    "nll_loss": 2,
}


def _classes_may_move(args: Any, keywords: Any) -> bool:
    pred, target = args[0] if args else None, args[1] if len(args) > 1 else keywords.get("target")
    tensors = isinstance(pred, Tensor) and isinstance(target, Tensor) and "axis" not in keywords
    return tensors and (pred.ndim > 2 or target.shape != pred.shape[:-1])  # type: ignore[union-attr]


def _labels_may_be_joined(args: Any, keywords: Any) -> bool:
    given = {**dict(zip(("logits", "labels"), args, strict=False)), **keywords}
    return [getattr(given.get(name), "ndim", None) for name in ("logits", "labels")] == [3, 1]


def _shape_may_be_a_parameter(args: Any, keywords: Any) -> bool:
    last = {3: Tensor, 4: (tuple, list)}.get(len(args))  # as in (key, 0, std) and (key, 0, 9, size)
    fits = last and isinstance(args[1], (int, SymInt)) and isinstance(args[-1], last)
    return bool(fits) and "check" not in keywords


_IS_AMBIGUOUS: dict[str, tuple[int, Callable[[Any, Any], bool]]] = {
    "bernoulli": (2, lambda args, _: isinstance(args[1], Tensor)),
    "cross_entropy": (1, _classes_may_move),
    "ctc_loss": (0, _labels_may_be_joined),
    "nll_loss": (1, _classes_may_move),
    "normal": (3, _shape_may_be_a_parameter),
    "randint": (3, _shape_may_be_a_parameter),
    "smooth_l1_loss": (3, lambda args, _: isinstance(args[2], bool)),
}
"""Each rule, after the fewest positional arguments that can break it."""


class Guard:
    """The rules for one name. A call with under `fewest` positional arguments needs no `vet`."""

    def __init__(self, name: str = "") -> None:
        self.name, self.most = name, _MOST_BY_POSITION.get(name, _ANY_NUMBER)
        self.advice = f". Unlike in PyTorch, write {name}{_ADVICE[name]}" if name in _ADVICE else ""
        rule: tuple[int, Any] = _IS_AMBIGUOUS.get(name, (_ANY_NUMBER, lambda *_: False))
        self.fewest, self.is_ambiguous = min(rule[0], self.most + 1), rule[1]

    def vet(self, args: Any, keywords: Any) -> None:
        """The function adds the advice to this TypeError, as to any other."""
        if len(args) > self.most:
            raise TypeError(f"{self.name}: takes {self.most} arguments by position")
        if self.is_ambiguous(args, keywords):
            raise ArgumentError(
                f"{self.name}: these arguments mean something else here{self.advice}"
            )
