"""linear_gradient and linear_fit against PyTorch and NumPy in float64."""

import numpy as np
import pytest
from support import assert_same_bits

import samebits as sb


def problem(rows, columns, dtype=np.float64, batch=()):
    rng = np.random.default_rng(rows + columns)
    shapes = [(rows, columns), (rows,), (columns,)]
    return [rng.normal(size=batch + shape).astype(dtype) for shape in shapes]


def torch_loss(x, y, theta, l2=0):
    return (x @ theta - y).square().mean() / 2 + l2 * theta.square().sum() / 2


@pytest.mark.parametrize("size", [(1000, 10), (50_000, 64), (300, 5000)], ids=str)
def test_gradient_is_as_accurate_as_pytorchs(size):
    torch = pytest.importorskip("torch")
    arrays = problem(*size, np.float32)

    def autograd(dtype):
        x, y, theta = (torch.tensor(array, dtype=dtype) for array in arrays)
        return torch.autograd.grad(torch_loss(x, y, theta.requires_grad_()), theta)[0].numpy()

    truth = autograd(torch.float64)
    wide = sb.linear_gradient(*(array.astype(np.float64) for array in arrays))
    np.testing.assert_allclose(wide, truth, rtol=0, atol=1e-13 * np.abs(truth).max())
    ours, theirs = sb.linear_gradient(*arrays) - truth, autograd(torch.float32) - truth
    assert np.abs(ours).max() <= 2 * np.abs(theirs).max()
    assert np.linalg.norm(ours) <= 2 * np.linalg.norm(theirs)


def test_gradient_matches_finite_differences():
    x, y, theta = problem(200, 20)
    moves = 1e-4 * np.eye(20)
    up, down = (np.mean(((theta + way) @ x.T - y) ** 2, axis=1) / 2 for way in (moves, -moves))
    np.testing.assert_allclose(sb.linear_gradient(x, y, theta), (up - down) / 2e-4, atol=1e-9)


def test_fit_follows_pytorchs_sgd():
    torch = pytest.importorskip("torch")
    arrays = problem(300, 20)
    x, y, theta = map(torch.tensor, arrays)
    losses = []
    for _ in range(40):
        losses.append(torch_loss(x, y, theta.requires_grad_(), l2=0.3))
        theta = (theta - 0.2 * torch.autograd.grad(losses[-1], theta)[0]).detach()
    found, history = sb.linear_fit(*arrays[:2], 0.2, 40, arrays[2], l2=0.3, history=True)
    np.testing.assert_allclose(found, theta, atol=1e-14)
    np.testing.assert_allclose(history, torch.stack(losses).detach(), rtol=1e-13)


def test_a_sweep_of_penalties_reaches_the_ridge_solutions():
    x, y, _ = problem(100, 5, batch=(3, 1))
    l2 = np.array([0, 0.1, 1, 4])
    found = sb.linear_fit(x, y, steps=10**12, l2=l2, tol=1e-12)
    normal = x.mT @ x / 100 + l2[:, None, None] * np.eye(5)
    exact = np.linalg.solve(normal, x.mT @ y[..., None] / 100)[..., 0]
    np.testing.assert_allclose(found, exact, atol=1e-11)


@pytest.mark.parametrize("size", [(40_000, 40), (50, 20_000)], ids=str)
def test_threads_layouts_and_a_restart_change_no_bit(size):
    x, y, _ = problem(*size, np.float32)
    try:
        sb.set_threads(1)
        expected = sb.linear_fit(x, y, 1e-3, 4)
        sb.set_threads(5)
        halfway = sb.linear_fit(np.asfortranarray(x), y, 1e-3, 2)
        assert_same_bits(sb.linear_fit(x, y, 1e-3, 2, theta=halfway), expected)
    finally:
        sb.set_threads(0)


def test_sizes_and_offsets_past_32_bits():
    rows = 2**25 + 1
    x, y = np.broadcast_to(np.ones(64, np.float32), (rows, 64)), np.zeros(rows, np.float32)
    y[-1] = -(2.0**25)
    assert (sb.linear_gradient(x, y, np.zeros(64, np.float32)) == 1).all()
    far_apart = np.zeros((2, 2**30 + 2), np.float32)[:, -2:]  # only two pages are touched
    far_apart[:] = [[1, 2], [3, 4]]
    assert sb.linear_gradient(far_apart, [1, 1], [0.5, -1]).tolist() == [-6.5, -9.5]


def test_divergence_names_lr():
    x, y, _ = problem(50, 3)
    with pytest.raises(ValueError, match=r"linear_fit: 1 bad .* index 1: .*\blr\b"):
        sb.linear_fit(x, y, lr=np.array([0.1, 2.5]), steps=20)


def test_ctrl_c_ends_a_long_fit(run_python):
    program = """
import numpy as np, signal, threading, samebits as sb
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    sb.linear_fit(np.eye(3), np.ones(3), steps=10**14)
except KeyboardInterrupt:
    print("interrupted", sb.linear_fit(np.eye(1), np.ones(1), lr=1, steps=1))
"""
    assert run_python(program) == "interrupted [1.]"
