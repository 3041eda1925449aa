"""Every op through samebits.torch, and the conventions of its calls."""

import inspect
import pickle

import numpy as np
import pytest
from support import OPS, as_tuple, assert_same_bits, example, op_id
from torch_support import Calls, sbt, tensors_of, torch, torch_example

import samebits as sb

every_op = pytest.mark.parametrize("op", OPS, ids=op_id)
META = torch.ones(2, device="meta")


@pytest.fixture(params=["direct", "dispatched"])
def path(request):
    """A mode that watches makes a call go through its custom op."""
    if request.param == "direct":
        yield
    else:
        with Calls():
            yield


@every_op
@pytest.mark.parametrize("example_set", [1, 2])
def test_the_bits_are_numpys(op, example_set, device, path):
    call = example(op, example_set)
    results = sbt.ops[op.name](**tensors_of(call, device), device=device)
    assert all(result.device.type == device for result in as_tuple(results))
    assert_same_bits(results, sb.ops[op.name](**call, check=False))


@every_op
def test_meta_tensors_get_the_shapes(op):
    real = as_tuple(sbt.ops[op.name](**torch_example(op)))
    meta = as_tuple(sbt.ops[op.name](**torch_example(op, "meta"), device="meta"))
    assert [(each.shape, each.dtype, True) for each in real] == [
        (each.shape, each.dtype, each.is_meta) for each in meta
    ]


def three_of(name, tensor):
    if name in ("key", "keys"):
        return sbt.split(tensor, 3).movedim(-2, 0)
    varies = tensor.is_floating_point()
    return torch.stack([tensor * factor if varies else tensor for factor in (1, 0.97, 0.94)])


@every_op
def test_vmap_gives_each_example_its_own_bits(op, device):
    call = torch_example(op, device)
    names = [name for name, value in call.items() if isinstance(value, torch.Tensor)]
    if "reduction" in inspect.signature(sb.ops[op.name]).parameters:
        call["reduction"] = "none"

    def run(mapped):
        return as_tuple(sbt.ops[op.name](**call | mapped))

    for chosen in [names, *([name] for name in names)]:
        stacks = {name: three_of(name, call[name]) for name in chosen}
        last = {name: each.movedim(0, -1) for name, each in stacks.items()}
        results = torch.vmap(run, in_dims=-1)(last)
        for i in range(3):
            alone = run({name: each[i] for name, each in stacks.items()})
            assert_same_bits(tuple(each[i] for each in results), alone)


def test_vmap_is_one_call_where_it_can_be(key):
    means = torch.arange(12.0).reshape(2, 6)

    def draw(mean):
        return sbt.normal(key, (4, 5), mean, at=np.s_[1:, ::-2])

    with Calls() as calls:
        draws = torch.vmap(torch.vmap(draw))(means)
    assert calls.names() == ["normal"]
    assert_same_bits(draws[1, 2], draw(8.0))


@pytest.mark.parametrize("examples", [0, 3])
def test_vmap_reduces_each_example_alone(examples):
    logits, targets = torch.randn(examples, 4, 8), torch.randn(examples, 4)

    def loss(logits, targets):
        return sbt.hl_gauss_loss(logits, targets, low=-3, high=3)

    expected = [loss(*pair).item() for pair in zip(logits, targets, strict=True)]
    assert torch.vmap(loss)(logits, targets).tolist() == expected


@pytest.mark.parametrize(
    "at", [np.s_[1:3], np.s_[..., -4::2], np.s_[::-1, 5:1:-3], np.s_[3:1], np.s_[-9:9, :-9:-1]]
)
def test_a_part_is_that_of_the_full_tensor(at, key, path):
    assert_same_bits(sbt.normal(key, (4, 7), at=at), sb.normal(key, (4, 7))[at])


@pytest.mark.parametrize(
    "call",
    [
        lambda m, key: m.normal(key, 3, 0.1, np.float32(2), dtype="bfloat16"),
        lambda m, key: m.normal(key, mean=[[0.1], [0.2]], std=(1, 2)),
        lambda m, key: m.normal(np.asarray(key), (), 10**20, dtype=np.float64),
        lambda m, key: m.normal(list(np.asarray(key).tolist()), 5),
        lambda m, key: m.normal(key, (8, 8), at=np.s_[:2, :3], origin=[4, 1]),
        lambda m, key: m.randint(key, 5, 2**63, 2**64 - 1, dtype="uint64"),
        lambda m, key: m.merge(key, np.ones(9, np.float16), 0.1, 0.5),
        lambda m, key: m.fold_in(key, "naïve"),
        lambda m, key: m.fold_in(key, -(2**70) - 1),
        lambda m, key: m.hl_gauss_probs([0.1, 2], support=[-1, 0, 3], transform=1),
    ],
)
def test_arguments_mean_what_they_do_in_samebits(call, key, path):
    result = call(sbt, key)
    assert isinstance(result, torch.Tensor)
    assert_same_bits(result, call(sb, key))


