"""Runs the trials of some ops, and tabulates them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

from .devices import Device
from .markdown import row
from .trial import Result, Trial, run, trials_of

FITS = ("chi-square", "tails")
TABLES = ("neighbours", "seeds", "streams", "split", "fold_in")
HEADINGS = ("op", "cases", "draws", *FITS, *TABLES, "result")
DEEP_OPS = ("normal", "uniform")
DEEP_FACTOR = 100


def plan(ops: list[str], draws: int, deep: bool) -> list[list[Trial]]:
    """The trials of each row. The longest come last, so that a run cut short has the rest."""
    rows = [trials_of(op, draws) for op in ops]
    firsts = [trials[0] for trials in rows if deep and trials[0].case.op in DEEP_OPS]
    return rows + [[replace(first, draws=draws * DEEP_FACTOR, pairs=draws)] for first in firsts]


def lowest(results: list[Result], test: str) -> str:
    found = [p for r in results for name, p in r.p_values.items() if name.startswith(test)]
    return f"{min(found):.2g}" if found else ""


def survey(rows: list[list[Trial]], device: Device, seed: int) -> Iterator[tuple[str, bool]]:
    """Yields the lines of a report as they are known, each with whether it is free of failures."""
    start, tests = time.monotonic(), 0
    yield row(*HEADINGS) + "\n" + row(*["---"] * len(HEADINGS)), True
    pool = ThreadPoolExecutor(device.workers)
    try:
        done = pool.map(lambda trial: run(trial, device, seed), [t for ts in rows for t in ts])
        for trials in rows:
            results = list(islice(done, len(trials)))
            tests += sum(len(result.p_values) for result in results)
            failed = [f"{r.trial.case}: {', '.join(r.failures())}" for r in results if r.failures()]
            verdict = "FAILED " + "; ".join(failed) if failed else "passed"
            size = (len(trials), f"{sum(trial.draws for trial in trials):.1e}")
            p_values = (lowest(results, test) for test in FITS + TABLES)
            yield row(f"`{trials[0].case.op}`", *size, *p_values, verdict), not failed
    finally:
        pool.shutdown(cancel_futures=True)
    seconds = time.monotonic() - start
    yield f"\n{tests} p-values from seed {seed}, in {seconds:.0f} s on {device.description}.", True
