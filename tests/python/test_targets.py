"""Labels, counts and wide inputs of the element-wise losses, on each device."""

import numpy as np
import pytest
from support import assert_same_bits, to_numpy
from torch_support import sbt, torch

import samebits as sb

DIFFERENCES = ["absolute_loss", "squared_loss", "huber_loss", "smooth_l1_loss"]


def test_hinge_loss_takes_both_kinds_of_labels(device):
    pred = torch.tensor([-0.5, 0.5, -2, 2, 0.25], device=device, requires_grad=True)
    signs = torch.tensor([-1, -1, -1, -1, 1], device=device)
    exact = (1 - signs * pred).relu()
    assert exact[:2].tolist() == [0.5, 1.5]
    for target in signs, signs > 0:
        found = sbt.hinge_loss(pred, target, reduction="none")
        assert_same_bits(found, exact)
        assert_same_bits(
            *(torch.autograd.grad(y.sum(), pred, retain_graph=True) for y in (found, exact))
        )


@pytest.mark.parametrize("count", [1, 5000])
@pytest.mark.parametrize(
    ("op", "pred", "label", "formula"),
    [
        ("log_loss", 0.9, 2, -2 * np.log(0.9) + np.log(0.1)),
        ("log_loss", 0.5, -1, np.log(2)),
        ("sigmoid_cross_entropy", 3, 255, np.log1p(np.exp(3)) - 255 * 3),
        ("sigmoid_cross_entropy", 3, -1, np.log1p(np.exp(3)) + 3),
        ("hinge_loss", -1, 2, 4),
    ],
)
def test_a_label_out_of_range_is_an_error_unless_unchecked(op, pred, label, formula, count, device):
    preds = torch.full((count,), pred, dtype=torch.float32, device=device)
    labels = torch.ones(count, device=device)
    labels[count // 2] = label
    words = rf"{op}: 1 bad element.* index {count // 2}\b.*target.*\[0, 1\]"
    with pytest.raises(ValueError, match=words):
        sb.ops[op](preds, labels)
    with pytest.raises(ValueError, match=f"{op}: (1 bad element|an earlier call on cuda)"):
        sbt.ops[op](preds, labels)
        sb.synchronize()
    assert sb.ops[op](preds, labels, weights=labels == 1).isfinite()
    unchecked = sb.ops[op](preds, labels, reduction="none", check=False)
    assert unchecked[count // 2].item() == pytest.approx(formula, rel=1e-5)


@pytest.mark.parametrize(
    "op", ["hinge_loss", "log_loss", "log_poisson_loss", "sigmoid_cross_entropy"]
)
def test_an_infinite_target_is_flagged(op):
    status, target = np.zeros(2, np.int64), [np.inf, -np.inf, 1]
    found = sb.ops[op]([0.75] * 3, target, reduction="none", check=False, status=status)
    assert np.isnan(found).tolist() == [True, True, False] and status.tolist() == [2, 0]
    with pytest.raises(ValueError, match=f"{op}: 2 bad elements.*target is inf"):
        sb.ops[op]([0.75] * 3, target)


def test_lists_keep_their_difference():
    for host in sb, sbt:
        for pred, target in ([1700000001.0], [1700000000.0]), ([1700000001], 1700000000):
            assert_same_bits(host.squared_loss(pred, target), np.float32(1))


@pytest.mark.parametrize("op", DIFFERENCES)
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float64])
def test_a_wide_pred_is_subtracted_before_it_is_rounded(op, dtype, device):
    small = torch.arange(70 * 41, device=device).view(41, 70).T % 13 - 6
    shifts, options = torch.arange(41, device=device) % 3, {"grad": True, "dtype": "float32"}
    pred = (small + 1700000000).to(dtype)
    for near in 2, shifts, shifts[1], shifts.expand(70, 41).contiguous():
        for reduction in "none", "mean":
            found = sb.ops[op](pred, near + 1700000000, shifts, reduction, **options)
            exact = sb.ops[op](to_numpy(small - near), 0, to_numpy(shifts), reduction, **options)
            assert_same_bits(found, exact)
    expected = sb.ops[op](small.float(), shifts.half(), **options)
    assert_same_bits(sb.ops[op](small.to(dtype), shifts.half(), **options), expected)
