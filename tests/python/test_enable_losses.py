"""Under enable(), PyTorch's losses run on our kernels in all that PyTorch programs do."""

import math
import re
from pathlib import Path

import pytest
from enable_support import enabled  # noqa: F401
from support import assert_same_bits, torch_on
from torch_support import Calls, sbt, torch

import samebits as sb

F, T = torch.nn.functional, torch.tensor
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.(script|trace)")


def inputs(device, dtype=torch.float32, rows=6, classes=5):
    """Logits, and a target of each kind."""
    keys = [sb.key(seed) for seed in range(4)]
    x = sbt.normal(keys[0], (rows, classes), dtype=dtype)
    chances = sbt.uniform(keys[1], (rows, classes), 0.1, 0.9, dtype=dtype)
    labels = sbt.randint(keys[2], (rows,), low=1, high=classes)
    weights = sbt.uniform(keys[3], (classes,), 0.5, 2, dtype=dtype)
    return [each.to(device) for each in (x, chances, labels, weights)]


def ctc(x, labels):
    lengths = labels.new_full((1,), len(x)), labels.new_full((1,), 2)
    return F.ctc_loss(x[:, None], labels[None, :2], *lengths)


# No other arithmetic may lie between x and a loss, since a device or compiler could change it.
LOSSES = {
    "cross_entropy": lambda x, p, y, w: F.cross_entropy(x, y, w, ignore_index=2),
    "smoothed": lambda x, p, y, w: F.cross_entropy(x, y, w, label_smoothing=0.1),
    "soft": lambda x, p, y, w: F.cross_entropy(x, p, w, label_smoothing=0.1),
    "nll": lambda x, p, y, w: F.nll_loss(x.T[None], y[None]),
    "mse": lambda x, p, y, w: F.mse_loss(x, p),
    "l1": lambda x, p, y, w: F.l1_loss(x, p, reduction="sum"),
    "huber": lambda x, p, y, w: F.huber_loss(x.T, p.T, reduction="none", delta=0.5),
    "smooth_l1": lambda x, p, y, w: F.smooth_l1_loss(x, p, beta=0.5),
    "bce": lambda x, p, y, w: F.binary_cross_entropy(x.abs().clamp(0.1, 0.9), p),
    "bce_logits": lambda x, p, y, w: F.binary_cross_entropy_with_logits(x, p, p, pos_weight=w),
    "kl": lambda x, p, y, w: F.kl_div(x, p, reduction="sum"),
    "log_poisson": lambda x, p, y, w: F.poisson_nll_loss(x, y[:, None], full=True),
    "poisson": lambda x, p, y, w: F.poisson_nll_loss(x.abs(), p, log_input=False),
    "ctc": lambda x, p, y, w: ctc(x, y),
}
each_loss = pytest.mark.parametrize("name", LOSSES)


def all_losses(copies, *targets):
    """Each loss gets its own copy of x, so that no gradients are added."""
    return tuple(loss(x, *targets) for loss, x in zip(LOSSES.values(), copies, strict=True))


def both_passes(function, x, *targets):
    copies = [x.clone().requires_grad_() for _ in LOSSES]
    losses = function(copies, *targets)
    return (*losses, *torch.autograd.grad(losses, copies, [*map(torch.ones_like, losses)]))


@pytest.mark.parametrize("size", [(6, 5), (300, 4500)])
def test_every_device_has_the_bits_of_the_library(device, size):
    x, p, y, w = inputs("cpu", torch.float32, *size)
    found = both_passes(all_losses, *inputs(device, torch.float32, *size))
    assert_same_bits(found, both_passes(all_losses, x, p, y, w))
    smoothed = sb.cross_entropy(x, y, class_weights=w, smoothing=0.1, grad=True)
    assert_same_bits(found[1 :: len(LOSSES)], smoothed)


