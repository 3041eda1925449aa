"""A training step of transformers' GPT-2 124M, unedited, with and without enable()."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from ..checks import require
from ..model import Call, Case, Contender, Row, Sample, Work
from ..peers.pytorch import as_tensor

VOCABULARY = 50257


def training_step(name: str, attention_dropout: float, is_enabled: bool) -> Contender:
    """Both passes under bfloat16 autocast, and AdamW."""

    def prepare(work: Work) -> Call:
        torch, transformers = import_module("torch"), import_module("transformers")
        tokens = as_tensor(work.inputs[0])
        with tokens.device:
            config = transformers.GPT2Config(attn_pdrop=attention_dropout)
            model = transformers.GPT2LMHeadModel(config).train()
        optimizer = torch.optim.AdamW(model.parameters(), 1e-5)

        def run() -> Any:
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(tokens, labels=tokens).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss.detach()

        scope = import_module("samebits.torch").enable if is_enabled else nullcontext
        return Call(run, work.device.wait, scope)

    return Contender(name, prepare)


def check(outputs: Sequence[Sample], inputs: Sequence[Sample], work: Work) -> None:
    is_near = abs(outputs[0] - math.log(VOCABULARY)) < 0.3
    require(bool(is_near), "the first loss is not that of a guess")


def row(name: str, attention_dropout: float, ratio: float) -> Row:
    return Row(
        name,
        {"cuda": Case((8, 512), ratio)},
        [training_step("samebits.torch.enable", attention_dropout, True)],
        [[training_step("PyTorch", attention_dropout, False)]],
        check,
        dtype="bfloat16",
        inputs=[lambda rng, shape: rng.integers(VOCABULARY, size=shape)],
    )


ROWS = [row("enable_gpt2", 0.0, 1.0), row("enable_gpt2_attention_dropout", 0.1, 0.8)]
