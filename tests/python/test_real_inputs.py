"""Arguments as people write them give the clean ones' bits, or an error that names the cause."""

import array
import enum
import importlib
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from support import OPS, assert_same_bits, example, op_id

import samebits as sb
from samebits._descriptors import ParamFlag

KEY = sb.key(1)
X = np.float32([[0.5, -1, 2], [3, 0, 0.25]])
LABELS = np.array([2, 0])


@pytest.fixture(params=["samebits", "torch", "jax"])
def host(request):
    """Each module that has the ops."""
    if request.param == "samebits":
        return sb
    pytest.importorskip(f"{request.param}_support")
    return importlib.import_module(f"samebits.{request.param}")


def read_only(values):
    frozen = values.copy()
    frozen.flags.writeable = False
    return frozen


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


def in_pandas(values):
    pandas = pytest.importorskip("pandas")
    return {1: pandas.Series, 2: pandas.DataFrame}.get(values.ndim, np.asarray)(values)


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_every_tensor_of_every_op(op, host):
    function, call = host.ops[op.name], example(op)
    expected = function(**call)
    for respell in read_only, swapped, in_pandas, memoryview:
        respelt = {name: respell(v) if isinstance(v, np.ndarray) else v for name, v in call.items()}
        assert_same_bits(function(**respelt), expected)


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


@pytest.mark.parametrize("two", [*INTEGERS, np.float16(2), np.float32(2), np.longdouble(2), [2]])
def test_spellings_of_a_float(two, host):
    words = np.asarray(KEY)  # which takes PyTorch's longer way, through the custom op
    assert_same_bits(host.gamma(words, 5, two), sb.gamma(KEY, 5, 2.0))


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


def test_a_list_of_keys_is_a_batch(host):
    keys = [sb.key(1), sb.key(-2)]
    expected = np.stack([sb.normal(key, 3) for key in keys])
    assert_same_bits(host.normal(keys, (2, 3)), expected)
    for seeds in ([1, 2**64 - 2], np.array([1, -2], ">i2")) if host is not sb else ():
        assert_same_bits(host.normal(host.key(seeds), (2, 3)), expected)


def test_a_key_for_a_seed(host):
    assert_same_bits(host.normal(host.key(KEY), 3), sb.normal(KEY, 3))
    assert sb.Generator(KEY).next_key() == sb.Generator(1).next_key()
    with pytest.raises(TypeError, match=r"key: seed.*Key"):
        host.key(KEY, stream=1)


def test_a_key_from_its_words(host):
    first, second = map(sb.Key.from_words, host.split(np.asarray(KEY), 2))
    assert_same_bits(np.array([first, second]), KEY.split())
    assert sb.Key.from_words([-1, -1, 5, 0]) == sb.key(-1, 5)
    with pytest.raises(ValueError, match=r"got the shape \[2, 4\]; needs four words"):
        sb.Key.from_words(KEY.split())


def test_tensors_of_another_framework(host):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    for convert in torch.tensor, jnp.asarray:
        assert_same_bits(host.normal(KEY, convert(X.shape), convert(X)), sb.normal(KEY, mean=X))
    half = X.astype(jnp.bfloat16)
    assert_same_bits(host.dropout(KEY, half, 0.5), sb.dropout(KEY, half, 0.5))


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


def test_a_table_whose_columns_differ_in_kind(host):
    table = pytest.importorskip("pandas").DataFrame({"size": [0.5, 2], "is_new": [True, False]})
    assert_same_bits(host.linear_fit(table, [1, 2]), host.linear_fit(table.astype(float), [1, 2]))


