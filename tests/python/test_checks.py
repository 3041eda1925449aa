"""By default the frameworks raise for a bad argument, and let a prediction's NaN pass."""

import subprocess
import sys

import numpy as np
import pytest
from numpy import inf, nan
from support import assert_same_bits, to_numpy, torch_on
from torch_support import sbt, torch

import samebits as sb

KEY = sb.key(0)
ZEROS = np.zeros((2, 3), np.float32)
NANS = np.float32([[0, 0, 0], [0, nan, 0]])
BINS = {"low": 0, "high": 3}
SPEECH = {"labels": [[1]], "logit_lengths": 2, "label_lengths": 1}

# The op, its arguments, and a word that the message has on every device.
BAD_ARGUMENTS = [
    ("categorical", {"key": KEY, "logits": [0, nan]}, "logit"),
    ("categorical_probs", {"logits": ZEROS, "top_p": [1, 2.0]}, "top_p"),
    ("choice", {"key": KEY, "shape": 3, "weights": [0.0] * 5}, "weight"),
    ("choice_table", {"weights": [1, -1.0]}, "weights"),
    ("randint", {"key": KEY, "shape": 2, "low": 10, "high": [5]}, "low < high"),
    ("normal", {"key": KEY, "std": [1, -1.0]}, "std"),
    ("gamma", {"key": KEY, "alpha": [1, nan]}, "alpha"),
    ("poisson", {"key": KEY, "rate": [1e6], "dtype": "int8"}, "fits the dtype"),
    ("dirichlet", {"key": KEY, "alpha": [0.0, 0]}, "alpha"),
    ("normal", {"key": KEY, "shape": 4, "at": slice(2), "origin": [3]}, "origin"),
    ("bits", {"key": KEY, "shape": 4, "at": slice(2), "origin": [3]}, "origin"),
    ("dropout", {"key": KEY, "x": [nan], "p": [2.0]}, "probability"),
    ("confidence_exp", {"s": [nan, -1]}, "a number >= 0"),
    ("confidence_exp", {"s": np.r_[nan, -1, np.ones(1 << 18)]}, "a number >= 0"),
    ("cross_entropy", {"pred": ZEROS, "target": [0, 255]}, "target"),
    ("cross_entropy", {"pred": NANS, "target": [0, 255]}, "target"),
    ("cross_entropy", {"pred": np.zeros((2, 60000), np.float16), "target": [0, -1]}, "target"),
    ("cross_entropy", {"pred": NANS, "target": 0, "weights": [1, inf]}, "weights"),
    ("cross_entropy", {"pred": ZEROS, "target": 0, "class_weights": [nan, 1, 1]}, "class_weights"),
    ("softmax_cross_entropy", {"pred": ZEROS, "target": NANS}, "target"),
    ("kl_div", {"pred": [0, -inf], "target": [nan, 0]}, "target"),
    ("hl_gauss_loss", {"logits": NANS, "targets": [0, nan], **BINS}, "targets"),
    ("two_hot_loss", {"logits": ZEROS, "targets": 1, "support": [0, 1, 1.0, 2]}, "support"),
    ("squared_loss", {"pred": [nan, 0], "target": [0, nan]}, "target"),
    ("squared_loss", {"pred": NANS.astype(np.float16), "target": 0, "weights": NANS}, "weights"),
    ("huber_loss", {"pred": [nan], "target": 0, "delta": [-1.0]}, "delta"),
    ("log_loss", {"pred": [1.5], "target": 1}, "pred in"),
    ("ctc_loss", {"logits": NANS[None], **SPEECH, "labels": [[3]]}, "labels"),
    ("ctc_loss", {"logits": ZEROS[None], **SPEECH, "logit_lengths": [3]}, "lengths"),
    ("linear_gradient", {"x": ZEROS, "y": [0, nan], "theta": [0.0] * 3}, "y"),
    ("linear_fit", {"x": np.eye(2), "y": [1.0, 2], "lr": 9, "steps": 9}, "lr"),
    (
        "labor_sample",
        {"indptr": [0, 1], "indices": [0], "nodes": [1], "fanout": 1, "seed": 0, "capacity": 1},
        "nodes",
    ),
]

