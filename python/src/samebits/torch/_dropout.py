"""Dropout whose masks come from the stream, or from a key, the step and the number of the call."""

import collections
import functools
from typing import Any

import torch
from torch.utils.data import get_worker_info

from .._host_arrays import blaming
from .._keys import Key
from ._keys import key as key_tensor
from ._stream import Source, advance_sources, draw, leaves_process, next_key
from ._table import ops

_STATE = ("key", "step", "calls")
_REMEMBERED = 2**15
_drawn: collections.OrderedDict[Any, tuple[Key, Any, Any]] = collections.OrderedDict()
"""The latest keys by ticket. PyTorch goes back to a ticket when it wants that call's mask again."""


def _counts_from(calls: int = 0) -> Any:
    """The calls within one step, on each part of the full tensor."""
    return collections.defaultdict(functools.partial(int, calls))


class _Position(Source):
    """Where one module is. It shares `counts` with its deep copies, so that their masks differ."""

    def __init__(self, key: Key | None, step: int, counts: Any) -> None:
        super().__init__()
        self.counts = counts
        self._move(key, step)

    def _move(self, key: Key | None, step: int) -> None:
        self.key, self.step, self.now = key, step, (key or Key(0)).fold_in(step)

    def __reduce__(self) -> Any:
        return _Position, (self.key, self.step, self.counts)

    def __deepcopy__(self, _: Any) -> "_Position":
        return _Position(self.key, self.step, self.counts)

    def key_for(self, ticket: int, part: Any) -> Key:
        key, counts, name = self.now, self.counts[self.now.seed], (ticket, id(self.counts), part)
        recomputes = torch._C._current_graph_task_id() >= 0
        earlier = _drawn.pop(name, None)
        if earlier and (recomputes or earlier[1] is counts):
            key, counts, _ = earlier
        elif part is None:  # the call brings its own key, and needs only the step
            key = Key(self.step)
        elif not recomputes:
            call = counts[part]
            counts[part] = call + 1  # threads switch only at calls and loops
            key = key._child(call) if call else key
            key = key.fold_in(worker.seed) if (worker := get_worker_info()) else key
        elif counts[part] != 1:
            raise RuntimeError(
                "Dropout: cannot tell which call this backward pass repeats; needs a checkpoint "
                f"with preserve_rng_state=True, and at most {_REMEMBERED} calls since"
            )
        _drawn[name] = key, counts, self.counts  # which keeps its id from being reused
        if len(_drawn) > _REMEMBERED:
            _drawn.popitem(last=False)
        return key

    def advance(self) -> None:
        self.counts.pop(self.now.seed, None)
        self._move(self.key, self.step + 1)

    def state(self) -> dict[str, torch.Tensor]:
        step, counts = torch.tensor(self.step, device="cpu"), self.counts[self.now.seed]
        if self.key is None:  # like PyTorch's, it has no state, until it advances
            return {"step": step} if self.step else {}
        calls = step.new_tensor(max(counts[()], *counts.values()))
        return {"key": key_tensor(self.key, device="cpu"), "step": step, "calls": calls}

    def load(self, key: Any, step: Any = 0, calls: Any = 0) -> None:
        left, counts = self.now.seed, _counts_from(int(calls))
        self._move(_key_of(key), int(step))
        self.counts.pop(left, None)
        self.counts[self.now.seed] = counts


class Dropout(torch.nn.Dropout):  # type: ignore[misc]
    """Sets elements to 0 with probability p. Each call's mask is the same on every device.

    Without a key, the masks follow torch.manual_seed. With one, they depend only on the state_dict.
    """

    __module__ = "samebits.torch.nn"

    def __init__(
        self, p: float = 0.5, key: Any = None, *, inplace: bool = False, device: Any = None
    ) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout: p is {p}; needs a probability in [0, 1]")
        key, inplace = (None, key) if isinstance(key, bool) else (key, inplace)  # as in PyTorch's
        super().__init__(p, inplace)
        self._first_key, self._on_meta = _key_of(key), torch.empty(0).is_meta
        self._position = _Position(self._first_key, 0, collections.defaultdict(_counts_from))
        # Loaders look the state's names up among the buffers. DDP would overwrite real ones.
        self._buffers.update(dict.fromkeys(_STATE))

    def reset_parameters(self) -> None:
        """Goes back to the first key and step 0."""
        self._position.load(self._first_key)

    def forward(self, x: torch.Tensor, key: Any = None, shape: Any = None, at: Any = None) -> Any:
        """`key` fixes this step's mask. `shape` and `at` say which slice of a full tensor x is."""
        if not self.training or self.p == 0:
            return x
        place = {} if shape is None and at is None else {"shape": shape, "at": at}
        if key is not None:
            key = ops["fold_in"](key, self._step_for(x), device=x.device)
        elif self._position.key is None and at is None and not hasattr(x, "placements"):
            key, drawn_place = draw(x)
            place.update(drawn_place)
        elif self._position.key is None:
            key = next_key(x)
        else:
            key = next_key(x, self._position, () if at is None else _start_of(at))
        y = ops["dropout"](key, x, self.p, **place)
        return x.copy_(y) if self.inplace else y

    def _step_for(self, x: torch.Tensor) -> Any:
        """A recomputation gets the step of its forward pass."""
        if leaves_process():
            return self._position.step
        step = next_key(x, self._position, None)
        return step.seed if isinstance(step, Key) else step.view(torch.int64)[0]

    def __getattr__(self, name: str) -> Any:
        if name in _STATE:
            return self._position.state().get(name, None if name == "key" else torch.tensor(0))
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _STATE:
            super().__setattr__(name, value)
        elif not self._on_meta or hasattr(value, "_is_hf_initialized"):
            # from_pretrained builds on meta, and assigns uninitialised memory for what is missing.
            self._position.load(**{"key": None, **self._position.state(), name: value})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_position" in state:
            super().__setstate__(state)
        else:  # release 0.1.0 pickled its key and step as buffers
            Dropout.__init__(self, state["p"], state["_first_key"])
            self.train(state["training"])._position.load(**state["_buffers"])

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        state.update({prefix + name: each for name, each in self._position.state().items()})

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *more: Any) -> None:
        found = {name: state.pop(prefix + name) for name in _STATE if prefix + name in state}
        if found or self._position.key is None:
            self._position.load(**{"key": self._position.key, **found})
        super()._load_from_state_dict(state, prefix, *more)


def _start_of(at: Any) -> tuple[Any, ...]:
    axes = at if isinstance(at, tuple) else [at]
    return tuple([(each.start or 0) if isinstance(each, slice) else 0 for each in axes])


def _key_of(key: Any) -> Key | None:
    if isinstance(key, (int, float, str)):
        raise TypeError(f"Dropout: key is {key!r}; needs samebits.key(seed), or four words")
    if isinstance(key, torch.Tensor) and key.is_meta:
        raise ValueError("Dropout: key is on meta, so it has no words; needs samebits.key(seed)")
    with blaming("Dropout", "key"):
        return key if isinstance(key, Key | None) else Key.from_words(key)


def advance(model: torch.nn.Module) -> None:
    """Moves every Dropout in the model to its next step, however often this step has called it."""
    advance_sources([each._position for each in model.modules() if isinstance(each, Dropout)])
