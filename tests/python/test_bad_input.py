import sys

import numpy as np
import pytest
from support import Producer, assert_same_bits

import samebits as sb

KEY = sb.key(1)
X = np.ones((2, 4), np.float32)
FROZEN = np.broadcast_to(X, X.shape)
BINS = {"low": 0, "high": 4}

WRONG_TYPES = [
    (sb.normal, "normal: key is missing"),
    (lambda: sb.normal(42, 3), "normal: key has type int; needs samebits.key"),
    (lambda: sb.normal(np.arange(4), 3), "normal: key is int64"),
    (lambda: sb.normal([0.5] * 4, 3), "normal: key: 'float'"),
    (lambda: sb.normal(KEY, 3, 0, 1, 2), "normal: got 5 positional arguments; takes at most 4"),
    (lambda: sb.normal(KEY, 3, 0, mean=1), "normal: got two values for mean"),
    (
        lambda: sb.normal(KEY, 3, sigma=1),
        "normal: got an unexpected keyword argument 'sigma'; its parameters are mean, std",
    ),
    (lambda: sb.normal(KEY, (2, 1.5)), "normal: an extent of shape has type float"),
    (lambda: sb.normal(KEY, 3, "one"), 'normal: mean is "one"; needs a number'),
    (lambda: sb.normal(KEY, 3, 1j), "normal: mean: got a complex"),
    (lambda: sb.normal(KEY, 3, np.complex64(1j)), "normal: mean: .*complex"),
    (lambda: sb.normal(KEY, 3, np.ones(3, complex)), "normal: mean: got dtype complex128"),
    (lambda: sb.normal(KEY, 1, [None]), "normal: mean: got dtype object"),
    (lambda: sb.normal(KEY, 3, np.ma.masked_all(3)), "normal: mean: got a masked array"),
    (lambda: sb.normal(KEY, 3, dtype="int32"), "normal: dtype is int32; needs one of float16"),
    (lambda: sb.normal(KEY, 3, dtype=">f4"), "normal: dtype: got dtype >f4"),
    (lambda: sb.normal(KEY, 3, dtype=[1]), "normal: dtype: got dtype"),
    (lambda: sb.normal(KEY, out=[0.0]), "normal: out has type list"),
    (lambda: sb.normal(KEY, out=X.copy(), dtype="float64"), "normal: out is float32"),
    (lambda: sb.normal(KEY, 3, at=1), "normal: an item of at has type int"),
    (lambda: sb.normal(KEY, 3, at=(..., ...)), "normal: an item of at has type ellipsis"),
    (lambda: sb.normal(KEY, at=np.s_[:1]), "normal: shape is missing; at needs"),
    (lambda: sb.normal(KEY, 3, origin=[0.5]), "normal: origin: 'float'"),
    (lambda: sb.normal(KEY, 3, [0.0], status=np.zeros(2)), "normal: status is float64"),
    (lambda: sb.normal(KEY, 3, version="1"), "normal: version has type str"),
    (lambda: sb.dropout(KEY, X), "dropout: p is missing"),
    (lambda: sb.hl_gauss_mean(X, **BINS, at=np.s_[:1]), "unexpected keyword argument 'at'"),
]

