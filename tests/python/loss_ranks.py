"""What each rank runs for the losses on DTensors, in test_enable_losses.py."""

import datetime
import multiprocessing

import pytest
import torch
import torch.distributed as dist
from torch.distributed._functional_collectives import all_reduce
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import loss_parallel

import samebits as sb
import samebits.torch as sbt

F, RANKS = torch.nn.functional, 3
X, P = sbt.uniform(sb.key(0), (2, 4, 7, 5))  # the last rank gets no row
LABELS = sbt.randint(sb.key(1), (4, 5), low=0, high=7)
WEIGHTS = sbt.uniform(sb.key(2), (7,))
LOSSES = [
    lambda x, p, y: F.cross_entropy(x, y, ignore_index=3, label_smoothing=0.1),
    lambda x, p, y: F.cross_entropy(x, y, WEIGHTS),
    lambda x, p, y: F.cross_entropy(x, y, WEIGHTS, label_smoothing=0.1),
    lambda x, p, y: F.cross_entropy(x, p),
    lambda x, p, y: F.nll_loss(x, y, reduction="none"),
    lambda x, p, y: F.mse_loss(x, p),
    lambda x, p, y: F.binary_cross_entropy_with_logits(x, p, reduction="none"),
]


def both_passes(loss, x, *targets):
    x = x.detach().requires_grad_()
    value = loss(x, *targets)
    return value, torch.autograd.grad(value.sum(), x)[0]


def check(mesh, placement):
    x, p = (distribute_tensor(each, mesh, [placement], src_data_rank=None) for each in (X, P))
    y = distribute_tensor(LABELS, mesh, [Shard(0)], src_data_rank=None)
    for loss in LOSSES:
        found, expected = both_passes(loss, x, p, y), both_passes(loss, X, P, LABELS)
        assert all(torch.equal(a.full_tensor(), b) for a, b in zip(found, expected, strict=True))
        assert found[1].placements == x.placements
    with torch.inference_mode():
        assert torch.equal(LOSSES[0](x, p, y).full_tensor(), LOSSES[0](X, P, LABELS))
    with pytest.raises(IndexError, match="Target 7 is out of bounds"):
        F.cross_entropy(x, LABELS + 1)


def run_rank(rank, folder):
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, RANKS, rank)
    mesh = init_device_mesh("cpu", (RANKS,))
    sbt.enable()
    for placement in Shard(0), Shard(1), Shard(2), Replicate():
        check(mesh, placement)
    x, loss = distribute_tensor(X, mesh, [Shard(1)], src_data_rank=None), LOSSES[0]
    expected = both_passes(loss, X, None, LABELS)
    with loss_parallel():
        found = both_passes(loss, x, None, LABELS)
    assert all(torch.equal(a.full_tensor(), b) for a, b in zip(found, expected, strict=True))
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    found = both_passes(compiled, x, None, LABELS)
    assert all(torch.equal(a.full_tensor(), b) for a, b in zip(found, expected, strict=True))
    pending = all_reduce(X * (rank == 0), "sum", mesh)
    assert type(pending) is not torch.Tensor
    assert all(map(torch.equal, both_passes(loss, pending, None, LABELS), expected))
    dist.barrier()
    dist.destroy_process_group()


def main(folder):
    """Ranks are forked, so that PyTorch is imported once."""
    start = multiprocessing.get_context("fork").Process
    ranks = [start(target=run_rank, args=(rank, folder)) for rank in range(RANKS)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert not any(process.exitcode for process in ranks)
    print("passed", [process.exitcode for process in ranks])
