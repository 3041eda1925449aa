"""Forward mode and second derivatives in PyTorch."""

import higher_cases
import numpy as np
import pytest
from higher_cases import CASES, IDS, LABELS, X
from support import OPS, assert_same_bits
from torch_support import sbt, tensors_of, torch

from samebits._descriptors import Role

F, func = torch.nn.functional, torch.func


def dot(some, others):
    return sum((some[name] * others[name]).sum() for name in some)


def test_every_loss_has_a_case():
    losses = {op.name for op in OPS if op.param_with(Role.REDUCTION)}
    assert {name for name, *_ in CASES} == losses - {"reduce_losses"}  # a phase of sharded rows


@pytest.mark.parametrize(("name", "varied", "rest"), CASES, ids=IDS)
def test_derivatives_are_the_finite_differences(name, varied, rest, device):
    u, v, first, second = higher_cases.expected(name, varied, rest)
    point, rest, u, v = (tensors_of(each, device) for each in (varied, rest, u, v))

    def loss(point):
        return sbt.ops[name](**point, **rest)

    def squares(point):
        return (loss(point) ** 2).sum()

    def along_u(point):
        return func.jvp(squares, (point,), (u,))[1]

    np.testing.assert_allclose(func.jvp(loss, (point,), (u,))[1].cpu(), first, 1e-7, 1e-9)
    leaves = {name: each.clone().requires_grad_() for name, each in point.items()}
    gradients = torch.autograd.grad(squares(leaves), list(leaves.values()), create_graph=True)
    assert_same_bits(gradients, torch.autograd.grad(squares(leaves), list(leaves.values())))
    dot(dict(zip(leaves, gradients, strict=True)), u).backward()
    for got in (
        dot({name: leaf.grad for name, leaf in leaves.items()}, v),
        dot(func.jvp(func.grad(squares), (point,), (u,))[1], v),
        dot(func.grad(along_u)(point), v),
        func.jvp(along_u, (point,), (v,))[1],
    ):
        np.testing.assert_allclose(got.item(), second, 1e-5, 1e-7)


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_the_hessian_of_cross_entropy_is_pytorchs(reduction, device):
    x, labels = torch.tensor(X, device=device).float(), torch.tensor(LABELS, device=device)

    def ours(x):
        return sbt.cross_entropy(x, labels, smoothing=0.1, reduction=reduction)

    def theirs(x):
        return F.cross_entropy(x, labels, label_smoothing=0.1, reduction=reduction)

    for way in func.jacfwd, func.hessian, lambda f: func.jacrev(func.jacrev(func.jacrev(f))):
        torch.testing.assert_close(way(ours)(x), way(theirs)(x))
    rows = [func.vmap(func.hessian(f))(x, labels) for f in (sbt.cross_entropy, F.cross_entropy)]
    torch.testing.assert_close(rows[0][::2], rows[1][::2])
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x.cos())
        got, expected = (torch.autograd.forward_ad.unpack_dual(f(dual)) for f in (ours, theirs))
    torch.testing.assert_close(got.tangent, expected.tangent)


def test_lists_and_arrays_may_stand_for_tensors_in_forward_mode():
    x, weights = torch.tensor(X), np.array([0.5, 1, 2, 4])
    got = func.hessian(lambda x: sbt.cross_entropy(x, LABELS.tolist(), class_weights=weights))(x)
    expected = func.hessian(F.cross_entropy)(x, torch.tensor(LABELS), torch.tensor(weights))
    torch.testing.assert_close(got, expected)


def test_a_gradient_penalty_in_bfloat16(device):
    def penalty_gradient(loss, x):
        x = x.clone().requires_grad_()
        [gradient] = torch.autograd.grad(loss(x, torch.ones_like(x)), x, create_graph=True)
        return torch.autograd.grad(gradient.square().sum(), x)[0]

    x = torch.tensor(X, device=device).bfloat16()
    got = penalty_gradient(sbt.sigmoid_cross_entropy, x)
    expected = penalty_gradient(F.binary_cross_entropy_with_logits, x.float())
    torch.testing.assert_close(got, expected.bfloat16(), rtol=0.02, atol=0)


@pytest.mark.parametrize(("name", "varied", "rest"), CASES, ids=IDS)
def test_a_gradient_has_a_graph_after_backward_passes_that_made_none(name, varied, rest):
    """The first leaves a plan for the next, whose arguments need not include a tracked tensor."""
    given = tensors_of(varied | rest, "cpu")
    x = given[next(iter(varied))].requires_grad_()
    for has_graph in False, False, True, True:
        [gradient] = torch.autograd.grad(sbt.ops[name](**given).sum(), x, create_graph=has_graph)
        assert gradient.requires_grad == has_graph


def test_a_long_ctc_has_finite_second_derivatives(key):
    x, labels = sbt.normal(key, (150, 5)).requires_grad_(), torch.arange(60) % 4 + 1
    [gradient] = torch.autograd.grad(
        sbt.ctc_loss(x, labels, logit_lengths=150, label_lengths=60), x, create_graph=True
    )
    [got], step = torch.autograd.grad(gradient, x, x.cos()), 1e-5 * x.detach().double().cos()
    ends = [
        sbt.ops["ctc_loss"](
            x.detach() + each, labels, logit_lengths=150, label_lengths=60, grad=True
        )[1]
        for each in (step, -step)
    ]
    torch.testing.assert_close(got.double(), (ends[0] - ends[1]) / 2e-5, rtol=0, atol=1e-3)


def test_other_ops_have_a_forward_mode_too(key):
    x = torch.tensor(X).exp()
    for function in (
        lambda x: sbt.dropout(key, x, 0.5),
        lambda x: sbt.normal(key, (2, 3, 4), x, x),
        lambda x: sbt.shuffle(key, x),
        lambda x: sbt.gamma(key, alpha=x),
    ):
        torch.testing.assert_close(func.jacfwd(function)(x), func.jacrev(function)(x))
