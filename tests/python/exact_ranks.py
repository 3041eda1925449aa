"""What each rank runs for test_exact.py. Ranks are forked, so that PyTorch is imported once."""

import contextlib
import datetime
import functools
import hashlib
import multiprocessing

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

import samebits.torch as sbt

PARTS = 8


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3).to(memory_format=torch.channels_last)
        self.layer = nn.TransformerEncoderLayer(16, 2, 24, batch_first=True)
        self.rare = nn.Linear(16, 16)

    def forward(self, x, part):
        x = self.layer(self.conv(x).flatten(2))
        return self.rare(x) if part in (1, 2, 6) else x


def train(parts, wrap=None, waits=True, divisor=None):
    """The hash of the weights. A process divides by its own parts, and DDP by the processes."""
    torch.manual_seed(0)
    model = Model()
    optimizer, run = torch.optim.AdamW(model.parameters(), 0.01), wrap(model) if wrap else model
    for n in range(3):
        for part in parts:
            is_held = wrap and waits and part != parts[-1]
            with sbt.step(n, part, PARTS), run.no_sync() if is_held else contextlib.nullcontext():
                loss = run(torch.randn(2, 2, 6, 6), part).sin().mean()
                (loss / (divisor or len(parts))).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=n == 0)
    return hashlib.sha256(
        b"".join(p.detach().cpu().numpy().tobytes() for p in model.parameters())
    ).digest()


def check_collectives(rank, size):
    torch.manual_seed(0)
    terms = torch.randn(size, 5 * size)
    expected, own = functools.reduce(torch.add, terms), terms[rank].clone()
    dist.reduce_scatter_tensor(piece := torch.empty(5), own)
    assert torch.equal(piece, expected.chunk(size)[rank])
    dist.all_reduce(own, async_op=True).wait()
    assert torch.equal(own, expected)
    dist.all_reduce(own := terms[rank].clone(), dist.ReduceOp.AVG)
    assert torch.equal(own, expected / size)
    dist.all_reduce(own := terms[rank].clone(), dist.ReduceOp.MAX)
    assert torch.equal(own, terms.amax(0))
    with pytest.raises(NotImplementedError, match="allreduce_ with PRODUCT"):
        dist.all_reduce(own, dist.ReduceOp.PRODUCT)


def check_sharded(size):
    """FSDP2 on processes that all have one batch."""
    torch.manual_seed(0)
    model, x = nn.Linear(8, 8), torch.randn(2, 8)
    [expected] = torch.autograd.grad(model(x).sin().sum(), model.weight)
    fully_shard(model, mesh=init_device_mesh(x.device.type, (size,)))(x).sin().sum().backward()
    torch.testing.assert_close(model.weight.grad.full_tensor(), expected)


def run_rank(rank, size, folder, device):
    expected = train(range(PARTS))
    assert size > 1 or train(range(PARTS)[::-1]) != expected
    torch.set_default_device(device)
    store, wait = dist.FileStore(f"{folder}/{size}", size), datetime.timedelta(seconds=60)
    backend = "nccl" if (device, size) == ("cuda", 1) else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=wait)
    wrap = functools.partial(
        nn.parallel.DistributedDataParallel, find_unused_parameters=True, bucket_cap_mb=0.002
    )

    def summed(model):
        sbt.sum_parts(model := wrap(model))
        return model

    assert train(range(rank, PARTS, size), summed, divisor=PARTS) == expected
    own = PARTS // size
    if size != 3:
        assert train(range(rank * own, (rank + 1) * own), wrap) == expected
        assert train(range(rank, PARTS, size), wrap, waits=False) == expected
    check_collectives(rank, size)
    if device == "cpu" or size == 1:
        check_sharded(size)
    dist.barrier()
    dist.destroy_process_group()


def main(folder, device):
    sbt.enable(exact=True)
    torch.set_num_threads(1)
    start = multiprocessing.get_context("fork").Process
    for size in 1, 2, 3, 4:
        calls = [(rank, size, folder, device) for rank in range(size)]
        ranks = [start(target=run_rank, args=each, daemon=True) for each in calls]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
            assert process.exitcode == 0
        print("passed:", size, flush=True)
