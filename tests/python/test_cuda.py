"""Streams, graphs and devices. All of it skips without a GPU."""

import numpy as np
import pytest
from support import LegacyProducer, Producer, assert_same_bits, converter, torch_on

import samebits as sb

BINS = {"low": -3, "high": 3, "sigma_ratio": 0.75}
# Cycles that keep a stream busy for far longer than the host takes to queue the next call.
DELAY = 200_000_000


@pytest.fixture
def torch(key):
    torch = torch_on("cuda")
    # Loading a kernel waits for the device, which would hide a call on the wrong stream.
    sb.dropout(key, torch.ones(1000, device="cuda").fill_(3), 0.5)
    torch.cuda.synchronize()
    return torch


def expected_dropout(key):
    return sb.dropout(key, np.full(1000, 3, np.float32), 0.5)


@pytest.mark.parametrize("wrap", [lambda x: x, Producer, LegacyProducer])
def test_side_stream_right_after_a_write(torch, key, wrap):
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(DELAY)
        x.fill_(3)
        result = sb.dropout(key, wrap(x), 0.5)
        torch.cuda.synchronize()
    assert_same_bits(result, expected_dropout(key))


def test_cupy_side_stream_right_after_a_write(torch, key):
    cupy = pytest.importorskip("cupy")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        x = cupy.zeros(1000, np.float32)
        torch.cuda._sleep(DELAY)
        torch.from_dlpack(x).fill_(3)
        result = sb.dropout(key, x, 0.5)
        stream.synchronize()
    assert_same_bits(result, expected_dropout(key))


def test_an_input_on_another_frameworks_stream(torch, key):
    out = pytest.importorskip("cupy").zeros(1000, np.float32)
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(DELAY)
        sb.dropout(key, x.fill_(3), 0.5, out=out)
    assert_same_bits(out, expected_dropout(key))


def test_graph_with_a_device_key_and_a_mean_loss(torch, key):
    def step(words, targets, status):
        logits = sb.normal(sb.fold_in(words, "logits"), (5000, 32))
        return sb.hl_gauss_loss(logits, targets, **BINS, grad=True, check=False, status=status)

    convert, targets = converter("torch-cuda"), sb.normal(key, 5000)
    arguments = [convert(x) for x in (np.asarray(key), targets, np.zeros(2, np.int64))]
    step(*arguments)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step(*arguments)
    for each in key.split(3):
        arguments[0].copy_(convert(each))
        graph.replay()
        assert_same_bits(result, step(each, targets, None))
    assert arguments[2].tolist()[0] == 0


def test_a_graph_refuses_what_it_cannot_replay(torch, key):
    x = torch.ones(2, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.add_(1)
        with pytest.raises(ValueError, match=r"normal: check: .* needs check=False"):
            sb.normal(key, std=x)
        with pytest.raises(ValueError, match=r"normal: std: .* needs a device tensor"):
            sb.normal(key, std=[1, 2], out=x, check=False)


def test_tensors_on_two_devices(torch, key):
    for mean in np.zeros(2), torch.zeros(2):
        with pytest.raises(ValueError, match="normal: mean is on cpu and out on cuda:0"):
            sb.normal(key, mean=mean, std=torch.ones(2, device="cuda"))
    with pytest.raises(ValueError, match="normal: status is on cpu"):
        sb.normal(key, std=torch.ones(2, device="cuda"), status=np.zeros(2, np.int64))


def test_pinned_memory_is_the_hosts(torch, key):
    assert_same_bits(sb.normal(key, out=torch.empty(9).pin_memory()), sb.normal(key, 9))
