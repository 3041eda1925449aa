"""The defaults of the HL-Gauss ops, their padded bins, and the nodes that 0.1.0 saved of them."""

import numpy as np
import pytest
from support import assert_same_bits

import samebits as sb


def decoded(values, **bins):
    probs = sb.hl_gauss_probs(values, **bins)
    return sb.hl_gauss_mean(np.log(probs + 1e-30), **bins)


def test_the_default_sigma_keeps_a_value_near_the_edge():
    norm = pytest.importorskip("scipy.stats").norm
    edges = np.linspace(0, 100, 33)
    masses = np.diff(norm.cdf(edges, 5, 0.75 * 100 / 32))
    exact = np.average((edges[1:] + edges[:-1]) / 2, weights=masses)
    assert exact == pytest.approx(5.11, abs=0.005)
    assert decoded(5, low=0, high=100, bins=32) == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize(
    ("bins", "ratio"), [(5, 0.75), (32, 0.75), (1001, 0.75), (8, 0.5), (32, 2), (200, 20)]
)
@pytest.mark.parametrize(("low", "high"), [(0, 100), (-3e-4, 1e-4)])
def test_padded_bins_bring_every_target_back(low, high, bins, ratio):
    support, values = sb.hl_gauss_support(low, high, bins, ratio), np.linspace(low, high, 997)
    assert support.shape == (bins + 1,)
    found = decoded(values.astype(np.float32), support=support, sigma_ratio=ratio)
    assert np.abs(found - values).max() < 0.01 * (support[1] - support[0])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((1, 1, 32), "low < high"),
        ((0, np.inf, 32), "finite"),
        ((0, 1, 4), "bins is 4; needs more than 4"),
        ((0, 1, 32, 0), "sigma_ratio is 0"),
    ],
)
def test_bad_bins_are_refused(arguments, words):
    with pytest.raises(ValueError, match=f"hl_gauss_support: .*{words}"):
        sb.hl_gauss_support(*arguments)


def test_the_mean_of_16_bit_logits_is_float32():
    mean, gradient = sb.hl_gauss_mean(np.zeros((1, 4), "f2"), low=0, high=2e5, grad=True)
    assert_same_bits(mean, np.float32([1e5]))
    assert gradient.dtype == np.float16


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("op", ["hl_gauss_loss", "hl_gauss_probs", "two_hot_loss", "two_hot_probs"])
def test_an_infinite_target_is_bad(op, value):
    logits = [np.zeros((2, 4))] if op.endswith("loss") else []
    with pytest.raises(ValueError, match=rf"{op}: 1 bad row.* index 1: .* is {value}"):
        sb.ops[op](*logits, np.array([0.5, value]), low=0, high=1, bins=4)


def test_a_new_node_has_the_new_defaults_and_a_saved_one_the_old():
    support = pytest.importorskip("onnx_support")
    values, logits = np.float32([0.1, 0.7]), np.linspace(-2, 3, 12, dtype="f2").reshape(3, 4)
    bins = {"low": 0, "high": 1, "bins": 4}
    (probs,) = support.run_node("hl_gauss_probs", {"values": values}, ["f4"], **bins)
    assert_same_bits(probs, sb.hl_gauss_probs(values, **bins))

    def run_saved(op, name, tensor):
        names = {"input_names": name, "attribute_names": "low high bins", "domain": "ai.samebits"}
        node = support.onnx.helper.make_node(op, [name], ["out"], **names, **bins)
        model = support.model_of([node], {name: tensor.dtype}, {"out": tensor.dtype})
        return support.session_of(model).run(None, {name: tensor})[0]

    wide = sb.hl_gauss_probs(values, sigma_ratio=2, **bins)
    assert_same_bits(run_saved("hl_gauss_probs", "values", values), wide)
    narrow = sb.hl_gauss_mean(logits, **bins).astype("f2")
    assert_same_bits(run_saved("hl_gauss_mean", "logits", logits), narrow)
    assert run_saved("hl_gauss_mean", "logits", logits[:0]).shape == (0,)
