"""What each rank runs for test_enable_ranks.py. Each check compares with plain tensors."""

import copy
import datetime
import itertools
import multiprocessing

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import samebits.torch as sbt

DRAWS = {
    "normal_": lambda x: x.normal_(1, 2),
    "trunc_normal_": nn.init.trunc_normal_,
    "kaiming_uniform_": nn.init.kaiming_uniform_,
    "exponential_": lambda x: x.exponential_(),
    "random_": lambda x: x.random_(9),
    "generator": lambda x: x.uniform_(generator=torch.Generator(x.device).manual_seed(4)),
    "bernoulli_": lambda x: x.bernoulli_(0.3),
    "bernoulli": torch.bernoulli,
    "randn_like": torch.randn_like,
    "randint_like": lambda x: torch.randint_like(x, 3, 9),
    "normal": lambda x: torch.normal(x[:1], x),
    "poisson": lambda x: torch.poisson(x * 20),
    "multinomial": lambda x: torch.multinomial(x.amax(2), 2),
    "dropout": F.dropout,
    "transposed": lambda x: F.dropout(x.transpose(0, 2)),
    "dropout1d": F.dropout1d,
    "alpha_dropout": lambda x: F.alpha_dropout(x, training=True),
    "feature_alpha_dropout": lambda x: F.feature_alpha_dropout(x, training=True),
    "rrelu": lambda x: F.rrelu(-x, training=True),
}


def spread(x, mesh, placements):
    return distribute_tensor(x.detach().clone(), mesh, placements, src_data_rank=None)


def seeded(function, *args, **keywords):
    """With the next draw, which shows that all ranks are at the same place in the stream."""
    torch.manual_seed(1)
    return function(*args, **keywords), torch.rand(2)


def check_draws(mesh, placements):
    x = torch.rand(5, 3, 4, device=mesh.device_type)  # on four ranks the last gets no row
    for name, draw in DRAWS.items():
        found, after = seeded(draw, spread(x, mesh, placements))
        expected = seeded(draw, x.clone())
        torch.testing.assert_close((found.full_tensor(), after), expected, rtol=0, atol=0, msg=name)
    found, _ = seeded(dtensor.randn, 5, 3, 4, device_mesh=mesh, placements=placements)
    assert torch.equal(found.full_tensor().cpu(), seeded(torch.randn, 5, 3, 4)[0])


def check_attention(mesh, placements):
    def attend(*inputs):
        out = F.dropout(F.scaled_dot_product_attention(*inputs, dropout_p=0.3))
        return out, *torch.autograd.grad(out.square().sum(), inputs)

    shapes = *[(5, 3, 6, 4)] * 3, (1, 3, 6, 6)
    inputs = [torch.randn(each, device=mesh.device_type).requires_grad_() for each in shapes]
    found, _ = seeded(attend, *(spread(x, mesh, placements).requires_grad_() for x in inputs))
    expected, _ = seeded(attend, *inputs)
    torch.testing.assert_close([x.full_tensor() for x in found], expected, rtol=1e-4, atol=1e-4)


def check_partial_sums(mesh):
    ones = torch.ones(4, 4, device=mesh.device_type)
    x = dtensor.DTensor.from_local(ones, mesh, [Partial()])
    assert torch.equal(
        seeded(F.dropout, x)[0].full_tensor(), seeded(F.dropout, ones * mesh.size())[0]
    )
    with pytest.raises(RuntimeError, match="aten::normal_"):
        x.normal_()


def check_compiled(mesh):
    def noisy(x):
        return F.scaled_dot_product_attention(F.dropout(x), x, x + torch.rand_like(x), None, 0.3)

    x = torch.randn(4, 2, 6, 4, device=mesh.device_type)
    compiled = torch.compile(noisy, backend="aot_eager", fullgraph=True)
    found, _ = seeded(compiled, spread(x, mesh, [Shard(1)]))
    torch.testing.assert_close(found.full_tensor(), seeded(noisy, x)[0])


def encoder():
    layer = nn.TransformerEncoderLayer(6, 2, 10, dropout=0.3, batch_first=True)
    return nn.Sequential(nn.Embedding(7, 6), layer, nn.Linear(6, 5))


def initialise(model):
    for module in model.modules():
        getattr(module, "reset_parameters", getattr(module, "_reset_parameters", int))()


def check_sharded_initial_weights(mesh):
    with torch.device("meta"):
        model = nn.Sequential(nn.Embedding(7, 6), nn.Linear(6, 10), nn.Linear(10, 5))
    plain = copy.deepcopy(model).to_empty(device="cpu")
    if mesh.ndim == 2:
        parallelize_module(model, mesh["model"], {"1": ColwiseParallel(), "2": RowwiseParallel()})
    fully_shard(model, mesh=mesh["data"]).to_empty(device=mesh.device_type)
    seeded(initialise, model), seeded(initialise, plain)
    for found, expected in zip(model.parameters(), plain.parameters(), strict=True):
        assert torch.equal(found.full_tensor().cpu(), expected)


def gradients(model, tokens, parts, own):
    """Of the mean loss over the pieces `own` of the batch."""
    for part in own:
        with sbt.step(7, part, parts):
            (model(tokens.chunk(parts)[part]).square().mean() / len(own)).backward()
    return [getattr(p.grad, "full_tensor", p.grad.clone)() for p in model.parameters()]


def check_data_parallel(mesh):
    """One process, 4 micro-batches, and ranks with and without micro-batches."""
    rank, size, device = mesh.get_rank(), mesh.size(), mesh.device_type
    tokens = torch.randint(7, (8, 9), device=device)

    def model():
        return seeded(encoder)[0].to(device)

    expected = gradients(model(), tokens, 1, [0])
    for found in (
        gradients(model(), tokens, 4, range(4)),
        gradients(nn.parallel.DistributedDataParallel(model()), tokens, size, [rank]),
        gradients(fully_shard(model(), mesh=mesh), tokens, 2 * size, [2 * rank, 2 * rank + 1]),
    ):
        torch.testing.assert_close(found, expected)


def run_rank(rank, size, folder, device):
    store, wait = dist.FileStore(f"{folder}/store{size}", size), datetime.timedelta(seconds=60)
    backend = "gloo" if device == "cpu" else "nccl"
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=wait)
    torch.manual_seed(0)
    line = init_device_mesh(device, (size,), mesh_dim_names=("data",))
    layouts = [(line, [each]) for each in (Shard(0), Shard(1), Shard(2), Replicate())]
    check_sharded_initial_weights(line)
    if size == 4:
        grid = init_device_mesh(device, (2, 2), mesh_dim_names=("data", "model"))
        layouts[1:] = itertools.product([grid], [[Shard(0), Shard(1)], [Shard(0), Shard(0)]])
        check_sharded_initial_weights(grid)
    else:
        check_partial_sums(line)
        check_compiled(line)
        check_data_parallel(line)
    for layout in layouts:
        check_draws(*layout)
        check_attention(*layout)
    dist.barrier()
    dist.destroy_process_group()


def main(folder, device, *sizes):
    """Ranks are forked, so that PyTorch is imported once."""
    import torch._dynamo  # noqa: F401

    sbt.enable()
    start = multiprocessing.get_context("fork").Process
    for size in map(int, sizes):
        if size == 1:  # CUDA does not survive a fork
            run_rank(0, 1, folder, device)
            continue
        ranks = [start(target=run_rank, args=(i, size, folder, device)) for i in range(size)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
            assert process.exitcode == 0
    print("passed")
