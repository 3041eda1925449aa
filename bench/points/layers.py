"""The ops of a training step, in both passes where they have two. Each is written once in PyTorch,
which is the peer, and in float64 the reference. Beside a peer, our call allocates as it does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import samebits as sb

from ..checks import ROUNDING, require_close
from ..devices import to_host
from ..inputs import draw_fractions, draw_labels, draw_normal
from ..model import Call, Contender, Function, Row, Sample, Shape, Work
from ..peers.ours import ours_in_torch
from ..peers.pytorch import torch_eager
from ..rows.tokens import CATEGORICAL, our_tokens
from ..vary import LAYOUTS, benchmark_row, dtypes, lengths, point, shaped

VOCABULARY = 1000  # rows of an embedding


def check(
    formula: Function,
    sums: Sequence[int],
    outputs: Sequence[Sample],
    inputs: Sequence[Sample],
    work: Work,
) -> None:
    torch, repeats = import_module("torch"), len(work.inputs[0]) / len(inputs[0])
    tensors = map(torch.tensor, [*inputs, *map(to_host, work.inputs[len(inputs) :])])
    results = formula(torch, *tensors)
    for i, expected in enumerate(results if isinstance(results, tuple) else (results,)):
        expected = to_host(expected) * (repeats if i in sums else 1)
        require_close(f"result {i}", outputs[i], expected, 4 * ROUNDING.get(work.dtype, 1e-4))


def op(
    name: str, own: Function, formula: Function, *inputs: Function, sums: Sequence[int] = ()
) -> Row:
    """`own` takes samebits.torch first, and `formula` torch. `sums` numbers the results that add
    up all rows; a row has either only those, or only results with an entry for each row."""
    return Row(
        name,
        {},
        ours_in_torch(lambda sbt, _, *tensors: own(sbt, *tensors)),
        [torch_eager(lambda torch, _, *tensors: formula(torch, *tensors))],
        partial(check, formula, sums),
        inputs=inputs or [draw_normal],
        out_axes=np.s_[1:] if sums else np.s_[:],
    )


def with_gradients(forward: Function, module: Any, arriving: Any, x: Any, *others: Any) -> Any:
    """Weights get gradients too, but only that of x is checked."""
    x = x.detach().requires_grad_()
    weights = [each.to(x.dtype).requires_grad_() for each in others if each.ndim == 1]
    y = forward(module, x, *weights)
    return y, import_module("torch").autograd.grad(y, [x, *weights], arriving)[0]


def both_passes(name: str, own: Function, formula: Function) -> Row:
    passes = (partial(with_gradients, forward) for forward in (own, formula))
    return op(name, *passes, draw_normal, draw_normal)


def tenfold(row: Row, *inner: int, memory: int = 0) -> Iterator[Row]:
    """Two sizes out of cache. The first has about 2^23 elements on a CPU, and 2^25 on a GPU."""
    for times in 1, 10:
        rows = times * math.ceil(2**23 / math.prod(inner))
        shapes = {"cpu": (rows, *inner), "cuda": (4 * rows, *inner)}
        yield shaped(row, shapes, "growth", memory, peers=[])


def into(row: Row, passes: Function) -> Row:
    """`passes` takes samebits.torch, a tensor for each of two results, and the inputs. Large
    results that are new in each call would time a CPU's page faults."""

    def prepare(work: Work) -> Call:
        spare = work.device.zeros(work.inputs[0].shape, work.dtype)
        return ours_in_torch(passes)[0].prepare(replace(work, inputs=[spare, *work.inputs]))

    return replace(row, ours=[Contender("samebits.torch", prepare)])


def softmax_into(sbt: Any, y: Any, grad: Any, arriving: Any, x: Any) -> Any:
    return sbt.softmax(x, out=y), sbt.softmax_backward(arriving, y, out=grad)


def gelu_into(sbt: Any, y: Any, grad: Any, arriving: Any, x: Any) -> Any:
    sbt.elementwise(x, "gelu", out=y)
    return y, sbt.elementwise_backward(arriving, x, "gelu", out=grad)


