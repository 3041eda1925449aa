"""The losses over rows against PyTorch, finite differences, mpmath and hl-gauss-pytorch."""

import itertools
import math

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

torch = pytest.importorskip("torch")
F = torch.nn.functional

ROWS = 16
BINS = {"low": -3.0, "high": 5.0}


def cross_entropy(x, y, smoothing=0.0, class_weights=None, z_loss=0.0, softcap=None):
    x = x if softcap is None else softcap * torch.tanh(x / softcap)
    weight = None if class_weights is None else class_weights.to(x.dtype)
    loss = F.cross_entropy(x, y, weight, reduction="none", label_smoothing=smoothing)
    return loss + z_loss * torch.logsumexp(x, -1) ** 2


def softmax_cross_entropy(x, y, smoothing=0.0):
    return F.cross_entropy(x, y, reduction="none", label_smoothing=smoothing)


def kl_div(x, y, temperature=1.0):
    student, teacher = F.log_softmax(x / temperature, -1), F.log_softmax(y / temperature, -1)
    return temperature**2 * F.kl_div(student, teacher, reduction="none", log_target=True).sum(-1)


def cosine_loss(x, y):
    return 1 - (x * y).sum(-1)


def pairwise_squared_loss(x, y):
    return 4 * torch.var(x - y, -1)


def hl_gauss_probs(y, bins, low, high):
    edges = torch.linspace(low, high, bins + 1, dtype=y.dtype)
    masses = torch.special.ndtr((edges - y[:, None]) / (0.75 * (high - low) / bins)).diff()
    return masses / masses.sum(-1, keepdim=True)


def two_hot_probs(y, bins, low, high):
    place = ((y - low) / (high - low) * bins - 0.5).clamp(0, bins - 1)
    return (1 - (place[:, None] - torch.arange(bins)).abs()).clamp(min=0)


def hl_gauss_loss(x, y, **bins):
    return softmax_cross_entropy(x, hl_gauss_probs(y, x.shape[-1], **bins))


def two_hot_loss(x, y, **bins):
    return softmax_cross_entropy(x, two_hot_probs(y, x.shape[-1], **bins))


CASES = [
    (cross_entropy, {}),
    (cross_entropy, {"smoothing": 0.125, "z_loss": 2**-10}),
    (cross_entropy, {"smoothing": 0.25, "class_weights": True}),
    (cross_entropy, {"softcap": 4.0}),
    (softmax_cross_entropy, {}),
    (softmax_cross_entropy, {"smoothing": 0.125}),
    (kl_div, {}),
    (kl_div, {"temperature": 3.0}),
    (cosine_loss, {}),
    (pairwise_squared_loss, {}),
    (hl_gauss_loss, BINS),
    (two_hot_loss, BINS),
]
each_case = pytest.mark.parametrize(
    ("peer", "options"), CASES, ids=["-".join([peer.__name__, *options]) for peer, options in CASES]
)


def draw(peer, options, columns, spread=3.0, rows=ROWS):
    """Values of float32, as float64."""
    rng = np.random.default_rng(columns)
    x, y = torch.tensor(rng.normal(0, spread, (2, rows, columns)))
    if peer is cross_entropy:
        y = torch.tensor(rng.integers(columns, size=rows))
    elif peer is softmax_cross_entropy:
        y = y.softmax(-1)
    elif peer is cosine_loss:
        x, y = F.normalize(x), F.normalize(y)
    elif options is BINS:
        y = torch.tensor(rng.uniform(BINS["low"], BINS["high"], rows))
    if "class_weights" in options:
        options = options | {"class_weights": torch.tensor(rng.uniform(0.5, 2, columns)).float()}
    return narrowed(x).double(), y if peer is cross_entropy else narrowed(y).double(), options


def narrowed(tensor):
    return tensor.float() if tensor.is_floating_point() else tensor


def theirs(peer, x, y, options):
    """The losses, and the gradient for each input of the prediction's shape."""
    inputs = [t.clone().requires_grad_(t.shape == x.shape) for t in (x, y)]
    loss = peer(*inputs, **options)
    return loss.detach(), *torch.autograd.grad(loss.sum(), [t for t in inputs if t.requires_grad])


