"""Attention with dropout under enable(), against its definition with the mask of F.dropout."""

import math

import pytest
from torch_support import sbt, torch

F = torch.nn.functional
sdpa = F.scaled_dot_product_attention
P = 0.25
TOLERANCE = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


@pytest.fixture(autouse=True)
def enabled_with_small_blocks(monkeypatch):
    from samebits.torch._attention_blocks import WEIGHTS_AT_ONCE

    for engine in WEIGHTS_AT_ONCE:
        monkeypatch.setitem(WEIGHTS_AT_ONCE, engine, 1)
    with sbt.enable():
        yield


def definition(q, k, v, attn_mask=None, dropout_p=P, is_causal=False, scale=None, enable_gqa=False):
    if enable_gqa:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q.double() @ k.double().mT * (scale or q.shape[-1] ** -0.5)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).tril()
    if attn_mask is not None:
        is_bool = attn_mask.dtype == torch.bool
        scores = scores.where(attn_mask, -math.inf) if is_bool else scores + attn_mask
    is_blind = scores.isneginf().all(-1, keepdim=True)
    weights = scores.masked_fill(is_blind, 0).softmax(-1) * ~is_blind
    kept = F.dropout(q.new_ones(weights.shape), dropout_p) != 0
    return (weights * kept @ v.double() / (1 - dropout_p or 1)).to(q.dtype)


def ours(*args, dropout_p=P, **keywords):
    return sdpa(*args, dropout_p=dropout_p, **keywords)


def normals(*shapes, dtype=torch.float32, device="cpu"):
    torch.manual_seed(1)
    return [torch.randn(each).to(device, dtype).requires_grad_() for each in shapes]


def both_passes(function, *inputs, **keywords):
    """The result, its gradients and the stream's next draw, on the CPU."""
    torch.manual_seed(2)
    out = function(*inputs, **keywords)
    arriving = torch.arange(out.numel()).sin().view(out.shape).to(out)
    gradients = torch.autograd.grad(out, [x for x in inputs if x.requires_grad], arriving)
    return [each.detach().cpu() for each in (out, *gradients, torch.rand(2))]


def expect_close(found, expected, dtype=None):
    for a, b in zip(found, expected, strict=True):
        limit = TOLERANCE[dtype or b.dtype] * (b.abs().max().item() if b.numel() else 0)
        torch.testing.assert_close(a, b, rtol=0, atol=limit)


def expect_definition(inputs, function=ours, **keywords):
    on_cpu = [x.detach().cpu().requires_grad_(x.requires_grad) for x in inputs]
    expected = both_passes(definition, *on_cpu, **keywords)
    expect_close(both_passes(function, *inputs, **keywords), expected, inputs[0].dtype)


CASES = {
    "plain": ([(2, 3, 70, 8), (2, 3, 67, 8), (2, 3, 67, 12)], {"scale": 0.7}),
    "more queries": ([(2, 2, 130, 8), (2, 2, 70, 8), (2, 2, 70, 8)], {"is_causal": True}),
    "more keys": ([(2, 70, 8), (2, 130, 8), (2, 130, 8)], {"is_causal": True}),
    "no batch": ([(5, 3), (2, 3), (2, 2)], {}),
    "grouped": ([(2, 6, 9, 8), (2, 3, 7, 8), (2, 2, 7, 8)], {"enable_gqa": True}),
    "broadcast": ([(2, 1, 3, 70, 8), (4, 1, 7, 8), (7, 8), (3, 1, 7)], {}),
    "more values": ([(3, 5, 8), (3, 7, 8), (2, 3, 7, 8)], {}),
    "bias": ([(2, 2, 70, 8), (2, 2, 9, 8), (2, 2, 9, 8), (2, 70, 9)], {}),
    "wide": ([(1, 2, 5, 300), (1, 2, 7, 300), (1, 2, 7, 8)], {}),
    "no features": ([(2, 5, 0), (2, 7, 0), (2, 7, 3)], {"scale": 1.0}),
    "no keys": ([(2, 5, 8), (2, 0, 8), (2, 0, 8)], {}),
    "empty batch": ([(0, 2, 5, 8), (0, 2, 7, 8), (0, 2, 7, 8)], {}),
    "all dropped": ([(2, 5, 8), (2, 7, 8), (2, 7, 8)], {"dropout_p": 1.0}),
}


@pytest.mark.parametrize("case", CASES)
def test_both_passes_follow_the_definition(case, device):
    shapes, keywords = CASES[case]
    expect_definition(normals(*shapes, device=device), **keywords)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_every_dtype_and_heads_that_are_interleaved(dtype, device):
    inputs = [
        x.transpose(1, 2) for x in normals(*[(2, 128, 3, 64)] * 3, dtype=dtype, device=device)
    ]
    expect_definition(inputs, is_causal=True)
    with sbt.disable():
        strides = sdpa(*inputs, dropout_p=P).stride()
    assert ours(*inputs).stride() == strides


