"""Token sampling."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import require, require_frequency
from ..model import Call, Case, Contender, Row, Sample, Work
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_compiled, torch_eager

CLASSES, TOP_K, TOP_P = 131072, 50, 0.9


def check(
    top_k: int, top_p: float, outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work
) -> None:
    """The mass of the kept tokens that are likelier than the drawn one is uniform, once it is
    spread over that token's own."""
    tokens, logits = outputs[0].astype(int)[:, None], inputs[0]
    require(np.all((tokens >= 0) & (tokens < logits.shape[1])), "a token is out of range")
    probs = special.softmax(-np.sort(-logits)[:, : top_k or None], -1)
    kept = np.where(probs.cumsum(-1) - probs < top_p + 1e-5, probs, 0)
    places = (logits > np.take_along_axis(logits, tokens, -1)).sum(-1)
    require(np.all(places < np.count_nonzero(kept, -1)), "a token is one that the filters drop")
    drawn = np.arange(len(tokens)), places
    spread = np.random.default_rng(1).random(len(tokens)) * kept[drawn]
    ranks = (kept.cumsum(-1)[drawn] - spread) / kept.sum(-1)
    require_frequency(np.sort(ranks), np.linspace(0, 1, len(ranks)), len(ranks))


def torch_multinomial(torch: Any, _out: Any, logits: Any) -> Any:
    return torch.multinomial(logits.softmax(-1), 1)[:, 0]


def torch_race(torch: Any, _out: Any, logits: Any) -> Any:
    """What inference servers use, since multinomial waits for the device."""
    return (logits.softmax(-1) / torch.empty_like(logits).exponential_()).argmax(-1)


def torch_gumbel(torch: Any, _out: Any, logits: Any) -> Any:
    return (logits - (-torch.rand_like(logits).log()).log()).argmax(-1)


def torch_nucleus(torch: Any, top_p: float, best: Any, tokens: Any) -> Any:
    if top_p < 1:
        probs = best.softmax(-1)
        best = best.masked_fill(probs.cumsum(-1) - probs >= top_p, -np.inf)
    return tokens.gather(-1, torch_race(torch, None, best)[:, None])[:, 0]


def torch_sort(top_k: int, top_p: float, torch: Any, _out: Any, logits: Any) -> Any:
    best, tokens = logits.sort(-1, descending=True)
    return torch_nucleus(torch, top_p, best[:, : top_k or None], tokens)


def torch_topk(top_k: int, top_p: float, torch: Any, _out: Any, logits: Any) -> Any:
    return torch_nucleus(torch, top_p, *logits.topk(top_k or logits.shape[1]))


def flashinfer(function: str, *filters: float) -> list[Contender]:
    def prepare(work: Work) -> Call:
        sample = getattr(import_module("flashinfer.sampling"), function)
        return Call(partial(sample, *work.inputs, *filters), work.device.wait)

    return [Contender("FlashInfer", prepare, ("cuda",))]


def our_tokens(out: Any, logits: Any, **keywords: Any) -> Any:
    return sb.categorical(KEY, logits, out=out, **keywords)


CATEGORICAL = Row(
    "categorical",
    {"cpu": Case((32, CLASSES), 15), "cuda": Case((256, CLASSES), 1.25)},
    ours_checked(our_tokens),
    [
        torch_eager(torch_multinomial),
        torch_eager(torch_race, "PyTorch, exponential race"),
        torch_compiled(torch_race),
        torch_compiled(torch_gumbel, "torch.compile, Gumbel"),
        jax_random(lambda jax, key, _, logits: jax.random.categorical(key, logits)),
        flashinfer("sampling_from_logits"),
    ],
    partial(check, 0, 1),
    inputs=[lambda rng, shape: rng.normal(0, 3, shape)],
    out_dtype="int64",
    out_axes=np.s_[:1],
    least_block=64,
)


def filtered(name: str, top_k: int, top_p: float) -> Row:
    return replace(
        CATEGORICAL,
        name=name,
        cases={"cuda": Case((256, CLASSES), 2)},
        ours=ours_checked(partial(our_tokens, top_k=top_k, top_p=top_p)),
        peers=[
            torch_eager(partial(torch_sort, top_k, top_p), "PyTorch sort"),
            torch_eager(partial(torch_topk, top_k, top_p), "PyTorch topk"),
            flashinfer("top_k_top_p_sampling_from_logits", top_k, top_p),
        ],
        check=partial(check, top_k, top_p),
    )


FILTERED = filtered("categorical_filtered", TOP_K, TOP_P)
ROWS = [
    CATEGORICAL,
    FILTERED,
    replace(
        FILTERED,
        name="categorical_filtered_sort",
        cases={"cuda": Case((256, CLASSES), 3)},
        peers=[FILTERED.peers_named("PyTorch sort")],
    ),
]
