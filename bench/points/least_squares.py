"""Least squares."""

from dataclasses import replace

import numpy as np

from ..model import Row
from ..vary import benchmark_row, layouts, point, shaped, sizes, thread_counts

FIT = benchmark_row("least_squares", "linear_fit")


def gradient(features: int, dtype: str = "float32") -> Row:
    row = benchmark_row("least_squares", "linear_gradient")
    theta = np.linspace(-1, 2, features, dtype=dtype)
    return replace(row, peers=[row.peers_named("PyTorch")], dtype=dtype, constants=[theta])


def fit(shape: tuple[int, int]) -> Row:
    """Centred features keep the descent stable at any width."""
    inputs = [lambda rng, shape: rng.uniform(-0.1, 0.1, shape), FIT.inputs[1]]
    row = replace(FIT, peers=[FIT.peers_named("PyTorch")[:1]], inputs=inputs)
    return shaped(row, {"cpu": (min(shape[0], 1024), shape[1]), "cuda": shape})


ROWS = [
    *(point(gradient(n), "", n) for n in (1, 2, 10, 33, 256, 1001, 4096, 2**14, 2**17)),
    *(point(gradient(n, "float64"), "", n, fewer=1) for n in (10, 1001)),
    *sizes(gradient(64), 0, 8, 14, inner=(64,), fewer=1, memory=32),
    *layouts(gradient(64), 64),
    *layouts(gradient(1024)),
    *thread_counts(gradient(64), (2**10, 64), (2**16, 64)),
    *map(fit, [(16, 2), (512, 300), (2**16, 16)]),
]
