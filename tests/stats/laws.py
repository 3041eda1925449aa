"""The exact laws, from SciPy wherever it is accurate in both tails."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Array = NDArray[Any]
ABOVE_0 = math.nextafter(0, 1)
BELOW_1 = math.nextafter(1, 0)


@dataclass(frozen=True)
class Law:
    cdf: Callable[[Array], Array]
    sf: Callable[[Array], Array]
    # A draw outside [low, high] fails. The dtype's last values inside take what lies beyond them.
    low: float = -math.inf
    high: float = math.inf
    depth: float = 0  # The smallest tail that the op claims to resolve.


def of(frozen: Any) -> Law:
    return Law(frozen.cdf, frozen.sf, *map(float, frozen.support()))


def positive(frozen: Any) -> Law:
    return replace(of(frozen), low=ABOVE_0)


def chance(p: float) -> Law:
    return of(stats.bernoulli(p))


def integers(low: int, high: int) -> Law:
    def share(start: Any, stop: Any) -> Array:
        steps: Array = np.subtract(stop, start).view(np.uint64)  # Exact even where int64 wraps.
        return steps / float(high - low)

    step = 1 / (high - low)
    return Law(lambda k: share(low, k) + step, lambda k: share(k, high - 1), low, high - 1)


def uniform(low: float, high: float, bits: int) -> Law:
    """Equal mass on 2^bits points, whose spacing shows after 10^9 draws of float32."""

    def cdf(x: Array) -> Array:
        share: Array = (np.floor((x - low) / (high - low) * 2.0**bits) + 1) / 2.0**bits
        return share

    return Law(cdf, lambda x: 1 - cdf(x), low, math.nextafter(high, low))


def truncated_normal(low: float, high: float, mean: float = 0, std: float = 1) -> Law:
    """Its uniform proposal has 2^24 points in float32, which show right beside a bound."""
    frozen = stats.truncnorm((low - mean) / std, (high - mean) / std, mean, std)
    return Law(frozen.cdf, frozen.sf, low, high, depth=1e-5 if high < math.inf else 1e-7)


def beta(a: float, b: float) -> Law:
    return replace(positive(stats.beta(a, b)), high=BELOW_1)


def log_beta(a: float, b: float) -> Law:
    def cdf(y: Array) -> Array:
        first_term = np.exp(a * y - math.log(a) - special.betaln(a, b))
        body = np.where(y < -1, special.betainc(a, b, np.exp(y)), 1 - near_one(y))
        return np.asarray(np.where(y < -600, first_term, body))

    def near_one(y: Array) -> Any:
        return special.betainc(b, a, -np.expm1(y))

    return Law(cdf, lambda y: np.where(y < -1, 1 - cdf(y), near_one(y)), high=-ABOVE_0)


def nearly_normal(deviation: Callable[[Array], Array], variance: float, third: float) -> Law:
    """Cornish and Fisher's expansion by the third cumulant, whose error is of order 1 / variance.

    SciPy loses the tails of such wide laws, and float64 the last digits of their counts."""
    assert variance >= 1e9

    def score(x: Array) -> Array:
        z = np.clip(deviation(x) / math.sqrt(variance), -40, 40)
        return np.asarray(z - (z * z - 1) * third / variance**1.5 / 6)

    return Law(lambda x: special.ndtr(score(x)), lambda x: special.ndtr(-score(x)), low=0)


def huge_gamma(alpha: float) -> Law:
    return nearly_normal(lambda x: x - alpha, alpha, 2 * alpha)


def huge_count(mean: Fraction, variance: float, third: float) -> Law:
    whole, rest = divmod(mean, 1)
    return nearly_normal(lambda k: (k - whole) + (0.5 - float(rest)), variance, third)


def poisson(rate: float) -> Law:
    return of(stats.poisson(rate)) if rate <= 1e5 else huge_count(Fraction(rate), rate, rate)


def binomial(n: int, p: float) -> Law:
    variance = n * p * (1 - p)
    if variance >= 1e9:
        return huge_count(n * Fraction(p), variance, variance * (1 - 2 * p))
    # By Le Cam's bound, the two laws differ by less than p.
    return poisson(n * p) if p < 1e-15 else of(stats.binom(n, p))
