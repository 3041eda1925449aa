"""The ops that exact=True serves by PyTorch's own formulas, which are made of simpler ops.

A formula that looks at the device to choose its arithmetic must not be listed here.
"""

# ruff: noqa: SIM905
import functools
from typing import Any

import torch
from torch._decomp import decomposition_table

from ._aten import aten_op
from ._aten_losses import our_loss
from ._aten_rnn import RNNS, run_layers
from ._exact import compose, refusal, serve

_BELOW_AUTOGRAD = """
    _prelu_kernel _prelu_kernel_backward addr binary_cross_entropy_backward col2im elu elu_backward
    glu glu_backward hardtanh_backward hardsigmoid hardsigmoid_backward hardswish hardswish_backward
    huber_loss_backward leaky_relu leaky_relu_backward linalg_cross log_sigmoid_backward
    log_sigmoid_forward logaddexp logaddexp2 logit logit_backward mish mish_backward
    mse_loss_backward nansum native_dropout_backward nll_loss2d_backward nll_loss2d_forward
    nll_loss_backward nll_loss_forward sinc smooth_l1_loss_backward softplus softplus_backward
    softshrink special_entr special_xlog1py trace unfold_backward xlogy.Tensor
""".split()
_ABOVE_AUTOGRAD = """
    _adaptive_avg_pool2d _upsample_nearest_exact1d _upsample_nearest_exact2d
    _upsample_nearest_exact3d multi_margin_loss upsample_bicubic2d upsample_bilinear2d
    upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_trilinear3d
""".split()
"""PyTorch has no formula for the backward ops of most of these."""
_BICUBIC = 2


def _formula(name: str) -> Any:
    return decomposition_table[aten_op(name)]


def _loss(name: str, *args: Any, **keywords: Any) -> Any:
    """Inference mode reaches the gate before enable()'s kernel."""
    loss = our_loss(name, *args, **keywords)
    return _formula(name)(*args, **keywords) if loss is None else loss


@compose("grid_sampler_2d")
def _sample_grid(x: Any, grid: Any, mode: int, *options: Any) -> Any:
    if mode == _BICUBIC and grid.requires_grad and torch.is_grad_enabled():
        raise refusal("aten::grid_sampler_2d", "with a gradient for a bicubic grid")
    return _formula("grid_sampler_2d")(x, grid, mode, *options)


for _name in _BELOW_AUTOGRAD:
    serve(_name)(_formula(_name))
for _name in _ABOVE_AUTOGRAD:
    compose(_name)(_formula(_name))
for _name in "binary_cross_entropy", "huber_loss", "mse_loss", "smooth_l1_loss":
    serve(_name)(functools.partial(_loss, _name))
for _name in RNNS:
    compose(_name)(functools.partial(run_layers, _name, theirs=_formula(_name)))
