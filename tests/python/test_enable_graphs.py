"""enable() under torch.compile, torch.export and CUDA graphs, where eager mode is the oracle."""

import pytest
from enable_support import CALLS, ROWS, F, assert_same_draws, draw_all, enabled, ramp  # noqa: F401
from support import torch_on
from torch_support import Counting, sbt, torch

from samebits.torch import _tickets

checkpoint = torch.utils.checkpoint.checkpoint
# Dynamo breaks the graph at the method random_, with or without us.
TRACED = {name: call for name, call in CALLS.items() if not name.startswith("random_")}


def three_runs(run, x):
    """Two on the stream and one in a step."""
    with sbt.step(0, 0, 2):  # the first step with parts would compile everything again
        pass

    def once():
        return {name: each.detach().to("cpu", copy=True) for name, each in run(x).items()}

    torch.manual_seed(0)
    runs = [once(), once()]
    with sbt.step(2, 1, 3):
        runs.append(once())
    return {(i, name): each for i, draws in enumerate(runs) for name, each in draws.items()}


def test_inductor_has_eagers_bits_for_every_op(device):
    def run(x):
        torch.rand(3), x.clone().uniform_()  # unused, but they have their places in the stream
        twice = {f"again {i}": x.clone().exponential_() for i in range(2)}
        return twice | draw_all(x, TRACED)

    found = three_runs(torch.compile(run, fullgraph=True), ramp(device))
    assert_same_draws(found, three_runs(run, ramp("cpu")))


def test_one_graph_serves_all_sizes_and_keeps_layouts():
    calls = {name: ROWS[name] for name in ("randn", "randn_like", "normal", "uniform_", "dropout")}
    backend = Counting()
    run = torch.compile(lambda x: draw_all(x, calls), fullgraph=True, dynamic=True, backend=backend)
    for rows in 3, 5:
        x = ramp("cpu", rows).mT
        found, expected = three_runs(run, x), three_runs(lambda x: draw_all(x, calls), x)
        assert_same_draws(found, expected)
        assert all(found[name].stride() == expected[name].stride() for name in found)
    assert backend.graphs == 1


def in_inference_mode(x):
    with torch.inference_mode():
        return F.alpha_dropout(F.dropout1d(x), 0.5, True)


@pytest.mark.parametrize(
    "function",
    [
        in_inference_mode,
        lambda x: F.dropout(x[x > 0.5]),
        torch.vmap(lambda x: F.dropout(x) * torch.rand_like(x), randomness="different"),
        torch.func.grad(lambda x: (F.dropout(x) * torch.rand_like(x)).sum()),
    ],
    ids=["inference", "size from data", "vmap", "grad"],
)
def test_other_graphs_have_eagers_bits(function):
    runs = torch.compile(function, fullgraph=True, backend=Counting()), function
    assert_same_draws(*(three_runs(lambda x, f=f: {"y": f(x)}, ramp("cpu")) for f in runs))


def trained(forward):
    def run(x):
        x = x.detach().requires_grad_()
        y = forward(x)
        y.sum().backward()
        return {"y": y + 0.0, "gradient": x.grad + 0.0}

    return run


def model(x):
    """Its sums are exact, so that fusing them changes no bit but the sign of a zero."""

    def block(x):
        return F.dropout(x) * torch.randint_like(x, 4) * F.dropout1d(x)

    x = F.rrelu(-F.dropout(x), 0.5, 0.5, training=True)
    return checkpoint(block, x, use_reentrant=False) + F.dropout(x) + F.dropout(x)


def test_compiled_training_has_eagers_bits(device):
    x = (ramp(device) * 48).round()
    found = three_runs(trained(torch.compile(model, fullgraph=True)), x)
    assert_same_draws(found, three_runs(trained(model), x.cpu()))


def test_compiled_code_follows_enable_disable_and_the_first_parts():
    """A compilation would find another state's graph in a cache, if they shared one."""

    def draws(function):
        torch.manual_seed(0)
        return function(torch.ones(64))

    def noisy(x):
        return F.dropout(x)

    _tickets._pieces.clear(), sbt.disable(), sbt.enable()  # as in a new process
    compiled, expected = torch.compile(noisy), draws(noisy)
    assert torch.equal(draws(compiled), expected)
    with sbt.disable():
        assert not torch.equal(draws(compiled), expected)
    assert torch.equal(draws(compiled), expected)
    with sbt.step(1, 1, 2):
        found = compiled(torch.ones(64))
    with sbt.step(1):
        assert torch.equal(found, noisy(torch.ones(128))[64:])


def test_dynamo_leaves_the_kernels_alone_between_graphs():
    generator, backend = torch.Generator(), Counting()
    run = torch.compile(lambda: torch.randn(4, generator=generator.manual_seed(1)), backend=backend)
    assert torch.equal(run(), torch.randn(4, generator=generator.manual_seed(1)))
    assert backend.graphs == 0


def test_an_exported_program_holds_only_pytorchs_ops():
    class Noisy(torch.nn.Module):
        def forward(self, x):
            return F.dropout(x) + torch.randn_like(x)

    x = ramp("cpu")
    program = torch.export.export(Noisy(), (x,)).run_decompositions({})
    assert "samebits" not in program.graph_module.code
    run, eager = (lambda x, f=f: {"y": f(x)} for f in (program.module(), Noisy()))
    assert_same_draws(three_runs(run, x), three_runs(eager, x))


def test_a_replay_draws_what_eager_would():
    torch_on("cuda")

    def run(x):
        return draw_all(x) | {"own": torch.rand(9, device=x.device, generator=generator)}

    x, graph, generator = ramp("cuda"), torch.cuda.CUDAGraph(), torch.Generator("cuda")
    run(x)
    with torch.cuda.graph(graph):
        results = run(x)
    generator.manual_seed(3)
    found = three_runs(lambda _: graph.replay() or results, x)
    generator = torch.Generator().manual_seed(3)
    assert_same_draws(found, three_runs(run, x.cpu()))


@pytest.mark.parametrize("kind", ["compiled", "callables"])
def test_training_in_cuda_graphs_has_eagers_bits(kind, monkeypatch):
    torch_on("cuda")
    x, replay, replays = (ramp("cuda") * 48).round(), torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    if kind == "compiled":
        graphed = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    else:
        graphed = torch.cuda.make_graphed_callables(model, (x.clone().requires_grad_(),))
    for _ in range(2):
        assert_same_draws(three_runs(trained(graphed), x), three_runs(trained(model), x.cpu()))
    assert len(replays) >= 8
