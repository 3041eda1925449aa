"""Gradients, against finite differences, SciPy's quantiles and PyTorch's rsample."""

import weakref
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from support import OPS, as_tuple, assert_same_bits, op_id
from torch_support import Calls, sbt, torch, torch_example

from samebits._derivatives import has_derivative
from samebits._descriptors import Form, Role

stats = pytest.importorskip("scipy.stats")
distributions = torch.distributions

# With its key fixed, a draw of these jumps as the parameters change.
NOT_SMOOTH = {"gamma", "beta", "dirichlet", "chisquare", "student_t", "truncated_normal"}
NOT_SMOOTH.add("stochastic_round")


def leaf(values, device="cpu", dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=True)


def differentiable(op):
    return [param.name for param in op.params if has_derivative(op, param.name)]


def variants(op):
    """The default call, and one for each other value of each flag and choice."""
    yield {}
    for param in op.params:
        if param.role == Role.FLAG:
            yield {param.name: not param.default_value}
        elif param.choices and param.name != "wrt":
            others = set(param.choices) - {param.choices[int(param.default_value)]}
            yield from ({param.name: choice} for choice in sorted(others))


def float64_example(op, device, example_set):
    """A call that asks for no gradient itself, and the names of its tensors that have one."""
    call = torch_example(op, device, example_set)
    for param in op.params:
        if param.role in (Role.GRADIENT, Role.UPSTREAM):
            call.pop(param.name, None)
    if op.name == "token_logprobs":  # tokens that no filter drops
        call["tokens"] = call["logits"].argmax(-1)
    floats = {n: v for n, v in call.items() if torch.is_tensor(v) and v.is_floating_point()}
    call |= {name: value.double() for name, value in floats.items()}
    if op.name.startswith("elementwise"):  # into the domain of every function
        call["x"] = call["x"].sigmoid()
    return call, [name for name in differentiable(op) if name in floats]


def float_results(op, call, names, *inputs):
    call = call | dict(zip(names, inputs, strict=True))
    if call.get("log_probs"):  # whose gradient is defined through a log-softmax
        call["logits"] = call["logits"].log_softmax(-1)
    results = sbt.ops[op.name](**call)
    return tuple(each for each in as_tuple(results) if each.is_floating_point())


SMOOTH = [op for op in OPS if differentiable(op) and op.name not in NOT_SMOOTH]


@pytest.mark.parametrize("op", SMOOTH, ids=op_id)
@pytest.mark.parametrize("example_set", [1, 2])
def test_gradients_are_the_finite_differences(op, example_set, device):
    call, names = float64_example(op, device, example_set)
    inputs = [call[name].requires_grad_() for name in names]
    for variant in variants(op) if names else ():
        run = partial(float_results, op, call | variant, names)
        if variant.get("slope") or variant.get("bias"):  # that would be a second derivative
            with pytest.raises(NotImplementedError):
                run(*inputs)[0].sum().backward()
        elif run(*inputs):
            torch.autograd.gradcheck(run, inputs, atol=1e-7, rtol=1e-4, fast_mode=True)


@pytest.mark.parametrize("op", [op for op in SMOOTH if op.form != Form.SHAPED], ids=op_id)
@pytest.mark.parametrize("first", [0, slice(1)])
def test_broadcast_targets_weights_and_parameters_get_the_sum(op, first):
    call, names = float64_example(op, "cpu", 2)
    inputs = [call[name][first] if name != op.params[0].name else call[name] for name in names]
    inputs = [each.requires_grad_() for each in inputs]
    for variant in ({}, *(each for each in variants(op) if "reduction" in each)):
        run = partial(float_results, op, call | variant, names)
        torch.autograd.gradcheck(run, inputs, atol=1e-7, rtol=1e-4, fast_mode=True)