def test_outputs_are_filled_and_returned(key, device, path):
    out = torch.empty(6, 4, dtype=torch.bfloat16, device=device).T
    assert sbt.uniform(key, out=out) is out
    assert_same_bits(out.contiguous(), sb.uniform(key, (4, 6), dtype="bfloat16"))
    logits, bins = out.float(), {"low": 0, "high": 1}
    expected = sbt.hl_gauss_loss(logits, 0.5, grad=True, **bins)
    assert_same_bits(sbt.hl_gauss_loss(logits, 0.5, grad_out=logits, **bins)[0], expected[0])
    assert_same_bits(logits.contiguous(), expected[1])


def test_bad_values_are_nan_unless_checked(key, device, path):
    std = torch.tensor([1, 1, -1.0, -1], device=device)
    status = torch.zeros(2, dtype=torch.int64, device=device)
    assert sbt.normal(key, std=std, status=status).isnan().tolist() == [False, False, True, True]
    sbt.normal(key, std=std.abs(), status=status)
    sbt.normal(key, std=std.roll(-1), status=status)
    assert status.tolist() == [4, 1]
    with pytest.raises(ValueError, match=r"normal: 2 bad elements.*std is -1"):
        sbt.normal(key, std=std, check=True)


def test_a_lazily_negated_tensor_keeps_its_sign(key):
    x = torch.tensor([1j, 2j]).conj().imag
    assert x.is_neg() and sbt.dropout(key, x, 0).tolist() == [-1, -2]


@pytest.mark.parametrize("start", [0, 2])
def test_a_view_of_a_tensor_without_memory_is_refused(start, key, device, path):
    x = torch.ones(8, device=device)
    with pytest.raises(ValueError, match="dropout: x has NULL data"):
        torch.func.functionalize(lambda x: sb.dropout(key, x[start:], 0.5))(x)
    view = x[start:]
    x.untyped_storage().resize_(0)  # as FSDP frees a parameter
    for module in sb, sbt:
        with pytest.raises(ValueError, match="dropout: x has NULL data"):
            module.dropout(key, view, 0.5)


def test_results_are_ordinary_tensors(key, device):
    """FSDP and checkpointing resize a tensor's storage, which one from DLPack would refuse."""
    first, second = (sbt.normal(key, (2, 3), device=device) for _ in range(2))
    assert first.data_ptr() != second.data_ptr() and first.is_contiguous()
    assert first.resize_(4, 5).untyped_storage().resize_(0).nbytes() == 0