def layer_norm_into(sbt: Any, y: Any, grad: Any, arriving: Any, x: Any, *weights: Any) -> Any:
    _, *saved = sb.layer_norm(x, *weights, out=y, _saved=True)
    sbt.layer_norm_weight_backward(arriving, x, *saved, bias=True)
    return y, sbt.layer_norm_backward(arriving, x, *saved, weights[0], out=grad)


def batch_norm_into(sbt: Any, y: Any, grad: Any, arriving: Any, x: Any) -> Any:
    y, *saved = sbt.batch_norm(x, out=y)
    return y, sbt.batch_norm_backward(arriving, x, *saved, out=grad)[0]


def logprobs_into(sbt: Any, _: Any, grad: Any, x: Any, tokens: Any) -> Any:
    y, saved = sb.token_logprobs(x, tokens, check=False, _saved=True)
    return y, sbt.token_logprobs_backward(x, saved, tokens, 1, out=grad, check=False)


def nll_loss_into(sbt: Any, _: Any, grad: Any, x: Any, labels: Any) -> Any:
    return sbt.nll_loss(x, labels, reduction="none", grad=True, grad_out=grad, check=False)


def total(axis: int) -> Row:
    own, formula = lambda sbt, x: sbt.sum(x, axis), lambda _, x: x.sum(axis)
    made = op(f"sum/axis_{axis}", own, formula, draw_fractions, sums=() if axis else (0,))
    return replace(made, out_axes=np.s_[:1]) if axis else made


def softmax(log: bool) -> Row:
    return both_passes(
        "softmax/log" if log else "softmax",
        lambda sbt, x: sbt.softmax(x, log=log),
        lambda _, x: x.log_softmax(-1) if log else x.softmax(-1),
    )


def layer_norm(length: int) -> Row:
    row = both_passes(
        "layer_norm",
        lambda sbt, *tensors: sbt.layer_norm(*tensors),
        lambda torch, x, *weights: torch.layer_norm(x, (length,), *weights),
    )
    return replace(row, constants=[np.linspace(1, 2, length, dtype=np.float32)] * 2)


def activation(name: str) -> Row:
    return both_passes(
        f"elementwise/{name}",
        lambda sbt, x: sbt.elementwise(x, name),
        lambda torch, x: getattr(torch.nn.functional, name)(x),
    )


def torch_batch_norm(torch: Any, x: Any) -> Any:
    return torch.nn.functional.batch_norm(x, None, None, training=True)


def product(width: int) -> Row:
    """Tensor cores round in their own ways, so the peer too multiplies 16 bits in float32."""

    def formula(torch: Any, x: Any, weight: Any) -> Any:
        wide = torch.promote_types(x.dtype, torch.float32)
        return (x.to(wide) @ weight.to(wide).T).to(x.dtype)

    weight = np.random.default_rng(1).standard_normal((width, width), np.float32)
    row = op("matmul", lambda sbt, x, w: sbt.matmul(x, w.T, dtype=x.dtype), formula)
    return replace(row, constants=[weight])


def picked(logs: Any, labels: Any) -> Any:
    return logs.gather(-1, labels.long()[:, None])[:, 0]


def of_labels(name: str, own: Function, formula: Function) -> Row:
    def run(forward: Function, module: Any, x: Any, labels: Any) -> Any:
        arriving = x.new_ones(len(x))
        return with_gradients(lambda *first: forward(*first, labels), module, arriving, x)

    return op(name, partial(run, own), partial(run, formula), draw_normal, draw_labels)


def draw_tokens(rng: np.random.Generator, shape: Shape) -> Any:
    return rng.integers(VOCABULARY, size=shape[0])


