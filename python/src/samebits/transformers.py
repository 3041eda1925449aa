"""A seed for each request in Hugging Face transformers' `generate`."""

from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessor

from .torch._keys import key
from .torch._table import ops

__all__ = ["SeededSampler"]


class SeededSampler(LogitsProcessor):  # type: ignore[misc]
    """Draws each row's next token with `categorical`, and rules all other tokens out.

    A request's nth new token is drawn with the key `samebits.key(seed).fold_in(n)`, so neither the
    other rows nor the padding affect it. Each filter is a number, or a list with a value for each
    request. The drawn token's score is its log-probability after the filters.
    """

    supports_continuous_batching = False  # there, rows change their requests

    def __init__(
        self, seeds: Any, temperature: Any = 1, top_k: Any = 0, top_p: Any = 1, min_p: Any = 0
    ) -> None:
        self._keys = key(seeds).reshape(-1, 4)
        self._filters = [
            torch.tensor(np.array(each)) if isinstance(each, list | tuple | np.ndarray) else each
            for each in (temperature, top_k, top_p, min_p)
        ]
        self._latest: torch.Tensor | None = None
        self._prompt_length = 0

    def _count_new_tokens(self, input_ids: torch.Tensor) -> int:
        """The input counts as new prompts unless it extends the latest input by one token.

        It may also extend a prefix of that, as it does after an assistant model's guess has been
        rejected.
        """
        length = input_ids.shape[1]
        if (
            self._latest is None
            or length < self._prompt_length
            or not torch.equal(input_ids[:, :-1], self._latest[:, : length - 1])
        ):
            self._prompt_length = length
        self._latest = input_ids
        return int(length - self._prompt_length)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if len(scores) != len(self._keys):
            raise ValueError(
                f"SeededSampler: seeds has {len(self._keys)} entries, and generate has "
                f"{len(scores)} rows; needs a seed for each returned sequence, and num_beams=1"
            )
        self._keys = self._keys.to(scores.device)
        self._filters = [f.to(scores.device) if torch.is_tensor(f) else f for f in self._filters]
        keys = ops["fold_in"](self._keys, self._count_new_tokens(input_ids))
        tokens, logprobs = ops["categorical"](keys, scores, *self._filters, logprob=True)
        drawn = torch.arange(scores.shape[1], device=scores.device) == tokens[:, None]
        return torch.where(drawn, logprobs[:, None].to(scores.dtype), -torch.inf)
