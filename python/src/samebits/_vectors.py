"""NumPy's rule for a vector in matmul: it is one row on the left, and one column on the right."""

import functools
from collections.abc import Callable
from typing import Any


def _is_vector(x: Any) -> bool:
    if isinstance(x, (list, tuple)):
        return not x or (not isinstance(x[0], (list, tuple)) and getattr(x[0], "ndim", 0) == 0)
    return getattr(x, "ndim", 0) == 1


def taking_vectors(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """An op's function in any framework. The op matmul itself takes matrices only."""
    if name != "matmul":
        return function

    @functools.wraps(function)
    def matmul(a: Any, b: Any, *args: Any, **keywords: Any) -> Any:
        is_row, is_column = _is_vector(a), _is_vector(b)
        if not is_row and not is_column:
            return function(a, b, *args, **keywords)
        whole, out = slice(None), keywords.get("out")
        if out is not None and hasattr(out, "ndim"):
            keywords["out"] = out[..., None if is_row else whole, None if is_column else whole]
        if is_row:
            a = a[None] if hasattr(a, "ndim") else [a]
        if is_column:
            b = b[:, None] if hasattr(b, "ndim") else [[each] for each in b]
        result = function(a, b, *args, **keywords)
        return (
            result[..., 0 if is_row else whole, 0 if is_column else whole] if out is None else out
        )

    return matmul
