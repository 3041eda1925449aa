"""The HL-Gauss loss as a module, with the interface of the package hl-gauss-pytorch."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch

from ._table import ops

Transform = Callable[[torch.Tensor], torch.Tensor]


def _symlog(x: torch.Tensor) -> torch.Tensor:
    return x.sign() * x.abs().log1p()


def _symexp(x: torch.Tensor) -> torch.Tensor:
    return x.sign() * x.abs().expm1()


class HLGaussLoss(torch.nn.Module):  # type: ignore[misc]
    """Regression as classification over `num_bins` equal bins.

    Give `min_value` and `max_value` in the units of the targets. With a transform, `sigma` and the
    module's attributes are in the transformed units. `eps` has no effect, since a target far
    outside goes to the edge bin. `warn_out_of_range` looks only at CPU tensors in eager mode, so
    that it never waits for a GPU.
    """

    __module__ = "samebits.torch.nn"

    def __init__(
        self,
        min_value: float,
        max_value: float,
        num_bins: int,
        sigma: float | None = None,
        sigma_to_bin_ratio: float | None = None,
        eps: float = 1e-10,
        clamp_to_range: bool = False,
        min_max_value_on_bin_center: bool = False,
        transform: Transform | None = None,
        inverse_transform: Transform | None = None,
        use_symlog: bool = False,
        warn_out_of_range: bool = True,
        out_of_range_tolerance_sigma: float = 1.0,
    ) -> None:
        super().__init__()
        if (transform is None) != (inverse_transform is None) or (use_symlog and transform):
            raise ValueError("HLGaussLoss: needs use_symlog, or both transforms, or none of them")
        if sigma is not None and sigma_to_bin_ratio is not None:
            raise ValueError("HLGaussLoss: needs sigma or sigma_to_bin_ratio, not both")
        self.transform = _symlog if use_symlog else transform
        self.inverse_transform = _symexp if use_symlog else inverse_transform
        bounds = torch.tensor([min_value, max_value], dtype=torch.float64, device="cpu")
        low, high = (self.transform(bounds) if self.transform else bounds).tolist()
        if num_bins < 2 or not low < high:
            raise ValueError("HLGaussLoss: needs 2 or more bins, and min_value < max_value")
        margin = (high - low) / (num_bins - 1) / 2 if min_max_value_on_bin_center else 0
        self.min_value, self.max_value, self.num_bins = low - margin, high + margin, num_bins
        ratio = 2.0 if sigma_to_bin_ratio is None else sigma_to_bin_ratio
        self.sigma = ratio * (high - low + 2 * margin) / num_bins if sigma is None else sigma
        if not 0 < self.sigma < math.inf:
            raise ValueError(f"HLGaussLoss: sigma is {self.sigma}; needs a finite number > 0")
        self.eps, self.clamp_to_range, self.use_symlog = eps, clamp_to_range, use_symlog
        self.warn_out_of_range = warn_out_of_range
        self.out_of_range_tolerance = self.sigma * out_of_range_tolerance_sigma
        self.register_buffer("support", torch.empty(num_bins + 1), persistent=False)
        self.register_buffer("centers", torch.empty(num_bins), persistent=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Fills the buffers. No method reads them, since to_empty and half would spoil them."""
        self.support.copy_(self._edges_like(self.support))
        self.centers.copy_(self._centers_like(self.centers))

    def _edges_like(self, tensor: torch.Tensor) -> torch.Tensor:
        like = {"dtype": torch.promote_types(tensor.dtype, torch.float32), "device": tensor.device}
        return torch.linspace(self.min_value, self.max_value, self.num_bins + 1, **like)

    def _centers_like(self, tensor: torch.Tensor) -> torch.Tensor:
        edges = self._edges_like(tensor)
        return (edges[:-1] + edges[1:]) / 2

    def _run(self, op: str, *args: Any, **keywords: Any) -> Any:
        transform = "symlog" if self.use_symlog else "none"
        bins = {"low": self.min_value, "high": self.max_value, "bins": self.num_bins}
        return ops[op](*args, sigma=self.sigma, transform=transform, **bins, **keywords)

    def _prepare(self, target: torch.Tensor) -> torch.Tensor:
        """The ops apply symlog themselves, so that it has the same bits everywhere."""
        if self.transform and not self.use_symlog:
            target = self.transform(target)
        if self.warn_out_of_range and not torch.compiler.is_compiling():
            self._warn_if_far(target)
        bounds = [self.min_value, self.max_value]
        if self.use_symlog:
            bounds = [math.copysign(math.expm1(abs(bound)), bound) for bound in bounds]
        return target.clamp(*bounds) if self.clamp_to_range else target

    def _warn_if_far(self, target: torch.Tensor) -> None:
        readable = type(target) is torch.Tensor and not torch._C._are_functorch_transforms_active()
        if readable and target.is_cpu:
            values = _symlog(target.detach()) if self.use_symlog else target.detach()
            slack = self.out_of_range_tolerance
            if ((values < self.min_value - slack) | (values > self.max_value + slack)).any():
                warnings.warn("HLGaussLoss: a target lies far outside the bins", stacklevel=2)

    def transform_to_probs(self, target: torch.Tensor, eps: float | None = None) -> Any:
        """Returns each bin's share of a Gaussian around the target, along a new last axis."""
        return self._run("hl_gauss_probs", self._prepare(target), dtype=torch.float32)

    def transform_to_logprobs(self, values: torch.Tensor) -> Any:
        return self.transform_to_probs(values).clamp(min=1e-20).log()

    def transform_from_probs(self, probs: torch.Tensor) -> Any:
        mean = (probs * self._centers_like(probs)).sum(-1)
        return self.inverse_transform(mean) if self.inverse_transform else mean

    def transform_from_logits(self, logit: torch.Tensor) -> Any:
        """Returns the prediction, in float32 or wider."""
        dtype = torch.promote_types(logit.dtype, torch.float32)
        mean = self._run("hl_gauss_mean", logit, dtype=dtype)
        own = self.inverse_transform and not self.use_symlog
        return self.inverse_transform(mean) if own and self.inverse_transform else mean

    def forward(
        self,
        logits: torch.Tensor,
        target: torch.Tensor | None = None,
        *,
        mask: torch.Tensor | None = None,
        reduction: str | None = None,
    ) -> Any:
        """Returns the loss, or the prediction if there is no target.

        If `logits` has the shape of the target, it is read as predicted values, not as logits.
        """
        if target is None:
            return self.transform_from_logits(logits)
        if logits.ndim == target.ndim and logits.shape == target.shape:
            logits = self.transform_to_logprobs(logits)
        weights = None if reduction == "none" else mask
        target = self._prepare(target)
        return self._run("hl_gauss_loss", logits, target, weights, reduction or "mean")