@pytest.mark.parametrize("op", SMOOTH, ids=op_id)
def test_a_second_derivative_is_right_or_raises(op):
    call, names = float64_example(op, "cpu", 2)
    for name in names:
        run, x = partial(float_results, op, call, [name]), call[name].clone().requires_grad_()
        with suppress(NotImplementedError):
            torch.autograd.gradgradcheck(run, [x], atol=1e-7, rtol=1e-4, fast_mode=True)


@pytest.mark.parametrize("op", [op for op in OPS if op.params], ids=op_id)
def test_every_float_tensor_gets_a_gradient_or_raises(op):
    call, names = float64_example(op, "cpu", 2)
    for name in call.keys() - set(names):
        if torch.is_tensor(call[name]) and call[name].is_floating_point():
            given = call | {each: call[each].float() for each in names}
            for result in float_results(op, given, [name], call[name].clone().requires_grad_()):
                with pytest.raises(NotImplementedError, match=f"no derivative for {name}"):
                    result.sum().backward()


def test_a_gradient_may_arrive_sparse_or_as_unstored_zeros(key):
    x, rows = leaf([[1.0, 2.0]] * 8), torch.tensor([1, 5, 5])
    embed = partial(torch.nn.functional.embedding, rows)
    sparse, dense = (embed(sbt.dropout(key, x, 0.25), sparse=each) for each in (True, False))
    assert_same_bits(*(torch.autograd.grad(each.sum(), x) for each in (sparse, dense)))
    sbt.squared_loss(x, 0.5).sgn().backward()
    assert not x.grad.any()


def test_a_learned_scale_and_bias_have_sigmoids_gradients():
    s, scale, bias = leaf([0, 0.5, 3, 1e4], dtype=torch.float32), leaf(2.0), leaf(-1.0)
    both = sbt.confidence_sigmoid(s, scale, bias), torch.sigmoid(scale * s + bias)
    gradients = (torch.autograd.grad(each.sum(), (s, scale, bias)) for each in both)
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-7)


def test_a_broadcast_parameter_gets_the_sum(key):
    mean, std = leaf([[0.5], [1.5]]), leaf(2.0)
    part = {"shape": (3, 4, 5), "at": np.s_[:, 2:, ::-1]}
    assert torch.autograd.gradcheck(
        lambda *both: sbt.normal(key, mean=both[0], std=both[1], **part), (mean, std)
    )


def test_a_part_that_an_origin_moves_has_its_gradient(key):
    def draw(x):
        return sbt.alpha_dropout(key, x, 0.5, shape=(20,), origin=torch.tensor([9]))

    assert torch.autograd.gradcheck(draw, leaf([0.5] * 6))


def test_second_derivatives_follow_from_the_backward_ops(key):
    inputs = leaf([0.5, -1.0]), leaf([0.5, 2.0])
    assert torch.autograd.gradgradcheck(lambda *both: sbt.lognormal(key, 2, *both), inputs)


def truncated(mean, std, low=None, high=None):
    a, b = -2 if low is None else (low - mean) / std, 2 if high is None else (high - mean) / std
    return stats.truncnorm(a, b, mean, std)


