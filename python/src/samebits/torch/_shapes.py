"""The results' shapes, also where extents are symbolic.

The library's shape rules take numbers. So they are asked about a few sizes of each symbol, and an
extent that follows the symbols linearly stays symbolic. Any other symbol is fixed to its value.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._descriptors import ParamFlag
from .._dtypes import known_types, numpy_dtype, type_of
from .._tracing import stand_in, trace
from ._conversions import DTYPES
from ._schema import Schema, unpack

Sizes = dict[Any, int]
"""A value for each symbolic expression."""
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_UNKNOWN_SIZE = 7919  # stands for one that depends on data
# NumPy has no bfloat16 of its own, and PyTorch's users need not have ml_dtypes.
_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
known_types[_BFLOAT16] = known_types["bfloat16"]


def _numpy_dtype(dtype: Any) -> np.dtype[Any]:
    return _BFLOAT16 if dtype == torch.bfloat16 else numpy_dtype(type_of(dtype))


def _hint(number: Any) -> Any:
    if not isinstance(number, _SYMBOLIC):
        return number
    return _UNKNOWN_SIZE if number.node.hint is None else number.node.hint


def _as_whole(schema: Schema, fields: dict[str, Any]) -> dict[str, Any]:
    """A part has the shapes of a full tensor of its size."""
    whole = {n: v for n, v in fields.items() if v is not None and not n.startswith("at_")}
    if "at_extent" in fields:
        whole["shape"] = fields["at_extent"]
        whole |= {schema.counted_by: whole["shape"][-1]} if schema.counted_by else {}
    return whole


class _Rule:
    """An op's shape rule for one call, as a function of the symbols' sizes."""

    def __init__(self, schema: Schema, fields: dict[str, Any]) -> None:
        self.schema, self.fields = schema, _as_whole(schema, fields)
        self.symbols: dict[Any, Any] = {}
        self.results = self._ask(self._note)
        self.hints: Sizes = {name: _hint(symbol) for name, symbol in self.symbols.items()}
        self.extents = [extent for shape, _ in self.results.values() for extent in shape]

    def _note(self, symbol: Any) -> Any:
        self.symbols.setdefault(symbol.node.expr, symbol)
        return _hint(symbol)

    def _ask(self, size_of: Callable[[Any], int]) -> dict[str, tuple[tuple[int, ...], str]]:
        def size(extent: Any) -> Any:
            return size_of(extent) if isinstance(extent, torch.SymInt) else extent

        def concrete(name: str, value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                return stand_in(tuple(map(size, value.shape)), _numpy_dtype(value.dtype))
            if name == "key_words":
                return [0, 0, 0, 0]
            if name.endswith("_scalar") and isinstance(value, torch.SymFloat):
                param = self.schema.params[name.removesuffix("_scalar")]
                return param.example.low if value.node.hint is None else value.node.hint
            return list(map(size, value)) if isinstance(value, (list, tuple)) else size(value)

        fields = {name: concrete(name, value) for name, value in self.fields.items()}
        return dict(trace(self.schema.op, unpack(self.schema, fields)).results)

    def changes(self, moved: Sizes) -> list[int] | None:
        """How each extent differs once some symbols have these sizes; None if that is refused."""
        sizes = self.hints | moved
        with contextlib.suppress(ValueError):
            results = self._ask(lambda symbol: sizes[symbol.node.expr])
            if [len(each[0]) for each in results.values()] == [
                len(each[0]) for each in self.results.values()
            ]:
                extents = (extent for shape, _ in results.values() for extent in shape)
                return [new - old for new, old in zip(extents, self.extents, strict=True)]
        return None

    def slopes(self, group: list[Any]) -> list[int] | None:
        """Of each extent, as equal symbols grow together; None unless that is valid and linear."""
        hint = self.hints[group[0]]
        slopes = self.changes(dict.fromkeys(group, hint + 1))
        for size in (2, 2 * hint + 4099) if slopes is not None else ():
            found = self.changes(dict.fromkeys(group, size))
            if found not in (None, [slope * (size - hint) for slope in slopes or ()]):
                return None
        return slopes

    def _free_groups(self) -> list[tuple[list[Any], list[int]]]:
        """Each symbol that can move alone, and then those that have to stay equal."""
        alone = {name: self.slopes([name]) for name in self.symbols}
        groups = [([name], slopes) for name, slopes in alone.items() if slopes is not None]
        tied: dict[int, list[Any]] = {}
        for name in (name for name, slopes in alone.items() if slopes is None):
            tied.setdefault(self.hints[name], []).append(name)
        together = ((group, self.slopes(group)) for group in tied.values() if len(group) > 1)
        groups += [(group, slopes) for group, slopes in together if slopes is not None]
        # A product of symbols is linear in each, but not in all.
        moved = {name: self.hints[name] + 1 for group, _ in groups for name in group}
        expected = [sum(slopes[i] for _, slopes in groups) for i in range(len(self.extents))]
        return groups if len(groups) < 2 or self.changes(moved) == expected else []

    def symbolic_extents(self) -> list[Any]:
        extents: list[Any] = list(self.extents)
        fixed = dict(self.symbols)
        for group, slopes in self._free_groups():
            first, *others = (fixed.pop(name) for name in group)
            for other in others:
                torch._check(other == first)
            growth = first - self.hints[group[0]]
            pairs = zip(extents, slopes, strict=True)
            extents = [extent + slope * growth if slope else extent for extent, slope in pairs]
        for symbol in fixed.values():
            int(symbol)  # adds a guard
        return extents


def result_names(schema: Schema, fields: dict[str, Any]) -> list[str]:
    fields = {name: value for name, value in fields.items() if value is not None}
    return [*_Rule(schema, fields).results, *["status"] * ("counts_bad" in fields)]


def empty_results(schema: Schema, fields: dict[str, Any], device: Any) -> list[torch.Tensor]:
    for name, param in schema.params.items():
        if ParamFlag.FOUND_SIZE in param.flags and name not in fields:
            raise ValueError(
                f"{schema.op.name}: {name} is missing; tracing needs it for the shapes"
            )
    rule = _Rule(schema, fields)
    extents = iter(rule.symbolic_extents())
    specs = [([next(extents) for _ in shape], dtype) for shape, dtype in rule.results.values()]
    specs += [([2], "int64")] if fields.get("counts_bad") else []
    return [torch.empty(shape, dtype=DTYPES[dtype], device=device) for shape, dtype in specs]
