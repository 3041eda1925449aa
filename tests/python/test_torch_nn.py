"""samebits.torch.init and nn, against PyTorch's own modules and SciPy."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_same_bits
from torch_support import sbt, torch

import samebits as sb


@pytest.mark.parametrize("name", ["normal", "uniform", "truncated_normal"])
def test_an_initialiser_fills_a_parameter(name, key, device):
    weight = torch.nn.Linear(7, 5, device=device, dtype=torch.bfloat16).weight
    assert getattr(sbt.init, name + "_")(weight, key, 0.25, 2) is weight
    assert_same_bits(weight, sb.ops[name](key, (5, 7), 0.25, 2, dtype="bfloat16"))
    assert getattr(sbt.init, name + "_")(torch.empty(3, device="meta"), key).is_meta


@pytest.mark.parametrize("shape", [(6,), (9, 6), (3, 6, 4, 2)])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_cross_entropy_is_pytorchs(shape, reduction, dense, weighted, device):
    torch.manual_seed(0)
    logits = torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
    axis = min(1, len(shape) - 1)
    target = torch.randn_like(logits).softmax(axis)
    options = {"reduction": reduction, "label_smoothing": 0.1}
    if not dense:
        target = target.argmax(axis)
        options["ignore_index"] = 2 if axis else -100
    weight = torch.rand(6, dtype=torch.float64, device=device) if weighted else None
    losses = [
        each.CrossEntropyLoss(weight, **options)(logits, target) for each in (sbt.nn, torch.nn)
    ]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), logits) for each in losses))


@pytest.mark.parametrize("target", [torch.tensor([1]), torch.ones(4), torch.ones(1, 4)])
def test_cross_entropy_refuses_the_targets_that_pytorchs_does(target):
    for module in torch.nn, sbt.nn:
        with pytest.raises((ValueError, RuntimeError), match=r"target|Long"):
            module.CrossEntropyLoss()(torch.ones(3, 4), target)


def symlog(x):
    return x.sign() * x.abs().log1p()


def symexp(x):
    return x.sign() * x.abs().expm1()


@pytest.mark.parametrize(
    ("options", "low", "high", "sigma"),
    [
        ({}, -4, 6, 2),
        ({"sigma": 0.5, "clamp_to_range": True}, -4, 6, 0.5),
        ({"sigma_to_bin_ratio": 0.9, "min_max_value_on_bin_center": True}, -41 / 9, 59 / 9, 1),
        ({"use_symlog": True, "sigma": 0.3, "clamp_to_range": True}, -np.log(5), np.log(7), 0.3),
        ({"transform": symlog, "inverse_transform": symexp, "sigma": 1}, -np.log(5), np.log(7), 1),
    ],
)
def test_hl_gauss_loss_is_its_definition(options, low, high, sigma, device):
    module = sbt.nn.HLGaussLoss(-4, 6, 10, **options).to(device)
    logits = torch.randn(2, 3, 10, device=device, requires_grad=True)
    target = torch.tensor([[-4.2, 0, 1.5], [3, 5.9, 6.3]], device=device)
    there, back = (symlog, symexp) if low > -4 else (torch.clone, torch.clone)
    values = there(target).clamp(low, high) if "clamp_to_range" in options else there(target)
    edges = torch.linspace(low, high, 11, device=device)
    masses = torch.special.ndtr((edges - values[..., None]).double() / sigma).diff()
    probs = (masses / masses.sum(-1, keepdim=True)).float()
    losses = -(probs * logits.log_softmax(-1)).sum(-1)
    mean = back((logits.softmax(-1) * (edges[1:] + edges[:-1]) / 2).sum(-1))
    pairs = [
        (module.transform_to_probs(target), probs),
        (module.transform_to_logprobs(target).exp(), probs),
        (module.transform_from_probs(logits.softmax(-1)), mean),
        (module(logits), mean),
        (module(logits, target, reduction="none"), losses),
        (module(logits, target, mask=target > 0), losses[target > 0].mean()),
        (module(target, target, reduction="sum"), -probs.xlogy(probs).sum()),
    ]
    torch.testing.assert_close(*zip(*pairs, strict=True))
    assert not module.state_dict()


def test_hl_gauss_loss_survives_meta_and_16_bits():
    with torch.device("meta"):
        late = sbt.nn.HLGaussLoss(0, 1001, 7)
    for module in late.to_empty(device="cpu"), sbt.nn.HLGaussLoss(0, 1001, 7).bfloat16():
        assert module.transform_from_probs(torch.eye(7)[5]) == 143 * 5.5
    late.reset_parameters()
    assert late.support.tolist() == list(range(0, 1002, 143)) and late.centers[0] == 71.5


def test_modules_copy_and_pickle():
    x, labels = torch.randn(3, 8), torch.tensor([1, 0, 7])
    for module, arguments in [
        (sbt.nn.CrossEntropyLoss(torch.rand(8), z_loss=0.1), [x, labels]),
        (sbt.nn.HLGaussLoss(0, 9, 8, use_symlog=True), [x, labels.float()]),
    ]:
        for twin in copy.deepcopy(module), pickle.loads(pickle.dumps(module)):
            assert_same_bits(twin(*arguments), module(*arguments))


def test_hl_gauss_loss_warns_of_a_far_target():
    with pytest.warns(UserWarning, match="outside the bins"):
        loss = sbt.nn.HLGaussLoss(0, 10, 10)(torch.zeros(1, 10), torch.tensor([1e30]))
    assert loss.item() == pytest.approx(np.log(10))


def test_autocast_keeps_activations_narrow_and_losses_wide(key, device):
    linear, dropout = torch.nn.Linear(8, 16, device=device), sbt.nn.Dropout(0.5, key, device=device)
    targets = torch.rand(4, device=device)
    with torch.autocast(device, torch.bfloat16):
        logits = dropout(linear(torch.randn(4, 8, device=device)))
        loss = sbt.hl_gauss_loss(logits, targets, low=0, high=1)
    assert logits.dtype == torch.bfloat16
    assert_same_bits(loss, sb.hl_gauss_loss(logits.detach(), targets, low=0, high=1))
    loss.backward()
    assert linear.weight.grad.dtype == torch.float32 and linear.weight.grad.any()
