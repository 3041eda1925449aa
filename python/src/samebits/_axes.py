"""What the library's sb_describe says of a call: its dimensions, and the axes that follow them."""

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
    """The argument that gives the extent (None for a constant), its axis or entry (-1 for a
    count), and how much larger that is."""


class Axes(NamedTuple):
    shape: Shape
    dtype: str
    dims: tuple[int | None, ...]
    """The dimension that each axis follows; None where it is constant or broadcast."""
    offsets: Shape
    missing: int | None
    """How many leading axes it leaves to broadcasting; None if it has no batch axes."""
    is_whole: bool


class Description(NamedTuple):
    dims: tuple[Dim, ...]
    """Those of the batch come first."""
    arguments: dict[str, Axes]
    results: dict[str, Axes]
    batch: Shape
    region_shape: Shape | None
    """The shape of what the call makes, as a region; None if the op takes none."""
    may_be_bad: bool
    sizes: dict[str, Shape]
    """The arguments that are lists of sizes."""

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
            elif name in self.sizes:
                pairs = [
                    (given[i], n) for i, n in enumerate(self.sizes[name]) if (name, i) not in free
                ]
            else:
                pairs = [(given, counts[name])] if name in counts else []
            for own, other in pairs:
                if own is not other:
                    require_equal(own, other)
        return {name: shape_of(axes) for name, axes in self.results.items()}


def read_description(values: dict[str, Any], fields: tuple[Any, ...]) -> Description:
    """From what `_native.trace` returns."""
    listed, *tensors, batch_rank, region_rank, may_be_bad = fields
    dims = tuple(Dim(name, extent, Split(split), source) for name, extent, split, source in listed)
    arguments, results = ({name: Axes(*axes) for name, axes in each.items()} for each in tensors)
    extents = tuple(dim.extent for dim in dims)
    batch, region = extents[:batch_rank], None if region_rank < 0 else extents[:region_rank]
    sizes = {name: value for name, value in values.items() if isinstance(value, tuple)}
    return Description(dims, arguments, results, batch, region, bool(may_be_bad), sizes)
