"""Gathers the parts of enable(exact=True)."""

from . import (  # noqa: F401
    _exact_arithmetic,
    _exact_batch_norm,
    _exact_choices,
    _exact_decomposed,
    _exact_indexing,
    _exact_layers,
    _exact_products,
    _exact_reductions,
    _exact_refusals,
    _exact_sums,
)
from ._exact import install

__all__ = ["install"]
