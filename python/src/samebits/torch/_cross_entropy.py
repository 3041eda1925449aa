"""torch.nn.CrossEntropyLoss, fused."""

from typing import Any

import torch

from ._kernel import ArgumentError
from ._loss_meanings import weigh_classes
from ._table import ops


class CrossEntropyLoss(torch.nn.Module):  # type: ignore[misc]
    """Replaces torch.nn.CrossEntropyLoss. A mean over no rows is 0, where PyTorch's is NaN."""

    __module__ = "samebits.torch.nn"

    def __init__(
        self,
        weight: torch.Tensor | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        z_loss: float = 0.0,
        softcap: float | None = None,
    ) -> None:
        super().__init__()
        self.register_buffer("weight", None if weight is None else torch.as_tensor(weight))
        self.ignore_index, self.reduction = ignore_index, reduction
        self.label_smoothing, self.z_loss, self.softcap = label_smoothing, z_loss, softcap

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> Any:
        """The target holds labels, or a probability for each class in the shape of the input."""
        axis = min(1, input.ndim - 1)
        shape = input.shape
        needed = shape if target.is_floating_point() else shape[:axis] + shape[axis + 1 :]
        if target.shape != needed:  # the ops would broadcast it
            raise ArgumentError(
                f"CrossEntropyLoss: target is {target.dtype} {list(target.shape)}; "
                f"needs the shape {list(needed)}"
            )
        if target.is_floating_point():
            return self._against_probabilities(input, target, axis)
        return ops["cross_entropy"](
            input,
            target,
            axis=axis,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
            smoothing=self.label_smoothing,
            class_weights=self.weight,
            z_loss=self.z_loss,
            softcap=self.softcap,
        )

    def _against_probabilities(self, logits: torch.Tensor, target: torch.Tensor, axis: int) -> Any:
        if self.z_loss or self.softcap is not None:
            raise ValueError("CrossEntropyLoss: z_loss and softcap need integer labels")
        smoothing = self.label_smoothing
        if self.weight is not None:
            dtype = torch.promote_types(target.dtype, self.weight.dtype)
            target, smoothing = weigh_classes(target, self.weight, smoothing, axis, dtype), 0
        loss = ops["softmax_cross_entropy"]
        return loss(logits, target, reduction=self.reduction, smoothing=smoothing, axis=axis)
