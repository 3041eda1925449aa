"""What each rank runs for the sharded classes and reduced rows in test_torch_dtensor.py."""

import datetime
import faulthandler
import functools
import itertools
import multiprocessing
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist
from sharded_calls import DIFFERENTIABLE, KEY, PLAIN, REDUCED, VOCABULARY, arrays_for
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.utils._python_dispatch import TorchDispatchMode

import samebits.torch as sbt


class Traffic(TorchDispatchMode):
    """Counts the bytes that this rank sends to the others."""

    sent = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented
        name = function.overloadpacket.__name__
        if "c10d" in function.namespace and name not in ("wait_tensor", "_wrap_tensor_autograd"):
            copies = {"all_gather_into_tensor": lambda: args[1] - 1, "all_to_all_single": lambda: 1}
            self.sent += args[0].nbytes * copies[name]()
        return function(*args, **kwargs or {})


def spread(tensor, mesh, placements):
    return distribute_tensor(tensor.to(mesh.device_type), mesh, placements, src_data_rank=None)


def tensors_for(classes, dtype=torch.float32, mesh=None, placements=None):
    tensors = {name: torch.tensor(each) for name, each in arrays_for(classes).items()}
    tensors |= {name: tensors[name].to(dtype) for name in "xy"}
    if mesh:
        layouts = {"x": placements, "y": placements, "weights": [Replicate()] * mesh.ndim}
        tensors = {name: each.to(mesh.device_type) for name, each in tensors.items()}
        tensors |= {name: spread(tensors[name], mesh, each) for name, each in layouts.items()}
    return SimpleNamespace(**tensors)


def both_passes(call, given):
    inputs = [each.requires_grad_() for each in (given.x, given.y, given.weights)]
    results = call(sbt, given)
    grads = [torch.full_like(each, 0.5) for each in results]
    found = torch.autograd.grad(results, inputs, grads, allow_unused=True)
    return [*results, *(each for each in found if each is not None)]


def expect_same(found, expected, what):
    """Each rank compares its own parts, so that only the call itself communicates."""
    for got, whole in zip(found, expected, strict=True):
        if any(each.is_partial() for each in got.placements):
            assert torch.equal(got.full_tensor().cpu(), whole), what
            continue
        part = spread(whole.detach(), got.device_mesh, got.placements).to_local()
        torch.testing.assert_close(got.to_local(), part, rtol=0, atol=0, equal_nan=True, msg=what)


def check_calls(mesh, placements, classes, dtype=torch.float32):
    given, plain = tensors_for(classes, dtype, mesh, placements), tensors_for(classes, dtype)
    for name, call in PLAIN.items():
        expect_same(call(sbt, given), call(sbt, plain), name)
    for name, call in (DIFFERENTIABLE | ({} if Shard(1) in placements else REDUCED)).items():
        expect_same(both_passes(call, given), both_passes(call, plain), name)


def check_traffic(mesh):
    def share(call, given):
        with Traffic() as traffic:
            both_passes(call, given) if call in DIFFERENTIABLE.values() else call(sbt, given)
        total = torch.tensor(traffic.sent)
        dist.all_reduce(total)
        assert total > 0
        return total / (given.x.numel() * given.x.element_size())

    given = tensors_for(VOCABULARY, torch.float32, mesh, [Shard(1)])
    for name in "cross_entropy", "token_logprobs", "categorical":
        assert share((DIFFERENTIABLE | PLAIN)[name], given) < 0.02, name
    assert share(DIFFERENTIABLE["kl_div"], given) < 2 * 0.02
    assert share(PLAIN["categorical_filtered"], given) < 0.2
    loss = DIFFERENTIABLE["cross_entropy"]
    assert share(loss, tensors_for(VOCABULARY, torch.bfloat16, mesh, [Shard(1)])) < 0.02
    assert share(loss, tensors_for(VOCABULARY, torch.float32, mesh, [Shard(0)])) < 0.001


def check_errors(mesh):
    """Every rank raises, and none is left waiting for another."""
    for placement in Shard(0), Shard(1):
        a = tensors_for(300, mesh=mesh, placements=[placement])
        with pytest.raises(ValueError, match=r"target is 300; needs a class in \[0, 300\)"):
            sbt.cross_entropy(a.x, a.tokens + 1)
        assert sbt.cross_entropy(a.x, a.tokens + 1, check=False).to_local().isnan()
        assert sbt.cross_entropy(a.x / 0, a.tokens).to_local().isnan()
    for call, words in [
        (lambda: sbt.token_logprobs(a.x, a.tokens + 1), "tokens is 300"),
        (lambda: sbt.categorical(KEY, a.x / 0), "a finite logit in each row"),
        (lambda: sbt.categorical(KEY, a.x, -a.temperatures), "temperature is -0.7"),
        (lambda: sbt.categorical(KEY, a.x, top_p=a.temperatures), "top_p is 2"),
        (lambda: sbt.categorical(KEY, a.x, version=1), "sharded along axis 1"),
        (lambda: sbt.cross_entropy(a.x, a.labels, grad_out=a.x), "got grad_out; needs none"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    found = sbt.token_logprobs(a.x, a.tokens, top_p=a.temperatures, check=False)
    assert found.to_local().isnan().tolist() == [False] * 4 + [True] * 2


def check_compiled(mesh):
    def loss(_, given):
        return (compiled(given.x, given.labels),)

    compiled = torch.compile(sbt.cross_entropy, fullgraph=True, backend="aot_eager")
    expected = both_passes(DIFFERENTIABLE["cross_entropy"], tensors_for(300))
    given = tensors_for(300, mesh=mesh, placements=[Shard(1)])
    expect_same(both_passes(loss, given), expected, "compiled")


def through_the_host(op, tensor, *args):
    return torch.ops._c10d_functional.wait_tensor(op(tensor.cpu(), *args)).to(tensor.device)


def run_rank(rank, size, folder, device):
    faulthandler.enable()
    wait = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", f"file://{folder}/{size}", wait, size, rank)
    if device == "cuda":  # gloo's functional gather crashes on CUDA tensors
        torch.cuda.set_device(0)
        library = torch.library.Library("_c10d_functional", "IMPL")
        for name in "all_gather_into_tensor", "all_to_all_single", "all_reduce":
            op = getattr(torch.ops._c10d_functional, name)
            library.impl(name, functools.partial(through_the_host, op), "CUDA")
    mesh = DeviceMesh.from_group(dist.group.WORLD, device)  # a new one would use NCCL for CUDA
    check_calls(mesh, [Shard(1)], VOCABULARY)
    check_calls(mesh, [Shard(1)], 5, torch.bfloat16)  # the fourth rank has no class
    check_calls(mesh, [Shard(0)], 300, torch.float64)  # and here no row
    if size > 1:
        check_traffic(mesh)
    if size == 2 and device == "cpu":
        check_errors(mesh)
        check_compiled(mesh)
    if size == 4:
        mesh = init_device_mesh(device, (2, 2))
        for placements in itertools.product([Shard(0), Shard(1)], [Shard(1)]):
            check_calls(mesh, placements, 300)
    dist.barrier()
    dist.destroy_process_group()


def main(folder, device, sizes):
    """Ranks are forked, so that PyTorch is imported once."""
    start = multiprocessing.get_context("fork").Process
    for size in map(int, sizes.split()):
        ranks = [start(target=run_rank, args=(rank, size, folder, device)) for rank in range(size)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
        assert not any(codes := [process.exitcode for process in ranks]), codes
        print("passed", size, flush=True)
