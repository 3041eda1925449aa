"""Matrix products in float32. A row's size is k, then the result's shape."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import samebits as sb

from ..checks import require_close
from ..devices import CORES, threads
from ..model import Call, Case, Contender, Function, Row, Sample, Shape, Work
from ..peers.pytorch import as_tensor

TENSOR_CORES = "bfloat16 tensor cores"
TOKENS, WIDTH, CLASSES, HEADS, LENGTH = 8 * 512, 768, 50257, 8 * 12, 512


@contextmanager
def all_on(cores: int) -> Iterator[None]:
    torch = import_module("torch")
    with threads(cores), import_module("threadpoolctl").threadpool_limits(cores):
        torch.set_num_threads(cores)
        yield
        torch.set_num_threads(1)
    time.sleep(0.2 * (cores > 1))  # A BLAS's threads spin for a while, and would slow the next one.


def prepare(
    multiply: Function, terms: int, layout: str, cores: int, dtype: str, work: Work
) -> Call:
    """`layout` has a letter for each factor: n where it lies by rows, and t where by columns."""
    torch, out = import_module("torch"), as_tensor(work.out)
    out = out.to(getattr(torch, dtype))
    *batch, rows, columns = out.shape
    a, b = (
        out.new_empty(*batch, *size) if letter == "n" else out.new_empty(*batch, *size[::-1]).mT
        for letter, size in zip(layout, [(rows, terms), (terms, columns)], strict=True)
    )
    for seed, factor in enumerate((a, b)):
        sb.normal(sb.key(seed), out=factor)
    corners = out[..., -4:, -4:], a[..., -4:, :], b[..., -4:]
    tensors = [x.numpy() if x.is_cpu and multiply is not with_torch else x for x in (a, b, out)]

    def run() -> Any:
        multiply(*tensors)
        return corners

    if work.device.kind == "cpu":
        return Call(run, work.device.wait, partial(all_on, cores))
    torch.backends.cuda.matmul.allow_tf32 = False
    return Call(run, work.device.wait)


def with_torch(a: Any, b: Any, out: Any) -> None:
    import_module("torch").matmul(a, b, out=out)


def with_numpy(a: Any, b: Any, out: Any) -> None:
    import_module("numpy").matmul(a, b, out=out)


def with_ours(a: Any, b: Any, out: Any) -> None:
    sb.matmul(a, b, out=out)


def check(outputs: Sequence[Sample], _inputs: Sequence[Sample], _work: Work) -> None:
    require_close("product", outputs[0], outputs[1] @ outputs[2], 2**-7)  # as bfloat16 allows


def row(name: str, size: Shape, layout: str, targets: dict[str, float], cores: int = 1) -> Row:
    def contender(
        name: str, multiply: Function, *devices: str, dtype: str = "float32"
    ) -> Contender:
        return Contender(name, partial(prepare, multiply, size[0], layout, cores, dtype), devices)

    peers = [
        contender("cuBLAS", with_torch, "cuda"),
        contender(TENSOR_CORES, with_torch, "cuda", dtype="bfloat16"),
        contender("PyTorch", with_torch, "cpu"),
        contender("NumPy", with_numpy, "cpu"),
    ]
    return Row(
        f"matmul_{name}",
        {kind: Case(size, ratio, ignoring=(TENSOR_CORES,)) for kind, ratio in targets.items()},
        [contender("samebits", with_ours, "cpu", "cuda")],
        [peers],
        check,
        out_axes=slice(1, None),
    )


def both_passes(
    name: str, batch: Shape, rows: int, terms: int, columns: int, layout: str
) -> list[Row]:
    """A product whose left factor lies by rows, and the two that give its gradients."""
    on_gpu, turned = {"cuda": 0.85}, {"n": "t", "t": "n"}[layout]
    sides = (terms, columns) if layout == "n" else (columns, terms)
    return [
        row(name, (terms, *batch, rows, columns), "n" + layout, on_gpu),
        row(f"{name}_grad_a", (columns, *batch, rows, terms), "n" + turned, on_gpu),
        row(f"{name}_grad_b", (rows, *batch, *sides), "tn", on_gpu),
    ]


ROWS = [
    *(row(f"{n}", (n, n, n), "nn", {"cpu": 0.8}) for n in (256, 512)),
    *(row(f"{n}", (n, n, n), "nn", {"cpu": 0.8, "cuda": 0.85}) for n in (1024, 2048)),
    *(row(f"{n}", (n, n, n), "nn", {"cuda": 0.85}) for n in (4096, 8192)),
    *(
        row(f"{n}_all_cores", (n, n, n), "nn", {"cpu": 0.8}, len(CORES))
        for n in (256, 512, 1024, 2048)
    ),
    *both_passes("gpt2_qkv", (), TOKENS, WIDTH, 3 * WIDTH, "n"),
    *both_passes("gpt2_mix", (), TOKENS, WIDTH, WIDTH, "n"),
    *both_passes("gpt2_up", (), TOKENS, WIDTH, 4 * WIDTH, "n"),
    *both_passes("gpt2_down", (), TOKENS, 4 * WIDTH, WIDTH, "n"),
    *both_passes("gpt2_logits", (), TOKENS, WIDTH, CLASSES, "t"),
    *both_passes("gpt2_scores", (HEADS,), LENGTH, 64, LENGTH, "t"),
    row("one_token", (WIDTH, 1, CLASSES), "nt", {"cpu": 0.5, "cuda": 0.5}),
    row("eight_tokens", (WIDTH, 8, CLASSES), "nt", {"cpu": 0.5, "cuda": 0.5}),
]
