"""enable(exact=True): what it refuses, where devices would differ, and its sums over processes."""

import copy
import functools
import multiprocessing
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, torch_on
from torch_support import sbt, torch

nn, F = torch.nn, torch.nn.functional


@pytest.fixture(autouse=True, scope="module")
def exact():
    with sbt.enable(exact=True):
        yield


def refused(words):
    return pytest.raises(Exception, match=f"(?s){words}.*exact=True")


def bits(x):
    return x.detach().cpu().flatten().contiguous().view(torch.uint8).tolist()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (torch.lgamma, "aten::lgamma of float32"),
        (lambda x: x.lgamma_(), "aten::lgamma_"),
        (lambda x: x.long().lgamma(), "aten::lgamma of float32"),
        (torch.linalg.inv, "aten::linalg_inv_ex"),
        (torch.fft.rfft, "aten::_fft_r2c"),
        (lambda x: x * 1j, "aten::mul.Tensor"),
        (lambda x: x.cfloat().abs(), "aten::abs of complex64"),
        (lambda x: x.long().mode(), "aten::mode"),
        (lambda x: torch.kaiser_window(4), "aten::kaiser_window"),
        (lambda x: torch._foreach_lgamma([x]), "aten::lgamma"),
        (lambda x: x.to_sparse(), "aten::_to_sparse"),
        (lambda x: torch._fused_rms_norm(x, [4], None, None), "aten::_fused_rms_norm"),
        (lambda _: torch.set_flush_denormal(True), "set_flush_denormal"),
        (lambda x: torch.compile(torch.neg)(x + 1), "backend inductor"),
    ],
)
def test_what_is_not_known_is_refused_by_name(call, words, device):
    with refused(words):
        call(torch.eye(4, device=device))


def test_it_holds_in_other_threads_and_processes():
    spawn = multiprocessing.get_context("spawn")
    for pool in ThreadPoolExecutor(1), ProcessPoolExecutor(1, spawn):
        with pool, refused("aten::lgamma"):
            pool.submit(torch.lgamma, torch.ones(2)).result()


def test_other_libraries_ops_are_refused_unless_made_of_atens():
    @torch.library.custom_op("exact_test::late", mutates_args=())
    def late(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    library = torch.library.Library("exact_test", "FRAGMENT")
    library.define("composite(Tensor x) -> Tensor")
    library.impl("composite", torch.neg, "CompositeImplicitAutograd")
    with refused("exact_test::late"):
        late(torch.ones(2))
    with refused("quantized::embedding_bag_byte_prepack"):
        torch.ops.quantized.embedding_bag_byte_prepack(torch.ones(2, 2))
    with torch.inference_mode():
        assert torch.ops.exact_test.composite(torch.ones(1)).item() == -1
    assert late(torch.arange(2)).tolist() == [1, 2]


def test_tritons_kernels_are_refused():
    @pytest.importorskip("triton").jit
    def kernel(x):
        pass

    with refused("Triton's kernel kernel"):
        kernel[1,](torch.ones(1))


def test_leaving_restores_pytorch():
    x = torch.full((2,), 3.0)
    with sbt.enable():
        assert torch.backends.cudnn.enabled and torch.backends.mha.get_fastpath_enabled()
        assert x.lgamma()[0].item() == pytest.approx(np.log(2))
        sparse = x.to_sparse()
    with refused("aten::mul.Tensor of sparse_coo float32"):
        sparse * 2
    assert x.to("meta").lgamma().add(1).shape == (2,)


def test_each_step_rounds_as_numpy_does(device):
    """A GPU would multiply by a reciprocal, and some CPUs would not fuse alpha's product."""
    a, b, c = torch.randn(3, 999, device=device)
    x, y, z, third = *(each.cpu().numpy() for each in (a, b, c)), np.float32(0.3)
    fused = (np.longdouble(y) * third + x).astype(np.float32)
    for found, expected in [
        (a / 0.3, x / third),
        (a.clone().div_(torch.tensor(0.3)), x / third),
        (a.add(b, alpha=0.3), fused),
        (torch._foreach_add([a], [b], alpha=0.3)[0], fused),
        (a.addcmul(b, c, value=0.3), (np.longdouble(y * third) * z + x).astype(np.float32)),
        (a.abs().sqrt(), np.sqrt(np.abs(x))),
        (a.half() + 0.3, (np.float32(np.float16(x)) + third).astype(np.float16)),
        (
            torch.tensor(0.3, device=device) * a.half(),
            np.float16(np.float32(np.float16(x)) * third),
        ),
        (torch.arange(0.1, 50, 0.3, device=device), np.float32(np.arange(167) * 0.3 + 0.1)),
    ]:
        assert bits(found) == bits(torch.from_numpy(expected))


def test_ties_go_to_the_first_and_writes_to_the_last(device):
    x = torch.randint(3, (5000,), device=device)
    order = np.argsort(-x.cpu().numpy(), kind="stable").tolist()
    assert x.float().topk(2000).indices.tolist() == x.topk(2000).indices.tolist() == order[:2000]
    assert x.float().argsort(descending=True).tolist() == order
    assert x.float().argmax().item() == x.float().max(0).indices.item() == order[0]
    values, empty = torch.arange(5000.0, device=device), torch.zeros(3, device=device)
    last = [values[x == i][-1].item() for i in range(3)]
    assert empty.index_put([x], values).tolist() == empty.index_copy(0, x, values).tolist() == last
    assert empty.scatter(0, x, values).tolist() == empty.put(x, values).tolist() == last
    rows = torch.zeros(2, 3, 2, device=device)
    rows[:, x] = values[:, None]
    assert rows[1, :, 1].tolist() == last
    zeros = torch.tensor([-0.0, 0.0] * 40, device=device)
    for found in zeros.relu(), zeros.clamp(min=0), zeros.amax(), zeros.minimum(-zeros):
        assert not found.signbit().any()


def trained(optimizer_for, device, model=None, wrap=lambda model: model, penalty=False):
    torch.manual_seed(0)
    model = model or nn.Sequential(nn.Linear(9, 40), nn.LayerNorm(40), nn.GELU(), nn.Linear(40, 3))
    model = copy.deepcopy(model).to(device)
    optimizer, run = optimizer_for(model.parameters()), wrap(model)
    for _ in range(3):
        x = torch.randn(8, 9, device=device, requires_grad=penalty)
        loss = run(x).square().mean()
        if penalty:
            loss = loss + torch.autograd.grad(loss, x, create_graph=True)[0].norm()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        optimizer.zero_grad()
    return nn.utils.parameters_to_vector(model.parameters()).cpu()


@pytest.mark.parametrize("options", [{}, {"amsgrad": True}, {"maximize": True, "weight_decay": 1}])
@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW])
def test_all_forms_of_adam_agree(kind, options, device):
    found = [
        trained(lambda p, form=form: kind(p, 0.01, **options, **form), device)
        for form in ({}, {"foreach": True}, {"fused": True})
    ]
    assert bits(found[0]) == bits(found[1]) == bits(found[2])
    with sbt.enable():
        torch.testing.assert_close(found[0], trained(lambda p: kind(p, 0.01, **options), device))


