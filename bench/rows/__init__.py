"""A module for each family of rows. Each has a list named ROWS, and is found by being here."""

import pkgutil
from importlib import import_module

from ..model import Row


def all_rows() -> list[Row]:
    families = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    return [row for family in families for row in family.ROWS]
