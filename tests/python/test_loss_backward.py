"""The losses' backward ops, and the values that confident or extreme rows give."""

import math

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

CONFIDENT = np.float32([0, -18, -18])
TINY = math.log1p(2 * math.exp(-18))


@pytest.mark.parametrize("columns", [3, 40, 5000])
def test_a_confident_row_keeps_its_loss(columns):
    logits = np.full(columns, -np.inf, np.float32)
    logits[-3:] = CONFIDENT
    label = columns - 3
    one_hot = np.float32(np.arange(columns) == label)
    bins = {"low": 0, "high": columns}
    loss, gradient = sb.cross_entropy(logits, label, grad=True)
    losses = [
        loss,
        sb.softmax_cross_entropy(logits, one_hot),
        sb.kl_div(logits, np.where(one_hot, 0, -np.inf).astype("f4")),
        sb.two_hot_loss(logits, label + 0.5, **bins),
        sb.hl_gauss_loss(logits, label + 0.5, sigma_ratio=0.01, **bins),
    ]
    np.testing.assert_allclose(losses, TINY, rtol=1e-6)
    np.testing.assert_allclose(gradient[-3:], [-TINY, TINY / 2, TINY / 2], rtol=1e-6)


@pytest.mark.parametrize("columns", [20, 3000])
def test_subnormal_gradients_are_rounded_as_any_product(columns):
    logits = np.tile(np.linspace(0, -79, columns, dtype="f4"), (20, 1))
    scale = np.float32(3e-9)
    for loss, target in (sb.cross_entropy, 0), (sb.sigmoid_cross_entropy, 0 * logits):
        unscaled = loss(logits, target, reduction="sum", grad=True)[1]
        scaled = loss(logits, target, reduction="sum", grad=True, upstream=scale)[1]
        assert (np.abs(scaled) < np.finfo("f4").tiny).any()
        assert_same_bits(scaled, unscaled * scale)


def both_passes(name, pred, target, **options):
    """The loss, what it saves, and the gradient from that."""
    loss, batch_stats, row_stats = sb.ops[name](pred, target, check=False, _saved=True, **options)
    saved = {"batch_stats": batch_stats, "row_stats": row_stats}
    backward = sb.ops[name + "_backward"]
    return loss, row_stats, backward(pred, target, upstream=3.0, check=False, **saved, **options)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize("columns", [8192, 16385, 50257, 131072])
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_many_long_rows_on_a_gpu_have_the_bits_of_the_cpu(dtype, columns, smoothing):
    """No case of the harness is large enough for the kernels that serve a vocabulary."""
    torch = torch_on("cuda")
    torch.manual_seed(columns)
    rows = 2051 // math.ceil(columns / 16384) + 1
    logits = (4 * torch.randn(rows, columns, device="cuda")).to(getattr(torch, dtype))
    labels = torch.randint(columns, (rows,), device="cuda")
    labels[:4] = torch.tensor([0, columns - 1, -100, 2047])
    logits[5, 77], logits[6, -1], logits[7, 0], logits[8, 5:] = math.nan, 30, 30, -math.inf
    weights = torch.rand(rows, device="cuda") * (torch.arange(rows, device="cuda") % 16 != 5)
    options = {"weights": weights, "smoothing": smoothing}
    found = both_passes("cross_entropy", logits, labels, **options)
    fused = sb.cross_entropy(logits, labels, grad=True, upstream=3.0, check=False, **options)
    options["weights"] = weights.cpu()
    expected = both_passes("cross_entropy", logits.cpu(), labels.cpu(), **options)
    for got, wanted in zip((*found, *fused), (*expected, expected[0], expected[2]), strict=True):
        as_bytes = (each.cpu().reshape(-1).view(torch.uint8) for each in (got, wanted))
        assert torch.equal(*as_bytes)


@pytest.mark.parametrize("name", ["cross_entropy", "squared_loss", "ctc_loss"])
def test_an_infinite_upstream_flows_through_for_loss_scaling(device, name):
    torch = torch_on(device)
    sbt = pytest.importorskip("samebits.torch")
    pred = torch.ones(2, 4, 3, device=device, requires_grad=True)
    targets = torch.ones(2, 4, dtype=int, device=device)
    others = {"cross_entropy": [targets], "squared_loss": [0 * pred.detach()]}
    loss = sbt.ops[name](pred, *others.get(name, [targets, 4, 1]))
    (loss * math.inf).backward()
    sb.synchronize()
    assert not pred.grad.isfinite().any()
