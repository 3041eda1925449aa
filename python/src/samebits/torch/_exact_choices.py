"""Under exact=True, makes PyTorch's Python code and autocast choose alike on every device."""

# ruff: noqa: SIM905
import contextlib
import functools
import importlib
from typing import Any

import torch
from torch.utils._pytree import tree_map

from ._aten_fills import run
from ._exact import on_exact, op_named, open_library, patch, register
from ._exact_allowed import family

_LOWERED = """
    _convolution addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc
    conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum gru_cell linalg_multi_dot
    linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell
    scaled_dot_product_attention
""".split()
_PROMOTED = """
    addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot
""".split()
"""CUDA's autocast runs the rest of its ops in float32."""


@on_exact
def _turn_off_fused_paths(undo: contextlib.ExitStack) -> None:
    """A program that turns one on again reaches its kernels, which are refused."""
    c: Any = torch._C
    for get, put in [
        (c._get_cudnn_enabled, c._set_cudnn_enabled),
        (c._get_mkldnn_enabled, c._set_mkldnn_enabled),
        (c._jit_texpr_fuser_enabled, c._jit_set_texpr_fuser_enabled),
        (torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled),
    ]:
        undo.callback(put, get())
        put(False)


def _autocast(name: str, device: str, _: Any, *args: Any, **keywords: Any) -> Any:
    def is_cast(x: Any) -> bool:
        is_float = isinstance(x, torch.Tensor) and x.is_floating_point()
        return is_float and x.dtype != torch.float64 and x.device.type == device

    dtype = torch.get_autocast_dtype(device) if family(name) in _LOWERED else torch.float32
    if family(name) not in _PROMOTED or len({x.dtype for x in args if is_cast(x)}) > 1:
        args, keywords = tree_map(lambda x: x.to(dtype) if is_cast(x) else x, (args, keywords))
    with torch._C._DisableAutocast():
        return op_named(name)(*args, **keywords)


@on_exact
def _cast_as_on_cuda(undo: contextlib.ExitStack) -> None:
    """Each device has its own lists of the ops that autocast changes, and its own default dtype."""
    has: Any = torch._C._dispatch_has_kernel_for_dispatch_key
    library = open_library("aten", undo)
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::") and has(name, "AutocastCUDA"):
            register(library, name, "AutocastCPU", functools.partial(_autocast, name, "cpu"))
            register(library, name, "AutocastCUDA", functools.partial(_autocast, name, "cuda"))
        elif name.startswith("aten::") and has(name, "AutocastCPU"):
            library.impl(name, torch.library.fallthrough_kernel, "AutocastCPU", allow_override=True)
    undo.callback(torch.set_autocast_dtype, "cpu", torch.get_autocast_dtype("cpu"))
    torch.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda"))


@on_exact
def _run_backward_in_the_caller(undo: contextlib.ExitStack) -> None:
    """Autograd adds gradients in the order of its nodes' numbers, which each thread counts for
    itself. So a GPU's thread would change the order wherever a backward pass makes nodes."""
    theirs = torch.autograd._engine_run_backward

    def run_backward(*args: Any, **keywords: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return theirs(*args, **keywords)

    patch(undo, torch.autograd, "_engine_run_backward", run_backward)


def _number(x: Any) -> Any:
    return float(x) if getattr(x, "is_cpu", True) else x


def _adam(by_formula: Any, *lists: Any, **options: Any) -> None:
    """Stands in for all three of PyTorch's forms of Adam and AdamW."""
    params, grads, means, squares, _, steps = lists
    if options["found_inf"] is not None and options["found_inf"].item():
        return
    if options["grad_scale"] is not None:
        torch._foreach_div_(grads, options["grad_scale"])
    is_unusual = any(options[each] for each in ("amsgrad", "differentiable", "has_complex"))
    if is_unusual or any(type(each) not in (torch.Tensor, torch.nn.Parameter) for each in params):
        by_formula(*lists, **options | {"grad_scale": None, "found_inf": None})
        return
    settings = [_number(options[each]) for each in ("lr", "beta1", "beta2", "eps", "weight_decay")]
    for param, grad, mean, square, step in zip(params, grads, means, squares, steps, strict=True):
        count = step.fill_(step.item() + 1).item() if step.is_cpu else step.add_(1)
        inputs = param, mean, square, -grad if options["maximize"] else grad, count, *settings
        outputs = {"out": param, "exp_avg_out": mean, "exp_avg_sq_out": square}
        run("adam_step", param, *inputs, decoupled=options["decoupled_weight_decay"], **outputs)
    torch.autograd.graph.increment_version(params)


@on_exact
def _choose_one_form_of_each_optimiser(undo: contextlib.ExitStack) -> None:
    """By default a GPU takes the foreach forms, whose formulas differ."""
    for name in "optimizer", "swa_utils":
        module = importlib.import_module(f"torch.optim.{name}")
        patch(undo, module, "_get_foreach_kernels_supported_devices", list)
    adam = importlib.import_module("torch.optim.adam")
    step = functools.partial(torch.compiler.disable(_adam), adam._single_tensor_adam)
    for name in "_single_tensor_adam", "_multi_tensor_adam", "_fused_adam":
        patch(undo, adam, name, step)


@on_exact
def _add_norms_by_dtype(undo: contextlib.ExitStack) -> None:
    """clip_grad_norm_ takes gradients in groups, whose order comes from a hash of the device."""
    module: Any = torch.nn.utils.clip_grad
    theirs = module._group_tensors_by_device_and_dtype

    def grouped(*args: Any) -> Any:
        return dict(sorted(theirs(*args).items(), key=lambda group: str(group[0][::-1])))

    patch(undo, module, "_group_tensors_by_device_and_dtype", grouped)
