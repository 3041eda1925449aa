"""The custom ops under opcheck, torch.compile and torch.export."""

import array

import pytest
from support import OPS, assert_same_bits, op_id
from torch_support import Calls, Counting, sbt, torch, torch_example

import samebits as sb
from samebits._derivatives import has_derivative
from samebits._descriptors import Role


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_opcheck_passes(op, device):
    call = torch_example(op, device)
    for param in op.params:
        if param.role == Role.GRADIENT:  # that output has no derivative
            del call[param.name]
        elif has_derivative(op, param.name) and torch.is_tensor(call.get(param.name)):
            call[param.name].requires_grad_(call[param.name].is_floating_point())
    with Calls() as calls:
        sbt.ops[op.name](**call)
    torch.library.opcheck(*calls.seen[0])


def step(weights, x, targets, key, std):
    noise = sbt.normal(sbt.fold_in(key, "noise"), x.shape, std=std, dtype="float32")
    logits = sbt.dropout(key, x + noise, 0.25) * weights
    return sbt.hl_gauss_loss(logits, targets, low=-3, high=3), sbt.hl_gauss_mean(x, low=0, high=1)


def step_arguments(rows, device="cpu"):
    weights = torch.linspace(-1, 1, 6, device=device).requires_grad_()
    std = torch.tensor(0.5, device=device, requires_grad=True)
    x, targets = torch.randn(rows, 6, device=device), torch.randn(rows, device=device)
    return weights, x, targets, sbt.key(rows, device=device), std


def expect_the_eager_step(compiled, arguments):
    found, expected = compiled(*arguments), step(*arguments)
    assert_same_bits(found, expected)
    leaves = arguments[0], arguments[-1]
    torch.testing.assert_close(
        *(torch.autograd.grad(each[0], leaves) for each in (found, expected))
    )


def test_new_batch_sizes_and_keys_compile_once_more():
    backend = Counting()
    compiled = torch.compile(step, fullgraph=True, backend=backend)
    for rows in 4, 6, 7, 2, 100, 5000:
        expect_the_eager_step(compiled, step_arguments(rows))
    assert backend.graphs == 2


def test_inductor_keeps_the_bits(device):
    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, options={"compile_threads": 1})
    expect_the_eager_step(compiled, step_arguments(5, device))


def test_keys_by_value_and_parts_are_not_baked_in():
    def draw(key, rows, start):
        return sbt.uniform(key, (rows, 3), at=slice(start, start + 2))

    backend = Counting()
    compiled = torch.compile(draw, fullgraph=True, backend=backend)
    for i in range(2, 9):
        arguments = sb.key(0).fold_in(i), 20 + i, i
        assert_same_bits(compiled(*arguments), draw(*arguments))
    assert backend.graphs == 2


def test_steps_seeds_and_scalars_are_not_baked_in():
    def draw(seed, step, n):
        key = sbt.fold_in(sbt.key(seed), step)
        return sbt.permutation(key, n, at=slice(1, None)), sbt.choice(key, (n, 2), n + 5)

    backend = Counting()
    compiled = torch.compile(draw, fullgraph=True, backend=backend)
    for i in range(3, 9):
        assert_same_bits(compiled(-i, 10 * i, 2 * i), draw(-i, 10 * i, 2 * i))
    assert backend.graphs == 2


def test_a_list_of_seeds_can_be_compiled():
    compiled = torch.compile(lambda: sbt.key([1, -2]), fullgraph=True, backend=Counting())
    assert_same_bits(compiled(), torch.stack([sbt.key(1), sbt.key(-2)]))


def test_a_size_that_depends_on_the_data_cannot_be_traced():
    graph = [torch.tensor(each, device="meta") for each in ([0, 2], [0, 0], [0])]
    with pytest.raises(RuntimeError, match="capacity is missing"):
        sbt.labor_sample(*graph, fanout=1, seed=0)


def test_outputs_and_a_status_are_written(key):
    def fill(out, std, status):
        sbt.normal(key, std=std, out=out, status=status)
        return sbt.split(key, out.shape[0])

    out, status = torch.empty(3, 2), torch.zeros(2, dtype=torch.int64)
    compiled = torch.compile(fill, fullgraph=True, dynamic=True, backend=Counting())
    assert_same_bits(compiled(out, torch.tensor([2, -1.0]), status), key.split(3))
    assert_same_bits(out, sb.normal(key, (3, 2), std=[2, -1], check=False))
    assert status.tolist() == [3, 1]


def test_a_compiled_model_draws_anew_after_advance(key):
    model = torch.nn.Sequential(sbt.nn.Dropout(0.5, key))

    def train(x):
        y = torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False)
        return y * y

    backend, x = Counting(), torch.ones(64, requires_grad=True)
    compiled = torch.compile(train, fullgraph=True, backend=backend)
    advance = torch.compile(lambda: sbt.advance(model), fullgraph=True, backend=Counting())
    for number in range(3):
        (gradient,) = torch.autograd.grad(compiled(x).sum(), x)
        assert_same_bits(gradient, 4 * sb.dropout(key.fold_in(number), x.detach(), 0.5))
        advance()
    assert backend.graphs == 1


def test_an_exported_program_takes_any_batch_size(key):
    class Model(torch.nn.Module):
        def forward(self, x, keys):
            return sbt.hl_gauss_mean(sbt.dropout(keys, x, 0.5), low=0, high=1)

    def inputs(rows):
        return torch.randn(rows, 5), torch.tensor(key.split(rows))

    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(Model(), inputs(5), dynamic_shapes=(batch, batch))
    arguments = inputs(11)
    assert_same_bits(program.module()(*arguments), Model()(*arguments))


def test_compiled_autograd_and_forward_mode_have_the_eager_bits(key):
    x, labels = torch.randn(4, 5, requires_grad=True), torch.arange(4)

    def loss(x, p=0.5):
        return sbt.cross_entropy(sbt.dropout(key, x, p), labels)

    def tangent(x):
        return torch.func.jvp(loss, (x,), (x,))

    for p in 0.5, 0.25:
        x.grad, found = None, loss(x, p)
        with torch._dynamo.config.patch(compiled_autograd=True):
            torch.compile(lambda y: y.backward(), backend="eager")(found)
        assert_same_bits(x.grad, torch.autograd.grad(loss(x, p), x)[0])
    assert_same_bits(torch.compile(tangent, backend="eager")(x.detach()), tangent(x.detach()))


def test_an_argument_that_breaks_the_graph_still_works():
    x, labels = torch.randn(3, 5, requires_grad=True), array.array("q", [0, 4, 2])
    found = torch.compile(lambda x: sbt.cross_entropy(x * 2, labels), backend="eager")(x)
    expected = sbt.cross_entropy(x * 2, labels)
    assert_same_bits(*((each, *torch.autograd.grad(each, x)) for each in (found, expected)))
