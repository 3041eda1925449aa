"""P-values from counts."""

import numpy as np
from scipy import stats

from .bins import Bins
from .laws import Array

# A full run has about 750 p-values, so a perfect library would fail one run in 1300.
THRESHOLD = 1e-6
FEWEST_IN_BIN = 100


def chi_square(counts: Array, bins: Bins) -> float | None:
    """Light bins, which `tails` judges, are pooled with the lightest of the others."""
    expected = bins.masses() * counts.sum()
    heavy = np.flatnonzero(expected >= FEWEST_IN_BIN)
    if len(heavy) < 2:
        return None
    alone = np.delete(heavy, expected[heavy].argmin())
    excess = counts[alone] - expected[alone]
    pooled = excess.sum() ** 2 / np.delete(expected, alone).sum()
    return float(stats.chi2.sf((excess**2 / expected[alone]).sum() + pooled, len(alone)))


def tails(counts: Array, bins: Bins) -> float:
    """The least likely count beyond any edge, by the binomial law and Bonferroni's correction."""
    draws, up_to = counts.sum(), counts.cumsum()[:-1]
    beyond = np.where(bins.below < bins.above, up_to, draws - up_to)
    law = stats.binom(draws, np.minimum(bins.below, bins.above))
    least = np.minimum(law.cdf(beyond), law.sf(beyond - 1)).min()
    return float(np.minimum(2 * len(beyond) * least, 1))


def independence(table: Array) -> float:
    """Pearson's test. With the table's own margins it also holds for pairs that overlap."""
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return 0
    return float(stats.chi2_contingency(table, correction=False).pvalue)
