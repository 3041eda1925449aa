"""Tokens, choices and orders."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import samebits as sb

from ..checks import require
from ..model import Row, Sample, Shape, Work
from ..peers.ours import KEY, ours
from ..peers.pytorch import torch_eager
from ..rows.selection import require_even, rising_weights
from ..rows.tokens import filtered
from ..vary import benchmark_row, dtypes, layouts, lengths, point, shaped, sizes, thread_counts

ITEMS = 2**22
CATEGORICAL = benchmark_row("tokens", "categorical")
CHOICE = benchmark_row("selection", "choice")
PERMUTATION = benchmark_row("selection", "permutation")


def with_filters(top_k: int, top_p: float) -> Row:
    row = filtered(f"categorical/top_k_{top_k}_top_p_{top_p}", top_k, top_p)
    peers = row.peers_named("PyTorch topk" if top_k else "PyTorch sort")
    return replace(row, peers=[peers], least_block=1)


def check_distinct(outputs: Sequence[Sample], _inputs: Sequence[Sample], _work: Work) -> None:
    require(np.unique(outputs[0]).size == outputs[0].size, "an item comes twice")
    require(outputs[0].min() >= 0 and outputs[0].max() < ITEMS, "a draw is out of range")


def check_shuffle(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    (out,), (x,) = outputs, inputs
    order = np.argsort(x[:, 0])
    sources = order[np.searchsorted(x[order, 0], out[:, 0]) % len(x)]
    require(np.array_equal(out, x[sources]), "a row is none of the input's")
    require(not np.array_equal(out, x), "the rows are in their old order")


def draw_rows(rng: np.random.Generator, shape: Shape) -> Sample:
    """No two start alike."""
    return rng.permutation(np.prod(shape)).reshape(shape).astype(float)


EVEN_CHOICE = Row(
    "choice/even",
    {},
    ours(lambda out: sb.choice(KEY, source=ITEMS, out=out)),
    [torch_eager(lambda _, out: out.random_(ITEMS))],
    lambda outputs, *_: require_even(outputs[0], ITEMS),
    out_dtype="int64",
)
EVEN_DISTINCT = replace(
    EVEN_CHOICE,
    name="choice/even_distinct",
    ours=ours(lambda out: sb.choice(KEY, source=ITEMS, replace=False, out=out)),
    peers=[torch_eager(lambda torch, out: torch.randperm(ITEMS, device=out.device)[: len(out)])],
    check=check_distinct,
)
WEIGHTED_DISTINCT = replace(
    EVEN_DISTINCT,
    name="choice/distinct",
    ours=ours(lambda out, w: sb.choice(KEY, weights=w, replace=False, out=out, check=False)),
    peers=[torch_eager(lambda torch, out, w: torch.multinomial(w, len(out), out=out))],
    constants=[rising_weights(ITEMS // 4)],
)
SHUFFLE = Row(
    "shuffle",
    {},
    ours(lambda out, x: sb.shuffle(KEY, x, out=out)),
    [
        torch_eager(
            lambda torch, out, x: torch.index_select(
                x, 0, torch.randperm(len(x), device=x.device), out=out
            )
        )
    ],
    check_shuffle,
    inputs=[draw_rows],
)


def draws(row: Row, *powers: int) -> list[Row]:
    return [shaped(row, {"cpu": (2**power,), "cuda": (2**power,)}) for power in powers]


def choice_among(items: int) -> Row:
    return replace(CHOICE, name=f"choice/{items}_items", constants=[rising_weights(items)])


ROWS = [
    *lengths(CATEGORICAL, 2, 10, 33, 100, 1000, 4097, 32000, 50257, 2**20, fewer=1),
    *(shaped(CATEGORICAL, {"cuda": (rows, 2**17)}) for rows in (1, 16)),
    *sizes(replace(CATEGORICAL, peers=[]), inner=(2**15,), fewer=1),
    *dtypes(CATEGORICAL, length=2**15),
    *layouts(CATEGORICAL, 2**15),
    *lengths(with_filters(5, 1), 10, 100, 1000, 50257, fewer=2),
    *lengths(with_filters(50, 0.9), 100, 1000, 4097, 50257, fewer=2),
    *lengths(with_filters(0, 0.9), 10, 100, 1000, 50257, fewer=2),
    *lengths(with_filters(2000, 1), 50257, fewer=2),
    *(shaped(with_filters(k, 0.9), {"cuda": (1, 2**17)}) for k in (0, 50)),
    *thread_counts(CATEGORICAL, (1, 2**17), (32, 2**15)),
    *(point for items in (4, 1000, 2**20) for point in draws(choice_among(items), 4, 14, 20)),
    *(point(EVEN_CHOICE, "", 0, fewer) for fewer in (12, 0)),
    *draws(EVEN_DISTINCT, 4, 14, 20, 22),
    *draws(WEIGHTED_DISTINCT, 0, 6, 12, 19),
    *draws(PERMUTATION, 0, 6, 10, 13, 16, 18, 20, 22),
    *sizes(replace(PERMUTATION, name="permutation/alone", peers=[]), fewer=2, memory=24),
    *thread_counts(PERMUTATION, (2**15,), (2**20,)),
    *lengths(SHUFFLE, 1, 3, 64, 1001, fewer=2),
]
