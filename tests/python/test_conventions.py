import inspect
import pickle
import pydoc

import numpy as np
import pytest
from support import OPS, LegacyProducer, Producer, assert_same_bits, example, op_id

import samebits as sb

BINS = {"low": -2, "high": 2}


def test_signatures():
    shared = "out=None, dtype=None, check=True, status=None, version=1)"
    assert str(inspect.signature(sb.normal)) == (
        f"(key, shape=None, mean=0, std=1, *, at=None, origin=None, {shared}"
    )
    assert str(inspect.signature(sb.dropout)) == (
        f"(key, x, p, scale=True, noise_shape=None, *, shape=None, at=None, origin=None, {shared}"
    )
    assert str(inspect.signature(sb.hl_gauss_loss)).startswith(
        "(logits, targets, weights=None, reduction='mean', grad=False, "
    )
    assert "std: The standard deviation of the normal" in pydoc.render_doc(sb.normal)


@pytest.mark.parametrize("example_set", [1, 2])
@pytest.mark.parametrize("op", [op for op in OPS if op.version == 1], ids=op_id)
def test_every_op_binds_as_its_signature_says(op, example_set):
    function, call = sb.ops[op.name], example(op, example_set)
    assert getattr(sb, op.name) is function is pickle.loads(pickle.dumps(function))
    assert (op.name in sb.__all__) != op.is_backward
    bound = inspect.signature(function).bind(**call)
    bound.apply_defaults()
    expected = function(**call)
    assert_same_bits(function(*bound.args, **bound.kwargs), expected)

    results = expected if isinstance(expected, tuple) else (expected,)
    outputs = {o.name: np.empty_like(r) for o, r in zip(op.outputs, results, strict=False)}
    filled = function(**call, **outputs)
    assert (filled[0] if isinstance(filled, tuple) else filled) is outputs[op.outputs[0].name]
    assert_same_bits(tuple(outputs.values()), results)


@pytest.mark.parametrize("shape", [6, (6,), [6], np.int64(6), np.array(6), np.array([6])])
def test_spellings_of_shape(key, shape):
    assert_same_bits(sb.normal(key, shape), sb.normal(key, (2, 3)).ravel())


def test_shape_left_out(key):
    assert sb.normal(key).shape == sb.normal(key, ()).shape == ()
    assert sb.normal(key, (0, 3)).shape == (0, 3)
    assert_same_bits(sb.normal(key, mean=[[0], [0]], std=[1, 1, 1]), sb.normal(key, (2, 3)))


@pytest.mark.parametrize(
    "at",
    [
        np.s_[1:3],
        np.s_[:, 2:],
        np.s_[..., -3:],
        np.s_[1:2, ..., ::2],
        np.s_[:, :, :, ...],
        np.s_[::-1, -2:0:-2, 1:100:3],
        np.s_[3:1],
        np.s_[-100::-1],
        np.s_[:: 2**70],
        np.s_[...],
        (),
    ],
    ids=str,
)
def test_at_is_numpy_slicing(key, at):
    shape = (4, 5, 7)
    assert_same_bits(sb.truncated_normal(key, shape, at=at), sb.truncated_normal(key, shape)[at])
    x = sb.normal(key, shape)
    assert_same_bits(sb.dropout(key, x[at], 0.5, shape=shape, at=at), sb.dropout(key, x, 0.5)[at])


@pytest.mark.parametrize("origin", [[2, 1], np.int32([2, 1])])
def test_origin_moves_the_part(key, origin):
    x = sb.normal(key, (6, 5))
    part = np.s_[2:4, 1:4]
    assert_same_bits(sb.normal(key, x.shape, at=np.s_[:2, :3], origin=origin), x[part])
    assert_same_bits(sb.normal(key, x.shape, origin=origin, out=np.empty((2, 3), "f")), x[part])
    thinned = sb.dropout(key, x[part], 0.5, shape=x.shape, origin=origin)
    assert_same_bits(thinned, sb.dropout(key, x, 0.5)[part])


