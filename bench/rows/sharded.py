"""Both passes of cross entropy, with the classes over several gloo processes of one thread each."""

import contextlib
import multiprocessing
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import special

from ..checks import require_close
from ..devices import CORES
from ..inputs import draw_labels, draw_normal
from ..model import Call, Case, Contender, Row, Sample, Work

OURS, PEER = "samebits.torch", "PyTorch, loss_parallel"


def serve(rank: int, size: int, folder: str, cores: Any, orders: Any, *arrays: Any) -> None:
    """Takes a step for each contender's name that arrives, and answers with the loss."""
    os.sched_setaffinity(0, cores)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch, tensor = import_module("torch"), import_module("torch.distributed.tensor")
    ours, parallel = map(import_module, ("samebits.torch", "torch.distributed.tensor.parallel"))
    import_module("samebits").set_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", None, size, rank)
    mesh = tensor.init_device_mesh("cpu", (size,))
    logits, labels = map(torch.tensor, arrays)
    logits = tensor.distribute_tensor(logits, mesh, [tensor.Shard(1)], src_data_rank=None)
    logits.requires_grad_()
    contenders = {
        OURS: (contextlib.nullcontext, ours.cross_entropy),
        PEER: (parallel.loss_parallel, torch.nn.functional.cross_entropy),
    }
    with contextlib.suppress(EOFError):
        while True:
            scope, loss_of = contenders[orders.recv()]
            with scope():
                loss = loss_of(logits, labels)
                torch.autograd.grad(loss, logits)
            orders.send(loss.to_local().item())


class Ranks:
    """They end when this is dropped, since that closes their pipes."""

    def __init__(self, size: int, work: Work) -> None:
        context, self.folder = multiprocessing.get_context("spawn"), tempfile.TemporaryDirectory()
        self.pipes = []
        for rank in range(size):
            own, theirs = context.Pipe()
            arguments = rank, size, self.folder.name, CORES, theirs, *work.inputs
            context.Process(target=serve, args=arguments, daemon=True).start()
            self.pipes.append(own)

    def step(self, contender: str) -> Any:
        for pipe in self.pipes:
            pipe.send(contender)
        return np.mean([pipe.recv() for pipe in self.pipes])


def prepare(size: int, contender: str, work: Work) -> Call:
    import_module("torch")  # so that its lack is reported as for other rows
    return Call(partial(Ranks(size, work).step, contender), work.device.wait)


def check(outputs: Sequence[Sample], inputs: Sequence[Sample], _work: Work) -> None:
    logits, labels = inputs
    chosen = np.take_along_axis(special.log_softmax(logits, -1), labels.astype(int)[:, None], -1)
    require_close("loss", outputs[0], -chosen.mean())


ROWS = [
    Row(
        f"cross_entropy_over_{size}_processes",
        {"cpu": Case((256, 50257), 1)},
        [Contender(OURS, partial(prepare, size, OURS))],
        [[Contender(PEER, partial(prepare, size, PEER))]],
        check,
        inputs=[draw_normal, draw_labels],
    )
    for size in (2, 4)
]
