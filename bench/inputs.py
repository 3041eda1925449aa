"""Inputs that several families of rows share."""

import numpy as np
from numpy.typing import NDArray

from .model import Sample, Shape


def draw_normal(rng: np.random.Generator, shape: Shape) -> Sample:
    return rng.normal(size=shape)


def draw_fractions(rng: np.random.Generator, shape: Shape) -> Sample:
    """Exact in bfloat16, and valid as a logit, a probability, a label and a count."""
    return rng.integers(1, 256, shape) / 256


def draw_labels(rng: np.random.Generator, shape: Shape) -> NDArray[np.int64]:
    return rng.integers(shape[-1], size=shape[:-1])
