"""Neighbour sampling, from 2^16 nodes of a graph with 2^20 nodes and 2^25 power-law edges.

PyTorch has no draw by id, so it looks ours up in a table. It is also told how many edges the nodes
have, so that it never waits for the device and can be compiled whole.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

import samebits as sb

from ..checks import require
from ..model import Case, Contender, Row, Sample, Work
from ..peers.ours import ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

NODES, EDGES, BATCH, FANOUT, SEED = 2**20, 2**25, 2**16, 10, 42


@cache
def graph() -> list[NDArray[Any]]:
    """indptr, indices and nodes; then the table of draws, and a number for each candidate edge."""
    rng = np.random.default_rng(0)
    ends = np.cumsum(rng.permutation(np.arange(1, NODES + 1) ** -0.8))
    indptr = np.concatenate([[0], np.round(ends / ends[-1] * EDGES)]).astype(np.int64)
    degrees = np.diff(indptr)
    indices = np.repeat(np.arange(NODES, dtype=np.int32), degrees)[rng.integers(EDGES, size=EDGES)]
    nodes = rng.choice(NODES, BATCH, replace=False)
    draws = sb.id_uniform(np.arange(NODES), SEED).view(np.int32)
    return [indptr, indices, nodes, draws, np.arange(degrees[nodes].sum())]


def on_graph(contenders: Sequence[Contender]) -> list[Contender]:
    """The graph is too large to make for a run that leaves this row out."""

    def with_graph(contender: Contender) -> Contender:
        def prepare(work: Work) -> Any:
            inputs = [work.device.repeat(array, 1) for array in graph()]
            inputs += [work.device.zeros((size,), "int64") for size in (BATCH + 1, BATCH * FANOUT)]
            return contender.prepare(replace(work, inputs=[work.out.reshape(-1), *inputs]))

        return replace(contender, prepare=prepare)

    return list(map(with_graph, contenders))


def our_sample(out: Any, neighbours: Any, *tensors: Any, **checks: Any) -> Any:
    indptr, indices, nodes, _, _, offsets, edge_ids = tensors
    outputs = {"offsets": offsets, "neighbours": neighbours, "edge_ids": edge_ids}
    sb.labor_sample(
        indptr, indices, nodes, FANOUT, SEED, capacity=BATCH * FANOUT, **outputs, **checks
    )
    return out


def torch_sample(torch: Any, out: Any, neighbours: Any, *tensors: Any) -> Any:
    indptr, indices, nodes, draws, numbers, offsets, edge_ids = tensors
    first = indptr[nodes]
    degrees = indptr[nodes + 1] - first
    rows = torch.repeat_interleave(degrees, output_size=len(numbers))
    positions = numbers - (degrees.cumsum(0) - degrees)[rows]
    edges = first[rows] + positions
    candidates = indices[edges]
    order = torch.argsort(rows << 32 | draws[candidates], stable=True)
    keeps = torch.empty_like(order, dtype=torch.bool).scatter_(0, order, positions < FANOUT)
    kept = torch.nonzero_static(keeps, size=BATCH * FANOUT)[:, 0]
    offsets[1:] = degrees.clamp(max=FANOUT).cumsum(0)
    edge_ids[:] = torch.where(kept < 0, -1, edges[kept])
    neighbours[:] = torch.where(kept < 0, -1, candidates[kept])
    return out


@cache
def expected_neighbours() -> NDArray[Any]:
    indptr, indices, nodes, draws, _ = graph()
    rows = (indices[indptr[node] : indptr[node + 1]] for node in nodes)
    kept = np.concatenate([r[np.sort(np.argsort(draws[r], kind="stable")[:FANOUT])] for r in rows])
    return np.pad(kept, (0, BATCH * FANOUT - len(kept)), constant_values=-1)


def check_sample(outputs: Sequence[Sample], _inputs: Sequence[Sample], _work: Work) -> None:
    require(np.array_equal(outputs[0].ravel(), expected_neighbours()), "other neighbours")


ROWS = [
    Row(
        "labor_sample",
        # With one entry along the first axis, the check sees all of the output.
        {"cuda": Case((1, BATCH, FANOUT), 5)},
        on_graph(ours_checked(our_sample)),
        [on_graph(torch_eager(torch_sample)), on_graph(torch_compiled(torch_sample))],
        check_sample,
        out_dtype="int32",
    ),
]