def test_no_loss_waits_for_the_gpu_and_a_graph_replays_them():
    torch_on("cuda")
    arguments, stream, graph = inputs("cuda"), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        torch.cuda.set_sync_debug_mode("error")
        try:
            both_passes(all_losses, *arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    with torch.cuda.graph(graph, stream=stream):
        replayed = both_passes(all_losses, *arguments)
    arguments[0].mul_(2)
    graph.replay()
    assert_same_bits(replayed, both_passes(all_losses, *arguments))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@each_loss
def test_autocast_gives_the_float32_loss(device, dtype, name):
    x, *targets = inputs(device)
    narrow, wide = x.to(dtype).requires_grad_(), x.to(dtype).float().requires_grad_()
    with torch.autocast(device, dtype):
        if name == "bce" and device == "cuda":
            with pytest.raises(RuntimeError, match="unsafe to autocast"):
                LOSSES[name](narrow, *targets)
            return
        found = LOSSES[name](narrow, *targets)
    expected = LOSSES[name](wide, *targets)
    torch.testing.assert_close(found, expected, rtol=1e-2 * (name == "bce"), atol=0)
    torch.autograd.backward([found.sum(), expected.sum()])
    torch.testing.assert_close(narrow.grad, wide.grad.to(dtype), rtol=2e-2, atol=1e-7)


@pytest.mark.parametrize("name", [name for name in LOSSES if name not in ("bce", "kl")])
def test_a_grad_scaler_skips_a_step_that_overflows(device, name):
    """PyTorch refuses a NaN in the one that is left out, and has a finite gradient in the other."""
    x, *targets = inputs(device)
    for scale, poison in (math.inf, 0), (2.0, math.nan):
        weight = torch.nn.Parameter(x.clone())
        scaler = torch.amp.GradScaler(device, init_scale=scale)
        loss = LOSSES[name](weight + poison, *targets).sum()
        scaler.scale(loss).backward()
        scaler.step(torch.optim.SGD([weight], lr=1))
        sb.synchronize()
        assert torch.equal(weight, x) and loss.isnan() == math.isnan(poison)


def test_inference_mode(device):
    x, *targets = inputs(device)
    expected = all_losses([x] * len(LOSSES), *targets)
    with torch.inference_mode():
        copies = [x.clone()] * len(LOSSES)
        assert_same_bits(all_losses(copies, *targets), expected)
        with Calls() as calls:
            all_losses(copies, *targets)
    assert len([name for name in calls.names() if name not in ("sum", "multiply_add")]) == 14


@each_loss
def test_transforms_and_second_derivatives_are_pytorchs(device, name):
    x, *targets = inputs(device, torch.float64)
    batch, func = torch.stack([x, x.flip(0)]), torch.func

    def loss(x):
        return LOSSES[name](x, *targets).sum()

    def first(x):
        return func.vmap(loss)(batch), func.vmap(func.grad(loss))(batch)

    def second(x):
        x = x.clone().requires_grad_()
        [gradient] = torch.autograd.grad(loss(x) ** 2, x, create_graph=True)
        return torch.autograd.grad(gradient.square().sum(), x)[0], func.hessian(loss)(x.detach())

    looped = [func.grad_and_value(loss)(each)[::-1] for each in batch]
    assert_same_bits(first(x), tuple(map(torch.stack, zip(*looped, strict=True))))
    with torch.autograd.forward_ad.dual_level():
        dual = loss(torch.autograd.forward_ad.make_dual(x, batch[1]))
        tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
    torch.testing.assert_close(tangent, (looped[0][1] * batch[1]).sum())
    torch.testing.assert_close(func.jvp(loss, (x,), (batch[1],)), (looped[0][0], tangent))
    if name == "ctc":  # of which PyTorch has no second derivative
        assert torch.autograd.gradgradcheck(
            lambda x: loss(x.log_softmax(1)), x.requires_grad_(), fast_mode=True
        )
        return
    found = second(x)
    with sbt.disable():
        x = x.requires_grad_()
        [gradient] = torch.autograd.grad(loss(x) ** 2, x, create_graph=True)
        expected = torch.autograd.grad(gradient.square().sum(), x)[0]
        torch.testing.assert_close(found, (expected, torch.autograd.functional.hessian(loss, x)))


def test_inductor_has_the_eager_bits_and_no_graph_break(device):
    compiled = torch.compile(all_losses, fullgraph=True, options={"compile_threads": 1})
    arguments = inputs(device)
    assert_same_bits(both_passes(compiled, *arguments), both_passes(all_losses, *arguments))


def test_one_compiled_graph_serves_all_sizes_and_inference_mode(device):
    graphs = []

    def note(graph, _):
        graphs.append(graph.code)
        return graph

    from torch._dynamo.backends.common import aot_autograd

    backend = aot_autograd(fw_compiler=note)
    compiled = torch.compile(all_losses, fullgraph=True, dynamic=True, backend=backend)
    for size in (6, 5), (9, 7):
        with torch.inference_mode():
            x, *targets = inputs(device, torch.float32, *size)
            copies = [x] * len(LOSSES)
            assert_same_bits(compiled(copies, *targets), all_losses(copies, *targets))
    [code] = graphs
    assert "samebits.ctc_loss" in code and not re.search(r"aten\.\w*(loss|entropy|softmax)", code)


def test_joined_ctc_targets_compile_and_map(device):
    """There the lengths are unknown. No path can spell all labels of the second sequence."""
    x = inputs(device, rows=6)[0].view(3, 2, 5).requires_grad_()
    targets, frames, labels = (
        T(each, device=device) for each in ([1, 2, 3, 4] * 2, [3, 3], [2, 6])
    )

    def losses(x):
        return F.ctc_loss(x, targets, frames, labels, reduction="none", zero_infinity=True)

    expected = losses(x)
    assert expected[0] != 0 and expected[1] == 0
    assert_same_bits(torch.compile(losses, fullgraph=True, backend="aot_eager")(x), expected)
    assert_same_bits(torch.vmap(losses)(x[None])[0], expected)


def test_an_exported_program_and_other_tensors_keep_pytorchs_losses():
    from torch.testing._internal.two_tensor import TwoTensor

    x, _, y, _ = inputs("cpu")
    assert "samebits" not in str(torch.export.export(torch.nn.CrossEntropyLoss(), (x, y)).graph)
    pair = F.mse_loss(TwoTensor(x, x + 1), x)
    assert (pair.a, pair.b) == (0, pytest.approx(1))
    assert F.cross_entropy(x.to("meta"), y.to("meta")).is_meta
    torch.testing.assert_close(F.l1_loss(x, (x + 1).to_sparse()), T(1.0))


def test_dtensors_have_the_bits_of_one_process(run_python, tmp_path):
    program = "import runpy, sys; runpy.run_path(sys.argv[1])['main'](sys.argv[2])"
    ranks = Path(__file__).with_name("loss_ranks.py")
    printed = run_python(program, ranks, tmp_path, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    assert printed.endswith("passed [0, 0, 0]")
