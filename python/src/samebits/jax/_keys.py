"""Keys as pytrees, and JAX's keys as ours."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _keys
from .._host_arrays import LISTS, is_array_like, seed_bits
from ._primitive import run_by_name


class Key:
    """A key or a batch of keys that JAX can trace. It is a pytree that holds the array `words`."""

    __slots__ = ("words",)
    __module__ = "samebits.jax"

    def __init__(self, words: Any) -> None:
        self.words = words

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for a single key."""
        return tuple(self.words.shape[:-1])

    def fold_in(self, data: Any) -> "Key":
        """Derives new keys from a string, or from integers that broadcast with the batch."""
        return Key(run_by_name("fold_in", self.words, data))

    def split(self, n: int = 2) -> "Key":
        """Derives n new keys from each, along a new last axis of the batch."""
        return Key(run_by_name("split", self.words, n))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single key has no length; needs a batch of keys")
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Key":
        indices = index if isinstance(index, tuple) else (index,)
        rest = () if any(each is ... for each in indices) else (...,)
        return Key(self.words[*indices, *rest, :])

    def __iter__(self) -> Iterator["Key"]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.words, dtype, copy=copy)

    def __eq__(self, other: object) -> Any:
        """An array with the batch's shape, as for JAX's keys."""
        if not isinstance(other, Key | _keys.Key):
            return NotImplemented
        return (self.words == words_of("key", other)).all(axis=-1)

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    def __hash__(self) -> int:
        if self.shape:
            raise TypeError("a batch of keys has no hash; needs a single key")
        return hash(_keys.Key.from_words(self.words))

    def __repr__(self) -> str:
        return f"samebits.jax.Key({self.words!r})"


def _from_words(_: None, leaves: Any) -> Key:
    return Key(*leaves)


jax.tree_util.register_pytree_node(Key, lambda key: ((key.words,), None), _from_words)
# A samebits.Key cannot hold a tracer, so it comes out of a pytree as a Key of this module.
jax.tree_util.register_pytree_node(_keys.Key, lambda key: ((np.asarray(key),), None), _from_words)


def _halves(name: str, value: Any) -> Any:
    if not isinstance(value, jax.Array):
        return seed_bits(name, value)[..., None].astype("<i8").view("<u4")
    if not jnp.issubdtype(value.dtype, jnp.integer):
        raise TypeError(f"key: {name} is {value.dtype}; needs an integer dtype")
    with jax.enable_x64(True):
        wide = value.astype(jnp.uint64)
        return jnp.stack([wide, wide >> 32], axis=-1).astype(jnp.uint32)


def key(seed: Any, stream: Any = 0) -> Key:
    """Returns samebits.key(seed, stream) as a pytree. Several seeds or streams give a batch."""
    seed = _keys.Key.from_words(seed.words) if isinstance(seed, Key) else seed
    if not any(isinstance(each, LISTS) or is_array_like(type(each)) for each in (seed, stream)):
        return Key(jnp.asarray(np.asarray(_keys.Key(seed, stream))))
    halves = jnp.broadcast_arrays(_halves("seed", seed), _halves("stream", stream))
    return Key(jnp.concatenate(halves, axis=-1))


@functools.partial(jax.jit, inline=True)
def _from_two_words(key: Any) -> Any:
    words = jax.random.key_data(key) if jnp.issubdtype(key.dtype, jax.dtypes.prng_key) else key
    return jnp.concatenate([words[..., 1:], words[..., :1], jnp.zeros_like(words)], axis=-1)


def words_of(op: str, key: Any) -> Any:
    """The words of any kind of key. Anything else comes back as it is, for the op to refuse."""
    if isinstance(key, Key):
        return key.words
    if isinstance(key, _keys.Key):
        return np.asarray(key)
    if not isinstance(key, jax.Array | np.ndarray):
        return key
    if not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        return _from_two_words(key) if key.shape[-1:] == (2,) and key.dtype == np.uint32 else key
    if key.dtype.itemsize != 8:
        raise TypeError(f"{op}: key is a {key.dtype}; needs a JAX key of two words")
    return _from_two_words(key)
