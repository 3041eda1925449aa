"""The functions of samebits.torch, which derivatives and modules call in turn."""

from collections.abc import Callable
from typing import Any

ops: dict[str, Callable[..., Any]] = {}
"""The function of each op, by name."""
