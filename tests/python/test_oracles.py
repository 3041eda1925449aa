"""The laws and losses against SciPy, mpmath and PyTorch."""

import itertools

import numpy as np
import pytest

import samebits as sb

stats = pytest.importorskip("scipy.stats")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "parameters", "law"),
    [
        ("uniform", {"low": -2, "high": 5}, stats.uniform(-2, 7)),
        ("normal", {"mean": 1, "std": 3}, stats.norm(1, 3)),
        ("lognormal", {"mean": 0.5, "std": 2}, stats.lognorm(2, scale=np.exp(0.5))),
        ("truncated_normal", {"mean": 1, "std": 3}, stats.truncnorm(-2, 2, 1, 3)),
        ("truncated_normal", {"low": 5.5, "high": 1e6}, stats.truncnorm(5.5, 1e6)),
        ("truncated_normal", {"low": -1.25, "high": -1}, stats.truncnorm(-1.25, -1)),
        ("exponential", {"rate": 4}, stats.expon(scale=0.25)),
        ("gumbel", {"loc": 1, "scale": 3}, stats.gumbel_r(1, 3)),
        ("laplace", {"loc": 1, "scale": 3}, stats.laplace(1, 3)),
        ("logistic", {"loc": 1, "scale": 3}, stats.logistic(1, 3)),
        ("cauchy", {"loc": 1, "scale": 3}, stats.cauchy(1, 3)),
        ("gamma", {"alpha": 0.5, "scale": 3}, stats.gamma(0.5, scale=3)),
        ("gamma", {"alpha": 0.001, "log": True}, stats.loggamma(0.001)),
        ("chisquare", {"df": 3}, stats.chi2(3)),
        ("student_t", {"df": 2.5}, stats.t(2.5)),
        ("beta", {"a": 0.5, "b": 3}, stats.beta(0.5, 3)),
    ],
)
def test_samplers_follow_their_laws(key, name, parameters, law, dtype):
    draws = sb.ops[name](key, 100_000, **parameters, dtype=dtype)
    assert stats.kstest(draws, law.cdf).pvalue > 1e-4


def test_dropout_rate_and_scale(key):
    thinned = sb.dropout(key, np.ones(100_000), 0.25)
    assert np.unique(thinned).tolist() == [0, 1 / 0.75]
    assert stats.binomtest(int((thinned == 0).sum()), thinned.size, 0.25).pvalue > 1e-4


@pytest.mark.parametrize("p", [0, 0.1, 0.75, 1])
def test_alpha_dropout_makes_pytorchs_values(key, p):
    torch = pytest.importorskip("torch")
    x = np.tile([-1.0, 0.25, 3.0], 1000)
    expected = np.unique(torch.alpha_dropout(torch.tensor(x), p, True).numpy())
    np.testing.assert_allclose(np.unique(sb.alpha_dropout(key, x, p)), expected, rtol=1e-14)


def test_stochastic_round_takes_its_dtype_third_and_is_unbiased(key):
    rounded = sb.stochastic_round(key, np.full(100_000, 1 + 2**-12, np.float32), "float16")
    assert rounded.dtype == np.float16
    assert np.unique(rounded).tolist() == [1, 1 + 2**-10]
    assert stats.binomtest(int((rounded > 1).sum()), rounded.size, 0.25).pvalue > 1e-4


EDGES = np.array([-4, -2.5, -1, -0.5, 0, 1, 3, 4.5])
TARGETS = np.array([-9, -4, -0.7, 0, 0.3, 4.4, 7])
SIGMA = 0.625


def exact_probs():
    mp = pytest.importorskip("mpmath")
    with mp.workdps(150):
        rows = []
        for target in TARGETS:
            below = [mp.ncdf(edge, target, SIGMA) for edge in EDGES]
            rows.append([(b - a) / (below[-1] - below[0]) for a, b in itertools.pairwise(below)])
        return np.array(rows, dtype=float)


def scipy_probs():
    bounds = (EDGES[0] - TARGETS) / SIGMA, (EDGES[-1] - TARGETS) / SIGMA
    return np.diff(stats.truncnorm(*bounds, TARGETS, SIGMA).cdf(EDGES[:, None]), axis=0).T


def test_hl_gauss_probs_keep_relative_accuracy_in_the_tails():
    probs = sb.hl_gauss_probs(TARGETS, support=EDGES, sigma=SIGMA)
    np.testing.assert_allclose(probs, exact_probs(), rtol=1e-11)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-6), ("float64", 1e-12)])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "mean_nonzero"])
def test_hl_gauss_loss_and_gradient_match_autograd(key, reduction, dtype, tolerance):
    torch = pytest.importorskip("torch")
    logits = sb.normal(key, (len(TARGETS), len(EDGES) - 1), std=2, dtype=dtype)
    weights = [1, 0.5, 0, 2, 1, 0.25, 3]
    loss, grad = sb.hl_gauss_loss(
        logits, TARGETS, weights, reduction, grad=True, support=EDGES, sigma=SIGMA
    )

    wide = torch.tensor(logits, dtype=torch.float64, requires_grad=True)
    rows = torch.nn.functional.cross_entropy(wide, torch.tensor(scipy_probs()), reduction="none")
    rows = rows * torch.tensor(weights)
    divisor = {"sum": 1, "mean": sum(weights), "mean_nonzero": np.count_nonzero(weights)}
    expected = rows if reduction == "none" else rows.sum() / divisor[reduction]
    expected.sum().backward()
    np.testing.assert_allclose(loss, expected.detach().numpy(), rtol=tolerance)
    np.testing.assert_allclose(grad, wide.grad.numpy(), rtol=0, atol=tolerance)


def test_hl_gauss_mean(key):
    logits = sb.normal(key, (9, len(EDGES) - 1), dtype="float64")
    probs = pytest.importorskip("scipy.special").softmax(logits, axis=-1)
    expected = probs @ (EDGES[1:] + EDGES[:-1]) / 2
    np.testing.assert_allclose(sb.hl_gauss_mean(logits, support=EDGES), expected, atol=1e-13)
