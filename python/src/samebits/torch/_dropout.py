"""Dropout whose mask is a function of its key and the training step."""

import warnings
from typing import Any

import torch

from .._host_arrays import blaming
from .._keys import Key
from ._keys import key as key_tensor
from ._table import ops

# A step may run a layer twice, as a GAN's does, before its first advance.
_CALLS_BEFORE_WARNING = 3


class Dropout(torch.nn.Module):  # type: ignore[misc]
    """Zeroes elements with probability p, by the key fold_in(key, step).

    `key` and `step` are buffers. Give each layer a key of its own, and call
    samebits.torch.advance(model) after each backward pass.
    """

    __module__ = "samebits.torch.nn"

    def __init__(self, p: float = 0.5, key: Any = None, *, device: Any = None) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout: p is {p}; needs a probability in [0, 1]")
        self.p = p
        self._first_key = None if key is None else _words_of(key)
        if device is None and isinstance(key, torch.Tensor) and key.device.type != "cpu":
            device = key.device
        words = None if key is None else torch.empty(4, dtype=torch.int32, device=device)
        self.register_buffer("key", words)
        self.register_buffer("step", torch.empty((), dtype=torch.int64, device=device))
        self._watches, self._calls = True, 0
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Goes back to the first key and step 0, as is needed after to_empty."""
        self.step.zero_()
        if self.key is not None:
            self.key.copy_(self._first_key)

    def forward(self, x: torch.Tensor, key: Any = None, shape: Any = None, at: Any = None) -> Any:
        """`key` replaces the module's. `shape` and `at` say which part of a full tensor x is."""
        if not self.training or self.p == 0:
            return x
        if key is None and self.key is None:
            raise TypeError("Dropout: key is missing; needs one for the module or for the call")
        if key is None and not torch.compiler.is_compiling():
            self._watch_for_advance()
        now = ops["fold_in"](self.key if key is None else key, self.step)
        return ops["dropout"](now, x, self.p, shape=shape, at=at)

    def _watch_for_advance(self) -> None:
        recomputes = torch._C._current_graph_task_id() >= 0
        if self._watches and torch.is_grad_enabled() and not recomputes:
            self._calls += 1
            if self._calls == _CALLS_BEFORE_WARNING:
                warnings.warn(
                    "Dropout keeps drawing the same mask; call samebits.torch.advance(model) after "
                    "each backward pass",
                    stacklevel=2,
                )

    def extra_repr(self) -> str:
        return f"p={self.p}"


def _words_of(key: Any) -> torch.Tensor:
    if isinstance(key, (int, float, str)):
        raise TypeError(f"Dropout: key is {key!r}; needs samebits.key(seed), or four words")
    if isinstance(key, torch.Tensor) and key.is_meta:
        raise ValueError("Dropout: key is on meta, so it has no words; needs samebits.key(seed)")
    with blaming("Dropout", "key"):
        return key_tensor(key if isinstance(key, Key) else Key.from_words(key), device="cpu")


def advance(model: torch.nn.Module) -> None:
    """Moves every Dropout in the model to its next step, on the device, so it can be captured.

    Call it after the backward pass: checkpointing draws the masks again during that.
    """
    layers = [module for module in model.modules() if isinstance(module, Dropout)]
    for layer in layers:
        layer._watches = False
    if layers:
        torch._foreach_add_([layer.step for layer in layers], 1)
