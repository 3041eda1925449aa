"""Gathers the parts of enable(exact=True)."""

import torch

from . import (  # noqa: F401
    _exact_arithmetic,
    _exact_choices,
    _exact_decomposed,
    _exact_indexing,
    _exact_layers,
    _exact_products,
    _exact_reductions,
    _exact_refusals,
)
from ._exact import install

if torch.distributed.is_available():
    from . import _exact_sums  # noqa: F401

__all__ = ["install"]
