"""Dropout between the layers of RNN, LSTM and GRU. PyTorch's kernels run one layer at a time."""

from functools import partial
from typing import Any

import torch
from torch.backends import cudnn

from ._aten import ABOVE_AUTOGRAD, original, override
from ._stream import block_of, draw
from ._table import ops

_LONGEST = 2**20


def _drop_padded(x: Any, p: float, batch_first: bool) -> Any:
    """The mask has the batch first, since `step` cuts that axis."""
    if batch_first:
        return torch.dropout(x, p, True)
    return torch.dropout(x.transpose(0, 1), p, True).transpose(0, 1).contiguous()


def _drop_packed(x: Any, p: float, batch_sizes: Any) -> Any:
    """A sequence's mask does not depend on the length of the longest, which micro-batches lack."""
    x, lengths = torch._pad_packed_sequence(x, batch_sizes, True, 0, 0)
    shape = len(x), max(x.shape[1], _LONGEST), x.shape[2]
    key, place = draw(x, shape)
    x = ops["dropout"](key, x, p, **block_of(place, shape, (0, 0, 0), x.shape))
    return torch._pack_padded_sequence(x, lengths, True)[0]


def _in_one_buffer(weights: list[Any], has_biases: bool) -> list[Any]:
    """cuDNN warns unless a layer's weights start a buffer: the matrices, then biases or zeros."""
    order = sorted(range(len(weights)), key=lambda i: -weights[i].ndim)
    zeros = [] if has_biases else [weights[0].new_zeros(4 * len(weights[0]))]
    parts = [weights[i].flatten() for i in order] + zeros
    pieces = dict(zip(order, torch.cat(parts).split([*map(len, parts)]), strict=False))
    return [pieces[i].view_as(each) for i, each in enumerate(weights)]


def run_layers(name: str, *args: Any, theirs: Any = None) -> Any:
    """`theirs` runs layers that have no dropout between them."""
    theirs = theirs or original(name, "CPU")  # one kernel for all devices
    is_packed = name.endswith(".data")
    x, batch_sizes, args = args[0], args[1 : 1 + is_packed], args[1 + is_packed :]
    hidden, weights, has_biases, layers, p, train, bidirectional, *batch_first = args
    if not (p and train):
        return theirs(x, *batch_sizes, *args)
    is_lstm, directions, count = name.startswith("lstm"), 1 + bidirectional, len(weights) // layers
    drop = _drop_packed if is_packed else _drop_padded
    finals = []
    for layer in range(layers):
        x = drop(x, p, *batch_sizes, *batch_first) if layer else x
        own = weights[layer * count : (layer + 1) * count]
        own = _in_one_buffer(own, has_biases) if layers > 1 and cudnn.is_acceptable(x) else own
        rows = slice(layer * directions, (layer + 1) * directions)
        state = [each[rows] for each in hidden] if is_lstm else hidden[rows]
        options = has_biases, 1, 0.0, train, bidirectional, *batch_first
        x, *final = theirs(x, *batch_sizes, state, own, *options)
        finals.append(final)
    return x, *map(torch.cat, zip(*finals, strict=True))


RNNS = [f"{a}.{b}" for a in ("rnn_tanh", "rnn_relu", "lstm", "gru") for b in ("input", "data")]
for _name in RNNS:
    override(_name, keys=ABOVE_AUTOGRAD)(partial(run_layers, _name))