@pytest.mark.parametrize("dtype", ["float64", "f8", float, np.float64, np.dtype("float64")])
def test_spellings_of_dtype(key, dtype):
    assert_same_bits(sb.normal(key, 5, dtype=dtype), sb.normal(key, out=np.empty(5)))


def test_lists_and_scalars_are_weak(key):
    assert sb.normal(key, 2, mean=np.float64(1), std=[1.0, 2.0]).dtype == np.float32
    assert sb.normal(key, mean=np.float16([1]), std=[1.0, 2.0]).dtype == np.float16
    assert sb.normal(key, mean=np.array(1.0)).dtype == np.float64
    assert sb.dropout(key, [1.0, 2.0], 0.5).dtype == sb.dropout(key, 1.0, 0.5).dtype == np.float32
    for mean in 0.1, [0.1], np.longdouble(0.1):
        assert sb.normal(key, 1, mean, std=0, dtype="float64").item() == 0.1
    for mean in 2**80, [2**80]:
        assert sb.normal(key, 1, mean, std=0).item() == 2.0**80
    assert_same_bits(sb.dropout(key, [3], 0.5, np.False_), sb.dropout(key, [3], 0.5, False))


def test_bfloat16(key):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = sb.normal(key, (4, 6), dtype="bfloat16")
    assert_same_bits(x, sb.normal(key, (4, 6)).astype(bfloat16))
    assert_same_bits(sb.normal(key, out=np.empty((6, 4), bfloat16).T), x)
    assert_same_bits(sb.dropout(key, x.T, 0), x.T)
    assert sb.normal(key, mean=bfloat16(1.5), std=0) == 1.5
    loss, grad = sb.hl_gauss_loss(x, 0.5, **BINS, grad=True)
    assert (loss.dtype, grad.dtype) == (np.float32, bfloat16)


def packed(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


class Subclass(np.ndarray):
    pass


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        lambda x: x.view(Subclass),
        lambda x: Producer(np.broadcast_to(x, x.shape)),
        packed,
        Producer,
        LegacyProducer,
    ],
)
def test_any_layout_of_input(key, arrange):
    x = sb.normal(key, (3, 5))
    result = sb.dropout(key, arrange(x), 0.5)
    assert type(result) is np.ndarray
    assert_same_bits(result, sb.dropout(key, x, 0.5))


@pytest.mark.parametrize("kind", [Producer, LegacyProducer])
def test_any_producer_as_out(key, kind):
    out = kind(np.zeros(9, np.float32)[::-1])
    assert sb.normal(key, out=out) is out
    assert_same_bits(out.tensor, sb.normal(key, 9))


def test_bool_and_integer_tensors(key):
    assert sb.normal(key, mean=np.array([True, False]), std=np.int8(0)).tolist() == [1, 0]
    assert sb.normal(key, mean=np.arange(3), std=np.zeros((), np.uint8)).tolist() == [0, 1, 2]


def test_gradient_keywords(key):
    logits, targets = sb.normal(key, (3, 8)), [0.5, -1, 1]
    loss, grad = sb.hl_gauss_loss(logits, targets, **BINS, grad=True)
    assert_same_bits(sb.hl_gauss_loss(logits, targets, **BINS), loss)
    scaled = sb.hl_gauss_loss(logits, targets, **BINS, grad=True, upstream=[1, 2, 0])[1]
    assert (scaled == grad * np.float32([[1], [2], [0]])).all()
    in_place = sb.hl_gauss_loss(logits, targets, **BINS, grad_out=logits)
    assert in_place[1] is logits
    assert_same_bits(in_place, (loss, grad))


def test_settings_change_no_bit(key):
    [cpu] = [backend for backend in sb.backends() if backend.name == "cpu"]
    expected = sb.normal(key, 200_000)
    try:
        for threads, isa in enumerate(cpu.isa_list, 2):
            sb.set_threads(threads)
            sb.set_isa(isa)
            assert cpu._replace(isa=isa) in sb.backends()
            assert_same_bits(sb.normal(key, 200_000), expected)
    finally:
        sb.set_threads(0)
        sb.set_isa(cpu.isa)
