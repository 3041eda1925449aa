"""Streams, CUDA graphs and mixed devices in samebits.torch."""

import pytest
from support import assert_same_bits, torch_on
from torch_support import sbt, torch

import samebits as sb


@pytest.fixture(autouse=True)
def gpu():
    torch_on("cuda")


def captured(function):
    """Capture fails on any wait or copy from the host, and on work outside the current stream."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        return graph, function()


def test_a_replay_follows_its_key_tensor():
    key = sbt.key(0, device="cuda")
    graph, draws = captured(lambda: sbt.normal(key, 1000))
    for seed in 1, 2:
        key.copy_(sbt.key(seed))
        graph.replay()
        assert_same_bits(draws, sb.normal(sb.key(seed), 1000))


def test_a_whole_training_step_is_captured(key):
    layer = sbt.nn.Dropout(0.5, key).cuda()
    x = torch.rand(8, 32).add(0.5)

    def train(layer, x):
        x = x.detach().requires_grad_()
        noisy = sbt.merge(key, layer(x), sbt.gamma(key, alpha=x), 0.25)
        loss = sbt.hl_gauss_loss(sbt.alpha_dropout(key, noisy, 0.1), 0.5, low=0, high=1)
        loss.backward()
        sbt.advance(layer)
        return loss.detach(), x.grad

    on_device = x.cuda()
    graph, (loss, gradient) = captured(lambda: train(layer, on_device))
    twin = sbt.nn.Dropout(0.5, key)
    twin.load_state_dict(layer.state_dict())
    for _ in range(3):
        graph.replay()
        expected = train(twin, x)
        assert_same_bits(loss, expected[0])
        torch.testing.assert_close(gradient.cpu(), expected[1])


def test_compiled_cuda_graphs_draw_anew(key):
    torch.compiler.reset()
    layer, x = sbt.nn.Dropout(0.5, key).cuda(), torch.ones(256, device="cuda")
    compiled = torch.compile(layer, fullgraph=True, mode="reduce-overhead")
    for step in range(5):
        assert_same_bits(compiled(x), sb.dropout(key.fold_in(step), x, 0.5))
        sbt.advance(layer)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_mixed_devices_are_refused(requires_grad, key):
    x = torch.ones(4, device="cuda", requires_grad=requires_grad)
    for call in (
        lambda: sbt.dropout(sbt.key(0), x, 0.5),
        lambda: sbt.merge(key, x, torch.ones(4), 0.5),
        lambda: sbt.normal(key, mean=x, device="cpu"),
        lambda: sbt.normal(sbt.key(0), 4, device="cuda"),
    ):
        with pytest.raises(RuntimeError, match=r"cpu.*cuda|cuda.*cpu"):
            call()
