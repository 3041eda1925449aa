"""The result of sb_describe as Python data: a call's dimensions, and each tensor's axes."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class Split(IntEnum):
    """How a call may be cut along a dimension, so that the parts have the bits of the whole."""

    NEVER = 0
    FREELY = 1
    BY_REGION = 2


class Dim(NamedTuple):
    name: str
    extent: int
    split: Split
    source: tuple[str | None, int, int]
    """Where the extent comes from. That is an argument's name, or None for a constant; its axis or
    entry, or -1 for a count; and how much larger the extent there is."""


class Axes(NamedTuple):
    shape: Shape
    dtype: str
    dims: tuple[int | None, ...]
    """The dimension that each axis follows; None where it is constant or broadcast."""
    offsets: Shape
    missing: int | None
    """How many leading axes it leaves to broadcasting; None if it has no batch axes."""
    is_whole: bool


class Region(NamedTuple):
    """Along each axis, the part holds start + i * step of the full shape, for i < extent."""

    shape: Shape
    start: Shape
    extent: Shape
    step: Shape

    @staticmethod
    def whole(shape: Shape) -> "Region":
        return Region(shape, (0,) * len(shape), shape, (1,) * len(shape))

    def lists(self) -> dict[str, Shape]:
        """The region as the attributes of a graph's node. A whole tensor needs only its shape."""
        part = {} if self == Region.whole(self.shape) else self._asdict()
        return {"shape": self.shape} | {f"at_{n}": v for n, v in part.items() if n != "shape"}


class Description(NamedTuple):
    values: dict[str, Any]
    """The parameters, key and origin as the library has read them. Lists have become arrays."""
    dims: tuple[Dim, ...]
    """The dimensions of the batch come first."""
    arguments: dict[str, Axes]
    results: dict[str, Axes]
    batch: Shape
    region: Region | None
    """None if the op takes no `shape` and `at`."""
    may_be_bad: bool

    def result_shapes(
        self, values: Mapping[str, Any], require_equal: Callable[[Any, Any], object]
    ) -> dict[str, tuple[Any, ...]]:
        """The results' shapes in a framework's symbols.

        `values` has each tensor's shape, each count and list of sizes, and as "shape" the extents
        of the part. `require_equal` gets each pair that must be equal for the shapes to hold.
        """
        extents = []
        for dim in self.dims:
            name, axis, offset = dim.source
            given = values.get(name) if name else None
            extent = dim.extent if given is None else given if axis < 0 else given[axis]
            extents.append(extent - offset if offset and given is not None else extent)

        def shape_of(axes: Axes) -> tuple[Any, ...]:
            pairs = zip(axes.dims, axes.offsets, strict=True)
            return tuple(n if d is None else extents[d] + n if n else extents[d] for d, n in pairs)

        needs = {name: shape_of(axes) for name, axes in self.arguments.items()}
        counts = {dim.name: extent for dim, extent in zip(self.dims, extents, strict=True)}
        free = {dim.source[:2] for dim in self.dims}
        for name, given in values.items():
            if name in needs:
                pairs = list(zip(given, needs[name], strict=True))
            elif isinstance(sizes := self.values.get(name), tuple):
                pairs = [(given[i], n) for i, n in enumerate(sizes) if (name, i) not in free]
            else:
                pairs = [(given, counts[name])] if name in counts else []
            for own, other in pairs:
                if own is not other:
                    require_equal(own, other)
        return {name: shape_of(axes) for name, axes in self.results.items()}
