"""Keys, and a generator that hands them out."""

import operator
import sys
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._host_arrays import key_words
from ._registry import ops


class Key(_native.KeyBase):
    """The seed of a random op. The same key gives the same draws, so derive one for each use.

    It holds four uint32 words, which are the low and high halves of `seed` and of `stream`.
    """

    __slots__ = ()
    __module__ = "samebits"

    @classmethod
    def from_words(cls, words: Any) -> Self:
        """Makes a Key from its four words in any framework, such as a row of `split`."""
        array = key_words(words.tolist() if hasattr(words, "tolist") else words)
        if array.shape != (4,):
            raise ValueError(f"got the shape {list(array.shape)}; needs four words")
        return cls(*array.astype("<u4").view("<u8").tolist())

    def split(self, n: int = 2) -> "KeyArray":
        """Derives n new keys, as an array of shape [n, 4]. Row i is the same for any n."""
        keys: KeyArray = ops["split"](self, n).view(KeyArray)
        return keys

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Key cannot become an array without a copy")
        words = np.array([self.seed, self.stream], "<u8").view("<u4")
        return words.astype(np.uint32 if dtype is None else dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Key):
            return NotImplemented
        return self.seed == other.seed and self.stream == other.stream

    def __hash__(self) -> int:
        return hash((self.seed, self.stream))

    def __reduce__(self) -> tuple[type[Self], tuple[int, int]]:
        return type(self), (self.seed, self.stream)

    def __repr__(self) -> str:
        return f"samebits.key({self.seed}, stream={self.stream})"


class KeyArray(np.ndarray[Any, np.dtype[np.uint32]]):
    """A batch of keys, as an array of shape [..., 4]. It and its rows have a Key's methods."""

    def fold_in(self, data: Any) -> Any:
        """Derives a new key from each of these. A single key gives a Key."""
        keys = ops["fold_in"](np.asarray(self), data)
        return Key.from_words(keys) if keys.ndim == 1 else keys.view(KeyArray)

    def split(self, n: int = 2) -> "KeyArray":
        """Derives n new keys from each of these."""
        keys: KeyArray = ops["split"](np.asarray(self), n).view(KeyArray)
        return keys

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic on the words gives a plain array, since its results are not keys."""
        return np.asarray(array)[()]


def key(seed: int | Key, stream: int = 0) -> Key:
    """Makes a Key from two 64-bit integers. A negative one stands for its two's complement.

    If `seed` is already a Key, the result is that key.
    """
    return Key(seed, stream)


def _worker_seed() -> int | None:
    """In a worker of PyTorch's DataLoader, its seed, which is new for each worker and epoch."""
    get_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return info.seed if get_info and (info := get_info()) else None


class Generator:
    """Hands out a new key at each call. They are the rows of `key(seed, stream).split(n)`.

    In a worker of PyTorch's DataLoader it folds in the worker's seed, so that workers differ.
    """

    __module__ = "samebits"

    def __init__(self, seed: int | Key, stream: int = 0) -> None:
        self._key, self._count, self._worker = Key(seed, stream), 0, _worker_seed()

    def _current_key(self) -> Key:
        if (worker := _worker_seed()) is not None and worker != self._worker:
            key = self._key.fold_in(worker)
            if worker != self._worker:  # another thread may have been faster
                self._key, self._worker = key, worker
        return self._key

    def next_key(self) -> Key:
        """Returns a key that this generator has not given before, to any thread."""
        # Threads switch only at calls and loops, so none can come between these two lines.
        index = self._count
        self._count = index + 1
        return self._current_key()._child(index)

    def state_dict(self) -> dict[str, int]:
        """Returns the state as plain integers, to save with a checkpoint."""
        key = self._current_key()
        return {"seed": key.seed, "stream": key.stream, "count": self._count}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Continues from the point at which `state_dict` returned this state."""
        if set(state) != {"seed", "stream", "count"}:
            raise ValueError(f"Generator: state holds {list(state)}; needs seed, stream and count")
        count = operator.index(state["count"])
        if not 0 <= count < 2**64:
            raise ValueError(f"Generator: count is {count}; needs an integer from 0 to 2^64 - 1")
        self._key, self._count = Key(state["seed"], state["stream"]), count
        self._worker = _worker_seed()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_key": self._current_key()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _worker=_worker_seed())
