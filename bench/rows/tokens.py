"""Token sampling, and the log-probabilities of given tokens."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

import samebits as sb

from ..checks import require, require_close, require_frequency
from ..inputs import draw_labels
from ..model import Call, Case, Contender, Function, Row, Sample, Work
from ..peers.jax import jax_random
from ..peers.ours import KEY, ours_checked
from ..peers.pytorch import torch_compiled, torch_eager
from .training import both_passes

CLASSES, TOP_K, TOP_P, ENTROPY_WEIGHT = 131072, 50, 0.9, 0.25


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
    """With its seed on the device, as a CUDA graph needs it."""

    def prepare(work: Work) -> Call:
        sample = getattr(import_module("flashinfer.sampling"), function)
        state = {name: work.device.zeros((1,), "int64") for name in ("seed", "offset")}
        return Call(partial(sample, *work.inputs, *filters, **state), work.device.wait)

    return [Contender("FlashInfer", prepare, ("cuda",))]


def our_tokens(**filters: float) -> list[Contender]:
    """With a key for each row."""

    def draw(out: Any, keys: Any, logits: Any, **keywords: Any) -> Any:
        return sb.categorical(keys, logits, out=out, **filters, **keywords)

    def prepare(own: Contender, work: Work) -> Call:
        keys = work.device.repeat(np.asarray(KEY.split(len(work.out))).view(np.int32), 1)
        return own.prepare(replace(work, inputs=[keys, *work.inputs]))

    return [replace(own, prepare=partial(prepare, own)) for own in ours_checked(draw)]


def draw_logits(rng: np.random.Generator, shape: tuple[int, ...]) -> Sample:
    return rng.normal(0, 3, shape)


CATEGORICAL = Row(
    "categorical",
    {"cpu": Case((32, CLASSES), 15), "cuda": Case((256, CLASSES), 1.25)},
    our_tokens(),
    [
        torch_eager(torch_multinomial),
        torch_eager(torch_race, "PyTorch, exponential race"),
        torch_compiled(torch_race),
        torch_compiled(torch_gumbel, "torch.compile, Gumbel"),
        jax_random(lambda jax, key, _, logits: jax.random.categorical(key, logits)),
        flashinfer("sampling_from_logits"),
    ],
    partial(check, 0, 1),
    inputs=[draw_logits],
    out_dtype="int64",
    out_axes=np.s_[:1],
    least_block=64,
)


def filtered(name: str, top_k: int, top_p: float) -> Row:
    return replace(
        CATEGORICAL,
        name=name,
        cases={"cuda": Case((256, CLASSES), 2)},
        ours=our_tokens(top_k=top_k, top_p=top_p),
        peers=[
            torch_eager(partial(torch_sort, top_k, top_p), "PyTorch sort"),
            torch_eager(partial(torch_topk, top_k, top_p), "PyTorch topk"),
            flashinfer("top_k_top_p_sampling_from_logits", top_k, top_p),
        ],
        check=partial(check, top_k, top_p),
    )


def replayed(contender: Contender) -> Contender:
    def prepare(work: Work) -> Call:
        torch, call = import_module("torch"), contender.prepare(work)
        call.run()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = call.run()

        def run(_inputs: Call = call) -> Any:  # the graph itself keeps no tensor alive
            graph.replay()
            return result

        return replace(call, run=run)

    return replace(contender, prepare=prepare)


def in_graph(row: Row, requests: int) -> Row:
    return replace(
        row,
        name=f"{row.name}_graph_{requests}",
        cases={"cuda": Case((requests, CLASSES), 1)},
        ours=[replayed(row.ours[0])],
        peers=[list(map(replayed, row.peers_named("FlashInfer", "PyTorch topk", "PyTorch, exp")))],
    )


def check_scores(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    logs = special.log_softmax(inputs[0], -1)
    probs, tokens = np.exp(logs), (np.arange(len(logs)), inputs[1].astype(int))
    entropy = -(probs * logs).sum(-1)
    gradient = -probs * (1 + ENTROPY_WEIGHT * (logs + entropy[:, None]))
    gradient[tokens] += 1
    require_close("scores", outputs[0], logs[tokens] + ENTROPY_WEIGHT * entropy)
    require_close("gradient", outputs[1], gradient, 2**-7)


def our_scores(sbt: Any, logits: Any, tokens: Any) -> Any:
    logprobs, entropy = sbt.token_logprobs(logits, tokens, entropy=True)
    return logprobs.add(entropy, alpha=ENTROPY_WEIGHT)


def by_log_softmax(logits: Any, tokens: Any) -> Any:
    logs = logits.float().log_softmax(-1)
    return logs.gather(-1, tokens[:, None])[:, 0] - ENTROPY_WEIGHT * (logs.exp() * logs).sum(-1)


def by_logsumexp(logits: Any, tokens: Any) -> Any:
    logits = logits.float()
    total = logits.logsumexp(-1)
    entropy = total - (logits.softmax(-1) * logits).sum(-1)
    return logits.gather(-1, tokens[:, None])[:, 0] - total + ENTROPY_WEIGHT * entropy


def compiled_scores(name: str, function: Function) -> list[Contender]:
    options = {"fullgraph": True, "dynamic": False, "options": {"compile_threads": 1}}
    return [both_passes(name, lambda torch, _: torch.compile(function, **options))]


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
    *(in_graph(row, requests) for row in (CATEGORICAL, FILTERED) for requests in (1, 16)),
    Row(
        "token_logprobs",
        {"cpu": Case((32, CLASSES), 1), "cuda": Case((4096, CLASSES), 1.35, 0.8, row_bytes=64)},
        [both_passes("samebits.torch", lambda _, sbt: partial(our_scores, sbt))],
        [
            compiled_scores("torch.compile", by_log_softmax),
            compiled_scores("torch.compile, logsumexp", by_logsumexp),
        ],
        check_scores,
        dtype="bfloat16",
        inputs=[draw_logits, draw_labels],
        reads=2,
    ),
]
