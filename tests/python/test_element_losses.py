"""The element-wise losses and the confidences, against PyTorch."""

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

torch = pytest.importorskip("torch")
F = torch.nn.functional
COUNT = 50_000


def log_loss(p, y, eps):
    return -y * torch.log(p + eps) - (1 - y) * torch.log(1 - p + eps)


def unreduced(function, **settings):
    return lambda p, y: function(p, y, reduction="none", **settings)


def smoothed(p, y):
    return F.binary_cross_entropy_with_logits(p, y * 0.875 + 0.0625, reduction="none")


# The op, its settings, the ranges of pred and target, and the same loss in PyTorch.
REALS, LOGITS, CHANCES, COUNTS = (-4, 4), (-20, 20), (0, 1), (0, 30)
LOSSES = [
    ("absolute_loss", {}, REALS, REALS, unreduced(F.l1_loss)),
    ("squared_loss", {}, REALS, REALS, unreduced(F.mse_loss)),
    ("huber_loss", {"delta": 1.75}, REALS, REALS, unreduced(F.huber_loss, delta=1.75)),
    ("smooth_l1_loss", {"beta": 1.75}, REALS, REALS, unreduced(F.smooth_l1_loss, beta=1.75)),
    ("hinge_loss", {}, REALS, CHANCES, lambda p, y: F.relu(1 - (2 * y - 1) * p)),
    ("log_loss", {}, (0.001, 0.999), CHANCES, lambda p, y: log_loss(p, y, 1e-7)),
    ("log_poisson_loss", {}, REALS, COUNTS, unreduced(F.poisson_nll_loss)),
    ("log_poisson_loss", {"full": True}, REALS, COUNTS, unreduced(F.poisson_nll_loss, full=True)),
    ("sigmoid_cross_entropy", {}, LOGITS, CHANCES, unreduced(F.binary_cross_entropy_with_logits)),
    ("sigmoid_cross_entropy", {"smoothing": 0.125}, LOGITS, CHANCES, smoothed),
    (
        "sigmoid_cross_entropy",
        {"pos_weight": 2.5},
        LOGITS,
        CHANCES,
        unreduced(F.binary_cross_entropy_with_logits, pos_weight=torch.tensor(2.5)),
    ),
    ("log_loss", {"eps": 0, "clamp": True}, CHANCES, CHANCES, unreduced(F.binary_cross_entropy)),
    (
        "poisson_loss",
        {"full": True},
        COUNTS,
        COUNTS,
        unreduced(F.poisson_nll_loss, log_input=False, full=True),
    ),
    ("pointwise_kl_div", {}, REALS, CHANCES, unreduced(F.kl_div)),
    ("pointwise_kl_div", {"log_target": True}, REALS, REALS, unreduced(F.kl_div, log_target=True)),
]
each_loss = pytest.mark.parametrize(
    ("name", "settings", "preds", "targets", "theirs"), LOSSES, ids=[row[0] for row in LOSSES]
)


def corpus(*ranges):
    rng = np.random.default_rng(4)
    return [torch.tensor(rng.uniform(*bounds, COUNT), dtype=torch.float32) for bounds in ranges]


def with_autograd(function, inputs, dtype):
    """The values, then the gradient of their sum for each input."""
    inputs = [x.to(dtype).clone().requires_grad_() for x in inputs]
    values = function(*inputs)
    return [values.detach(), *torch.autograd.grad(values.sum(), inputs)]


def fused(name, settings, inputs, dtype):
    p, y = (x.to(dtype) for x in inputs)
    runs = [
        sb.ops[name](p, y, reduction="none", grad=True, wrt=wrt, **settings)
        for wrt in ("pred", "target")
    ]
    return [*runs[0], runs[1][1]]


def assert_as_accurate(ours, theirs, truth):
    """Within twice PyTorch's largest and RMS errors, or else within 2 ulp everywhere."""
    our_error, their_error = ((found.double() - truth).abs() for found in (ours, theirs))
    in_ulps = our_error.numpy() / np.spacing(np.abs(truth.float().numpy()))
    assert in_ulps.max() <= 2 or (
        our_error.max() <= 2 * their_error.max() and our_error.norm() <= 2 * their_error.norm()
    )


@each_loss
def test_float64_matches_pytorch(name, settings, preds, targets, theirs):
    inputs = corpus(preds, targets)
    found = fused(name, settings, inputs, torch.float64)
    torch.testing.assert_close(
        found, with_autograd(theirs, inputs, torch.float64), rtol=1e-13, atol=1e-13
    )


@each_loss
def test_float32_is_as_accurate_as_pytorch(name, settings, preds, targets, theirs):
    inputs = corpus(preds, targets)
    for results in zip(
        fused(name, settings, inputs, torch.float32),
        with_autograd(theirs, inputs, torch.float32),
        with_autograd(theirs, inputs, torch.float64),
        strict=True,
    ):
        assert_as_accurate(*results)