BATCH_NORM = op(
    "batch_norm",
    lambda sbt, *tensors: batch_norm_into(sbt, None, None, *tensors),
    partial(with_gradients, torch_batch_norm),
    draw_normal,
    draw_normal,
)
ATTENTION = op("matmul/batched", lambda sbt, x: sbt.matmul(x, x.mT), lambda _, x: x @ x.mT)
ADAM = replace(benchmark_row("arithmetic", "exact_adamw"), name="adam_step")
SCATTER_ADD = op(
    "scatter_add",
    lambda sbt, x, tokens: sbt.scatter_add(x, tokens, (VOCABULARY, x.shape[1])),
    lambda _, x, tokens: x.new_zeros(VOCABULARY, x.shape[1]).index_add_(0, tokens.long(), x),
    draw_fractions,
    draw_tokens,
    sums=(0,),
)
TOKEN_LOGPROBS = of_labels(
    "token_logprobs",
    lambda sbt, x, tokens: sbt.token_logprobs(x, tokens, check=False),
    lambda _, x, tokens: picked(x.log_softmax(-1), tokens),
)
NLL_LOSS = of_labels(
    "nll_loss",
    lambda sbt, x, labels: sbt.nll_loss(x, labels, reduction="none", check=False),
    lambda torch, x, y: torch.nn.functional.nll_loss(x, y.long(), reduction="none"),
)
GUMBEL_MAX = replace(
    CATEGORICAL,
    name="categorical/version_2",
    ours=our_tokens(version=2),
    peers=[CATEGORICAL.peers_named("PyTorch, exp")],
    least_block=1,
)

ROWS = [
    *(shaped(product(4096), {"cpu": (n, 4096), "cuda": (n, 4096)}, f"{n}_rows") for n in (1, 16)),
    point(product(1001), "", 1001, fewer=3),
    point(product(768), "transposed", 768, fewer=3, layout=LAYOUTS["transposed"]),
    *(point(product(768), "", 768, fewer=3, dtype=each) for each in ("bfloat16", "float64")),
    shaped(ATTENTION, {"cpu": (16, 197, 64), "cuda": (768, 197, 64)}),
    *tenfold(into(product(64), lambda sbt, y, _, x, w: sbt.matmul(x, w.T, out=y)), 64),
    *lengths(total(0), 10, 1024),
    *lengths(total(1), 10, 50257),
    point(total(1), dtype="bfloat16"),
    *tenfold(total(0), 1024, memory=128),
    *lengths(softmax(False), 10, 197),
    point(softmax(False), "", 2048, dtype="bfloat16"),
    point(softmax(True), "", 32000),
    *tenfold(into(softmax(False), softmax_into), 1024),
    point(layer_norm(96), "", 96),
    point(layer_norm(5120), "", 5120, dtype="bfloat16"),
    *tenfold(into(layer_norm(1024), layer_norm_into), 1024, memory=512),
    shaped(BATCH_NORM, {"cpu": (8, 64, 3136), "cuda": (256, 64, 3136)}),
    shaped(BATCH_NORM, {"cpu": (32, 512, 49), "cuda": (1024, 512, 49)}),
    *tenfold(into(BATCH_NORM, batch_norm_into), 64, 784, memory=2048),
    point(activation("gelu")),
    point(activation("silu"), dtype="bfloat16"),
    *tenfold(into(activation("gelu"), gelu_into), 1024),
    *dtypes(ADAM, "float32", "bfloat16"),
    *tenfold(ADAM, 1024),
    point(SCATTER_ADD, "", 768, fewer=1),
    *tenfold(SCATTER_ADD, 256, memory=64),
    point(TOKEN_LOGPROBS, "", 32000),
    point(TOKEN_LOGPROBS, "", 151936, dtype="bfloat16"),
    *tenfold(into(TOKEN_LOGPROBS, logprobs_into), 32000, memory=64),
    point(NLL_LOSS, "", 10, fewer=4),
    point(NLL_LOSS, "", 1000),
    *tenfold(into(NLL_LOSS, nll_loss_into), 1000, memory=32),
    point(GUMBEL_MAX, "", 151936, dtype="bfloat16"),
]
