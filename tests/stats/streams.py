"""Endless streams of `bits`, for a battery that reads raw words."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

import samebits as sb

WORDS = 2**16
WORDS_PER_KEY = 4
KEYS = WORDS // WORDS_PER_KEY


def plain(key: Any) -> Iterator[Any]:
    for start in count(0, WORDS):
        yield sb.bits(key, start + WORDS, at=np.s_[start:])


def split(key: Any) -> Iterator[Any]:
    """The first words of each child in turn. One more child is the next parent."""
    while True:
        children = sb.split(key, KEYS + 1)
        yield sb.bits(children[:-1], (KEYS, WORDS_PER_KEY))
        key = children[-1]


def folded(key: Any) -> Iterator[Any]:
    """The first words of fold_in(key, 0), fold_in(key, 1) and so on."""
    for start in count(0, KEYS):
        yield sb.bits(sb.fold_in(key, np.arange(start, start + KEYS)), (KEYS, WORDS_PER_KEY))


STREAMS: dict[str, Callable[[Any], Iterator[Any]]] = {
    "plain": plain,
    "split": split,
    "folded": folded,
}
