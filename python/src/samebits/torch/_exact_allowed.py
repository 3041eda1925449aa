"""The aten ops whose own kernels give the same bits on every device, each list with its reason.

A name stands for a family: all its overloads, in place or not. tests/python/test_exact_samples.py
runs PyTorch's samples of them on each instruction set and on a GPU.
"""

# ruff: noqa: SIM905
import re
from typing import Any

import torch

from ._aten import overrides
from ._aten_compile import SEEDED

MOVE = """
    _chunk_cat _conj_physical _efficientzerotensor _lazy_clone _local_scalar_dense
    _new_zeros_with_same_feature_meta _pack_padded_sequence _pin_memory _reshape_copy _resize_output
    _stack _to_copy _unsafe_index _unsafe_masked_index _unsafe_view as_strided as_strided_scatter
    block_diag cat channel_shuffle clone complex conj_physical constant_pad_nd copy detach
    diag_embed diagonal_backward diagonal_scatter embedding empty empty_like empty_permuted
    empty_strided eye fill flip from_file full full_like gather im2col index index_fill index_select
    lift lift_fresh_copy masked_fill masked_scatter masked_scatter_backward masked_select
    narrow_copy native_channel_shuffle new_empty new_empty_strided new_full new_ones new_zeros ones
    ones_like pixel_shuffle pixel_unshuffle repeat repeat_interleave resize resize_as roll rot90
    scalar_tensor select_backward select_scatter set shallow_copy_data slice_backward slice_scatter
    squeeze stack t take transpose tril tril_indices triu triu_indices unsafe_split
    unsafe_split_with_sizes unsqueeze where zero zeros zeros_like
""".split()
"""They make, move or convert values, and compute none."""

INSPECT = """
    _assert_async _assert_tensor_metadata _functional_assert_async _has_same_storage_numel
    _make_dep_token dense_dim is_coalesced is_pinned is_same_size is_set_to record_stream sparse_dim
""".split()
"""They give no floats."""

COMPARE = """
    _is_all_true _is_any_true adaptive_max_pool2d adaptive_max_pool3d all any argmax argmin
    bucketize count_nonzero eq equal ge gt heaviside isin isinf isnan isneginf isposinf le
    logical_and logical_not logical_or logical_xor lt max_pool2d_with_indices
    max_pool3d_with_indices ne nonzero nonzero_static searchsorted signbit
""".split()
"""Those that search take the first of equal values on every device."""

NEVER_ROUND = "ceil copysign floor frac nan_to_num neg nextafter round sign trunc".split()
ROUND_ONCE = "_amp_foreach_non_finite_check_and_unscale", "_amp_update_scale"
"""Each result is one product, which IEEE 754 fixes."""
IF_REAL = "abs", "sgn"
"""Of a complex number, these take a square root."""

MADE_OF_OTHERS = """
    _euclidean_dist _native_batch_norm_legit_functional _native_batch_norm_legit_no_training
    _trilinear _unsafe_index_put _unsafe_masked_index_put_accumulate affine_grid_generator allclose
    bartlett_window binary_cross_entropy_with_logits blackman_window celu deg2rad dist
    hamming_window hann_window hardtanh index_put log_softmax logsumexp rad2deg rsub
    rrelu_with_noise_backward soft_margin_loss soft_margin_loss_backward softmax
""".split()
"""Their kernels only call other ops, which pass the gate in turn, and call the same on every
device. That also holds for the ops that PyTorch itself marks as composite, but for the next."""

_COMPUTING_COMPOSITES = re.compile(
    r"fbgemm_|_?choose_qparams|_rowwise_prune|_saturate_weight|_wrapped_|_fused_rms_norm$"
)
_TIES = "max_unpool2d", "max_unpool3d", "mode", "nanmedian"
"""Even for integers, the result depends on the order of the device's threads."""

_LISTED = {*MOVE, *INSPECT, *COMPARE, *NEVER_ROUND, *ROUND_ONCE, *MADE_OF_OTHERS, *SEEDED}
_has: Any = torch._C._dispatch_has_kernel_for_dispatch_key


def family(name: str) -> str:
    """Of "aten::add_.Tensor" it is "add"."""
    return name.removeprefix("aten::").partition(".")[0].removesuffix("_")


def is_composite(name: str, kind: str = "CompositeImplicitAutograd") -> bool:
    """Whether PyTorch has only that kernel for it. Those at the devices' keys may be enable()'s."""
    is_ours = (name.removeprefix("aten::"), "AutogradCPU") in overrides
    return _has(name, kind) and (is_ours or not (_has(name, "CPU") or _has(name, "CUDA")))


def _is_view(name: str) -> bool:
    schema = torch._C._get_schema(*name.partition(".")[::2])
    return any(each.alias_info and not each.is_write for each in schema.arguments)


def is_allowed(name: str, served: set[str]) -> bool:
    """`served` has the families that we serve. Their overloads such as add.Scalar only pass on."""
    own = family(name)
    if own in _LISTED or is_composite(name) or _is_view(name):
        return True
    if own in served:
        return is_composite(name, "CompositeExplicitAutograd")
    return own.endswith("_copy")  # of a view


def is_refused_outright(name: str) -> bool:
    """Whatever the dtype. Factories have a kernel at the gate, which a guard would replace."""
    own = family(name)
    if _has(name, "BackendSelect"):
        return own not in {*_LISTED, "arange", "linspace", "logspace", "to"}
    return own in _TIES or bool(_COMPUTING_COMPOSITES.match(own))
