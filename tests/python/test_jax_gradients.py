"""The gradients of samebits.jax, against PyTorch's and finite differences."""

import higher_cases
import numpy as np
import pytest
from higher_cases import CASES, IDS
from jax_support import device, jax, jnp, sj  # noqa: F401
from support import OPS, as_tuple, assert_same_bits, op_id, split_example

import samebits as sb
from samebits._derivatives import has_derivative
from samebits._descriptors import Role

pytestmark = pytest.mark.usefixtures("device")
DRAWS = 20_000
QUICKLY = {"xla_backend_optimization_level": 0}

LAWS = {
    "uniform": ("Uniform", {"low": -1, "high": 3}),
    "normal": ("Normal", {"mean": 1, "std": 2}),
    "lognormal": ("LogNormal", {"mean": 0.5, "std": 0.7}),
    "exponential": ("Exponential", {"rate": 3}),
    "gumbel": ("Gumbel", {"loc": 1, "scale": 2}),
    "laplace": ("Laplace", {"loc": 1, "scale": 2}),
    "cauchy": ("Cauchy", {"loc": 1, "scale": 2}),
    "gamma": ("Gamma", {"alpha": 2.5}),
    "chisquare": ("Chi2", {"df": 1.5}),
    "beta": ("Beta", {"a": 0.8, "b": 3}),
    "dirichlet": ("Dirichlet", {"alpha": [0.8, 3]}),
    "student_t": ("StudentT", {"df": 5}),
}


def first_share(draws):
    return draws[:, 0] if draws.ndim == 2 else draws


def draws_and_slopes(name, key):
    """Ours and rsample's: draws, and each draw's derivative for each parameter."""
    torch = pytest.importorskip("torch")
    law, values = LAWS[name]
    tiled = {each: np.array([value] * DRAWS, np.float32) for each, value in values.items()}
    draws, back = jax.vjp(lambda given: first_share(sj.ops[name](key, **given)), tiled)
    [slopes] = back(jnp.ones(DRAWS))
    leaves = [
        torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in tiled.values()
    ]
    torch.manual_seed(0)
    theirs = getattr(torch.distributions, law)(*leaves, *[1] * (law == "Gamma")).rsample()
    first_share(theirs).sum().backward()
    return (
        (np.asarray(draws), np.column_stack([slopes[each] for each in tiled])),
        (first_share(theirs).detach().numpy(), np.column_stack([leaf.grad for leaf in leaves])),
    )


@pytest.mark.parametrize("name", [name for name in LAWS if name in sb.ops and name != "student_t"])
def test_a_draw_moves_as_an_equal_one_of_rsample(key, name):
    (draws, slopes), (their_draws, their_slopes) = draws_and_slopes(name, key)
    order = their_draws.argsort()
    low, high = np.quantile(their_draws, [0.01, 0.99])
    inside = (draws > low) & (draws < high)
    assert inside.mean() > 0.97
    for ours, theirs in zip(slopes.T, their_slopes.T, strict=True):
        expected = np.interp(draws[inside], their_draws[order], theirs[order])
        # PyTorch's implicit gradients are approximations.
        tolerance = 5e-3 if name in ("gamma", "chisquare", "beta", "dirichlet") else 1e-5
        np.testing.assert_allclose(ours[inside], expected, rtol=tolerance, atol=1e-5)


def test_student_t_has_the_mean_gradient_of_rsample(key):
    """Its draws are made of two, so the derivative is no function of the draw alone."""
    ours, theirs = (np.sign(x) * slopes[:, 0] for x, slopes in draws_and_slopes("student_t", key))
    error = np.hypot(ours.std(), theirs.std()) / np.sqrt(DRAWS)
    assert abs(ours.mean() - theirs.mean()) < 4 * error < abs(theirs.mean()) / 4


def differentiable(op):
    return [name for name in split_example(op)[0] if has_derivative(op, name)]


@pytest.mark.parametrize("op", list(filter(differentiable, OPS)), ids=op_id)
def test_every_gradient_is_that_of_samebits_torch(op):
    torch, st = pytest.importorskip("torch"), pytest.importorskip("samebits.torch")
    tensors, rest = split_example(op)
    tensors |= {name: tensors[name].astype(np.float32) for name in differentiable(op)}
    rest |= {param.name: False for param in op.params if param.role == Role.GRADIENT}
    theirs = {name: torch.from_numpy(tensor) for name, tensor in tensors.items()}
    leaves = [theirs[name].requires_grad_() for name in differentiable(op)]
    result = as_tuple(st.ops[op.name](**theirs, **rest))[0]
    upstream = sb.uniform(sb.key(1), tuple(result.shape), 1, 2)
    expected = torch.autograd.grad((result * torch.from_numpy(upstream)).sum(), leaves)

    def total(leaves):
        given = tensors | dict(zip(differentiable(op), leaves, strict=True))
        return (as_tuple(sj.ops[op.name](**given, **rest))[0] * upstream).sum()

    got = jax.jit(jax.grad(total))([tensors[name] for name in differentiable(op)])
    for ours, gradient in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, gradient, rtol=1e-4, atol=1e-5 * gradient.abs().max())


def test_dropout_draws_its_mask_again_and_stores_none(key):
    x = sb.normal(key, (64, 64), dtype="bfloat16")
    _, back = jax.vjp(lambda x: sj.dropout(key, x, 0.3), x)
    assert sum(np.size(each) for each in jax.tree.leaves(back)) <= 4
    assert_same_bits(back(x)[0], sb.dropout(key, x, 0.3))


