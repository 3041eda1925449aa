"""ctc_loss against PyTorch."""

import pytest
from support import assert_same_bits, torch_on

import samebits as sb

torch = pytest.importorskip("torch")

# Batch, frames, classes, labels and the spread of the logits. The last one's paths are far too
# unlikely for any float.
SIZES = [(5, 30, 6, 10, 1), (4, 200, 300, 40, 3), (2, 700, 29, 300, 20)]
each_size = pytest.mark.parametrize("size", SIZES, ids=str)


def problem(batch, frames, classes, labels, spread):
    generator = torch.Generator().manual_seed(frames)
    return (
        spread * torch.randn(batch, frames, classes, generator=generator),
        torch.randint(1, classes, (batch, labels), generator=generator),
        torch.linspace(frames, 2 * labels, batch).long(),
        torch.linspace(labels, 0, batch).long(),
    )


def theirs(logits, *rest, scales=1, **options):
    logits = logits.clone().requires_grad_()
    log_probs = logits.log_softmax(-1).transpose(0, 1)
    losses = torch.nn.functional.ctc_loss(log_probs, *rest, reduction="none", **options)
    return losses.detach(), torch.autograd.grad((scales * losses).sum(), logits)[0]


@each_size
def test_float64_matches_pytorch(size):
    logits, *rest = problem(*size)
    found = sb.ctc_loss(logits.double(), *rest, reduction="none", grad=True)
    torch.testing.assert_close(found, theirs(logits.double(), *rest), rtol=1e-13, atol=1e-10)


@each_size
def test_float32_is_as_accurate_as_pytorch(size):
    logits, *rest = problem(*size)
    found = sb.ctc_loss(logits, *rest, reduction="none", grad=True)
    results = zip(found, theirs(logits, *rest), theirs(logits.double(), *rest), strict=True)
    for ours, peer, truth in results:
        assert (ours - truth).abs().max() <= 2 * (peer - truth).abs().max()
        assert (ours - truth).norm() <= 2 * (peer - truth).norm()


def test_weighted_mean_with_another_blank_and_an_infeasible_sequence():
    logits, labels, frames, lengths = problem(*SIZES[0])
    frames[1] = 3
    call = logits.double(), labels - 1, frames, lengths
    weights = torch.tensor([1, 2, 0, 0.5, 3], dtype=torch.float64)
    upstream = weights.flip(0) - 1
    options = {"blank": 5, "zero_infinity": True}
    losses, gradient = theirs(*call, scales=weights * upstream / weights.sum(), **options)
    found = sb.ctc_loss(*call, weights=weights, upstream=upstream, grad=True, **options)
    torch.testing.assert_close(found, (losses @ weights / weights.sum(), gradient))
    assert sb.ctc_loss(*call, blank=5) == float("inf")


def test_gradient_matches_differences():
    logits, *rest = problem(2, 6, 3, 2, 1)
    logits = logits.double()
    gradient = sb.ctc_loss(logits, *rest, grad=True)[1]
    steps = 1e-6 * torch.eye(logits.numel(), dtype=torch.float64).view(-1, *logits.shape)
    slopes = [sb.ctc_loss(logits + by, *rest) - sb.ctc_loss(logits - by, *rest) for by in steps]
    torch.testing.assert_close(gradient.view(-1), torch.stack(slopes) / 2e-6, rtol=0, atol=1e-8)


def test_jax_maps_over_the_weights_alone():
    jax, ops = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    call = [tensor.numpy() for tensor in problem(2, 6, 3, 2, 1)]
    weights = torch.arange(6.0).view(3, 2).numpy()
    found = jax.vmap(lambda own: ops.ctc_loss(*call, weights=own, reduction="none"))(weights)
    assert_same_bits(found, weights * sb.ctc_loss(*call, reduction="none"))


def test_a_bad_label_raises_and_names_its_sequence():
    logits, labels, *lengths = problem(*SIZES[0])
    labels[2, 1] = 6
    with pytest.raises(ValueError, match=r"ctc_loss.*2.*labels"):
        sb.ctc_loss(logits, labels, *lengths)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("size", [*SIZES, (2, 2400, 3, 1100, 2), (2, 1100, 9, 512, 2)], ids=str)
def test_the_gpu_has_the_same_bits_with_time_first(size, dtype):
    torch_on("cuda")
    logits, *rest = problem(*size)
    logits = logits.to(getattr(torch, dtype))
    time_first = logits.cuda().transpose(0, 1).contiguous().transpose(0, 1)
    found = sb.ctc_loss(time_first, *(x.cuda() for x in rest), grad=True, grad_out=time_first)
    assert_same_bits(found, sb.ctc_loss(logits, *rest, grad=True))
