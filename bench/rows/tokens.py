"""Token sampling. A row's shape is that of its tokens; each is drawn from CLASSES logits."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import require, require_frequency
from ..model import Call, Case, Contender, Row, Sample, Shape, Work
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

CLASSES, TOP_K, TOP_P = 131072, 50, 0.9


def draw_logits(rng: np.random.Generator, shape: Shape) -> Sample:
    return rng.normal(0, 3, (*shape, CLASSES))


def check(
    top_k: int, top_p: float, outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work
) -> None:
    """The mass of the kept tokens that are likelier than the drawn one is nearly uniform."""
    ranks: list[float] = []
    for token, logits in zip(outputs[0].astype(int), inputs[0], strict=True):
        require(0 <= token < CLASSES, "a token is out of range")
        probs = special.softmax(-np.sort(-logits)[:top_k])
        kept = probs[probs.cumsum() - probs < top_p + 1e-5]
        place = (logits > logits[token]).sum()
        require(place < len(kept), "a token is one that the filters drop")
        ranks.append(
            (kept[:place].sum() + np.random.default_rng(len(ranks)).random() * kept[place])
            / kept.sum()
        )
    require_frequency(np.sort(ranks), np.linspace(0, 1, len(ranks)), len(ranks))


def torch_multinomial(torch: Any, _out: Any, logits: Any) -> Any:
    return torch.multinomial(logits.softmax(-1), 1)[:, 0]


def torch_race(torch: Any, _out: Any, logits: Any) -> Any:
    """What inference servers use, since multinomial waits for the device."""
    return (logits.softmax(-1) / torch.empty_like(logits).exponential_()).argmax(-1)


def torch_gumbel(torch: Any, _out: Any, logits: Any) -> Any:
    return (logits - (-torch.rand_like(logits).log()).log()).argmax(-1)


def torch_nucleus(torch: Any, best: Any, tokens: Any) -> Any:
    probs = best.softmax(-1)
    kept = best.masked_fill(probs.cumsum(-1) - probs >= TOP_P, -np.inf)
    return tokens.gather(-1, torch_race(torch, None, kept)[:, None])[:, 0]


def torch_sort(torch: Any, _out: Any, logits: Any) -> Any:
    best, tokens = logits.sort(-1, descending=True)
    return torch_nucleus(torch, best[:, :TOP_K], tokens)


def torch_topk(torch: Any, _out: Any, logits: Any) -> Any:
    return torch_nucleus(torch, *logits.topk(TOP_K))


def flashinfer(function: str, *filters: float) -> list[Contender]:
    def prepare(work: Work) -> Call:
        sample = getattr(import_module("flashinfer.sampling"), function)
        return Call(partial(sample, *work.inputs, *filters), work.device.wait)

    return [Contender("FlashInfer", prepare, ("cuda",))]


def renamed(contenders: list[Contender], name: str) -> list[Contender]:
    return [Contender(name, contender.prepare) for contender in contenders]


def our_tokens(out: Any, logits: Any, **keywords: Any) -> Any:
    return sb.categorical(KEY, logits, out=out, **keywords)


def filtered_row(name: str, case: Case) -> Row:
    return Row(
        name,
        {"cuda": case},
        ours_checked(partial(our_tokens, top_k=TOP_K, top_p=TOP_P)),
        [
            renamed(torch_eager(torch_sort), "PyTorch sort"),
            renamed(torch_eager(torch_topk), "PyTorch topk"),
            flashinfer("top_k_top_p_sampling_from_logits", TOP_K, TOP_P),
        ],
        partial(check, TOP_K, TOP_P),
        inputs=[draw_logits],
        out_dtype="int64",
    )


ROWS = [
    Row(
        "categorical",
        {"cpu": Case((32,), 10), "cuda": Case((256,), 2)},
        ours_checked(our_tokens),
        [
            torch_eager(torch_multinomial),
            renamed(torch_eager(torch_race), "PyTorch, exponential race"),
            torch_compiled(torch_race),
            torch_compiled(torch_gumbel, "torch.compile, Gumbel"),
            jax_random(lambda jax, key, _, logits: jax.random.categorical(key, logits)),
            flashinfer("sampling_from_logits"),
        ],
        partial(check, CLASSES, 1),
        inputs=[draw_logits],
        out_dtype="int64",
    ),
    filtered_row("categorical_filtered", Case((256,), 3, against=("PyTorch sort",))),
    # The same work, against FlashInfer or whichever peer is fastest.
    filtered_row("categorical_filtered_best", Case((256,), 1)),
]