BAD_PREDICTIONS = [
    ("categorical_probs", {"logits": NANS}),
    ("cross_entropy", {"pred": NANS, "target": [0, 1], "class_weights": [1.0, 2, 3]}),
    ("cross_entropy", {"pred": np.full((2, 60000), inf, np.float16), "target": [0, 1]}),
    ("cross_entropy", {"pred": ZEROS, "target": 0, "grad": True, "upstream": [inf, 1]}),
    ("softmax_cross_entropy", {"pred": [-inf, -inf], "target": [0.5, 0.5]}),
    ("kl_div", {"pred": [nan, 0], "target": [0, -inf]}),
    ("cosine_loss", {"pred": NANS, "target": NANS}),
    ("pairwise_squared_loss", {"pred": np.float32([3e38, -3e38]), "target": 0}),
    ("hl_gauss_loss", {"logits": NANS, "targets": 1, **BINS}),
    ("hl_gauss_mean", {"logits": NANS, "support": [0.0, 1, 2, 3]}),
    ("squared_loss", {"pred": NANS, "target": 0}),
    ("squared_loss", {"pred": NANS.astype(np.float16), "target": ZEROS > 0, "weights": [2.0] * 3}),
    ("squared_loss", {"pred": ZEROS, "target": 1, "grad": True, "upstream": [nan]}),
    ("sigmoid_cross_entropy", {"pred": NANS, "target": 1}),
    ("log_loss", {"pred": [inf], "target": 1}),
    ("ctc_loss", {"logits": NANS[None], **SPEECH}),
    ("confidence_exp", {"s": NANS}),
    ("confidence_exp", {"s": np.r_[nan, np.ones(1 << 18)]}),
    ("linear_gradient", {"x": ZEROS, "y": [0.0, 0], "theta": NANS[1]}),
]


def call_on(device, name, arguments, **more):
    tensors = {
        keyword: torch.tensor(np.asarray(value), device=device)
        for keyword, value in arguments.items()
        if isinstance(value, list | np.ndarray)
    }
    results = sbt.ops[name](**arguments | tensors | more)
    return results[0] if isinstance(results, tuple) else results


def name_of(case):
    return case[0]


@pytest.mark.parametrize("case", BAD_ARGUMENTS, ids=name_of)
def test_a_bad_argument_raises_once(case, device):
    name, arguments, word = case
    with pytest.raises(ValueError, match=f"^{name}: .*{word}"):
        call_on(device, name, arguments)
        assert device == "cuda", "on the CPU the call itself raises"
        sb.synchronize()
    call_on(device, name, arguments, check=False)
    sb.synchronize()


@pytest.mark.parametrize("case", BAD_PREDICTIONS, ids=name_of)
def test_a_bad_prediction_gives_nan(case, device):
    name, arguments = case
    assert call_on(device, name, arguments).isnan().any()
    sb.synchronize()
    with pytest.raises(ValueError, match=f"^{name}: .* the first at index"):
        call_on(device, name, arguments, check=True)


def test_a_prediction_that_its_gradient_replaces_is_still_the_cause(device):
    for loss, target in (sbt.absolute_loss, 0.0), (sbt.softmax_cross_entropy, 0.5):
        pred = torch.tensor(NANS, device=device)
        assert loss(pred, target, grad_out=pred)[0].isnan()
    sb.synchronize()


def test_loss_scaling_skips_a_step_that_overflows(device):
    layer = torch.nn.Linear(3, 3, device=device)
    before = layer.weight.detach().clone()
    optimizer = torch.optim.SGD(layer.parameters(), 1)
    scaler = torch.amp.GradScaler(device, init_scale=2.0**127)
    labels = torch.tensor([0, 1], device=device)
    for x in 1, inf:  # the upstream gradient overflows, then the prediction
        logits = sbt.dropout(KEY, layer(torch.full((2, 3), x * 1.0, device=device)), 0.1)
        loss = sbt.cross_entropy(logits, labels) + sbt.squared_loss(logits, 0)
        scaler.scale(loss * 1e30).backward()
        scaler.step(optimizer)
        scaler.update()
    sb.synchronize()
    assert scaler.get_scale() == 2.0**125 and torch.equal(layer.weight, before)


