"""Bins for HL-Gauss."""

import math
import operator

import numpy as np
from numpy.typing import NDArray


def hl_gauss_support(
    low: float, high: float, bins: int, sigma_ratio: float = 0.75
) -> NDArray[np.float64]:
    """Returns the edges of equal bins for `support=`, with a margin beyond [low, high].

    Without a margin, the Gaussian of a target near either end is cut off, which pulls its
    prediction towards the middle. With this one, every target in [low, high] comes back within 1%
    of a bin, provided that sigma_ratio is 0.5 or more.
    """
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"hl_gauss_support: low is {low}, high is {high}; needs finite low < high")
    if not 0 < sigma_ratio < math.inf:
        raise ValueError(f"hl_gauss_support: sigma_ratio is {sigma_ratio}; needs a number > 0")
    # A cut at z sigmas moves the mean by about sigma e^(-z^2 / 2) / 2.5, which this keeps at 0.4%.
    margin = sigma_ratio * math.sqrt(2 * math.log(max(100 * sigma_ratio, 50)))
    if operator.index(bins) <= 2 * margin:
        raise ValueError(f"hl_gauss_support: bins is {bins}; needs more than {int(2 * margin)}")
    padding = margin * (float(high) - float(low)) / (bins - 2 * margin)
    return np.linspace(float(low) - padding, float(high) + padding, bins + 1)
