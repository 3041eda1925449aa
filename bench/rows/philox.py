"""Our CPU samplers against MKL's with the same generator. MKL uses its fastest code only on Intel's
processors, so the target is meant for those."""

from dataclasses import replace

from ..model import Case, Row
from ..vary import benchmark_row


def against_mkl_philox(family: str, name: str) -> Row:
    row = benchmark_row(family, name)
    cases = {"cpu": Case(row.cases["cpu"].shape, 1.1)}
    peers = [row.peers_named("MKL Philox")]
    return replace(row, name=f"{name}_mkl_philox", cases=cases, peers=peers)


ROWS = [
    against_mkl_philox("samplers", "uniform"),
    against_mkl_philox("samplers", "normal"),
    against_mkl_philox("counts", "poisson"),
]