@each_loss
@pytest.mark.parametrize("wrt", ["pred", "target"])
def test_gradient_of_a_weighted_mean_matches_differences(
    name, settings, preds, targets, theirs, wrt
):
    p, y, weights = (x[:12].double().view(3, 4) for x in corpus(preds, targets, (0.5, 2)))
    call = {"pred": p, "target": y, "weights": weights[0], **settings}
    loss, gradient = sb.ops[name](**call, grad=True, wrt=wrt, upstream=-3)
    assert loss.item() == pytest.approx((theirs(p, y) * weights[0]).sum() / weights[0].sum() / 3)
    for index, step in enumerate(1e-6 * torch.eye(12, dtype=torch.float64).view(12, 3, 4)):
        above, below = (sb.ops[name](**call | {wrt: call[wrt] + by}) for by in (step, -step))
        assert gradient.view(-1)[index] == pytest.approx(
            -3 * (above - below).item() / 2e-6, abs=1e-6
        )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: sb.l2_loss(x, reduction="none"), lambda x: x * x / 2),
        (sb.confidence_exp, lambda s: -torch.expm1(-s)),
        (lambda s: sb.confidence_sigmoid(s, -0.5, 2), lambda s: torch.sigmoid(-0.5 * s + 2)),
    ],
)
def test_ops_of_one_input_are_as_accurate_as_pytorch(ours, theirs):
    s = corpus((-20, 4))[0].exp()
    truth = theirs(s.double())
    torch.testing.assert_close(ours(s.double()), truth, rtol=1e-14, atol=0)
    assert_as_accurate(ours(s), theirs(s), truth)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("call", [("confidence_exp",), ("confidence_sigmoid", 0.5, -1)], ids=str)
def test_bad_confidences_are_found_anywhere_in_a_long_tensor(device, dtype, call):
    torch_on(device)
    op, count = sb.ops[call[0]], 2**23 + 5 if device == "cuda" else COUNT
    s = torch.linspace(0, 9, count, dtype=getattr(torch, dtype))
    bad = [*range(12_347, count, 7001), count - 1]
    expected = op(s, *call[1:])
    s[bad[::2]], s[bad[1::2]], expected[bad] = -1, torch.nan, torch.nan
    status = torch.zeros(2, dtype=torch.int64, device=device)
    found = op(s.to(device), *call[1:], check=False, status=status)
    assert status.tolist() == [len(bad), bad[0]]
    torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=0, equal_nan=True)


def operands(kind, on):
    """Each reaches its elements in another way. The calls take [6, 50, 132] of them."""
    generator = torch.Generator().manual_seed(1)
    whole = on(torch.rand(6, 50, 136, generator=generator))
    dense = whole[..., :132].contiguous()
    return {
        "dense": dense,
        "lines": whole[..., 4:],
        "unaligned": whole[..., 3:135],
        "transposed": dense.permute(2, 0, 1).contiguous().permute(1, 2, 0),
        "columns": dense[0, 0],
        "rows": dense[..., :1],
        "middle": dense[0, :, :1],
        "one": dense[0, 0, 0],
    }[kind]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float32", "float64"])
def test_labels_and_weights_of_any_type_and_layout_keep_the_bits(device, dtype):
    torch_on(device)
    dtype = getattr(torch, dtype)
    kinds = ["dense", "lines", "unaligned", "transposed", "columns", "rows", "middle", "one"]
    logits = operands("dense", lambda x: 8 * x - 4)
    for kind, next_kind in zip(kinds, kinds[1:] + kinds[:1], strict=True):
        target = operands(kind, lambda x: (x > 0.5).to(device, dtype))
        weights = operands(next_kind, lambda x: (3 * x).floor().to(device, dtype))
        plain = [x.cpu().float().expand(logits.shape).contiguous() for x in (target, weights)]
        for grad in (False, True):
            found = sb.sigmoid_cross_entropy(
                logits.to(device), target, weights, grad=grad, dtype="float32"
            )
            assert_same_bits(found, sb.sigmoid_cross_entropy(logits, *plain, grad=grad))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(
    "shape", [(1030, 1024), (1100, 1000), (62001, 17), (530, 2051), (9, 120004), (3, 40, 9000)]
)
def test_large_transposed_tensors_have_the_same_bits_on_the_gpu(dtype, shape):
    torch_on("cuda")
    generator = torch.Generator().manual_seed(2)
    drawn = torch.rand(3, *shape[:-2], shape[-1], shape[-2], generator=generator)
    pred, target, weights = drawn.to(getattr(torch, dtype)).transpose(-1, -2)
    flawed = pred.clone()
    flawed[..., 5, 7] = flawed[..., -1, -1] = float("nan")

    def run(device, tensors, in_place=False, **options):
        tensors = [x.to(device, copy=True) for x in tensors]
        status = torch.zeros(2, dtype=torch.int64, device=device)
        if in_place:
            options["grad_out"] = tensors[0]
        return sb.log_loss(*tensors, **options, check=False, status=status), status

    for tensors, options in [
        ((pred, target), {}),
        ((pred, target), {"in_place": True}),
        ((pred, target.contiguous()), {"grad": True, "wrt": "target"}),
        ((pred, target, weights), {}),
        ((pred, target, weights.contiguous()), {"in_place": True}),
        ((flawed, target, weights), {"in_place": True, "reduction": "none"}),
    ]:
        assert_same_bits(run("cuda", tensors, **options), run("cpu", tensors, **options))


def test_long_spans_have_the_same_bits_on_the_gpu():
    torch_on("cuda")
    line, rows = corpus(REALS)[0][:4100], corpus((0.5, 2))[0][:35_000, None]
    found, expected = (
        sb.squared_loss(line.to(on).expand(35_000, -1), rows.to(on), line.abs().to(on))
        for on in ("cuda", "cpu")
    )
    assert_same_bits(found, expected)


def test_a_gradient_in_place_reaches_past_two_billion_elements():
    torch_on("cuda")
    count = 2**31 + 1001
    x = torch.ones(count, dtype=torch.bfloat16, device="cuda")
    x[-3] = float("nan")
    status = torch.zeros(2, dtype=torch.int64, device="cuda")
    sb.l2_loss(x, grad=True, upstream=3, grad_out=x, check=False, status=status)
    assert status.tolist() == [1, count - 3]
    x[-3] = 3
    assert x.min() == x.max() == 3
    assert sb.l2_loss(x).item() == np.float32(4.5 * count)
