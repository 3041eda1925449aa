"""Backward ops: `sum`, the sums behind a gradient, and how far derivatives go."""

import numpy as np
import pytest
from support import OPS, assert_same_bits, op_id
from torch_support import Calls, sbt, torch, torch_example

import samebits as sb
from samebits._derivatives import has_derivative
from samebits._descriptors import Role

IMPLICIT = {"beta", "chisquare", "dirichlet", "student_t", "truncated_normal", "gamma"}
# The first has no smooth result, and the rest have no second derivative.
FIRST_ORDER = {"stochastic_round", "hl_gauss_probs", "two_hot_probs", "hl_gauss_mean", *IMPLICIT}
FIRST_ORDER |= {"elementwise", "softmax", "layer_norm"}


def names_with_gradients(op):
    return [param.name for param in op.params if has_derivative(op, param.name)]


def is_for_losses(op):
    return any(param.role in (Role.REDUCTION, Role.UPSTREAM) for param in op.params)


DIFFERENTIABLE = [op for op in OPS if names_with_gradients(op) and not is_for_losses(op)]


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), [-1, 1], ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_sum_is_numpys_in_any_layout(axis, keepdims, device):
    x = sb.normal(sb.key(0), (70, 33, 40), dtype="float64")
    found = sb.sum(x, axis, keepdims=keepdims)
    expected = x.sum(tuple(axis) if isinstance(axis, list) else axis, keepdims=keepdims)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12, strict=True)
    turned = torch.tensor(x.transpose(2, 0, 1).copy(), device=device).permute(1, 2, 0)
    assert_same_bits(sbt.sum(turned, axis, keepdims=keepdims), found)


@pytest.mark.parametrize("axis", [None, 0, (-1, 0), ()])
def test_a_mapped_sum_is_one_call(axis):
    x = torch.tensor(sb.normal(sb.key(0), (4, 5, 6)))
    with Calls() as calls:
        found = torch.vmap(lambda each: sbt.sum(each, axis))(x)
    assert calls.names() == ["sum"]
    assert_same_bits(found, torch.stack([sbt.sum(each, axis) for each in x]))


def test_jax_has_the_same_sums():
    jax, sj = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    x = sb.normal(sb.key(0), (4, 50, 6))
    for axis in None, 1, (0, -1), ():
        assert_same_bits(jax.jit(sj.sum, static_argnums=1)(x, axis), sb.sum(x, axis))


def test_a_broadcast_parameters_gradient_is_our_sum(key, device):
    """Its leading axes are summed first, and then those where it has an extent of 1."""
    shape, grad = (30, 20, 50), sb.normal(key.fold_in(1), (30, 20, 50))
    mean, std = (torch.ones(each, device=device, requires_grad=True) for each in ((20, 1), ()))
    for _ in range(2):  # the second pass may be a replay
        draws = sbt.normal(key, shape, mean=mean, std=std)
        found = torch.autograd.grad(draws, (mean, std), torch.tensor(grad, device=device))
        assert_same_bits(found[0], sb.sum(sb.sum(grad, 0), -1, keepdims=True))
        assert_same_bits(found[1], sb.sum(grad * sb.normal(key, shape)))
        (alone,) = torch.autograd.grad(sbt.normal(key, 1000, mean=std).sum(), std)
        assert alone == 1000


def test_a_16_bit_parameter_is_rounded_after_the_sum(key):
    std = torch.ones(3, dtype=torch.bfloat16, requires_grad=True)
    sbt.normal(key, (5000, 3), std=std).sum().backward()
    assert_same_bits(std.grad, sbt.sum(sbt.normal(key, (5000, 3)), 0).bfloat16())


def test_a_flag_may_pick_another_backward_pass(key):
    scale = torch.tensor([0.5, 2.0], requires_grad=True)
    for log in True, False, True, False:
        draws = sbt.gamma(key, alpha=2, scale=scale, log=log)
        expected = (1 if log else draws.detach()) / scale.detach()
        assert_same_bits(torch.autograd.grad(draws.sum(), scale)[0], expected)


def float64_call(op):
    call = torch_example(op, "cpu", 2)
    floats = [n for n, each in call.items() if torch.is_tensor(each) and each.is_floating_point()]
    call |= {name: call[name].double() for name in floats}
    return call, [name for name in names_with_gradients(op) if name in floats]


@pytest.mark.parametrize("op", DIFFERENTIABLE, ids=op_id)
def test_every_device_has_the_same_gradient(op, device):
    call, names = float64_call(op)

    def gradients(device):
        moved = {n: v.to(device) if torch.is_tensor(v) else v for n, v in call.items()}
        inputs = {name: moved[name].float().requires_grad_() for name in names}
        result = sbt.ops[op.name](**moved | inputs)
        grad = sbt.normal(sb.key(1), tuple(result.shape), dtype=result.dtype, device=device)
        return torch.autograd.grad(result, tuple(inputs.values()), grad)

    found = gradients(device)
    assert all(each.isfinite().all() and each.any() for each in found)
    assert_same_bits(found, gradients("cpu"))


@pytest.mark.parametrize(
    "op",
    [
        op
        for op in DIFFERENTIABLE
        if op.name not in {*FIRST_ORDER, "implicit_backward", "token_logprobs"}
    ],
    ids=op_id,
)
def test_arithmetic_has_second_derivatives(op):
    call, names = float64_call(op)

    def run(*inputs):
        return sbt.ops[op.name](**call | dict(zip(names, inputs, strict=True)))

    inputs = [call[name].requires_grad_() for name in names]
    assert torch.autograd.gradgradcheck(run, inputs, atol=1e-7, rtol=1e-4, fast_mode=True)


def test_a_gradient_that_overflowed_passes_without_an_error(key):
    std, source = torch.ones(4, requires_grad=True), torch.ones(3, requires_grad=True)
    for result in sbt.normal(key, (2, 4), std=std), sbt.choice(key, 50, source):
        result.backward(torch.full_like(result, torch.nan))
    assert std.grad.isnan().all() and source.grad.isnan().all()