def test_a_row_that_sees_no_key_gives_zeros_and_the_lowest_float_hides_a_key(device):
    inputs = normals(*[(2, 2, 70, 8)] * 3, device=device)
    seen = torch.rand(2, 1, 70, 70, device=device) < 0.5
    seen[:, :, 3] = False
    expect_definition([*inputs, seen])
    assert not ours(*inputs, seen)[:, :, 3].any()
    expect_definition([*inputs, ~seen * torch.finfo(torch.float32).min])


def test_autocast_inference_mode_and_checkpoints_keep_the_mask(device):
    inputs = normals(*[(2, 2, 64, 16)] * 3, device=device)
    expected = both_passes(ours, *inputs)
    with torch.autocast(device, torch.bfloat16):
        out, *others = both_passes(ours, *inputs)
    assert out.dtype == torch.bfloat16
    expect_close([out.float(), *others], expected, torch.bfloat16)
    with torch.inference_mode():
        torch.manual_seed(2)
        assert torch.equal(ours(*inputs).cpu(), expected[0])
    for reentrant in False, True:
        torch.manual_seed(2)
        out = torch.utils.checkpoint.checkpoint(ours, *inputs, use_reentrant=reentrant)
        out.backward(torch.arange(out.numel()).sin().view(out.shape).to(out))
        assert torch.equal(inputs[1].grad.cpu(), expected[2])
        inputs[1].grad = None


def test_the_result_on_a_cpu_may_be_changed_in_place_as_pytorchs_may():
    inputs = normals(*[(2, 5, 8)] * 3)
    expect_definition(inputs, lambda *inputs: ours(*inputs).mul_(1))


def test_compiled_autograd(device):
    [x] = normals((2, 2, 64, 16), device=device)
    loss = ours(x, x, x).square().sum()
    expected = torch.autograd.grad(loss, x, retain_graph=True)
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    expect_close([x.grad], expected)