WRONG_VALUES = [
    (lambda: sb.normal(KEY, -1), "normal: shape"),
    (lambda: sb.normal(KEY, -1, at=np.s_[:1]), "normal: shape"),
    (lambda: sb.normal(KEY, 2**70), "normal: shape"),
    (lambda: sb.normal(KEY, (2**25, 2**25)), "normal: shape"),
    (lambda: sb.normal(KEY, (1,) * 33), "normal: shape has rank 33"),
    (lambda: sb.normal(KEY, 3, std=-1), "normal: std is -1; needs a finite number >= 0"),
    (lambda: sb.normal(KEY, 3, mean=10**400), "normal: mean: int too large"),
    (lambda: sb.normal(KEY, 3, mean=[0, 1]), r"normal: mean has shape \[2\]"),
    (lambda: sb.normal(KEY, mean=[[0], [1, 2]]), "normal: mean: .*inhomogeneous"),
    (lambda: sb.normal([0, 0, 0, 2**32], 3), "normal: key: got an integer outside"),
    (lambda: sb.normal([0, 0, 0], 3), r"normal: key has shape \[3\]"),
    (lambda: sb.normal(KEY, 3, at=np.s_[:, :]), "normal: at has 2 slices"),
    (lambda: sb.normal(KEY, 3, at=np.s_[::0]), "normal: at: slice step cannot be zero"),
    (lambda: sb.normal(KEY, 3, out=X.copy()), r"normal: out has shape \[2, 4\]; needs \[3\]"),
    (lambda: sb.normal(KEY, out=FROZEN), "normal: out is read-only"),
    (lambda: sb.normal(KEY, out=Producer(FROZEN)), "normal: out is read-only"),
    (lambda: sb.normal(KEY, out=X.astype(">f4")), "normal: out: .*byte-swapped"),
    (lambda: sb.normal(KEY, 3, status=np.broadcast_to(0, 2)), "normal: status is read-only"),
    (lambda: sb.normal(KEY, 3, version=2), r"normal: version is 2; needs one of \[1\]"),
    (lambda: sb.dropout(KEY, X[0, :3], 0.5, out=X[0, 1:]), "dropout: out overlaps x"),
    (lambda: sb.hl_gauss_loss(X, 1, reduction="max", **BINS), 'reduction is "max"; needs one of'),
    (lambda: sb.hl_gauss_loss(X, 1), "needs either support, or low and high"),
    (lambda: sb.set_threads(-1), "set_threads: threads is -1"),
    (lambda: sb.set_isa("mmx"), 'set_isa: isa is "mmx"'),
]


@pytest.mark.parametrize(("call", "message"), WRONG_TYPES)
def test_wrong_type(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(("call", "message"), WRONG_VALUES)
def test_wrong_value(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert (X == 1).all()


def test_no_memory():
    with pytest.raises(MemoryError):
        sb.normal(KEY, 2**47)


def test_check_names_the_value():
    with pytest.raises(ValueError) as caught:
        sb.normal(KEY, (2, 3), mean=[0, 0, 0], std=[[1], [-2.5]])
    assert str(caught.value) == (
        "normal: 3 bad elements, the first at index 3 [1, 0]: std is -2.5; "
        "needs a finite number >= 0"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: sb.uniform(KEY, low=[0, 2]),
            "at index 1: low is 2, high is 1; needs low < high",
        ),
        (lambda: sb.hl_gauss_loss(X, [1, np.nan], **BINS), "1 bad row, .* 1: targets is nan"),
        (lambda: sb.hl_gauss_probs([1, np.nan], bins=3, **BINS), "index 1: values is nan"),
        (lambda: sb.hl_gauss_mean(X * np.nan, **BINS), "2 bad rows, .* needs logits without NaN"),
        (
            lambda: sb.hl_gauss_mean(X, support=[0, 1, 1, 2, 3]),
            r"support\[2\] is 1; needs finite edges that increase",
        ),
        (lambda: sb.normal(KEY, 4, at=np.s_[:2], origin=[3]), "an origin that keeps the part"),
        (lambda: sb.normal(KEY, std=Producer(-X)), "8 bad elements, .* std is -1.0"),
    ],
)
def test_check_says_what_is_needed(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_unchecked_bad_values_spoil_only_themselves():
    result = sb.normal(KEY, std=[1, -1, 1], check=False)
    assert np.isnan(result[1])
    assert_same_bits(result[::2], sb.normal(KEY, 3)[::2])
    assert np.isnan(sb.dropout(KEY, [np.nan], 0))


def test_status_gathers_with_and_without_check():
    status = np.zeros(2, np.int64)
    sb.normal(KEY, std=[1, 1, -1, -1], check=False, status=status)
    assert status.tolist() == [2, 2]
    sb.normal(KEY, std=[1], status=status)
    with pytest.raises(ValueError, match="1 bad element, the first at index 3"):
        sb.normal(KEY, std=[1, 1, 1, -1], status=status)
    assert status.tolist() == [3, 2]
    with pytest.raises(ValueError, match="index 1"):
        sb.normal(KEY, std=[1, -1], status=Producer(status))
    assert status.tolist() == [4, 1]


def test_calls_keep_no_reference():
    std, out = np.float32([1, -1]), np.empty(2, np.float32)
    before = sys.getrefcount(std), sys.getrefcount(out)
    for wrap in np.asarray, Producer:
        sb.normal(KEY, std=wrap(std), out=wrap(out), check=False)
        for shape in 2, 3, "two":
            with pytest.raises((TypeError, ValueError)):
                sb.normal(KEY, shape, std=wrap(std), out=wrap(out))
    assert (sys.getrefcount(std), sys.getrefcount(out)) == before
