"""What is tested. An op's first case is an ordinary one, and gets the most draws."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from scipy import stats

from . import laws
from .laws import Law, chance, of, positive


def brief(value: Any) -> str:
    return f"{len(value)} values" if isinstance(value, tuple) and len(value) > 30 else f"{value}"


@dataclass(frozen=True)
class View:
    """An integer function of the draws, for NumPy and PyTorch alike."""

    name: str
    apply: Callable[[Any], Any]


@dataclass(frozen=True)
class Case:
    """A parameter that is a tuple becomes a row of a tensor. `law` is that of one column."""

    op: str
    dtype: str
    law: Law
    params: dict[str, Any]
    view: View | None = None
    column: int = 0
    reduces: bool = False  # A row gives one draw.
    # Such a case calls its op with a key for each draw. This gets the op, keys and parameters.
    of_keys: Callable[..., Any] | None = None
    shared: tuple[str, ...] = ()  # The parameters whose one row serves all draws.

    def __str__(self) -> str:
        params = ", ".join(f"{name}={brief(value)}" for name, value in self.params.items())
        column = f"[{self.column}]" if self.column else ""
        view = f", {self.view.name}" if self.view else ""
        return f"{self.op}({params}){column} {self.dtype}{view}"


def case(op: str, dtype: str, law: Law, view: View | None = None, **params: Any) -> Case:
    return Case(op, dtype, law, params, view)


def low_byte(op: str, **params: Any) -> Case:
    """Huge counts must be random down to their last bit."""
    return case(op, "int64", laws.integers(0, 256), View("low byte", lambda k: k & 255), **params)


def above(threshold: float) -> View:
    return View(f"above {threshold}", lambda x: x > threshold)


FLOATS = ("float32", "float64", "float16", "bfloat16")
WIDTHS = FLOATS[:2]


def uniforms() -> Iterator[Case]:
    for dtype, bits in (("int32", 32), ("int64", 64), ("int8", 8)):
        yield case("bits", dtype, laws.integers(-(2 ** (bits - 1)), 2 ** (bits - 1)))
    yield low_byte("bits")
    for dtype in FLOATS:
        yield case("uniform", dtype, laws.uniform(0, 1, 53 if dtype == "float64" else 24))
    for low, high in ((-3, 5), (-(2.0**127), 2.0**127)):
        yield case("uniform", "float32", laws.uniform(low, high, 24), low=low, high=high)
    # A width of 3 * 2^62 rejects a quarter of the words.
    for low, high in ((0, 1000), (-1, 2), (0, 2**32 + 1), (-(2**63), 2**62), (2**62, 2**62 + 7)):
        yield case("randint", "int64", laws.integers(low, high), low=low, high=high)
    yield case("randint", "uint8", laws.integers(0, 255), high=255)
    thirds = View("modulo 3", lambda k: k % 3)
    yield case("randint", "int64", laws.integers(0, 3), thirds, low=-(2**63), high=2**62)


def normals() -> Iterator[Case]:
    for dtype in FLOATS:
        yield case("normal", dtype, of(stats.norm()))
        yield case("lognormal", dtype, positive(stats.lognorm(1)))
        yield case("truncated_normal", dtype, laws.truncated_normal(-2, 2))
    yield case("normal", "float32", of(stats.norm(1000, 0.5)), mean=1000, std=0.5)
    yield case("normal", "float32", of(stats.norm(0, 1e38)), std=1e38)
    yield case("lognormal", "float32", positive(stats.lognorm(30)), std=30)
    # Normals give way to a uniform at a width of 2.5, and that to an exponential at 1.25 / rate.
    switches = ((-1, 1.5625), (-1, 1.4375), (1.5, 2.0625), (1.5, 2.1875))
    for low, high in (*switches, (0, math.inf), (-9, -8), (3, 3.0625)):
        law = laws.truncated_normal(low, high)
        yield case("truncated_normal", "float32", law, low=low, high=high)
    for low, high in ((1000, 1001), (5, 5 + 2**-16)):
        law = laws.truncated_normal(low, high)
        yield case("truncated_normal", "float64", law, low=low, high=high)
    law = laws.truncated_normal(4, 9, 1, 2)
    yield case("truncated_normal", "float32", law, mean=1, std=2, low=(4, -9, 8.5), high=9)


def inversions() -> Iterator[Case]:
    for dtype in FLOATS:
        yield case("exponential", dtype, positive(stats.expon()))
    for rate in (1e-38, 1e38):
        yield case("exponential", "float32", positive(stats.expon(0, 1 / rate)), rate=rate)
    for op in ("gumbel", "laplace", "logistic", "cauchy"):
        family = getattr(stats, "gumbel_r" if op == "gumbel" else op)
        for dtype in FLOATS:
            yield case(op, dtype, of(family()))
        yield case(op, "float32", of(family(-3e30, 1e30)), loc=-3e30, scale=1e30)


def chances() -> Iterator[Case]:
    for p in (0.3, 0.5, 1e-4, 1e-7, 1 - 1e-6):
        yield case("bernoulli", "bool", chance(p), p=p)
    for dtype, p in (("float32", 0.1), ("bfloat16", 0.5), ("float64", 1e-5), ("float16", 0.999)):
        yield case("dropout", dtype, chance(1 - p), above(0), x=(1.0,), p=p)
        yield case("alpha_dropout", dtype, chance(1 - p), above(0), x=(1.0,), p=p)
        yield case("merge", dtype, chance(p), above(1), a=(1.0,), b=(2.0,), p=p)
    for dtype, below, step, p in (
        ("bfloat16", 1, 2**-7, 5 / 16),
        ("bfloat16", 1, 2**-7, 2**-16),
        ("float16", -2, 2**-10, 5 / 8),
        ("float16", 0, 2**-24, 3 / 1024),
        ("float16", 65504, 32, 1 / 4),
    ):
        yield case("stochastic_round", dtype, chance(p), above(below), x=(below + p * step,))


def gammas() -> Iterator[Case]:
    # The method changes at alpha = 1, which is df = 2.
    for dtype in WIDTHS:
        for alpha in (2.5, 0.125, 0.9375, 1, 30, 1e4):
            yield case("gamma", dtype, positive(stats.gamma(alpha)), alpha=alpha)
        for alpha in (1e-20, 1e-3, 3):
            yield case("gamma", dtype, of(stats.loggamma(alpha)), alpha=alpha, log=True)
        for df in (5, 0.25, 1.875, 2, 1e4):
            yield case("chisquare", dtype, positive(stats.chi2(df)), df=df)
            yield case("student_t", dtype, of(stats.t(df)), df=df)
        for a, b in ((2, 3), (0.9375, 1), (0.125, 40), (1e4, 3e4)):
            yield case("beta", dtype, laws.beta(a, b), a=a, b=b)
        yield case("beta", dtype, laws.log_beta(1e-3, 0.125), a=1e-3, b=0.125, log=True)
    yield case("gamma", "float32", positive(stats.gamma(0.01, 0, 1e20)), alpha=0.01, scale=1e20)
    yield case("gamma", "float32", positive(stats.gamma(0.5)), alpha=(0.5, 100, 1))
    yield case("gamma", "bfloat16", positive(stats.gamma(2.5)), alpha=2.5)
    yield case("gamma", "float64", laws.huge_gamma(1e15), alpha=1e15)
    yield case("student_t", "float32", of(stats.norm()), df=1e30)
    for a, b in ((0.5, 0.5), (1e-3, 2e-3)):
        yield case("beta", "float32", laws.beta(a, b), a=a, b=b)


def counts() -> Iterator[Case]:
    # Inversion gives way to rejection at a mean of 10.
    for rate in (30, 1e-5, 0.5, 9.99, 10, 14, 1000.5, 1e5, 1e10 + 0.25, 2.0**62):
        yield case("poisson", "int64", laws.poisson(rate), rate=rate)
    yield case("poisson", "int32", laws.poisson(3), rate=(3.0, 50.0, 1e6))
    yield low_byte("poisson", rate=2.0**62)
    switches = ((100, 0.0999), (100, 0.1), (19, 0.5), (20, 0.5), (100, 0.89), (100, 0.91))
    huge = ((10**6, 0.25), (2**62, 1e-18), (2**62, 1e-17), (10**11, 0.1), (2**62, 0.7))
    for n, p in ((100, 0.3), (1, 0.3), *switches, *huge):
        yield case("binomial", "int64", laws.binomial(n, p), n=n, p=p)
    yield case("binomial", "int32", laws.binomial(50, 0.4), n=(50, 5, 10**6), p=0.4)
    yield low_byte("binomial", n=2**62, p=0.7)
    # A second word joins in under p = 2^-32.
    for p in (0.2, 0.999, 1e-4, 2.4e-10, 2.3e-10, 1e-17):
        yield case("geometric", "int64", of(stats.geom(p)), p=p)
    yield low_byte("geometric", p=1e-17)


def compounds() -> Iterator[Case]:
    """A row is tested by its marginals: betas, or binomials."""
    for dtype, alpha, column in (
        ("float32", (2.0, 0.5, 3.0), 0),
        ("float32", (2.0, 0.5, 3.0), 1),
        ("float64", (2.0, 0.5, 3.0), 2),
        ("float32", (1e-3, 0.0, 2e-3), 2),
        ("float32", (1e4, 1.0, 3e4), 0),
    ):
        law = of(stats.beta(alpha[column], sum(alpha) - alpha[column]))
        yield Case("dirichlet", dtype, law, {"alpha": alpha}, column=column)
    law = replace(laws.log_beta(1e-3, 2.5), high=0)
    yield case("dirichlet", "float32", law, alpha=(1e-3, 0.5, 2.0), log=True)
    p = (0.25, 0.625, 0.0, 0.125)
    for n, column in ((100, 1), (100, 0), (100, 3), (5, 1), (10**6, 3), (2**62, 1)):
        law = laws.binomial(n, p[column])
        yield Case("multinomial", "int64", law, {"n": n, "p": p}, column=column)
    yield low_byte("multinomial", n=2**62, p=p)
    for size, success in ((5, 0.3), (0.01, 0.01), (0.9375, 0.5), (1, 1e-12), (1e4, 0.999)):
        law = of(stats.nbinom(size, success))
        yield case("negative_binomial", "int64", law, n=size, p=success)
    yield low_byte("negative_binomial", n=5, p=1e-17)


def tokens() -> Iterator[Case]:
    def draws(odds: tuple[int, ...], kept: tuple[int, ...], **params: Any) -> Case:
        law = of(stats.rv_discrete(values=(range(len(kept)), [k / sum(kept) for k in kept]))())
        logits = tuple(math.log(each) if each else -math.inf for each in odds)
        return Case("categorical", "int64", law, {"logits": logits, **params}, reduces=True)

    # Across groups of classes, with chances from 0.6 down to 5e-8.
    wide = tuple(2 ** (index * 7 % 24) if index != 16 else 2**25 for index in range(37))
    yield draws(wide, wide, dtype="float32")
    # A GPU reads rows of this length another way.
    long = tuple(3 ** (index % 7) if index else 10**6 for index in range(800))
    yield draws(long, long, dtype="float32")
    for version in {}, {"version": 1}:
        odds = (4, 1, 0, 9, 4, 16, 1)
        yield draws(odds, odds, dtype="float32", **version)
        yield draws(odds, (2, 0, 0, 3, 0, 4, 0), temperature=2, top_k=3, **version)
        yield draws(odds, (4, 0, 0, 9, 4, 16, 0), top_p=0.9, dtype="float32", **version)
        yield draws(odds, (0, 0, 0, 9, 0, 16, 0), min_p=0.3, **version)
        yield draws((10**6, 1), (10**6, 1), dtype="float32", **version)


def selections() -> Iterator[Case]:
    def by_odds(odds: tuple[float, ...]) -> Law:
        return of(stats.rv_discrete(values=(range(len(odds)), [k / sum(odds) for k in odds]))())

    def order_of_three(op: Any, keys: Any, **params: Any) -> Any:
        """Numbers the 6 orders of the first three items of each row."""
        rows = op(keys, **params)
        first, second, third = rows[:, 0], rows[:, 1], rows[:, 2]
        return 2 * (1 * (first > second) + 1 * (first > third)) + 1 * (second > third)

    def second_draw(op: Any, keys: Any, **params: Any) -> Any:
        return op(keys, (len(keys), 2), replace=False, **params)[:, 1]

    def corner(op: Any, keys: Any, **params: Any) -> Any:
        return op(keys, size=3, **params)[:, 0]

    for odds in ((4, 1, 0, 9, 4, 16, 1), (1e6, 1.0)):
        yield Case("choice", "int64", by_odds(odds), {"weights": odds}, shared=("weights",))
    for n in (1000, 3 * 2**46):
        yield case("choice", "int64", laws.integers(0, n), source=n)
    for n in (7, 1000):
        yield Case("choice", "int64", laws.integers(0, n), {"source": n}, of_keys=second_draw)
    weights = (1, 2, 0, 5)
    second = tuple(w * sum(v / (sum(weights) - v) for v in weights if v != w) for w in weights)
    yield Case(
        "choice",
        "int64",
        by_odds(second),
        {"weights": weights},
        of_keys=second_draw,
        shared=("weights",),
    )
    yield Case("permutation", "int64", laws.integers(0, 6), {"n": 3}, of_keys=order_of_three)
    yield Case("shuffle", "int64", laws.integers(0, 6), {"x": (5, 1, 3)}, of_keys=order_of_three)
    yield Case("random_crop", "int64", laws.integers(0, 5), {"x": tuple(range(7))}, of_keys=corner)


def by_op(*families: Callable[[], Iterator[Case]]) -> dict[str, list[Case]]:
    table: dict[str, list[Case]] = {}
    for family in families:
        for one in family():
            table.setdefault(one.op, []).append(one)
    return table


CASES = by_op(uniforms, normals, inversions, chances, gammas, counts, compounds, tokens, selections)
