"""PyTorch's dropouts. They store a key and no mask."""

from typing import Any

import torch

from ._aten import ABOVE_AUTOGRAD, override
from ._stream import draw
from ._table import ops


@override("dropout", keys=ABOVE_AUTOGRAD)
def _dropout(x: torch.Tensor, p: float, train: bool) -> Any:
    if not train or p == 0:
        return x
    key, place = draw(x)
    return ops["dropout"](key, x, p, **place)
