"""The methods of numpy.random.Generator, with NumPy's signatures and dtypes, over our ops.

What little arithmetic is left to NumPy here is correctly rounded, and so the same everywhere.
"""

import math
import operator
import os
from collections.abc import MutableSequence, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._keys import Generator, Key
from ._registry import ops

Size = int | Sequence[int] | None


def _shape(size: Size, *parameters: ArrayLike) -> tuple[int, ...]:
    if size is None:
        return np.broadcast_shapes(*map(np.shape, parameters))
    return tuple(np.atleast_1d(size).tolist())


def _not_negative(method: str, name: str, value: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(value, np.float64)
    if not ((array >= 0) & (array < np.inf)).all():
        raise ValueError(f"{method}: {name} is {array}; needs finite numbers >= 0")
    return array


def _result(draws: Any, size: Size) -> Any:
    """Without a size, a single draw is a Python number."""
    return draws.item() if size is None and np.ndim(draws) == 0 else np.asarray(draws)


class NumPyGenerator(Generator):
    """A Generator with the methods of NumPy's. Each call draws with the next key."""

    __module__ = "samebits"

    def _draw(
        self, op: str, size: Size, *parameters: ArrayLike, dtype: Any = "float64", out: Any = None
    ) -> Any:
        shape = _shape(size, *parameters) if out is None or size is not None else out.shape
        draws = ops[op](self.next_key(), shape, *parameters, dtype=dtype, out=out)
        return _result(draws, size) if out is None else out

    def _scaled(self, op: str, scale: ArrayLike, size: Size, *parameters: ArrayLike) -> Any:
        """NumPy allows a scale of 0, which some of our ops do not."""
        scale = _not_negative(op, "scale", scale)
        draws = self._draw(op, _shape(size, scale, *parameters), *parameters)
        return _result(np.multiply(draws, scale, out=draws), size)

    def spawn(self, n_children: int) -> list[Self]:
        return [type(self)(self.next_key()) for _ in range(n_children)]

    def random(self, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        return self._draw("uniform", size, dtype=dtype, out=out)

    def bytes(self, length: int) -> bytes:
        words = self._draw("bits", (operator.index(length) + 3) // 4, dtype="uint32")
        return bytes(words.astype("<u4").tobytes()[:length])

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        # As Python's integers, since a bound may lie one past the dtype's last value.
        low, last = np.asarray(low, object), np.asarray(high, object) - int(not endpoint)
        kind = np.dtype(dtype)
        least, most = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
        shape = _shape(size, low, last)
        if math.prod(shape) and not np.all((least <= low) & (low <= last) & (last <= most)):
            raise ValueError(f"integers: got {low} to {high}; needs a range of {kind}, not empty")
        span = np.asarray((last - low) % 2**64, object).astype(np.uint64)
        is_all = span == 2**64 - 1  # no bound can be 2^64
        offsets = self._draw("randint", shape, 0, span + ~is_all, dtype="uint64")
        if is_all.any():
            offsets = np.where(is_all, self._draw("bits", shape, dtype="uint64"), offsets)
        start = np.asarray(low % 2**64, object).astype(np.uint64)
        draws = np.add(offsets, start, out=offsets).astype(kind)
        return draws[()] if size is None else draws

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """The draws are always in a random order, whatever `shuffle` says."""
        items = np.asarray(a)
        count = items.shape[axis] if items.ndim else operator.index(items.item())
        total = 1 if p is None else np.asarray(p, np.float64).sum()
        if not abs(total - 1) < 4e-4:
            raise ValueError(f"choice: p sums to {total}; needs probabilities that sum to 1")
        picks = ops["choice"](self.next_key(), _shape(size), count, p, replace)
        picks = _result(picks, size)
        chosen = items.take(picks, axis) if items.ndim else picks
        return chosen if size is None else np.asarray(chosen)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Any:
        items = np.arange(x) if isinstance(x, int | np.integer) else np.asarray(x)
        return items.take(ops["permutation"](self.next_key(), items.shape[axis]), axis)

    def shuffle(self, x: NDArray[Any] | MutableSequence[Any], axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = x.take(self.permutation(x.shape[axis]), axis)
        elif isinstance(x, MutableSequence) and axis == 0:
            for place, item in enumerate([x[each] for each in self.permutation(len(x))]):
                x[place] = item
        else:
            raise TypeError(
                f"shuffle: x is a {type(x).__name__}; needs an array, or a list at axis 0"
            )

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Any:
        items = np.asarray(x)
        rows = items.ravel() if axis is None else np.moveaxis(items, axis, -1)
        keys = self.next_key().split(math.prod(rows.shape[:-1])).reshape(*rows.shape[:-1], 4)
        rows = np.take_along_axis(rows, ops["permutation"](keys, rows.shape[-1]), -1)
        mixed = rows.reshape(items.shape) if axis is None else np.moveaxis(rows, -1, axis)
        if out is not None:
            np.copyto(out, mixed, "safe")
        return mixed if out is None else out

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Any:
        width = _not_negative("uniform", "high - low", np.subtract(high, low, dtype=np.float64))
        return _result(np.add(self._scaled("uniform", width, size), low), size)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Any:
        return self._draw("normal", size, dtype=dtype, out=out)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("normal", size, loc, scale)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("lognormal", size, mean, sigma)

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Any = None
    ) -> Any:
        """`method` is accepted for NumPy's sake, and has no effect."""
        return self._draw("exponential", size, dtype=dtype, out=out)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._scaled("exponential", scale, size)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("gumbel", size, loc, scale)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("laplace", size, loc, scale)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("logistic", size, loc, scale)

    def standard_cauchy(self, size: Size = None) -> Any:
        return self._draw("cauchy", size)

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Any:
        is_zero = np.equal(shape, 0)
        full = _shape(size, shape) if out is None else size
        draws = self._draw("gamma", full, np.where(is_zero, 1, shape), dtype=dtype, out=out)
        np.copyto(draws, 0, where=is_zero)
        return _result(draws, size) if out is None else out

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        scale = _not_negative("gamma", "scale", scale)
        draws = self.standard_gamma(shape, _shape(size, shape, scale))
        return _result(np.multiply(draws, scale, out=draws), size)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Any:
        return self._draw("beta", size, a, b)

    def chisquare(self, df: ArrayLike, size: Size = None) -> Any:
        return self._draw("chisquare", size, df)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Any:
        return self._draw("student_t", size, df)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Any:
        return self._draw("dirichlet", (*_shape(size), *np.shape(alpha)), alpha)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Any:
        return self._draw("poisson", size, lam, dtype="int64")

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
        return self._draw("binomial", size, n, p, dtype="int64")

    def geometric(self, p: ArrayLike, size: Size = None) -> Any:
        return self._draw("geometric", size, p, dtype="int64")

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
        return self._draw("negative_binomial", size, n, p, dtype="int64")

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> Any:
        """As in NumPy, the last outcome has whatever probability the others leave."""
        p = _not_negative("multinomial", "pvals", pvals).copy()
        rest = 1 - p[..., :-1].cumsum(-1)[..., -1:].sum(-1)  # a running sum has one order
        if (rest < -1e-12).any():
            raise ValueError("multinomial: pvals[:-1] sums to over 1; needs probabilities")
        p[..., -1] = np.maximum(rest, 0)
        return self._draw("multinomial", (*_shape(size, n, rest), p.shape[-1]), n, p, dtype="int64")


def default_rng(seed: int | Sequence[int] | Key | NumPyGenerator | None = None) -> NumPyGenerator:
    """Returns a generator with the methods of NumPy's, which draws other numbers than NumPy does.

    Without a seed, it takes one from the operating system.
    """
    if isinstance(seed, NumPyGenerator):
        return seed
    if seed is None:
        return NumPyGenerator(Key.from_words(np.frombuffer(os.urandom(16), np.uint32)))
    if isinstance(seed, Key):
        return NumPyGenerator(seed)
    words = [operator.index(each) for each in np.asarray(seed, object).flat]
    if np.ndim(seed) == 0 and words[0] < 2**64:
        return NumPyGenerator(words[0])
    return NumPyGenerator(Key(0).fold_in(str(words)))
