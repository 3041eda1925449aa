"""What each rank runs for test_torch_dtensor.py."""

import dataclasses
import datetime
import itertools
import multiprocessing

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, empty
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module
from torch.utils._python_dispatch import TorchDispatchMode

import samebits as sb
import samebits.torch as sbt

KEY = sb.key(7)
SHAPE = (5, 7)  # On four ranks the last gets no row.
X = sbt.normal(KEY, SHAPE)


class LocalOnly(TorchDispatchMode):
    """Fails on any collective, and on a plain tensor of more than `limit` elements."""

    def __init__(self, limit):
        super().__init__()
        self.limit = limit

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert "c10d" not in function.namespace, function
        results = function(*args, **kwargs or {})
        for each in results if isinstance(results, list) else [results]:
            assert type(each) is not torch.Tensor or each.numel() <= self.limit, function
        return results


def spread(tensor, mesh, placements):
    return distribute_tensor(tensor, mesh, placements, src_data_rank=None)


def expect_whole(found, expected):
    assert isinstance(found, DTensor) and found.shape == expected.shape
    assert torch.equal(found.full_tensor(), expected)


def check_layout(mesh, placements):
    x, blank = spread(X, mesh, placements), empty(SHAPE, device_mesh=mesh, placements=placements)
    calls = [
        lambda x, out: sbt.init.truncated_normal_(out, KEY, std=0.02),
        lambda x, out: sbt.nn.Dropout(0.5, KEY)(x),
        lambda x, out: sbt.stochastic_round(KEY, x, torch.bfloat16),
        lambda x, out: sbt.huber_loss(x, 0.25, reduction="none"),
    ]
    for call in calls:
        expected = call(X, torch.empty(SHAPE))
        expect_whole(call(x, blank), expected)
        with LocalOnly(max(4, x.to_local().numel())):
            found = call(x, blank.zero_())
        assert found.placements == x.placements
        expect_whole(found, expected)
    keys, rates = torch.tensor(KEY.split(5)), torch.arange(1.0, 8)
    expect_whole(sbt.exponential(keys, rate=rates, out=blank), sbt.exponential(keys, SHAPE, rates))


def check_gradients(mesh, placements):
    def gradients(x, std):
        y = sbt.dropout(KEY, sbt.normal(KEY, None, x.requires_grad_(), std.requires_grad_()), 0.5)
        return torch.autograd.grad(y.sum(), (x, std))

    std = torch.linspace(1, 2, 7)
    found = gradients(spread(X, mesh, placements), spread(std, mesh, [Replicate()] * mesh.ndim))
    torch.testing.assert_close([each.full_tensor() for each in found], gradients(X.clone(), std))


def check_rows(mesh):
    """Ops that work along the last axis take shards of the rows, in both passes."""
    labels, keys = torch.tensor([0, 6, 2, -100, 3]), KEY.split(5)
    for call in (
        lambda x: sbt.cross_entropy(x, labels, reduction="none"),
        lambda x: sbt.hl_gauss_loss(x, [0.1, 0.3, 0.5, 0.7, 0.9], low=0, high=1, reduction="none"),
        lambda x: sbt.squared_loss(x, 0.5),
        lambda x: sbt.normal(KEY, (2, *SHAPE), x),
        lambda x: sbt.matmul(x, X.T),
        lambda x: sbt.categorical(keys, x),
        lambda x: sbt.categorical(KEY, x),
    ):
        inputs = spread(X, mesh, [Shard(0)]).requires_grad_(), X.clone().requires_grad_()
        found, expected = map(call, inputs)
        expect_whole(found, expected)
        if expected.requires_grad:
            found.sum().backward()
            expect_whole(inputs[0].grad, *torch.autograd.grad(expected.sum(), inputs[1]))
    row = spread(X[:1], mesh, [Shard(0)])
    expect_whole(sbt.dropout(KEY, row, 0.5), sbt.dropout(KEY, X[:1], 0.5))


def check_shard_order(mesh):
    """The second axis of the mesh cuts first, which the placements do not show."""
    out = empty((8, 3), device_mesh=mesh, placements=[Shard(0), Shard(0)])
    [entry] = out._spec.shard_order
    order = (type(entry)(tensor_dim=0, mesh_dims=(1, 0)),)
    out._spec = dataclasses.replace(out._spec, shard_order=order)
    inner, outer = mesh.get_coordinate()
    expected = sbt.normal(KEY, (8, 3)).chunk(2)[outer].chunk(2)[inner]
    assert torch.equal(sbt.init.normal_(out, KEY).to_local(), expected)
    with pytest.raises(RuntimeError, match="x has a shard_order"):
        sbt.dropout(KEY, out, 0.5)


def check_misuse(mesh):
    rows, columns = spread(X, mesh, [Shard(0)]), spread(X, mesh, [Shard(1)])
    for call, words in [
        (lambda: sbt.merge(KEY, rows, columns, 0.5), "b needs the result's placements"),
        (lambda: sbt.dropout(KEY, DTensor.from_local(X, mesh, [Partial()]), 0.5), "x is Partial"),
        (lambda: sbt.dropout(KEY, rows, 0.5, out=torch.empty(SHAPE)), "out is plain"),
        (lambda: sbt.dirichlet(KEY, alpha=columns), "sharded along axis 1"),
        (lambda: sbt.hl_gauss_mean(columns, low=0, high=1), "sharded along axis 1"),
        (lambda: sbt.sum(rows), "which the op reduces"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()


def check_fsdp_over_tensor_parallelism(mesh):
    layer = parallelize_module(torch.nn.Linear(7, 10), mesh["model"], ColwiseParallel())
    fully_shard(layer, mesh=mesh["data"])
    expect_whole(sbt.init.normal_(layer.weight, KEY), sbt.normal(KEY, (10, 7)))


def check_compiled(mesh):
    layer = sbt.nn.Dropout(0.5, KEY)
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    expect_whole(compiled(spread(X, mesh, [Shard(1)])), sbt.nn.Dropout(0.5, KEY)(X))


def check_data_parallel(rank):
    layer, ones = sbt.nn.Dropout(0.5, KEY.fold_in(rank)), torch.ones(3, 64)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(layer, torch.nn.PReLU()))
    for step in range(2):
        y = model(ones)
        assert torch.equal(y, sb.dropout(KEY.fold_in(rank).fold_in(step), ones, 0.5))
        y.sum().backward()
        sbt.advance(model)


def run_rank(rank, size, folder):
    store = dist.FileStore(f"{folder}/{size}", size)
    wait = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=wait)
    meshes = [init_device_mesh("cpu", (size,))]
    check_misuse(meshes[0])
    check_rows(meshes[0])
    if size == 2:
        check_compiled(meshes[0])
        check_data_parallel(rank)
    if size == 4:
        meshes.append(init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "model")))
        check_fsdp_over_tensor_parallelism(meshes[1])
        check_shard_order(meshes[1])
    for mesh in meshes:
        for placements in itertools.product([Shard(0), Shard(1), Replicate()], repeat=mesh.ndim):
            check_layout(mesh, placements)
            check_gradients(mesh, placements)
    dist.barrier()
    dist.destroy_process_group()


def main(folder):
    """Ranks are forked, so that PyTorch is imported once."""
    start = multiprocessing.get_context("fork").Process
    for size in 1, 2, 3, 4:
        ranks = [start(target=run_rank, args=(rank, size, folder)) for rank in range(size)]
        for process in ranks:
            process.start()
        for rank, process in enumerate(ranks):
            process.join()
            assert process.exitcode == 0
            print(f"passed {rank}/{size}", flush=True)
