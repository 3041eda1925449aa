"""NumPy's rule for a vector in matmul: it is one row on the left, and one column on the right."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def taking_vectors(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """An op's function in any framework. The op matmul itself takes matrices only."""
    if name != "matmul":
        return function

    @functools.wraps(function)
    def matmul(a: Any, b: Any, *args: Any, **keywords: Any) -> Any:
        a = np.asarray(a) if isinstance(a, (list, tuple)) else a
        b = np.asarray(b) if isinstance(b, (list, tuple)) else b
        is_row, is_column = getattr(a, "ndim", 0) == 1, getattr(b, "ndim", 0) == 1
        if not is_row and not is_column:
            return function(a, b, *args, **keywords)
        whole, out = slice(None), keywords.get("out")
        if out is not None and hasattr(out, "ndim"):
            keywords["out"] = out[..., None if is_row else whole, None if is_column else whole]
        a, b = a[None] if is_row else a, b[:, None] if is_column else b
        result = function(a, b, *args, **keywords)
        return (
            result[..., 0 if is_row else whole, 0 if is_column else whole] if out is None else out
        )

    return matmul
