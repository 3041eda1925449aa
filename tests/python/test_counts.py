"""Samplers of integers."""

import numpy as np
import pytest

import samebits as sb


@pytest.mark.parametrize(
    ("name", "parameters", "law", "arguments"),
    [
        ("poisson", {"rate": 3.5}, "poisson", (3.5,)),
        ("poisson", {"rate": 60}, "poisson", (60,)),
        ("binomial", {"n": 9, "p": 0.7}, "binom", (9, 0.7)),
        ("binomial", {"n": 500, "p": 0.7}, "binom", (500, 0.7)),
        ("geometric", {"p": 0.1}, "geom", (0.1,)),
        ("randint", {"low": -5, "high": 20}, "randint", (-5, 20)),
    ],
)
def test_counts_follow_scipys_laws(key, name, parameters, law, arguments):
    exact = getattr(pytest.importorskip("scipy.stats"), law)(*arguments)
    draws = sb.ops[name](key, 100_000, **parameters)
    values, counts = np.unique(draws, return_counts=True)
    assert draws.dtype == np.int64
    assert np.abs(counts.cumsum() / draws.size - exact.cdf(values)).max() < 0.007


def test_a_count_that_does_not_fit_raises_though_all_parameters_are_scalars(key):
    with pytest.raises(ValueError, match=r"poisson: \d+ bad elements.*fits the dtype"):
        sb.poisson(key, 100, 127, dtype="int8")
    wide = sb.poisson(key, 100, 127)
    narrow = sb.poisson(key, 100, 127, dtype="int8", check=False)
    assert (narrow == np.where(wide > 127, -1, wide)).all()


def test_a_bad_number_of_trials_is_named(key):
    with pytest.raises(ValueError, match="index 1: n is -3; needs an integer in"):
        sb.binomial(key, n=[4, -3], p=0.5)


@pytest.mark.parametrize("wrap", [int, lambda bound: [bound]])
def test_randint_takes_bounds_past_int64_and_never_wraps_them(key, wrap):
    assert sb.randint(key, 2, wrap(2**63 - 1), wrap(2**63)).tolist() == [2**63 - 1] * 2
    top = sb.randint(key, 2, wrap(2**64 - 2), wrap(2**64 - 1), dtype="uint64")
    assert top.tolist() == [2**64 - 2] * 2
    for low, high in [(0, 2**64 + 5), (2**64 - 2, 2**64 - 1), (-(2**64), 5)]:
        with pytest.raises(ValueError, match="randint"):
            sb.randint(key, 2, wrap(low), wrap(high))


def test_a_list_of_bounds_is_all_int64_or_all_uint64(key):
    assert sb.randint(key, low=[4, 2**63 - 1], high=[5, 2**63]).tolist() == [4, 2**63 - 1]
    with pytest.raises(ValueError, match="high: got an integer outside"):
        sb.randint(key, low=-9, high=[-1, 2**64 - 1])