def ours(peer, x, y, options):
    op = sb.ops[peer.__name__]
    found = op(x, y, reduction="none", grad=True, **options)
    if y.shape != x.shape:
        return found
    return *found, op(x, y, reduction="none", grad=True, wrt="target", **options)[1]


@each_case
def test_float64_matches_pytorch(peer, options):
    for columns in (2, 10, 51, 1000, 5000):
        x, y, given = draw(peer, options, columns)
        for found, exact in zip(ours(peer, x, y, given), theirs(peer, x, y, given), strict=True):
            slack = 1e-11 if options is BINS else 1e-13
            torch.testing.assert_close(found, exact, rtol=slack, atol=slack * exact.abs().max())


@each_case
def test_float32_errs_at_most_twice_as_much_as_pytorch(peer, options):
    """Or by 2 ulp of the largest result; a target's gradient has the loss among its terms."""
    for columns, spread in itertools.product((2, 10, 128, 1000, 20000), (1.0, 10.0)):
        x, y, given = draw(peer, options, columns, spread, max(ROWS, 4096 // columns))
        narrow = peer, narrowed(x), narrowed(y), given
        truth = theirs(peer, x, y, given)
        sizes = [float(exact.abs().max()) for exact in truth]
        sizes[2:] = [max(size, sizes[0]) for size in sizes[2:]]
        for found, other, exact, size in zip(
            ours(*narrow), theirs(*narrow), truth, sizes, strict=True
        ):
            ulp = float(np.spacing(np.float32(size)))
            for norm in (lambda e: e.abs().max(), lambda e: e.square().mean().sqrt()):
                assert norm(found - exact) <= 2 * max(norm(other - exact), ulp), columns


@each_case
def test_gradients_match_finite_differences(peer, options):
    x, y, options = draw(peer, options, 40)
    step = 1e-5 * torch.tensor(np.random.default_rng(0).normal(size=x.shape))
    moves = [lambda s: (x + s, y), lambda s: (x, y + s)]
    for gradient, moved in zip(ours(peer, x, y, options)[1:], moves, strict=False):
        above, below = (ours(peer, *moved(s), options)[0] for s in (step, -step))
        torch.testing.assert_close(
            (gradient * step).sum(-1), (above - below) / 2, rtol=1e-6, atol=1e-13
        )


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_cross_entropy_reduces_as_pytorch_does(reduction):
    x, y, options = draw(cross_entropy, {"class_weights": True}, 7)
    y[::3] = 2
    weight = options["class_weights"].double()
    loss, grad = sb.cross_entropy(
        x, y, None, reduction, grad=True, ignore_index=2, smoothing=0.1, class_weights=weight
    )
    x.requires_grad_()
    exact = F.cross_entropy(x, y, weight, ignore_index=2, reduction=reduction, label_smoothing=0.1)
    torch.testing.assert_close(loss, exact.detach(), rtol=1e-14, atol=0)
    torch.testing.assert_close(grad, *torch.autograd.grad(exact.sum(), x), rtol=0, atol=1e-14)


def symexp_mean(x, low, high):
    edges = torch.linspace(low, high, x.shape[-1] + 1, dtype=x.dtype)
    mean = x.softmax(-1) @ (edges[1:] + edges[:-1]) / 2
    return mean.sign() * mean.abs().expm1()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("columns", [1, 10, 16, 17, 33, 512, 1000, 1025])
@pytest.mark.parametrize("loss", [sb.nll_loss, sb.cross_entropy])
def test_every_other_column_gives_the_bits_of_a_dense_row(loss, columns, dtype):
    torch.manual_seed(0)
    wide, grad = torch.randn(2, 37, 2 * columns - 1, dtype=dtype)
    labels, weights = torch.randint(columns, (37,)), torch.randn(37, dtype=dtype)
    labels[3], labels[4], weights[5] = -100, columns, 0  # ignored, bad and hidden
    options = {"weights": weights, "ignore_index": -100, "reduction": "none", "check": False}
    dense = loss(wide[:, ::2].contiguous(), labels, grad=True, **options)
    assert dense[1][:3].isfinite().all()
    assert_same_bits(loss(wide[:, ::2], labels, grad_out=grad[:, ::2], **options), dense)


def test_autograd_reaches_the_histograms_values_and_logits():
    sbt = pytest.importorskip("samebits.torch")
    x, y, _ = draw(hl_gauss_loss, BINS, 12)
    weights = torch.arange(ROWS, dtype=torch.float64)
    pairs = [
        (sbt.hl_gauss_probs, hl_gauss_probs),
        (sbt.two_hot_probs, two_hot_probs),
    ]
    pairs = [[lambda _, y, f=f: f(y, bins=12, **BINS) * x for f in pair] for pair in pairs]
    for peer in (hl_gauss_loss, two_hot_loss):
        op = getattr(sbt, peer.__name__)
        pairs.append(
            [
                lambda x, y, op=op: op(x, y, weights, **BINS),
                lambda x, y, peer=peer: peer(x, y, **BINS) @ weights / weights.sum(),
            ]
        )
    pairs.append(
        [
            lambda x, _: sbt.hl_gauss_mean(x, transform="symlog", **BINS) * weights,
            lambda x, _: symexp_mean(x, **BINS) * weights,
        ]
    )
    inputs = x.clone().requires_grad_(), y.clone().requires_grad_()
    for pair in pairs:
        gradients = [torch.autograd.grad(f(*inputs).sum(), inputs, allow_unused=True) for f in pair]
        torch.testing.assert_close(*gradients, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize(("bins", "ratio"), list(itertools.product((10, 1000), (0.3, 0.75, 4))))
def test_hl_gauss_probs_hold_their_bound_against_mpmath(bins, ratio):
    mp = pytest.importorskip("mpmath")
    values = np.float32([-5, -4.99, 0.123, 3.7, 5])
    found = sb.hl_gauss_probs(values, low=-5, high=5, bins=bins, sigma_ratio=ratio)
    with mp.workdps(60):
        for value, row in zip(values.tolist(), found.tolist(), strict=True):
            place = (mp.mpf(value) + 5) * bins / 10
            total = mp.ncdf(bins, place, ratio) - mp.ncdf(0, place, ratio)
            for left, probability in enumerate(row):
                z = float(max(left - place, place - left - 1, 0)) / ratio
                if z > 13:
                    assert probability < 1e-30
                    continue
                mass = mp.ncdf(left + 1, place, ratio) - mp.ncdf(left, place, ratio)
                slack = 1e-6 * (10 + z * z) * mass if mass / total > 1e-30 else 1e-30
                assert abs(probability * total - mass) <= slack


@pytest.mark.parametrize("transform", ["none", "symlog"])
def test_hl_gauss_matches_the_package_inside_its_support(transform):
    package = pytest.importorskip("hl_gauss_pytorch")
    peer = package.HLGaussLoss(-3.0, 5.0, 51, use_symlog=transform == "symlog")
    x, y, _ = draw(hl_gauss_loss, BINS, 51)
    x, y = x.float(), y.float()
    bins = {"low": peer.min_value, "high": peer.max_value, "transform": transform, "sigma_ratio": 2}
    close = {"rtol": 1e-5, "atol": 2e-6}
    torch.testing.assert_close(
        sb.hl_gauss_probs(y, bins=51, **bins), peer.transform_to_probs(y), **close
    )
    torch.testing.assert_close(sb.hl_gauss_mean(x, **bins), peer(x), **close)
    torch.testing.assert_close(sb.hl_gauss_loss(x, y, **bins), peer(x, y), **close)


def test_a_batch_past_2_to_the_31_is_written_in_place_with_little_beside_it():
    torch_on("cuda")
    rows, columns = 18423, 131072
    logits = torch.zeros(rows, columns, dtype=torch.bfloat16, device="cuda")
    labels = torch.arange(rows, device="cuda") * 7
    last = sb.cross_entropy(logits[-1].cpu(), labels[-1].cpu(), grad=True)[1]
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    loss, _ = sb.cross_entropy(logits, labels, reduction="sum", grad_out=logits)
    assert torch.cuda.max_memory_allocated() - before < 2**20
    assert loss.item() == pytest.approx(rows * math.log(columns), rel=2e-7)
    assert torch.equal(logits.argmin(-1), labels)
    assert_same_bits(logits[-1], last)
