"""What the library's sb_describe says of a call: its dimensions, and the axes that follow them."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]


class Kind(IntEnum):
    BATCH = 0
    REDUCED = 1
    CORE = 2


class Split(IntEnum):
    """How a call may be cut along a dimension, so that the parts have the bits of the whole."""

    NEVER = 0
    FREELY = 1
    BY_REGION = 2


class Dim(NamedTuple):
    name: str
    extent: int
    kind: Kind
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
    status_shape: Shape
    may_be_bad: bool
    sizes: dict[str, Shape]
    """The arguments that are lists of sizes."""

    def position(self, index: int) -> Shape:
        """Of the element, row or problem that a status names."""
        return tuple(map(int, np.unravel_index(index, self.status_shape)))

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


def _read_axes(tensors: dict[str, Any]) -> dict[str, Axes]:
    return {
        name: Axes(
            shape,
            dtype,
            tuple(None if dim < 0 else dim for dim in dims),
            offsets,
            None if missing < 0 else missing,
            bool(whole),
        )
        for name, (shape, dtype, dims, offsets, missing, whole) in tensors.items()
    }


def read_description(values: dict[str, Any], fields: tuple[Any, ...]) -> Description:
    """From what `_native.trace` returns."""
    listed, arguments, results, batch_rank, region_rank, status_dim, may_be_bad = fields
    dims = tuple(Dim(name, n, Kind(kind), Split(split), at) for name, n, kind, split, at in listed)
    extents = tuple(dim.extent for dim in dims)
    return Description(
        dims,
        _read_axes(arguments),
        _read_axes(results),
        extents[:batch_rank],
        None if region_rank < 0 else extents[:region_rank],
        extents[:batch_rank] + (() if status_dim < 0 else (extents[status_dim],)),
        bool(may_be_bad),
        {name: value for name, value in values.items() if isinstance(value, tuple)},
    )
