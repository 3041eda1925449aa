"""Arguments as people write them give the clean ones' bits, or an error that names the cause."""

import array
import enum
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from support import OPS, assert_same_bits, example, op_id

import samebits as sb
from samebits._descriptors import ParamFlag

KEY = sb.key(1)
X = np.float32([[0.5, -1, 2], [3, 0, 0.25]])
LABELS = np.array([2, 0])


def read_only(values):
    frozen = values.copy()
    frozen.flags.writeable = False
    return frozen


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


def in_pandas(values):
    pandas = pytest.importorskip("pandas")
    return {1: pandas.Series, 2: pandas.DataFrame}.get(values.ndim, np.asarray)(values)


@pytest.mark.parametrize("respell", [read_only, swapped, in_pandas, memoryview])
@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_every_tensor_of_every_op(op, respell):
    function, call = sb.ops[op.name], example(op)
    respelt = {name: respell(v) if isinstance(v, np.ndarray) else v for name, v in call.items()}
    assert_same_bits(function(**respelt), function(**call))


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_lists_for_every_op(op):
    """Integers, and what an op only copies, take the dtype that NumPy would give them."""
    function, call = sb.ops[op.name], example(op)
    lists = {name: v.tolist() for name, v in call.items() if isinstance(v, np.ndarray)}
    copied = {param.name for param in op.params if ParamFlag.COPIED in param.flags}
    wide = {
        name: np.array(v) for name, v in lists.items() if name in copied or call[name].dtype == "i4"
    }
    assert_same_bits(function(**call | lists), function(**call | wide))


Two = enum.IntEnum("Two", {"TWO": 2})
INTEGERS = [2, np.int8(2), np.uint64(2), np.intp(2), Two.TWO]


@pytest.mark.parametrize("two", [*INTEGERS, np.float16(2), np.float32(2), np.float32([2])[0], [2]])
def test_spellings_of_a_float(two):
    assert_same_bits(sb.gamma(KEY, 5, two), sb.gamma(KEY, 5, 2.0))


@pytest.mark.parametrize("two", INTEGERS, ids=repr)
def test_spellings_of_an_integer(two):
    assert sb.key(two) == sb.key(2)
    assert_same_bits(sb.normal(KEY, (two, two)), sb.normal(KEY, (2, 2)))
    assert_same_bits(sb.permutation(KEY, two), sb.permutation(KEY, 2))
    assert_same_bits(sb.binomial(KEY, 9, n=two, p=0.5), sb.binomial(KEY, 9, n=2, p=0.5))


@pytest.mark.parametrize("seed", [-1, np.int8(-1), np.int64(-1), np.uint64(2**64 - 1)], ids=repr)
def test_negative_seeds(seed):
    assert np.asarray(sb.key(seed)).tolist() == [2**32 - 1, 2**32 - 1, 0, 0]
    assert sb.Generator(seed).next_key() == sb.Generator(2**64 - 1).next_key()


def test_a_list_of_keys_is_a_batch():
    keys = [sb.key(1), sb.key(-2)]
    assert_same_bits(sb.normal(keys, (2, 3)), np.stack([sb.normal(key, 3) for key in keys]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", ">i2", "int32", "uint64"])
def test_integer_targets(dtype):
    labels, bins = LABELS.astype(dtype), {"low": 0, "high": 3}
    assert_same_bits(sb.cross_entropy(X, labels), sb.cross_entropy(X, LABELS))
    assert_same_bits(sb.hl_gauss_loss(X, labels, **bins), sb.hl_gauss_loss(X, [2.0, 0.0], **bins))
    assert_same_bits(sb.huber_loss(X[:, 0], labels), sb.huber_loss(X[:, 0], [2.0, 0.0]))


def test_pandas_columns():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"label": [2, 1, 0], "std": [1, 2, -3.0], "name": list("abc")})
    labels = table.label[table.label != 1]  # its index has a gap
    for column in labels, labels.astype("Int64"), labels.astype("category"), pandas.Index(labels):
        assert_same_bits(sb.cross_entropy(X, column), sb.cross_entropy(X, LABELS))
    with pytest.raises(ValueError, match=r"normal: 1 bad element, .* 2: std is -3\.0"):
        sb.normal(KEY, std=table["std"])
    with pytest.raises(ValueError, match=r"normal: 1 bad element, .* 1: std is nan"):
        sb.normal(KEY, std=pandas.Series([1, None], dtype="Float64"))
    with pytest.raises(TypeError, match="normal: mean: got dtype object"):
        sb.normal(KEY, mean=table.name)
    with pytest.raises(TypeError, match="normal: out: got a Series, whose array may be a copy"):
        sb.normal(KEY, out=table["std"])


def test_an_array_of_the_standard_library():
    assert_same_bits(sb.dropout(KEY, array.array("f", X[0]), 0.5), sb.dropout(KEY, X[0], 0.5))


def test_pandas_in_jax():
    pytest.importorskip("jax")
    import samebits.jax

    got = samebits.jax.cross_entropy(in_pandas(X), in_pandas(LABELS))
    assert_same_bits(got, sb.cross_entropy(X, LABELS))


@pytest.mark.parametrize(
    ("module", "spell"),
    [
        ("numpy", lambda numpy: numpy.half),
        ("numpy", lambda _: "half"),
        ("numpy", lambda _: "torch.float16"),
        ("torch", lambda torch: torch.half),
        ("jax.numpy", lambda jnp: jnp.float16),
    ],
)
def test_dtypes_of_any_framework(module, spell):
    dtype = spell(pytest.importorskip(module))
    assert_same_bits(sb.normal(KEY, 3, dtype=dtype), sb.normal(KEY, out=np.empty(3, "f2")))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.normal(KEY, 1e3), "normal: an extent of shape has type float"),
        (lambda: sb.normal(KEY, 3, Fraction(1, 2)), "mean: got a Fraction; needs a float, an int"),
        (lambda: sb.normal(KEY, 3, Decimal(1)), "mean: got a Decimal; needs a float, an int"),
        (lambda: sb.normal(KEY, 3, {1, 2, 3}), "normal: mean: got a set"),
        (lambda: sb.normal(KEY, 3, iter([1, 2, 3])), "normal: mean: got a list_iterator"),
        (lambda: sb.normal(KEY, 4, KEY), "normal: mean: got a Key"),
        (lambda: sb.normal(KEY, 3, ["1", "2", "3"]), "normal: mean: got dtype <U1"),
        (lambda: sb.normal(KEY, 3, dtype="fp16"), "got dtype 'fp16'; needs one of .* float16"),
        (lambda: sb.cross_entropy(X, LABELS / 1), "is float64; needs an integer dtype"),
        (lambda: sb.permutation(KEY, 5.0), "permutation: n is 5.0; needs an integer"),
        (
            lambda: sb.binomial(KEY, 3, n=1e3, p=0.5),
            "binomial: n is 1000.0; needs an integer",
        ),
        (lambda: sb.key(42.0), "key: seed has type float; needs an integer"),
        (lambda: sb.key(None), "key: seed has type NoneType; needs an integer"),
    ],
)
def test_what_has_no_clean_reading_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()
