"""Samples text from a small language model, with a key and filters for each request.

Requests join a batch at different steps, as on a server. Then the model runs again for each request
alone, and the two texts are compared.

The sampler gives equal tokens for equal logits, whatever the batch. But the model rounds its sums
differently in another batch, so its logits move a little. That changes a token only where the two
best scores are closer than the logits moved: seldom in float32, and more often in bfloat16.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import samebits as sb


@dataclass
class Request:
    prompt: str
    seed: int
    temperature: float = 1
    top_k: int = 0
    top_p: float = 1
    min_p: float = 0
    tokens: list[int] = field(default_factory=list)
    logits: list[Any] = field(default_factory=list)


def sample(requests: Sequence[Request], positions: Sequence[int], logits: Any) -> list[int]:
    """One call for the batch. A token's key comes from its request's seed and its position."""

    def on_device(values: object) -> Any:
        return torch.as_tensor(np.array(values), device=logits.device)

    seeds = on_device([np.asarray(sb.key(request.seed)) for request in requests])
    filters = {
        name: on_device([getattr(request, name) for request in requests])
        for name in ("temperature", "top_k", "top_p", "min_p")
    }
    tokens = sb.categorical(sb.fold_in(seeds, on_device(positions)), logits, **filters)
    return list(tokens.tolist())


def next_logits(model: Any, tokenizer: Any, requests: Sequence[Request]) -> Any:
    """With no cache of earlier steps, which keeps this short."""
    texts = [tokenizer.encode(request.prompt) + request.tokens for request in requests]
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, texts)), batch_first=True)
    hidden = model.base_model(ids.to(model.device)).last_hidden_state
    # The padding follows each text, so no token of it attends to that.
    return model.get_output_embeddings()(hidden[range(len(texts)), [len(t) - 1 for t in texts]])


def serve(model: Any, tokenizer: Any, requests: Sequence[Request], length: int) -> None:
    """A request joins at each step, and leaves once it has `length` tokens."""
    for step in range(len(requests) + length - 1):
        batch = [request for request in requests[: step + 1] if len(request.tokens) < length]
        logits = next_logits(model, tokenizer, batch)
        tokens = sample(batch, [len(request.tokens) for request in batch], logits)
        for request, token, row in zip(batch, tokens, logits, strict=True):
            request.tokens.append(token)
            request.logits.append(row.float().cpu())


def compare(batched: Request, alone: Request) -> str:
    """After a token that differs, the model reads another text, so the logits count up to there."""
    changed = np.flatnonzero(np.not_equal(batched.tokens, alone.tokens))
    steps = changed[0] + 1 if changed.size else len(alone.tokens)
    moved = (torch.stack(batched.logits[:steps]) - torch.stack(alone.logits[:steps])).abs().max()
    verdict = f"differs alone from token {steps}" if changed.size else "same alone"
    return f"{verdict}, with logits up to {moved:.1g} apart"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub name or a folder")
    parser.add_argument("--device", default="cpu", help="where the model runs, such as cuda")
    parser.add_argument("--dtype", default="float32", choices=("float32", "bfloat16", "float16"))
    parser.add_argument("--tokens", type=int, default=20, help="for each request")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens needs 1 or more")
    try:
        tokenizer = AutoTokenizer.from_pretrained(options.model)
        model = AutoModelForCausalLM.from_pretrained(options.model)
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot load {options.model}: {error}\n")
    model.to(options.device, getattr(torch, options.dtype))

    requests = [
        Request("The old lighthouse keeper", seed=1, temperature=0.8, top_k=50, top_p=0.9),
        Request("The old lighthouse keeper", seed=2, temperature=0.8, top_k=50, top_p=0.9),
        Request("To bake good bread, you need", seed=3, temperature=1.2, min_p=0.1),
        Request("The capital of France is", seed=4, temperature=0),
    ]
    with torch.no_grad():
        serve(model, tokenizer, requests, options.tokens)
        for request in requests:
            alone = replace(request, tokens=[], logits=[])
            serve(model, tokenizer, [alone], options.tokens)
            text = request.prompt + tokenizer.decode(request.tokens)
            print(f"seed {request.seed}, {compare(request, alone)}: {text!r}")


if __name__ == "__main__":
    main()