@pytest.mark.parametrize(
    "name",
    ["SGD", "Adadelta", "Adafactor", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop"],
)
def test_optimisers_and_second_derivatives_agree_on_a_gpu(name):
    torch_on("cuda")
    found = [trained(getattr(torch.optim, name), each, penalty=True) for each in ("cpu", "cuda")]
    assert bits(found[0]) == bits(found[1])


def test_weights_may_lie_at_any_address():
    """Those of a safetensors file often do."""

    def misaligned(model):
        for each in model.parameters():
            memory = bytearray(b"." + each.detach().numpy().tobytes())
            each.data = torch.frombuffer(memory, dtype=each.dtype, offset=1).view(each.shape)
        return model

    adam = torch.optim.AdamW
    assert bits(trained(adam, "cpu", wrap=misaligned)) == bits(trained(adam, "cpu"))


def test_attention_has_second_derivatives():
    inputs = [torch.randn(1, 2, 3, 4, dtype=torch.float64, requires_grad=True) for _ in range(3)]
    attend = functools.partial(F.scaled_dot_product_attention, is_causal=True)
    assert torch.autograd.gradgradcheck(attend, inputs, fast_mode=True)


def test_tracing_backends_and_checkpoints_keep_the_bits(device):
    def checkpointed(model):
        return lambda x: torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False)

    expected = bits(trained(torch.optim.SGD, "cpu"))
    for wrap in checkpointed, lambda model: torch.compile(model, backend="aot_eager"):
        assert bits(trained(torch.optim.SGD, device, wrap=wrap)) == expected


def test_a_cuda_graph_keeps_the_bits():
    torch_on("cuda")
    layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True)
    model, tokens = nn.Sequential(nn.Embedding(9, 16), layer), torch.randint(9, (2, 5))

    def gradient(model, tokens):
        return torch.autograd.grad(model(tokens).sin().sum() / 3, model[0].weight)[0]

    expected, inputs = gradient(model, tokens), (copy.deepcopy(model).cuda(), tokens.cuda())
    with torch.cuda.stream(torch.cuda.Stream()):
        gradient(*inputs)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = gradient(*inputs)
    graph.replay()
    assert bits(found) == bits(expected)


def test_autocast_has_cudas_rules(device):
    x = torch.randn(4, 4, device=device)
    with torch.autocast(device):
        y = x @ x
        found = y, y.softmax(-1), F.layer_norm(y, [4]), F.pad(y, [1, 1], "reflect")
    assert [each.dtype for each in found] == [torch.half, torch.float, torch.float, torch.half]


def test_modes_of_inference_have_the_bits_of_training(device):
    layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True)
    model = nn.TransformerEncoder(layer, 2).to(device)
    x, padding = torch.randn(2, 5, 16, device=device), torch.ones(2, 5, device=device).triu(3) > 0

    def results():
        y = model(x, src_key_padding_mask=padding)
        return bits(y), bits(F.mse_loss(y, x)), bits(F.cross_entropy(y[0], y[1].argmax(-1)))

    expected = results()
    model.eval()
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert results() == expected


def test_parts_give_one_result_on_any_number_of_processes(run_python, tmp_path, device):
    program = (
        "import sys; sys.path[0] = sys.argv[1]; import exact_ranks as r; r.main(*sys.argv[2:])"
    )
    # To count the GPUs in the usual way would rule out a fork.
    settings = {
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
    }
    printed = run_python(program, Path(__file__).parent, tmp_path, device, **settings)
    assert re.findall("passed: (.*)", printed) == ["1", "2", "3", "4"]


def test_the_example_has_the_hash_of_the_readme(device):
    command = sys.executable, "-m", "samebits", "run", "--exact", "examples/same_weights.py"
    printed = subprocess.check_output([*command, "--device", device], cwd=ROOT, text=True)
    [found] = re.findall(r"weights (\w{16})", printed)
    assert f"`{found}`" in (ROOT / "README.md").read_text()
