import copy
import pickle

import numpy as np
import pytest
from support import assert_same_bits

import samebits as sb


@pytest.mark.parametrize(
    ("seed", "stream", "offset", "words"),
    [
        (0, 0, 0, [1713891541, 3781805453, 3159862348, 2600524760]),
        (42, 7, 1001, [1384897786, 789797596, 65372763, 100262428]),
        (2**64 - 1, -1, 17179869182, [1998096305, 3447825604, 4071332875, 2908407931]),
        (20261225, 2**40, 2**45 + 3, [508326018, 1821503548, 3951075264, 2268769441]),
    ],
)
def test_bits_are_those_of_curand(seed, stream, offset, words):
    assert sb.bits(sb.key(seed, stream), 2**46, at=np.s_[offset : offset + 4]).tolist() == words


def test_words():
    assert_same_bits(np.asarray(sb.key(2**32 + 5, stream=2**33 + 7)), np.uint32([5, 1, 7, 2]))
    assert sb.key(-1) == sb.key(2**64 - 1)
    assert sb.key(np.uint64(2**63)) == sb.key(-(2**63))


def test_keys_are_values(key):
    assert pickle.loads(pickle.dumps(key)) == key == copy.deepcopy(key)
    assert len({key, sb.key(key.seed, key.stream), sb.key(key.seed), sb.key(1, key.stream)}) == 3
    assert eval(repr(key), {"samebits": sb}) == key
    assert key != key.seed
    with pytest.raises(AttributeError):
        key.seed = 1


@pytest.mark.parametrize("data", [0, -1, 2**63, 2**70 + 3, -(2**70), np.int8(3), "", "naïve\0x"])
def test_fold_in_as_method_and_op(key, data):
    assert isinstance(key.fold_in(data), sb.Key)
    assert_same_bits(sb.fold_in(key, data), np.asarray(key.fold_in(data)))


def test_fold_in_is_modulo_2_to_the_64(key):
    data = [-1, 2**63, 2**70 + 3]
    assert_same_bits(sb.fold_in(key, data), np.array([key.fold_in(n % 2**64) for n in data]))
    assert key.fold_in(1) != key.fold_in("1")


def test_a_batch_fills_as_its_keys_would_alone(key):
    keys = key.split(3)
    expected = np.stack([sb.normal(each, 9) for each in keys])
    for batch in keys, keys.view(np.int32), keys.tolist(), keys.view(np.int32).tolist():
        assert_same_bits(sb.normal(batch, (3, 9)), expected)
    assert_same_bits(sb.normal([key, key], (2, 9))[1], sb.normal(key, 9))


def test_generator_resumes():
    generator = sb.Generator(5)
    assert_same_bits(np.array([generator.next_key() for _ in range(3)]), sb.key(5).split(3))
    resumed = sb.Generator(0)
    resumed.load_state_dict(generator.state_dict())
    unpickled = pickle.loads(pickle.dumps(generator))
    for each in resumed, unpickled, generator:
        assert_same_bits(np.asarray(each.next_key()), sb.key(5).split(9)[3])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sb.key(1.0), TypeError, "key: seed has type float"),
        (lambda: sb.key(2**64), ValueError, "key: seed is 18446744073709551616"),
        (lambda: sb.key(0, -(2**63) - 1), ValueError, "key: stream is -9223372036854775809"),
        (lambda: sb.key(0).fold_in(0.5), TypeError, "fold_in: data has type float"),
        (lambda: sb.key(0).fold_in("\ud800"), ValueError, "fold_in: data: .*surrogates"),
        (lambda: sb.key(0).split(-1), ValueError, "split: n is -1"),
        (lambda: sb.key(0).split(2**64 + 1), ValueError, "split: n"),
        (lambda: sb.Generator(0).load_state_dict({"seed": 1}), ValueError, "needs seed, stream"),
    ],
)
def test_bad_keys(call, error, message):
    with pytest.raises(error, match=message):
        call()
