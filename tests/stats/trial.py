"""Streams a case's draws through the tests, a chunk at a time."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import samebits as sb

from . import verdicts
from .bins import bins_for
from .cases import CASES, Case
from .devices import Device
from .laws import Array

LESSER_SHARE = 10


@dataclass(frozen=True)
class Trial:
    case: Case
    draws: int
    pairs: int  # For each table.
    across_keys: bool


@dataclass(frozen=True)
class Result:
    trial: Trial
    p_values: dict[str, float]

    def failures(self) -> list[str]:
        return [test for test, p in self.p_values.items() if not p >= verdicts.THRESHOLD]


def trials_of(op: str, draws: int) -> list[Trial]:
    first, *others = CASES[op]
    fewer = draws // LESSER_SHARE
    return [Trial(first, draws, fewer, True), *(Trial(c, fewer, fewer, False) for c in others)]


def chunks(case: Case, key: Any, draws: int, device: Device) -> Iterator[Any]:
    """Consecutive parts of one tensor."""
    rows = {name: np.array(v) for name, v in case.params.items() if isinstance(v, tuple)}
    shared = {name: rows.pop(name) for name in case.shared}
    shared = {name: device.tensor(row, row.shape) for name, row in shared.items()}
    width = max(map(len, rows.values()), default=1)
    columns = (width,) if width > 1 else ()
    for start in range(0, draws, device.chunk):
        stop = min(start + device.chunk, draws)
        part = (stop - start, *columns)
        params = (
            case.params | shared | {name: device.tensor(row, part) for name, row in rows.items()}
        )
        if case.of_keys:
            keys = sb.fold_in(key, device.tensor(np.arange(start, stop), part[:1]))
            yield device.widen(case.of_keys(sb.ops[case.op], keys, **params))
            continue
        kept = () if case.reduces else columns
        out = device.empty((stop - start, *kept), case.dtype)
        sb.ops[case.op](key, shape=(draws, *kept), at=np.s_[start:stop], out=out, **params)
        values = device.widen(out[:, case.column] if kept else out)
        yield device.widen(case.view.apply(values)) if case.view else values


def related_keys(seed: int, stream: int) -> dict[str, tuple[Any, Any]]:
    key = sb.key(seed, stream)
    children = key.split(2)
    return {
        "seeds": (key, sb.key(seed + 1, stream)),
        "streams": (key, sb.key(seed, stream + 1)),
        "split": (children[0], children[1]),
        "split, parent": (key, children[0]),
        "fold_in": (key.fold_in(0), key.fold_in(1)),
        "fold_in, parent": (key, key.fold_in(0)),
    }


def judge_pairs(pairs: Iterable[tuple[Any, Any]], edges: Array, device: Device) -> float:
    cells = sum(device.table(first, second, edges) for first, second in pairs)
    return verdicts.independence(np.reshape(cells, (len(edges) + 1, -1)))


def run(trial: Trial, device: Device, seed: int = 0) -> Result:
    case, stream = trial.case, zlib.crc32(str(trial.case).encode())
    key = sb.key(seed, stream)
    bins = bins_for(case.law, "int64" if case.view else case.dtype, trial.draws)
    counts = np.zeros(len(bins.edges) + 1, np.int64)
    for draws in chunks(case, key, trial.draws, device):
        counts += device.histogram(draws, bins.edges)
    p_values = {"tails": verdicts.tails(counts, bins)}
    if (fit := verdicts.chi_square(counts, bins)) is not None:
        p_values["chi-square"] = fit

    def paired(source: Any) -> Iterator[Any]:
        return chunks(case, source, trial.pairs, device)

    edges = bins.class_edges()
    if edges.size:
        # Neighbours may share a Philox block, and elements 4 apart have consecutive counters.
        for lag in (1, 4) if trial.across_keys else (1,):
            neighbours = ((x[:-lag], x[lag:]) for x in paired(key) if len(x) > lag)
            p_values[f"neighbours, lag {lag}"] = judge_pairs(neighbours, edges, device)
    if trial.across_keys:
        for name, (one, other) in related_keys(seed, stream).items():
            pairs = zip(paired(one), paired(other), strict=True)
            p_values[name] = judge_pairs(pairs, edges, device)
    return Result(trial, p_values)