def test_a_compiled_graph_checks(device):
    loss = torch.compile(sbt.cross_entropy, fullgraph=True, backend="aot_eager")
    logits = torch.zeros(2, 3, device=device, requires_grad=True)
    loss(logits, torch.tensor([0, 1], device=device)).backward()
    with pytest.raises(ValueError, match=r"cross_entropy: .*target"):
        loss(logits, torch.tensor([0, 3], device=device))
        sb.synchronize()


def test_each_sample_of_vmap_is_checked(device):
    labels = torch.tensor([[0, 1], [1, 3]], device=device)
    with pytest.raises(ValueError, match=r"cross_entropy: .*target"):
        torch.vmap(sbt.cross_entropy)(torch.zeros(2, 2, 3, device=device), labels)
        sb.synchronize()


def test_a_check_adds_to_the_callers_status(device):
    status = torch.tensor([5, 9], device=device)
    with pytest.raises(ValueError, match="2 bad elements, the first at index 1"):
        sb.normal(KEY, std=torch.tensor([1, -1.0, -1], device=device), status=status)
    assert status.tolist() == [7, 1]


def test_a_gpu_is_not_waited_for_and_a_later_call_raises():
    torch_on("cuda")
    good, bad = torch.tensor([[1.0], [-1]], device="cuda")
    sbt.normal(KEY, std=good)
    torch.cuda._sleep(1 << 28)
    sbt.normal(KEY, std=bad)
    sbt.normal(KEY, std=good)
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    sbt.uniform(KEY, 3, device="cuda", check=False)
    with pytest.raises(ValueError, match=r"normal: an earlier call on cuda:0 .* in std; needs"):
        sbt.uniform(KEY, 3, device="cuda")
    assert_same_bits(to_numpy(sbt.uniform(KEY, 3, device="cuda")), sb.uniform(KEY, 3))


def test_a_kernel_that_is_still_running_is_reported_once():
    torch_on("cuda")
    std, out = torch.full((1 << 27,), -1.0, device="cuda"), torch.empty(3, device="cuda")
    sbt.uniform(KEY, out=out)
    sbt.normal(KEY, std=std)
    with pytest.raises(ValueError, match="normal: an earlier call"):
        for _ in range(100_000):
            sbt.uniform(KEY, out=out)
    sb.synchronize()


def run_until_exit(program):
    command = [sys.executable, "-c", f"import sys; sys.path += {sys.path}{program}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_each_replay_of_a_graph_is_checked_and_the_last_at_exit():
    """The capture holds the process's first call."""
    torch_on("cuda")
    done = run_until_exit("""
import torch, samebits as sb, samebits.torch as sbt
key = sb.key(0)
std, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    out = sbt.normal(key, std=std)
for value in 1, -1, -1, 1:
    std.fill_(value)
    graph.replay()
    try:
        sb.synchronize()
        print("good")
    except ValueError:
        print("bad")
std.fill_(-1)
torch.cuda._sleep(1 << 28)
graph.replay()
""")
    assert done.stdout.split() == ["good", "bad", "bad", "good"], done.stderr
    assert done.returncode == 1 and "normal: an earlier call on cuda:0" in done.stderr


def test_a_graph_cannot_wait():
    torch_on("cuda")
    std = torch.ones(4, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        sbt.normal(KEY, std=std)
        with pytest.raises(ValueError, match="a CUDA graph cannot wait"):
            sbt.normal(KEY, std=std, check=True)


def test_an_error_that_nothing_raised_fails_the_process():
    done = run_until_exit("""
from c_host import *
LATER, kept, op, context = 3, [], c_void_p(), c_void_p(samebits._native.CONTEXT)
mean, out = np.float32([np.nan]), np.float32([0])
call = Call(ctypes.sizeof(Call), ctypes.pointer(value_of(mean, kept)), 1, check=LATER)
call.outputs, call.output_count = ctypes.pointer(value_of(out, kept)), 1
succeed(library.sb_find_op(context, b"normal", 1, byref(op)))
succeed(library.sb_run(context, op, byref(call)))
print(out)
""")
    assert (done.returncode, done.stdout) == (1, "[nan]\n"), done.stderr
    assert "ValueError: normal: 1 bad element" in done.stderr