def test_gradients_pass_through_vmap_scan_and_checkpoint(key):
    def total(std, key):
        step = jax.checkpoint(lambda x, i: (x + sj.normal(key.fold_in(i), 5, std=std), None))
        return jax.lax.scan(step, jnp.zeros(5), jnp.arange(3))[0].sum()

    got = jax.jit(jax.vmap(jax.grad(total), (None, 0)))(2.0, sj.key(1).split(2))
    keys = sb.fold_in(sb.key(1).split(2)[:, None], np.arange(3))
    np.testing.assert_allclose(got, sb.normal(keys, (2, 3, 5)).sum((1, 2)), rtol=1e-5)


@pytest.mark.filterwarnings("error")
def test_lists_and_float64_constants_take_part_in_a_gradient(key):
    def gradient(scale):
        return jax.grad(lambda alpha: sj.gamma(key, 2, alpha, scale).sum())(jnp.ones(2))

    for scale in [2, 4], np.array([2.0, 4.0]):
        np.testing.assert_allclose(gradient(scale), gradient(1) * np.array([2, 4]), rtol=1e-5)
    ones, chances = np.ones(4, np.float32), [0.1, 0.3, 0.7, 1 - 2.0**-30]
    masks = jax.grad(lambda x: sj.dropout(key, x, chances).sum())(ones)
    assert_same_bits(masks, sb.dropout(key, ones, chances))


@pytest.mark.filterwarnings("error")
def test_a_mean_over_float64_class_weights_has_a_gradient_for_its_row_weights(key):
    torch = pytest.importorskip("torch")
    logits, labels, classes = sb.normal(key, (3, 2)), np.array([1, 0, 1]), np.array([0.2, 0.9])
    weights = torch.tensor([1.0, 2, 3], requires_grad=True)
    rows = torch.nn.functional.cross_entropy(*map(torch.tensor, (logits, labels)), reduction="none")
    shares = weights * torch.tensor(classes[labels])
    ((shares * rows).sum() / shares.sum()).backward()
    loss = jax.grad(lambda w: sj.cross_entropy(logits, labels, w, class_weights=classes))
    np.testing.assert_allclose(jax.jit(loss)(weights.detach().numpy()), weights.grad, atol=1e-6)


def test_a_second_derivative(key):
    got = jax.grad(jax.grad(lambda rate: sj.exponential(key, (), rate)))(2.0)
    np.testing.assert_allclose(got, 2 * sb.exponential(key, ()) / 2.0**3, rtol=1e-5)


def test_a_missing_derivative_raises(key):
    with pytest.raises(NotImplementedError, match="dropout: there is no derivative for p"):
        jax.grad(lambda p: sj.dropout(key, jnp.ones(3), p).sum())(0.5)
    with pytest.raises(NotImplementedError, match="dropout: there is no derivative for p"):
        jax.jvp(lambda p: sj.dropout(key, jnp.ones(3), p), (0.5,), (1.0,))


def dot(some, others):
    return sum((some[name] * others[name]).sum() for name in some)


@pytest.mark.parametrize(("name", "varied", "rest"), CASES, ids=IDS)
def test_a_losses_derivatives_are_the_finite_differences(name, varied, rest):
    u, v, first, second = higher_cases.expected(name, varied, rest)

    def loss(point):
        return sj.ops[name](**point, **rest)

    def derivatives(point):
        gradient = jax.grad(lambda point: (loss(point) ** 2).sum())
        return jax.jvp(loss, (point,), (u,))[1], dot(jax.jvp(gradient, (point,), (u,))[1], v)

    with jax.enable_x64(True):
        got = jax.jit(derivatives, compiler_options=QUICKLY)(varied)
    np.testing.assert_allclose(got[0], first, 1e-7, 1e-9)
    np.testing.assert_allclose(got[1], second, 1e-5, 1e-7)


def test_every_way_to_a_hessian_gives_the_textbooks():
    x, labels = higher_cases.X.astype(np.float32), np.array([3, 0, 1])

    def ours(x):
        return sj.cross_entropy(x, labels) + jax.vmap(sj.cross_entropy)(x, labels)[1]

    def textbook(x):
        rows = -jax.nn.log_softmax(x)[np.arange(3), labels]
        return rows.mean() + rows[1]

    ways = [
        outer(inner(ours)) for outer in (jax.jacfwd, jax.jacrev) for inner in (jax.jacfwd, jax.grad)
    ]
    got = jax.jit(lambda x: [way(x) for way in ways], compiler_options=QUICKLY)(x)
    np.testing.assert_allclose(got, [jax.jit(jax.hessian(textbook))(x)] * 4, atol=1e-6)


def test_a_first_derivative_keeps_its_bits_and_its_calls_beside_a_second():
    x, labels = higher_cases.X.astype(np.float32), np.array([3, 0, 1])
    expected = sb.cross_entropy(x, labels, reduction="none", grad=True)[1]
    for gradient in (
        jax.grad(lambda x: jax.vmap(sj.cross_entropy)(x, labels).sum()),
        lambda x: jax.vmap(jax.grad(sj.cross_entropy))(x, labels),
    ):
        assert_same_bits(jax.jvp(gradient, (x,), (x,))[0], expected)
        text = jax.jit(gradient).lower(x).as_text()
        assert "exponential" not in text and "while" not in text


def test_other_ops_have_a_forward_mode_too(key):
    def draws(x):
        return [
            sj.dropout(key, x, 0.5),
            sj.normal(key, (2, 3), x, x),
            sj.shuffle(key, x),
            sj.gamma(key, alpha=x),
        ]

    both = jax.jit(lambda x: (jax.jacfwd(draws)(x), jax.jacrev(draws)(x)), compiler_options=QUICKLY)
    for forward, reverse in zip(*both(jnp.array([0.5, 1, 2])), strict=True):
        np.testing.assert_allclose(forward, reverse, rtol=1e-6)