def test_autograd_notices_an_overwritten_tensor(key):
    x = torch.ones(3)
    product = (x * torch.ones(3, requires_grad=True)).sum()
    sbt.normal(key, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_keys_are_tensors_of_the_same_words(device):
    seeds = [0, -1, 2**40 + 2**31]
    batch = sbt.key(torch.tensor(seeds, device=device), 2**63 + 5)
    for seed, words in zip(seeds, batch, strict=True):
        expected = np.asarray(sb.key(seed, 2**63 + 5)).view(np.int32)
        assert_same_bits(words, expected)
        assert_same_bits(sbt.key(seed, 2**63 + 5, device=device), expected)
        assert_same_bits(sbt.key(sb.key(seed, 2**63 + 5)), expected)
    with pytest.raises(TypeError, match=r"seed is torch\.float32"):
        sbt.key(torch.ones(2))


def test_a_checkpoint_may_hold_a_key(key, tmp_path):
    torch.save({"key": key.fold_in(1)}, tmp_path / "checkpoint")
    assert torch.load(tmp_path / "checkpoint", weights_only=True) == {"key": key.fold_in(1)}


def test_the_default_device_is_heeded(key):
    with torch.device("meta"):
        assert sbt.normal(key, (2**20, 2**20), dtype=torch.bfloat16).is_meta
        assert sbt.dropout(key, torch.ones(2, device="cpu"), 0.5).is_cpu


def test_a_call_on_meta_takes_its_key_from_the_host():
    assert sbt.dropout(sbt.key(0), META, 0.5).is_meta
    assert sbt.init.normal_(META, sbt.key(0)) is META


def test_a_default_device_costs_no_copy(key):
    out = torch.empty(4096)
    with torch.device("meta"), torch.profiler.profile(profile_memory=True) as profile:
        sbt.init.normal_(out, key)
    assert not any(event.cpu_memory_usage for event in profile.events())
    assert_same_bits(out, sb.normal(key, 4096))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda key: sbt.normal(torch.zeros(3, dtype=torch.int32), 2), RuntimeError, "key"),
        (lambda key: sbt.normal(torch.zeros(4), 2), TypeError, "key is float32"),
        (lambda key: sbt.normal(np.ones(4), 2), TypeError, "key is float64"),
        (lambda key: sbt.normal([1, 2, 3, 2**40], 2), ValueError, "key: got an integer outside"),
        (lambda key: sbt.normal([[0.5] * 4], 1), TypeError, "normal: key"),
        (
            lambda key: sbt.merge(key, META, torch.ones(2), 0.5),
            RuntimeError,
            "meta, but b is on cpu",
        ),
        (
            lambda key: sbt.dropout(META.repeat(2).int(), torch.ones(2), 0),
            RuntimeError,
            "key is on meta",
        ),
        (lambda key: sbt.normal(key, 2, mean=META, device="cpu"), RuntimeError, "mean is on meta"),
        (
            lambda key: sbt.normal(key, 2, mean=META, out=torch.ones(2)),
            RuntimeError,
            "out has device cpu",
        ),
        (
            lambda key: sbt.normal(key, 2, status=META.long(), device="cpu"),
            RuntimeError,
            "status has device",
        ),
        (lambda key: sbt.normal(key, 2, status=torch.zeros(3, 2).long()), RuntimeError, "status"),
        (lambda key: sbt.normal(42, 2), TypeError, "key"),
        (lambda key: sbt.normal(key, 2, std=-1), ValueError, "std is -1"),
        (lambda key: sbt.normal(key, 2, mean=torch.ones(3)), RuntimeError, "mean has shape"),
        (lambda key: sbt.normal(key, 2, dtype=torch.int8), TypeError, "dtype is int8"),
        (lambda key: sbt.normal(key, 2, sigma=1), TypeError, "sigma"),
        (lambda key: sbt.normal(key, *range(40)), TypeError, "41 positional"),
        (lambda key: sbt.normal(key, torch.ones(1), device="gpu"), RuntimeError, "gpu"),
        (lambda key: sbt.normal(key, at=np.s_[:1]), TypeError, "shape is missing"),
        (lambda key: sbt.normal(key, 2, version=9), ValueError, "version is 9"),
        (lambda key: sbt.categorical(key, [0.0], logprob_out=torch.ones(())), TypeError, "is off"),
        (lambda key: sbt.split(key, 2.0), TypeError, "needs an integer"),
        (lambda key: sbt.dropout(key, torch.ones(2)), TypeError, "p is missing"),
        (lambda key: sbt.normal(key, out=torch.ones(2, requires_grad=True)), RuntimeError, "out="),
    ],
)
def test_misuse_raises_with_the_cause(call, error, words, key, path):
    with pytest.raises(error, match=words):
        call(key)


def test_a_function_looks_like_samebits_own():
    parameters = inspect.signature(sbt.normal).parameters
    assert list(parameters) == [*inspect.signature(sb.normal).parameters, "device"]
    assert parameters["check"].default is None
    assert pickle.loads(pickle.dumps(sbt.normal)) is sbt.normal


def test_a_missing_pytorch_is_named(run_python):
    program = """
import sys
sys.modules["torch"] = None
try:
    import samebits.torch
except ImportError as error:
    print(error)
"""
    assert run_python(program).startswith("samebits.torch needs PyTorch")


def test_a_later_plugin_gets_custom_ops_and_nothing_needs_ml_dtypes(between_plugin, run_python):
    program = """
import sys
sys.modules["ml_dtypes"] = None
import samebits as sb, samebits.torch as sbt, torch
sb.load_plugin(sys.argv[1])
high = torch.ones(3, 2, dtype=torch.bfloat16, device="meta")
draws = sbt.between(sb.key(0), None, high, version=2)
print(torch.ops.samebits.between.v2, draws.dtype, *draws.shape)
"""
    assert run_python(program, between_plugin) == "samebits.between.v2 torch.bfloat16 3 2"
