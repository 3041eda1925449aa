"""Keys and states as the first release saved them. Never write these files again.

Each holds one key, and a generator of it that has given three. The words follow from
docs/streams.md. test_onnx.py has the saved model.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import to_numpy

import samebits as sb

WORDS = [42, 2147483648, 4294967289, 4294967295]
TEXT = "samebits.key(9223372036854775850, stream=18446744073709551609)"
STATE = {"seed": 9223372036854775850, "stream": 18446744073709551609, "count": 3}


def saved(ending):
    return Path(__file__).with_name(f"saved-0.1.0{ending}")


def assert_is_the_key(key):
    def words(tensor):
        return to_numpy(tensor).view(np.uint32).tolist()

    assert words(sb.bits(key, 4)) == [1293230958, 2352435323, 3062715604, 1829650109]
    assert words(sb.fold_in(key, 5)) == [1559531434, 2025126946, 2943425686, 3979581138]
    assert words(sb.fold_in(key, "naïve layer")) == [3366536101, 3997346198, 999175160, 2289490123]


def assert_goes_on(generator):
    words = np.asarray(generator.next_key()).tolist()
    assert words == [3867549111, 1838633152, 15260187, 4121518257]


def resumed(state):
    generator = sb.Generator(0)
    generator.load_state_dict(state)
    return generator


def test_as_plain_numbers():
    for key in WORDS, np.uint32(WORDS), sb.Key.from_words(WORDS), eval(TEXT, {"samebits": sb}):
        assert_is_the_key(key)
    assert_goes_on(resumed(STATE))
    assert resumed(STATE).state_dict() == STATE


def test_pickled():
    loaded = pickle.loads(saved(".pickle").read_bytes())
    assert_is_the_key(loaded["key"])
    assert_goes_on(loaded["generator"])
    assert_goes_on(resumed(loaded["state"]))


def test_pickled_from_jax():
    sj = pytest.importorskip("samebits.jax")
    key = pickle.loads(saved("-jax.pickle").read_bytes())
    assert isinstance(key, sj.Key)
    assert_is_the_key(key.words)


def test_in_a_checkpoint_of_pytorch():
    torch, sbt = pytest.importorskip("torch"), pytest.importorskip("samebits.torch")
    loaded = torch.load(saved(".pt"), weights_only=True)
    assert_is_the_key(loaded["key"])
    assert_is_the_key(loaded["words"])
    assert_goes_on(resumed(loaded["state"]))
    layer = sbt.nn.Dropout(0.5, sb.key(0))
    layer.load_state_dict(loaded["dropout"])  # at step 5
    mask = "".join(str(int(kept)) for kept in layer(torch.ones(32)) > 0)
    assert mask == "11011001010000001100100000100100"


def test_a_whole_dropout_module():
    """Its key is key(3), and it had advanced once."""
    torch = pytest.importorskip("torch")
    layer = torch.load(saved("-module.pt"), weights_only=False)
    assert layer(torch.ones(8)).tolist() == [0, 0, 0, 2, 0, 2, 0, 2]
