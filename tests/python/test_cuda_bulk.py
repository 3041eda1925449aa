"""The GPU's kernels for large tensors, which no case of the harness is large enough for."""

import functools

import numpy as np
import pytest
from support import OPS, assert_same_bits, example, op_id, torch_on

import samebits as sb
from samebits._descriptors import Form, OpFlag, Role

COUNT = 2**24 + 2**14 + 3
ELEMENT_OPS = [op for op in OPS if op.form == Form.ELEMENTS and OpFlag.CHAINED not in op.flags]


def scalar_call(op, example_set):
    """The example's keywords, with a scalar for each parameter and without the inputs."""
    call = example(op, example_set)
    return {
        param.name: np.asarray(call[param.name]).flat[0].item()
        for param in op.params
        if param.name in call and param.role != Role.INPUT
    }


@pytest.mark.parametrize("example_set", [1, 2])
@pytest.mark.parametrize("op", [op for op in ELEMENT_OPS if OpFlag.KEYED in op.flags], ids=op_id)
def test_a_dense_tensor_has_the_bits_of_an_unaligned_one_and_of_the_cpu(op, example_set, key):
    torch = torch_on("cuda")
    call = scalar_call(op, example_set) | {"key": key, "version": op.version, "check": False}
    for name in op.types:
        dtype = getattr(torch, name)
        inputs = {
            param.name: torch.randn(COUNT, device="cuda").to(dtype)
            for param in op.params
            if param.role == Role.INPUT
        }
        dense, room = (torch.empty(COUNT + more, dtype=dtype, device="cuda") for more in (0, 1))
        for out in dense, room[1:]:
            sb.ops[op.name](**call, **inputs, out=out)
        assert torch.equal(dense.view(torch.uint8), room[1:].view(torch.uint8)), name
        first = {name: x[:1000].cpu() for name, x in inputs.items()}
        on_cpu = sb.ops[op.name](**call, **first, out=torch.empty(1000, dtype=dtype))
        assert_same_bits(dense[:1000], on_cpu)


ROWS = 2**20 + 11
LAYOUTS = {
    "dense": lambda zeros: zeros(ROWS, 3),
    "transposed": lambda zeros: zeros(3, ROWS).T,
    "with holes": lambda zeros: zeros(ROWS, 6)[:, ::2],
}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (3,), (ROWS, 1), (ROWS, 3)])
def test_many_short_rows_have_the_bits_and_faults_of_the_cpu(shape, layout, dtype, key):
    torch = torch_on("cuda")
    dtype = getattr(torch, dtype)
    x, p = torch.randn(ROWS, 3).to(dtype), torch.rand(shape).to(dtype) / 2
    p.view(-1)[70001::200003] = -1

    def results_on(device):
        out = LAYOUTS[layout](functools.partial(torch.zeros, dtype=dtype, device=device))
        status = torch.zeros(2, dtype=torch.int64, device=device)
        given = p.to(device) if shape else p.item()
        common = {"out": out, "status": status, "check": False}
        drawn = sb.normal(key, std=given, **common).clone()
        return drawn, sb.dropout(key, out.copy_(x), given, **common), status

    for own, expected in zip(results_on("cuda"), results_on("cpu"), strict=True):
        assert_same_bits(own, expected)