@pytest.mark.parametrize(
    ("module", "spell"),
    [
        ("numpy", lambda numpy: numpy.half),
        ("numpy", lambda _: "half"),
        ("numpy", lambda _: "torch.float16"),
        ("numpy", lambda _: "fp16"),
        ("numpy", lambda _: SimpleNamespace(name="float16")),  # as TensorFlow's
        ("torch", lambda torch: torch.half),
        ("jax.numpy", lambda jnp: jnp.float16),
    ],
)
def test_dtypes_of_any_framework(module, spell, host):
    dtype = spell(pytest.importorskip(module))
    expected = sb.normal(KEY, out=np.empty(3, "f2"))
    assert_same_bits(host.normal(np.asarray(KEY), 3, dtype=dtype), expected)


def test_pythons_types_mean_what_they_do_in_jax():
    sj = pytest.importorskip("jax_support").sj
    assert sj.normal(KEY, dtype=float).dtype == np.float32
    assert sj.poisson(KEY, rate=1, dtype=int).dtype == np.int32


WORDS = np.asarray(KEY)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.normal(WORDS, 1e3), "normal: an extent of shape has type float"),
        (lambda m: m.normal(KEY, 3, Fraction(1, 2)), "normal: mean.* Fraction; needs a "),
        (lambda m: m.normal(KEY, 3, Decimal(1)), "normal: mean.* Decimal; needs a "),
        (lambda m: m.normal(KEY, 3, {1, 2, 3}), "normal: mean.* set; needs a "),
        (lambda m: m.normal(KEY, 3, iter([1, 2, 3])), "normal: mean.* list_iterator; needs a "),
        (lambda m: m.normal(WORDS, 4, KEY), "normal: mean.* Key; needs a "),
        (lambda m: m.normal(WORDS, 3, ["1", "2", "3"]), "normal: mean: got dtype <U1"),
        (lambda m: m.normal(KEY, 3, np.ma.masked_equal([1, 2, 3], 2)), "mean: got a masked array"),
        (lambda m: m.normal(WORDS, 3, dtype="fp8"), "normal: dtype: got dtype 'fp8'; needs one of"),
        (
            lambda m: m.normal(np.random.default_rng(0)),
            "key has type Generator; needs samebits.key",
        ),
        (lambda m: m.normal(WORDS, out=KEY), "normal: (got out|out has type Key); needs"),
        (lambda m: m.gamma(WORDS, 3, 1, log="no"), "gamma: log .*; needs true or false"),
        (lambda m: m.cross_entropy(X, LABELS / 1), "is float64; needs an integer dtype"),
        (lambda m: m.cross_entropy(X, LABELS, reduction=None), "reduction has type NoneType"),
        (lambda m: m.categorical(KEY, X, top_k=2.0), "categorical: top_k is 2.0; needs an integer"),
        (lambda m: m.permutation(WORDS, 5.0), "permutation: n .*; needs an integer"),
        (lambda m: m.binomial(KEY, 3, n=1e3, p=0.5), "binomial: n is 1000.0; needs an integer"),
        (lambda m: m.key(42.0), "key: seed.*float.* an integer"),
        (lambda m: m.key(None), "key: seed.*NoneType.* an integer"),
    ],
)
def test_what_has_no_clean_reading_is_named(call, message, host):
    with pytest.raises(TypeError, match=message):
        call(host)


def test_a_key_of_jax_outside_samebits_jax():
    with pytest.raises(TypeError, match=r"key: got a key of jax\.random; needs samebits\.jax"):
        sb.normal(pytest.importorskip("jax").random.key(0), 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, column: m.categorical(KEY, X, temperature=column),
        lambda m, column: m.categorical_probs(X, top_k=column),
        lambda m, column: m.ctc_loss(X[:, None], [[1]], logit_lengths=column, label_lengths=1),
        lambda m, column: m.linear_fit(X[..., None], X, lr=column),
    ],
)
def test_a_column_of_numbers_does_not_multiply_the_rows(call, host):
    with pytest.raises(ValueError, match=r"has shape \[2, 1\]; needs one that broadcasts to \[2\]"):
        call(host, np.ones((2, 1), np.int32))