@pytest.mark.parametrize(
    ("name", "law", "parameters", "log"),
    [
        ("gamma", lambda alpha, scale: stats.gamma(alpha, 0, scale), (0.3, 2.0), False),
        ("gamma", lambda alpha, scale: stats.gamma(alpha, 0, scale), (40.0, 0.5), True),
        ("beta", stats.beta, (0.7, 3.0), False),
        ("beta", stats.beta, (5.0, 0.9), True),
        ("chisquare", stats.chi2, (3.0,), False),
        ("student_t", stats.t, (2.5,), False),
        ("truncated_normal", truncated, (0.5, 2.0), False),
        ("truncated_normal", truncated, (0.5, 2.0, -1.0), False),
        ("truncated_normal", truncated, (0.0, 1.0, 5.5, 6.5), False),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_draw_moves_as_its_quantile_does(name, law, parameters, log, dtype, key, device):
    inputs = [leaf([value] * 32, device, dtype) for value in parameters]
    draws = sbt.ops[name](key, 32, *inputs, **({"log": True} if log else {}))
    gradients = torch.autograd.grad(draws.sum(), inputs)
    values = draws.detach().cpu().double().numpy()
    shares = law(*parameters).cdf(np.exp(values) if log else values)
    for step, gradient in zip(np.eye(len(parameters)) * 1e-5, gradients, strict=True):
        ends = np.array([law(*(parameters + each)).ppf(shares) for each in (-step, step)])
        expected = np.diff(np.log(ends) if log else ends, axis=0)[0] / 2e-5
        tolerance = 1e-6 if dtype == torch.float64 else 2e-5
        np.testing.assert_allclose(gradient.cpu(), expected, rtol=tolerance, atol=tolerance / 4)


@pytest.mark.parametrize("log", [False, True])
def test_dirichlet_has_pytorchs_gradient_at_the_same_draw(log, key):
    alpha = leaf([[0.5, 2, 7, 1.5]] * 64)
    draws, grad = (
        sbt.dirichlet(key, alpha=alpha, log=log),
        sbt.normal(key, (64, 4), dtype=alpha.dtype),
    )
    shares = draws.detach().exp() if log else draws.detach()
    theirs = distributions.dirichlet._Dirichlet_backward(
        shares, alpha.detach(), grad / shares if log else grad
    )
    # PyTorch's is a fit with a few digits.
    torch.testing.assert_close(
        torch.autograd.grad(draws, alpha, grad)[0], theirs, rtol=5e-3, atol=0
    )


@pytest.mark.parametrize(
    ("name", "law", "parameters"),
    [
        ("normal", distributions.Normal, (0.5, 2.0)),
        ("lognormal", distributions.LogNormal, (0.5, 0.7)),
        ("uniform", distributions.Uniform, (-1.0, 2.0)),
        ("exponential", distributions.Exponential, (1.5,)),
        ("gumbel", distributions.Gumbel, (0.5, 2.0)),
        ("laplace", distributions.Laplace, (0.5, 2.0)),
        ("cauchy", distributions.Cauchy, (0.5, 2.0)),
        ("gamma", lambda alpha, scale: distributions.Gamma(alpha, 1 / scale), (0.6, 2.0)),
        ("beta", distributions.Beta, (0.6, 2.0)),
        ("dirichlet", distributions.Dirichlet, ([0.6, 2.0, 1.0],)),
        ("chisquare", distributions.Chi2, (3.0,)),
        ("student_t", distributions.StudentT, (1.5,)),
    ],
)
def test_the_mean_gradient_is_that_of_rsample(name, law, parameters, key):
    count = 2**15
    inputs = [leaf(value).expand(count, *np.shape(value)) for value in parameters]
    torch.manual_seed(0)
    both = sbt.ops[name](key, None, *inputs), law(*inputs).rsample()
    ours, theirs = (torch.autograd.grad((1 / (1 + (x - 0.7) ** 2)).sum(), inputs) for x in both)
    for a, b in zip(ours, theirs, strict=True):
        error = ((a.var(0) + b.var(0)) / count).sqrt()
        assert ((a.mean(0) - b.mean(0)).abs() < 4.5 * error).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_tiny_shapes_have_finite_gradients(dtype, key):
    alpha = leaf([[0, 1e-15, 1e-5, 1e-3]] * 64, dtype=torch.float32)
    positive = alpha[:, 1:]
    for draws in (
        sbt.gamma(key, alpha=positive, dtype=dtype),
        sbt.beta(key, a=positive, b=positive, dtype=dtype),
        sbt.dirichlet(key, alpha=alpha, dtype=dtype),
    ):
        (gradient,) = torch.autograd.grad(draws[:, -1].sum(), alpha, retain_graph=True)
        assert gradient.isfinite().all() and not gradient[:, 0].any()
        assert gradient.abs().median() < 1e-6


def saved_by(function):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        return function(), saved


def test_dropout_stores_no_mask(device):
    x, key = leaf([1.0] * 512, device, torch.bfloat16), sbt.key(5, device=device)
    y, saved = saved_by(lambda: sbt.dropout(key, x, 0.25))
    assert [each.shape for each in saved] == [key.shape]
    with Calls() as calls:
        y.backward(torch.ones_like(y))
    assert calls.names() == ["dropout"]
    assert_same_bits(x.grad, y)


def test_a_loss_stores_a_few_numbers_a_row_and_its_gradient_is_the_fused_one(device):
    logits = torch.randn(6, 9, device=device, dtype=torch.bfloat16, requires_grad=True)
    call = {"targets": torch.randn(6, device=device), "low": -3, "high": 3}
    loss, saved = saved_by(lambda: sbt.hl_gauss_loss(logits, **call))
    arguments = {logits.data_ptr(), call["targets"].data_ptr()}
    assert {each.shape for each in saved if each.data_ptr() not in arguments} == {(3,), (6, 8)}
    (loss * 3).backward()
    assert_same_bits(
        logits.grad, sbt.hl_gauss_loss(logits.detach(), grad=True, upstream=3, **call)[1]
    )


def test_a_zero_weight_hides_its_row_from_every_gradient():
    logits, weights = leaf([[0, 1], [np.nan, 0], [2, 1]]), leaf([1, 0, 2])
    sbt.hl_gauss_loss(logits, 0.3, weights, low=0, high=1).backward()
    assert logits.grad.isfinite().all() and weights.grad.isfinite().all()


def test_stochastic_rounding_passes_the_gradient_through(key):
    x = leaf([0.1, 0.2], dtype=torch.float32)
    sbt.stochastic_round(key, x, torch.bfloat16).backward(torch.tensor([2, 3.0]))
    assert x.grad.tolist() == [2, 3]


def test_a_derivative_that_we_lack_raises(key):
    x = leaf([0.5, 0.25])
    with pytest.raises(NotImplementedError, match="dropout: there is no derivative for p"):
        sbt.dropout(key, x, x).sum().backward()
    with pytest.raises(NotImplementedError, match="bernoulli: there is no derivative for p"):
        sbt.bernoulli(key, p=x, dtype="float32").sum().backward()
    with pytest.raises(NotImplementedError, match="grad_out has no derivative for logits"):
        sbt.hl_gauss_loss(x, 0.5, low=0, high=1, grad=True)[1].sum().backward()
    (first,) = torch.autograd.grad(sbt.gamma(key, alpha=x).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="implicit_backward: there is no derivative"):
        first.sum().backward()
    with pytest.raises(NotImplementedError, match="dropout: there is no derivative for p"):
        torch.func.jvp(lambda x: sbt.dropout(key, x, x), (x,), (x,))


def test_torch_func_gives_each_examples_gradient(key):
    keys, logits = torch.tensor(key.split(3)), torch.randn(3, 8)

    def loss(logits, key):
        return sbt.hl_gauss_loss(sbt.dropout(key, logits, 0.25), 0.5, low=0, high=1)

    found = torch.vmap(torch.func.grad(loss))(logits, keys)
    logits.requires_grad_()
    sum(map(loss, logits, keys)).backward()
    assert_same_bits(found, logits.grad)


def test_per_example_gradients_and_a_jacobian_take_one_call_in_each_pass(device):
    logits, labels = torch.randn(5, 8, device=device), torch.tensor([0, 7, -100, 2, 2]).to(device)
    rows = partial(sbt.cross_entropy, target=labels, reduction="none")
    with Calls() as calls:
        found = torch.vmap(torch.func.grad_and_value(sbt.cross_entropy))(logits, labels)
        jacobian = torch.func.jacrev(rows)(logits)
    assert calls.names() == ["cross_entropy", "cross_entropy_backward"] * 2
    alone = [sbt.cross_entropy(*each, grad=True) for each in zip(logits, labels, strict=True)]
    assert_same_bits(found[::-1], tuple(map(torch.stack, zip(*alone, strict=True))))
    torch.testing.assert_close(jacobian.sum(0), found[0])


def test_torch_func_nests(key):
    def draw(mean):
        return sbt.lognormal(key, mean=mean)

    mean = torch.tensor(0.5)
    assert_same_bits(torch.func.grad(torch.func.grad(draw))(mean), draw(mean))


@pytest.mark.parametrize("op", SMOOTH, ids=op_id)
def test_a_repeated_call_has_the_first_calls_gradient(op, device):
    """The second backward pass of a kind is replayed, with the values of its own call."""
    call, names = float64_example(op, device, 2)
    other = {n: sbt.fold_in(v, 1) if n == "key" else v for n, v in call.items()}
    other |= {name: call[name] * 0.9 for name in names}

    def gradient(call, name):
        x = call[name].clone().requires_grad_()
        results = float_results(op, call, [name], x)[:1]
        return [torch.autograd.grad(each.cos().sum(), x)[0] for each in results]

    for name in names:
        gradient(other, name)
        with Calls():
            expected = gradient(call, name)
        assert_same_bits(tuple(gradient(call, name)), tuple(expected))


def test_a_replay_follows_scalars_keys_and_parts(key):
    x = torch.ones(64, requires_grad=True)
    for step in range(4):
        for part in {}, {"shape": 200, "at": np.s_[step : step + 64]}:
            y = sbt.dropout(key.fold_in(step), x, 0.5 ** (step + 1), **part)
            assert_same_bits(torch.autograd.grad(y.sum(), x)[0], y)


def test_the_pull_back_of_vjp_outlives_its_transform(key, device):
    x, labels = torch.rand(4, 3, device=device) + 0.5, torch.arange(4, device=device) % 3
    for function in (
        lambda x: sbt.cross_entropy(x, labels),
        lambda x: sbt.squared_loss(x, x.cos()),
        lambda x: sbt.gamma(key, alpha=x),
        lambda x: sbt.nn.Dropout(0.5, key)(x),  # noqa: PLW0108 - a new one repeats the mask
    ):
        y, pull_back = torch.func.vjp(function, x)
        tracked = x.clone().requires_grad_()
        expected = torch.autograd.grad(function(tracked), tracked, y)
        for mode in torch.enable_grad, torch.no_grad:
            with mode():
                assert_same_bits(pull_back(y), expected)


def test_a_replay_serves_all_that_programs_do_with_a_graph(key, device):
    x, labels = torch.randn(6, 5, device=device).requires_grad_(), torch.arange(6).to(device) % 5

    def step(x):
        loss = sbt.cross_entropy(sbt.dropout(key, x, 0.25).mul_(2), labels)
        return loss.div_(4)

    def checkpointed(reentrant):
        return torch.utils.checkpoint.checkpoint(step, x, use_reentrant=reentrant)

    def offloaded():
        with torch.autograd.graph.save_on_cpu():
            return step(x)

    mask = sbt.dropout(key, torch.ones_like(x), 0.25)
    theirs = torch.nn.functional.cross_entropy(x * mask * 2, labels) / 4
    [expected] = torch.autograd.grad(theirs, x)
    for forward in partial(step, x), offloaded, *(partial(checkpointed, r) for r in (False, True)):
        for _ in range(2):
            x.grad, loss = None, forward()
            loss.backward(retain_graph=True)
            loss.backward()
            torch.testing.assert_close(x.grad, 2 * expected)
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()
    loss = sbt.cross_entropy(x, labels)
    labels.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_node_holds_no_tensor_past_its_graph(key):
    for _ in range(3):
        x, target = torch.ones(7, requires_grad=True), torch.zeros(7)
        y = sbt.dropout(key, x, 0.5)
        loss = sbt.squared_loss(y, target)
        loss.backward()
        references = [weakref.ref(each) for each in (x, x.grad, y, target, loss)]
        del x, y, target, loss
        assert all(each() is None for each in references)
