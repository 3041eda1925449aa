"""Least squares. The peers get the gradient in closed form, with the fewest kernels they allow."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

import samebits as sb

from ..checks import require_close
from ..devices import to_host
from ..model import Call, Case, Contender, Row, Sample, Work
from ..peers.arrays import numpy_and_cupy
from ..peers.jax import jax_jit
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

RATE, STEPS = 0.1, 1000
THETA = np.linspace(-1, 2, 64, dtype=np.float32)
DATA = [lambda rng, shape: rng.random(shape), lambda rng, shape: rng.random(shape[0])]


def array_gradient(_xp: Any, _rng: Any, _out: Any, x: Any, y: Any, theta: Any) -> Any:
    return (x @ theta - y) @ x / len(x)


def array_fit(xp: Any, _rng: Any, _out: Any, x: Any, y: Any) -> Any:
    theta = xp.zeros(x.shape[1])
    for _ in range(STEPS):
        theta -= (x @ theta - y) @ x * (RATE / len(x))
    return theta


def check_gradient(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    x, y = inputs
    exact = array_gradient(np, None, None, x, y, to_host(work.inputs[2]))
    require_close("gradient", outputs[0], exact, 1e-3)  # The peers add millions in a row.


def check_fit(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    x, y = inputs
    require_close("theta", outputs[0], array_fit(np, None, None, x, y), 1e-10)


def torch_gradient(torch: Any, out: Any, x: Any, y: Any, theta: Any) -> Any:
    residuals = torch.addmv(y, x, theta, beta=-1)
    return torch.addmv(out, x.T, residuals, beta=0, alpha=1 / len(x), out=out)


def torch_summed_gradient(torch: Any, out: Any, x: Any, y: Any, theta: Any) -> Any:
    """Without matrix products, which the compiler would not fuse."""
    return torch.mean(x * ((x * theta).sum(1) - y)[:, None], 0, out=out)


def torch_fit(torch: Any, out: Any, x: Any, y: Any) -> Any:
    out.zero_()
    for _ in range(STEPS):
        out.addmv_(x.T, torch.addmv(y, x, out, beta=-1), alpha=-RATE / len(x))
    return out


def capture_torch_fit(work: Work) -> Call:
    torch = import_module("torch")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch_fit(torch, work.out, *work.inputs)
    return Call(lambda: graph.replay() or work.out, work.device.wait)


def jax_gradient(jax: Any, _out: Any, x: Any, y: Any, theta: Any) -> Any:
    with jax.default_matmul_precision("highest"):
        return array_gradient(jax.numpy, None, None, x, y, theta)


def jax_fit(jax: Any, out: Any, x: Any, y: Any) -> Any:
    def step(_: int, theta: Any) -> Any:
        return theta - RATE * jax_gradient(jax, out, x, y, theta)

    return jax.lax.fori_loop(0, STEPS, step, jax.numpy.zeros_like(out), unroll=10)


def our_gradient(out: Any, x: Any, y: Any, theta: Any, **checks: Any) -> Any:
    return sb.linear_gradient(x, y, theta, out=out, **checks)


def our_fit(out: Any, x: Any, y: Any, **checks: Any) -> Any:
    return sb.linear_fit(x, y, RATE, STEPS, out=out, **checks)


ROWS = [
    Row(
        "linear_fit",
        {"cuda": Case((1000, 10), 6)},
        ours_checked(our_fit),
        [
            torch_eager(torch_fit),
            [Contender("PyTorch, CUDA graph", capture_torch_fit, ("cuda",))],
            jax_jit(jax_fit),
            numpy_and_cupy(array_fit)[::2],
        ],
        check_fit,
        "float64",
        DATA,
        out_axes=np.s_[1:],
    ),
    Row(
        "linear_gradient",
        {"cuda": Case((2**22, len(THETA)), 2)},
        ours_checked(our_gradient),
        [
            torch_eager(torch_gradient),
            torch_compiled(torch_summed_gradient),
            jax_jit(jax_gradient),
            numpy_and_cupy(array_gradient)[::2],
        ],
        check_gradient,
        inputs=DATA,
        constants=[THETA],
        out_axes=np.s_[1:],
    ),
]
