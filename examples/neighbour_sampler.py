"""A multi-layer neighbour sampler for a graph neural network, on a random graph.

It shows how many fewer nodes' features LABOR fetches than independent sampling, and how moving r
from batch to batch raises the hit rate of a feature cache.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import samebits as sb

Ids = NDArray[np.int64]

FANOUTS = (10, 5, 5)
MEAN_DEGREE = 100
CACHE_SHARE = 0.5  # of the graph's nodes
PERIODS = (1, 4, 32)  # batches that r takes to go from 0 to 1


@dataclass(frozen=True)
class Graph:
    indptr: Ids
    indices: Ids
    edge_ids: Ids

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1


def random_graph(key: sb.Key, nodes: int) -> Graph:
    degrees = sb.geometric(key.fold_in("degrees"), nodes, p=1 / MEAN_DEGREE)
    indptr = np.concatenate([[0], np.cumsum(degrees)])
    edges = int(indptr[-1])
    return Graph(indptr, sb.randint(key.fold_in("neighbours"), edges, high=nodes), np.arange(edges))


def union(graph: Graph, nodes: Ids, others: Ids) -> Ids:
    marked = np.zeros(graph.nodes, bool)
    marked[nodes] = marked[others] = True
    return np.flatnonzero(marked)


def labor_nodes(graph: Graph, batch: Ids, step: int, period: int = 1) -> Ids:
    """The nodes whose features a batch needs. A layer's seed gives way to its next in `period`."""
    seed, progress = divmod(step, period)
    nodes = batch
    for layer, fanout in enumerate(FANOUTS):
        seeds = [layer << 32 | each for each in (seed, seed + 1)]
        _, neighbours, _ = sb.labor_sample(
            graph.indptr, graph.indices, nodes, fanout, seeds[0], seeds[1], progress / period
        )
        nodes = union(graph, nodes, neighbours)
    return nodes


def independent_nodes(graph: Graph, batch: Ids, step: int) -> Ids:
    """The same where each edge has a draw of its own: it is sampled by its own id."""
    nodes = batch
    for layer, fanout in enumerate(FANOUTS):
        seed = layer << 32 | step
        _, edges, _ = sb.labor_sample(graph.indptr, graph.edge_ids, nodes, fanout, seed)
        nodes = union(graph, nodes, graph.indices[edges])
    return nodes


def hit_rate(graph: Graph, fetches: Iterator[Ids]) -> float:
    """Of a cache that keeps the most recently used nodes, and starts empty."""
    last_use = np.full(graph.nodes, -1)
    hits = total = 0
    for step, nodes in enumerate(fetches):
        hits += int((last_use[nodes] >= 0).sum())
        total += len(nodes)
        last_use[nodes] = step
        last_use[np.argsort(last_use, kind="stable")[: -int(CACHE_SHARE * graph.nodes)]] = -1
    return hits / total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--steps", type=int, default=32)
    options = parser.parse_args()
    key = sb.key(42)
    graph = random_graph(key, options.nodes)
    batches = sb.randint(key.fold_in("batches"), (options.steps, options.batch), high=graph.nodes)

    apart = np.mean([len(independent_nodes(graph, b, step)) for step, b in enumerate(batches)])
    shared = np.mean([len(labor_nodes(graph, b, step)) for step, b in enumerate(batches)])
    print(f"Nodes fetched for a batch of {options.batch}, with fanouts {FANOUTS}:")
    print(f"  independent {apart:8.0f}")
    print(f"  LABOR       {shared:8.0f}, {1 - shared / apart:.0%} fewer")
    print(f"A cache of {CACHE_SHARE:.0%} of the nodes, by the batches that r takes to reach 1:")
    for period in PERIODS:
        fetches = (labor_nodes(graph, b, step, period) for step, b in enumerate(batches))
        print(f"  {period:3} {hit_rate(graph, fetches):4.0%} hits")


if __name__ == "__main__":
    main()
