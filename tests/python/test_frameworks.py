"""PyTorch, JAX and CuPy on each device. The cases on a GPU skip without one."""

import numpy as np
import pytest
from support import OPS, assert_same_bits, converter, example, op_id, to_numpy, torch_on

import samebits as sb

MUTABLE_PLACES = ["torch-cpu", "torch-cuda", "cupy-cuda"]
JAX_PLACES = ["jax-cpu", "jax-cuda"]
everywhere = pytest.mark.parametrize("place", MUTABLE_PLACES + JAX_PLACES)


@everywhere
@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_every_op_has_the_bits_of_numpy(op, place):
    convert, call = converter(place), example(op)
    moved = {name: convert(x) if isinstance(x, np.ndarray) else x for name, x in call.items()}
    result = sb.ops[op.name](**moved)
    assert_same_bits(result, sb.ops[op.name](**call))
    model = convert(np.zeros(1, np.float32))
    for each in result if isinstance(result, tuple) else [result]:
        assert type(each) is type(model)
        assert each.device == model.device


@everywhere
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_dtypes(key, place, dtype):
    words = converter(place)(np.asarray(key))
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
        if place == "cupy-cuda" and int(pytest.importorskip("cupy").__version__.split(".")[0]) < 14:
            pytest.skip("this CuPy has no bfloat16")
    x = sb.normal(words, (3, 5), dtype=dtype)
    assert_same_bits(x, sb.normal(key, (3, 5), dtype=dtype))
    assert_same_bits(sb.normal(key, (3, 5), dtype=x.dtype), x)
    assert_same_bits(sb.dropout(key, x, 0.5), sb.dropout(key, to_numpy(x), 0.5))


@everywhere
def test_small_host_values_follow_the_tensors(key, place):
    convert, x = converter(place), sb.normal(key, (2, 4))
    for call in (
        lambda x: sb.hl_gauss_loss(x, [0.1, 2.5], support=np.arange(5.0) ** 2, grad=True),
        lambda x: sb.dropout(key.split(2), x, [0.1, 0.2, 0.3, 0.4]),
        lambda x: sb.dropout(key.split(2).tolist(), x, 0.5),
        lambda x: sb.dropout(key, x, 0.5, shape=(9, 9), origin=(3, 2)),
        lambda x: sb.dropout(key, x[:0], 0.5),
    ):
        assert_same_bits(call(convert(x)), call(x))


@everywhere
def test_check(key, place):
    std = converter(place)(np.float32([[1, 1], [1, -3]]))
    with pytest.raises(
        ValueError, match=r"1 bad element, the first at index 3 \[1, 1\]: std is -3"
    ):
        sb.normal(key, std=std)
    assert np.isnan(to_numpy(sb.normal(key, std=std, check=False))).sum() == 1


@pytest.mark.parametrize("place", MUTABLE_PLACES)
def test_out_and_status(key, place):
    convert = converter(place)
    out, status = convert(np.zeros((3, 2), np.float32)).T, convert(np.zeros(2, np.int64))
    assert sb.normal(key, out=out) is out
    assert_same_bits(out, sb.normal(key, (2, 3)))
    sb.normal(key, std=[1, 1, -1], out=out, status=status, check=False)
    assert status.tolist() == [2, 2]
    with pytest.raises(ValueError, match="2 bad elements"):
        sb.normal(key, std=[1, -1, 1], out=out, status=status)
    assert status.tolist() == [4, 1]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_autograd_and_lazy_negation(key, device):
    torch = torch_on(device)
    x = torch.arange(4.0, device=device, requires_grad=True)
    with torch.no_grad():
        assert sb.dropout(key, x, 0).tolist() == [0, 1, 2, 3]

    negated = torch.complex(x, x + 1).detach().conj().imag
    assert negated.is_neg()
    assert sb.dropout(key, negated, 0).tolist() == [-1, -2, -3, -4]
    with pytest.raises(ValueError, match="normal: out: got a lazily negated view"):
        sb.normal(key, out=negated)

    saved = x.exp()
    sb.normal(key, out=saved.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.sum().backward()
    with torch.inference_mode():
        assert_same_bits(sb.normal(key, out=torch.empty(4, device=device)), sb.normal(key, 4))


def test_torch_never_loses_a_gradient_silently(key):
    torch = torch_on("cpu")
    x, forward_ad = torch.ones(4, requires_grad=True), torch.autograd.forward_ad
    with pytest.raises(ValueError, match=r"dropout: x: .* autograd tracks; needs samebits\.torch"):
        sb.dropout(key, x, 0.5)
    with pytest.raises(ValueError, match=r"normal: out: .* autograd tracks"):
        sb.normal(key, out=2 * x)
    with forward_ad.dual_level(), pytest.raises(ValueError, match=r"normal: std: .* autograd"):
        sb.normal(key, std=forward_ad.make_dual(torch.ones(4), torch.ones(4)))
    assert sb.squared_loss(x, 0, grad=True)[1].tolist() == [0.5] * 4
    assert_same_bits(sb.categorical(key, x), sb.categorical(key, x.detach()))
    assert_same_bits(sb.normal(key, out=x), sb.normal(key, 4))


def test_torch_tensors_without_plain_memory(key):
    torch = torch_on("cpu")
    ones = torch.ones(3)
    for tensor in ones.to("meta"), ones.to_sparse(), ones.cfloat(), ones.to(torch.float8_e5m2):
        with pytest.raises((TypeError, ValueError), match="dropout: x"):
            sb.dropout(key, tensor, 0.5)
    with pytest.raises(ValueError, match="normal: out overlaps itself"):
        sb.normal(key, out=ones.expand(2, 3))


def test_a_framework_outranks_numpy(key):
    torch = torch_on("cpu")
    assert type(sb.normal(key, mean=np.zeros(2), std=torch.ones(2))) is torch.Tensor
    assert sb.normal(key, torch.Size([2]), dtype=torch.half).dtype == np.float16


@pytest.mark.parametrize("place", JAX_PLACES)
def test_jax_arrays_never_change(key, place):
    convert, jax = converter(place), pytest.importorskip("jax")
    zeros = convert(np.zeros((), np.float32))
    with pytest.raises(ValueError, match="normal: out: got a JAX array, which is immutable"):
        sb.normal(key, out=zeros)
    with pytest.raises(TypeError, match="normal: mean: got a JAX tracer"):
        jax.jit(lambda mean: sb.normal(key, mean=mean))(zeros)
    draws = [sb.normal(key.fold_in(i), mean=zeros, dtype=jax.numpy.float32) for i in range(3)]
    assert [float(each + 0) for each in draws] == [sb.normal(key.fold_in(i)) for i in range(3)]
    assert zeros == 0


@everywhere
def test_scalars_that_are_bad_together(key, place):
    with pytest.raises(ValueError, match=r"uniform: low is 2, high is 1, .* needs low < high"):
        sb.uniform(converter(place)(np.asarray(key)), 3, low=2)
