"""Keys as pytrees, and JAX's keys as ours."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _keys


def _derive(op: str, *args: Any) -> "Key":
    from ._functions import ops  # which imports this module

    derived: Key = ops[op](*args)
    return derived


class Key:
    """A key or a batch of keys, which JAX can trace. It is a pytree of `words`, uint32 [..., 4]."""

    __slots__ = ("words",)
    __module__ = "samebits.jax"

    def __init__(self, words: Any) -> None:
        self.words = words

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the batch; () for one key."""
        return tuple(self.words.shape[:-1])

    def fold_in(self, data: Any) -> "Key":
        """New keys from a text, or from integers that broadcast with the batch."""
        return _derive("fold_in", self, data)

    def split(self, n: int = 2) -> "Key":
        """n new keys from each, along a new last axis of the batch."""
        return _derive("split", self, n)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single key has no length; needs a batch of keys")
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Key":
        indices = index if isinstance(index, tuple) else (index,)
        return Key(
            self.words[*indices, :]
            if any(each is ... for each in indices)
            else self.words[*indices, ..., :]
        )

    def __iter__(self) -> Iterator["Key"]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.words, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"samebits.jax.Key({self.words!r})"


def _from_words(_: None, leaves: Any) -> Key:
    return Key(*leaves)


jax.tree_util.register_pytree_node(Key, lambda key: ((key.words,), None), _from_words)
# A samebits.Key cannot hold a tracer, so it comes out of a pytree as a Key of this module.
jax.tree_util.register_pytree_node(_keys.Key, lambda key: ((np.asarray(key),), None), _from_words)


def key(seed: Any, stream: int = 0) -> Key:
    """`samebits.key(seed, stream)`; or, from an array of seeds, a batch of such keys."""
    if not isinstance(seed, jax.Array | np.ndarray):
        return Key(jnp.asarray(np.asarray(_keys.Key(seed, stream))))
    if not jnp.issubdtype(seed.dtype, jnp.integer):
        raise TypeError(f"key: seed is {seed.dtype}; needs an integer dtype")
    with jax.enable_x64(True):
        wide = jnp.asarray(seed).astype(jnp.uint64)
        halves = jnp.stack([wide, wide >> 32], axis=-1).astype(jnp.uint32)
    rest = jnp.broadcast_to(np.asarray(_keys.Key(0, stream))[2:], halves.shape)
    return Key(jnp.concatenate([halves, rest], axis=-1))


def words_of(op: str, key: Any) -> Any:
    """The words of any kind of key. What is none comes back as it is, for the op to refuse."""
    if isinstance(key, Key):
        return key.words
    if isinstance(key, _keys.Key):
        return np.asarray(key)
    if not isinstance(key, jax.Array | np.ndarray):
        return key
    if jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        words = jax.random.key_data(key)
        if words.shape[-1:] != (2,):
            raise TypeError(f"{op}: key is a {key.dtype}; needs a JAX key of two words")
        key = words
    if key.shape[-1:] == (2,) and key.dtype == np.uint32:
        return jnp.concatenate([key[..., 1:], key[..., :1], jnp.zeros_like(key)], axis=-1)
    return key
