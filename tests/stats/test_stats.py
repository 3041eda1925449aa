"""The quick form of ./dev stats, and proof that it can fail."""

import shutil
from dataclasses import replace
from itertools import islice

import mpmath
import numpy as np
import pytest

import samebits as sb
from samebits._descriptors import OpFlag

from . import laws, streams
from .cases import CASES
from .devices import NumPy, Torch
from .dieharder import Dieharder, Outcome, battery
from .trial import run, trials_of

DRAWS = 2_000_000
BUILT_IN_OPS = tuple(sb.descriptors)  # Before any test loads a plugin.


@pytest.mark.parametrize(
    "trial", [t for op in CASES for t in trials_of(op, DRAWS)], ids=lambda t: str(t.case)
)
def test_draws_follow_their_law(trial):
    result = run(trial, NumPy())
    assert not result.failures(), result.p_values


def test_every_keyed_op_has_a_case():
    keyed = {op.name for op in BUILT_IN_OPS if OpFlag.KEYED in op.flags and not op.is_backward}
    # The shard's own test holds it to the bits of categorical.
    assert keyed - {"split", "fold_in", "categorical_shard"} == set(CASES)


def leak(x):
    x[1::200] = x[::200][: len(x[1::200])]


def spoil_one(x):
    x[0] = np.nan


FAULTS = {
    "a tail cut at 4 sigma": ("normal", lambda x: np.minimum(x, 4, out=x), "tails"),
    "a scale 1% too large": ("normal", lambda x: np.multiply(x, 1.01, out=x), "chi-square"),
    "a mean 1% too large": ("exponential", lambda x: np.multiply(x, 1.01, out=x), "tails"),
    "1% of successes lost": ("bernoulli", lambda x: x[::100].fill(False), "chi-square"),
    "neighbours that repeat": ("uniform", leak, "neighbours, lag 1"),
    "a rare NaN": ("normal", spoil_one, "tails"),
    "a rare zero": ("exponential", lambda x: x[:1].fill(0), "tails"),
}


def replace_op(monkeypatch, name, wrapper):
    op = sb.ops[name]
    monkeypatch.setattr(sb, "ops", {name: lambda key, **params: wrapper(op, key, params)})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_rejected(monkeypatch, fault):
    name, spoil, test = FAULTS[fault]
    replace_op(monkeypatch, name, lambda op, key, params: spoil(op(key, **params)))
    trial = replace(trials_of(name, 2 * DRAWS)[0], pairs=DRAWS, across_keys=False)
    assert test in run(trial, NumPy()).failures()


def test_an_op_that_ignores_its_key_is_rejected(monkeypatch):
    replace_op(monkeypatch, "normal", lambda op, _, params: op(sb.key(1), **params))
    failures = run(trials_of("normal", DRAWS)[0], NumPy()).failures()
    assert {"seeds", "streams", "split", "fold_in"} <= set(failures)


@pytest.mark.parametrize("z", [-6, -1, 0, 3])
def test_the_expansion_for_huge_counts_matches_mpmath(z):
    rate = 10**9
    k = rate + z * 31623
    with mpmath.workdps(40):
        # P(count <= k) is the mass above `rate` of a gamma law.
        log_factorial = mpmath.loggamma(k + 1)
        exact = mpmath.quad(
            lambda x: mpmath.exp(k * mpmath.log(x) - x - log_factorial),
            mpmath.linspace(rate, rate + 20 * 31623, 6),
        )
    assert laws.poisson(rate).cdf(np.array(k)) == pytest.approx(float(exact), rel=1e-6, abs=0)


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_pytorch_counts_as_numpy_does(place):
    torch = pytest.importorskip("torch")
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    for op in ("uniform", "bits", "dropout"):
        for trial in trials_of(op, 500_000):
            assert run(trial, Torch(place, NumPy.chunk)) == run(trial, NumPy())


@pytest.mark.parametrize("name", streams.STREAMS)
def test_a_stream_moves_on(name):
    words = np.concatenate(list(islice(streams.STREAMS[name](sb.key(1)), 3)), axis=None)
    assert len(np.unique(words.view(np.uint64))) == 3 * streams.WORDS // 2


@pytest.mark.skipif(not shutil.which("dieharder"), reason="dieharder is not installed")
def test_dieharder_rejects_only_a_biased_stream(monkeypatch):
    monkeypatch.setitem(streams.STREAMS, "split", lambda key: (w | 1 for w in streams.plain(key)))
    report = dict(battery("dieharder", [100], 60, seed=0))
    assert "| plain | 1 of 1 | 1 | 0 | 0 | 0 |" in report
    assert [line for line in report if not report[line]] == [
        "\nFAILED on the split stream: -d 100."
    ]


def test_dieharder_out_of_time_is_no_pass():
    report = dict(battery("dieharder", [17], 0, seed=0))
    assert "\nNot finished on the plain stream: -d 17." in report
    assert not all(report.values())


@pytest.mark.parametrize(
    ("rounds", "final"),
    [
        (["WEAK PASSED", "WEAK WEAK", "PASSED WEAK"], "PASSED PASSED"),
        (["WEAK PASSED", "PASSED FAILED"], "PASSED FAILED"),
        (["WEAK", ""], "WEAK"),
    ],
)
def test_a_weak_result_is_run_again(monkeypatch, rounds, final):
    by_multiple = dict(zip((1, 2, 4), rounds, strict=False))
    monkeypatch.setattr(Dieharder, "assess", lambda _, job, multiple: by_multiple[multiple].split())
    assert Dieharder("", 0, 0).resolve(Outcome("plain", 15, 0)).final == final.split()