def test_derivatives_match_finite_differences(device):
    inputs = normals((2, 3, 2), (2, 4, 2), (2, 4, 3), (1, 4), dtype=torch.float64, device=device)

    def function(*inputs):
        torch.default_generator.manual_seed(0)
        return ours(*inputs)

    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradcheck(function, inputs, check_batched_grad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


func = torch.func
TRANSFORMS = {
    "grad": func.grad,
    "second": lambda f: func.grad(lambda x: func.grad(f)(x).square().sum()),
    "jacrev": lambda f: func.jacrev(func.grad(f), chunk_size=200),
    "jvp": lambda f: lambda x: func.jvp(func.grad(f), (x,), (x,))[1],
    "same": lambda f: func.vmap(func.grad(f), randomness="same"),
    "different": lambda f: func.vmap(func.grad(f), randomness="different"),
    "vmap inside": lambda f: func.grad(lambda x: func.vmap(f, randomness="different")(x).sum()),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_func(name, device):
    q, k, v = (x.detach() for x in normals((2, 66, 2), (5, 2), (5, 3), device=device))
    results = []
    for attend in ours, definition:
        torch.manual_seed(0)
        results.append([TRANSFORMS[name](lambda q, f=attend: f(q, k, v).sin().sum())(q)])
    expect_close(*results)


def test_vmap_refuses_randomness_by_default_and_passes_calls_without_dropout(device):
    [x] = normals((3, 2, 2, 8, 8), device=device)
    with pytest.raises(RuntimeError, match="randomness"):
        func.vmap(ours)(x, x, x)
    expect_close([func.vmap(sdpa)(x, x, x)], [definition(x, x, x, dropout_p=0)])


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_call_has_the_bits_of_an_eager_one(dynamic, device):
    def twice(q, k, v):
        return ours(q, k, v, is_causal=True) - ours(q, k, v, is_causal=True) + sdpa(q, k, v)

    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(twice, fullgraph=True, dynamic=dynamic, backend=backend)
    for part in 0, 1:
        inputs = normals(*[(2, 3, 70 + dynamic * part, 8)] * 3, device=device)
        results = []
        for function in compiled, twice:
            with sbt.step(3, part, 2):
                out = function(*inputs)
            results.append([out, *torch.autograd.grad(out.square().sum(), inputs)])
        expect_close(*results)


def test_micro_batches_have_the_mask_of_the_whole_batch(device):
    [x] = normals((4, 3, 70, 8), device=device)
    with sbt.step(5):
        whole = definition(x, x, x)
    for part, piece in enumerate(x.chunk(4)):
        with sbt.step(5, part, 4):
            expect_close([ours(piece, piece, piece)], [whole[part : part + 1]])


def test_memory_is_linear_in_the_sequence(device):
    def peak(length):
        [x] = normals((1, 1, length, 8), device=device)
        with torch.profiler.profile(profile_memory=True) as profile:
            ours(x, x, x).sum().backward()
        events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
        changes = [e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())]
        return torch.tensor(changes).cumsum(0).max().item()

    assert 1.5 < peak(2048) / peak(1024) < 2.2


def test_pytorchs_modules_have_one_mask_with_and_without_their_weights(device):
    torch.manual_seed(0)
    module = torch.nn.MultiheadAttention(16, 2, P, batch_first=True, device=device)
    [x] = normals((3, 9, 16), device=device)
    padding = torch.arange(9, device=device) > torch.tensor([[3], [8], [5]], device=device)
    fused, plain = (
        both_passes(lambda x, need=need: module(x, x, x, padding, need)[0], x)
        for need in (False, True)
    )
    expect_close(fused, plain)


def test_without_dropout_pytorchs_fused_kernel_runs(device):
    inputs = normals(*[(2, 2, 64, 16)] * 3, device=device)
    with sbt.disable():
        torch.manual_seed(2)
        expected = sdpa(*inputs)
    found = sdpa(*inputs)
    assert torch.equal(found, expected)
    assert found.grad_fn.name() == expected.grad_fn.name()
    assert found.grad_fn.name().startswith("ScaledDotProduct")


@pytest.mark.parametrize(
    "call",
    [
        lambda x: sdpa(x, x[..., :3], x, dropout_p=P),
        lambda x: sdpa(x, x, x.double(), dropout_p=P),
        lambda x: sdpa(x, x[:, :2], x[:, :2], dropout_p=P),
        lambda x: sdpa(x, x[:, :2], x[:, :2], dropout_p=P, enable_gqa=True),
        lambda x: sdpa(x, x, x, x[..., :3], dropout_p=P),
        lambda x: sdpa(x, x, x, x.long(), dropout_p=P),
        lambda x: sdpa(x, x, x, x > 0, dropout_p=P, is_causal=True),
        lambda x: sdpa(x[0, 0, 0], x, x, dropout_p=P),
        lambda x: sdpa(x, x, x, dropout_p=1.5),
    ],
)
def test_bad_input_raises_what_pytorch_raises(call):
    x = torch.ones(2, 3, 4, 4)
    with sbt.disable(), pytest.raises(RuntimeError) as theirs:
        call(x)
    with pytest.raises(RuntimeError) as found:
        call(x)
    assert str(found.value) == str(theirs.value)


gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=["flash", "efficient"])
def test_causal_lower_right_is_served(dtype):
    from torch.nn.attention.bias import causal_lower_right

    inputs = normals((2, 2, 64, 64), *[(2, 2, 128, 64)] * 2, dtype=dtype, device="cuda")
    seen = torch.ones(64, 128, dtype=torch.bool).tril(64)
    expect_definition(
        [*inputs, seen], lambda q, k, v, _: ours(q, k, v, causal_lower_right(64, 128))
    )


@gpu
def test_fused_kernels_are_served_or_refused_by_name():
    aten, inputs = (
        torch.ops.aten,
        normals(*[(2, 2, 64, 64)] * 3, dtype=torch.bfloat16, device="cuda"),
    )
    for call in (
        lambda *x: aten._scaled_dot_product_flash_attention(*x, P)[0],
        lambda *x: aten._scaled_dot_product_efficient_attention(*x, None, True, P)[0],
    ):
        expect_definition(inputs, call)
    with pytest.raises(NotImplementedError, match="aten::_cudnn_attention_forward"):
        aten._scaled_dot_product_cudnn_attention(*inputs, None, True, P)
    with pytest.raises(NotImplementedError, match="aten::_flash_attention_forward"):
        aten._flash_attention_forward(*inputs, None, None, 2, 2, P, False, False)


@gpu
def test_each_replay_of_a_cuda_graph_has_the_next_mask(monkeypatch):
    inputs = normals(*[(2, 2, 128, 64)] * 3, dtype=torch.bfloat16, device="cuda")

    def run():
        out = ours(*inputs, is_causal=True)
        return out.detach(), *torch.autograd.grad(out, inputs, out)

    torch.manual_seed(0)
    expected, graph = [run(), run()], torch.cuda.CUDAGraph()
    compiled = []
    hooks = pytest.importorskip("triton").knobs.runtime
    monkeypatch.setattr(hooks, "jit_cache_hook", lambda **call: compiled.append(call["repr"]))
    with torch.cuda.graph(graph):
        found = run()
    assert not compiled, "the warm-up must have compiled all that the capture needs"
    torch.manual_seed(0)
    for each in expected:
        graph.replay()
        assert all(map(torch.equal, found, each))
