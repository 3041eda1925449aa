"""Samplers whose last axis is one draw."""

import numpy as np
import pytest
from support import assert_same_bits

import samebits as sb

WEIGHTS = [0.5, 0.125, 0.375]


@pytest.mark.parametrize(
    ("name", "parameters"), [("dirichlet", (WEIGHTS,)), ("multinomial", (4, WEIGHTS))]
)
def test_moments_are_scipys(key, name, parameters):
    exact = getattr(pytest.importorskip("scipy.stats"), name)(*parameters)
    draws = sb.ops[name](key, (200_000, 3), *parameters)
    np.testing.assert_allclose(draws.mean(axis=0, dtype=float), exact.mean(), rtol=0.02)
    np.testing.assert_allclose(np.cov(draws.T), exact.cov(), rtol=0.04)


def test_a_part_takes_whole_rows(key):
    whole = sb.dirichlet(key, (6, 3), WEIGHTS)
    assert_same_bits(sb.dirichlet(key, (6, 3), WEIGHTS, at=np.s_[::-2]), whole[::-2])
    assert_same_bits(sb.dirichlet(key, (6, 3), WEIGHTS, at=np.s_[:2], origin=[3, 0]), whole[3:5])
    with pytest.raises(ValueError, match=r"dirichlet: the part .* needs the last axis whole"):
        sb.dirichlet(key, (6, 3), 1, at=np.s_[:, :2])


def test_a_bad_row_is_named(key):
    with pytest.raises(ValueError, match="1 bad row, the first at index 1: n is -3; needs"):
        sb.multinomial(key, n=[4, -3], p=WEIGHTS)
    with pytest.raises(ValueError, match=r"1 bad row, the first at index 2 \[1, 0\].*above 0"):
        sb.dirichlet(key, alpha=[[[1, 1], [1, 0]], [[0, 0], [2, 1]]])
    with pytest.raises(ValueError, match=r"2 bad rows.*an n that fits the dtype"):
        sb.multinomial(key, (2, 3), 300, WEIGHTS, dtype="uint8")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_vectors_round_underflowing_variates_as_scalar_code_does(dtype):
    """Only the vector builds go round the processor's subnormal products."""
    key, count = sb.key(3), 20_000
    alpha = 10 ** sb.uniform(key, count, -3.5, -1, dtype=dtype)
    reach = 37 if dtype == "float32" else 300
    scale = 10 ** sb.uniform(key.fold_in(1), count, -reach, reach, dtype=dtype)

    def draws():
        return [
            sb.gamma(key, count, alpha),
            sb.gamma(key, count, alpha, scale),
            sb.beta(key, count, alpha, alpha[::-1]),
            sb.dirichlet(key, alpha=alpha.reshape(-1, 4)).ravel(),
        ]

    fastest = draws()
    sb.set_isa("scalar")
    try:
        for got, expected in zip(fastest, draws(), strict=True):
            info = np.finfo(dtype)
            assert np.sum((expected > info.smallest_subnormal) & (expected < info.tiny)) > 20
            assert_same_bits(got, expected)
    finally:
        sb.set_isa(None)
