"""What should hold for every op: threads, small calls and layouts. A target of "within 2x" is a
ratio of 1/2, and the peer may be our own plain call."""

from dataclasses import replace
from typing import Any

import numpy as np

import samebits as sb

from ..devices import CORES
from ..model import Case, Row
from ..peers.ours import KEY, on_threads, ours
from ..peers.plans import c_plan, kernel_alone
from .samplers import NORMAL, UNIFORM

THREADS = min(8, len(CORES))


def small_call(row: Row) -> Row:
    case = Case((256,), 1 / 2)
    peers = row.peers_named("NumPy", "PyTorch")
    return replace(row, name=f"small_{row.name}", cases={"cpu": case, "cuda": case}, peers=[peers])


def small_plan(row: Row) -> Row:
    cases = dict.fromkeys(("cpu", "cuda"), Case((256, 256), 1 / 3))
    return Row(f"plan_{row.name}", cases, c_plan(row.name), [kernel_alone(row.name)], row.check)


def dense(out: Any) -> Any:
    return sb.normal(KEY, out=out)


def shard(out: Any) -> Any:
    """Rows of 256 that start and end inside a block of the generator."""
    return sb.normal(KEY, (len(out), 1001), at=np.s_[:, 301:557], out=out)


ROWS = [
    Row(
        "threads",
        {"cpu": Case((2**24,), 0.75 * THREADS)} if THREADS > 1 else {},
        on_threads(NORMAL.ours[0], THREADS),
        [ours(dense, "samebits, 1 thread")],
        NORMAL.check,
    ),
    small_call(UNIFORM),
    small_call(NORMAL),
    small_plan(UNIFORM),
    small_plan(NORMAL),
    Row(
        "transposed",
        {"cpu": Case((2**12, 2**12), 1 / 1.5), "cuda": Case((2**14, 2**14), 1 / 1.5)},
        ours(lambda out: dense(out.T)),
        [ours(dense, "samebits, dense")],
        NORMAL.check,
    ),
    Row(
        "shard",
        {"cpu": Case((2**16, 256), 1 / 1.5), "cuda": Case((2**20, 256), 1 / 1.5)},
        ours(shard),
        [ours(dense, "samebits, dense")],
        NORMAL.check,
    ),
]
