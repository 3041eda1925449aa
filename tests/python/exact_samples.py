"""PyTorch's own samples of all its ops (OpInfo), run in both passes."""

import contextlib
import itertools
import math
import random
import warnings

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves, tree_map
from torch_support import digest

REFUSED = "refused"
ELEMENT_WISE = UnaryUfuncInfo, BinaryUfuncInfo
UNDEFINED = "empty", "new_empty", "resize", "jiterator", "as_strided", "sparse"
"""Their results hold memory that nothing wrote, or that a copy of a sample lacks."""
UNORDERED = ("meshgrid",)
"""The order of its samples changes from one process to the next."""
OUT_OF_RANGE = "byte", "char", "short"
"""A float that an integer type cannot hold converts to no defined value."""


def samples(dtype, count):
    """By name, the function and the arguments of up to `count` samples of each op."""
    found = {}
    for info in op_db:
        is_left_out = info.name.startswith(UNDEFINED + UNORDERED + OUT_OF_RANGE)
        if is_left_out or not info.supports_dtype(dtype, "cpu"):
            continue
        tracks = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        torch.default_generator.manual_seed(0)
        random.seed(0)
        np.random.seed(0)
        with contextlib.suppress(NotImplementedError):  # making them needs a refused op
            made = list(itertools.islice(info.sample_inputs_func(info, "cpu", dtype, tracks), 60))
            for i in sorted({len(made) * (j + 1) // count - 1 for j in range(count)} - {-1}):
                arguments = (made[i].input, *made[i].args), made[i].kwargs
                found[f"{info.full_name} {dtype} {i}"] = info.op, arguments
    return found


def extremes(dtype):
    """As `samples`, for element-wise ops: pairs of zeros, subnormals, infinities and NaN too."""
    limits = torch.finfo(dtype)
    values = [0, limits.tiny / 4, limits.tiny, 0.3, 0.5, 1, 2.5, 3, 700, limits.max, math.inf]
    values = torch.tensor([*values, *(-float(x) for x in values), math.nan], dtype=dtype)
    torch.default_generator.manual_seed(0)
    a, b = torch.cat([torch.cartesian_prod(values, values), torch.randn(500, 2, dtype=dtype)]).t()
    found = {}
    for info in op_db:
        is_plain = not info.name.startswith((*UNDEFINED, *OUT_OF_RANGE, "int", "long"))
        if is_plain and info.supports_dtype(dtype, "cpu") and isinstance(info, ELEMENT_WISE):
            x, y = (each.clone().requires_grad_(info.supports_autograd) for each in (a, b))
            calls = [(x,)] if isinstance(info, UnaryUfuncInfo) else [(x, y), (x, torch.tensor(0.3))]
            options = info.sample_kwargs("cpu", dtype, x)[0]
            if info.name not in ("complex", "polar", "heaviside", "isclose"):
                found |= {
                    f"{info.full_name} {dtype} extremes {i}": (info.op, (args, options))
                    for i, args in enumerate(calls)
                }
    return found


def run(function, arguments, device="cpu"):
    """The results and the gradients, or REFUSED."""

    def moved(x):
        if torch.is_tensor(x):
            return x.detach().to(device, copy=True).requires_grad_(x.requires_grad)
        return device if isinstance(x, str) and x == "cpu" else x

    args, keywords = tree_map(moved, arguments)
    inputs = [x for x in tree_leaves((args, keywords)) if getattr(x, "requires_grad", False)]
    torch.default_generator.manual_seed(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            results = [x for x in tree_leaves(function(*args, **keywords)) if torch.is_tensor(x)]
            if device == "cuda":
                torch.cuda.synchronize()  # a result may be a copy to the host that does not wait
            tracked = [x for x in results if x.requires_grad]
            if not tracked or not inputs:
                return results
            seeds = [torch.randn(x.shape, device=x.device).to(x.dtype) for x in tracked]
            return results + list(
                torch.autograd.grad(tracked, inputs, seeds, materialize_grads=True)
            )
    except NotImplementedError as error:
        if "exact=True" not in str(error):
            raise
    return REFUSED


def hash_of(results):
    """A NaN may have any bits."""
    if results is REFUSED:
        return REFUSED
    parts = [x.detach().cpu().to_dense().resolve_conj() for x in results]
    parts = [torch.view_as_real(x) if x.is_complex() else x for x in parts]
    return digest(x.masked_fill(x.isnan(), 7) if x.is_floating_point() else x for x in parts)
