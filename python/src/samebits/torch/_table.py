"""What samebits.torch has of each op, which derivatives and modules look up in turn."""

from collections.abc import Callable
from typing import Any

ops: dict[str, Callable[..., Any]] = {}
"""The function of each op, by name."""
schemas: dict[str, dict[int, Any]] = {}
"""The Schema of each op, by name and version."""
