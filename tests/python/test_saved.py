"""Keys, states and models as each release saved them, in tests/abi/. Never write those again.

Each holds one key, and a generator of it that has given three. The words follow from
docs/streams.md. test_onnx.py has the first release's model.
"""

import pickle

import numpy as np
import pytest
from promises import FIRST_RELEASE, RELEASES
from support import assert_same_bits, to_numpy

import samebits as sb

WORDS = [42, 2147483648, 4294967289, 4294967295]
TEXT = "samebits.key(9223372036854775850, stream=18446744073709551609)"
STATE = {"seed": 9223372036854775850, "stream": 18446744073709551609, "count": 3}
FOURTH_KEY = [3867549111, 1838633152, 15260187, 4121518257]
MASK = "11011001010000001100100000100100"  # of a Dropout's first call in step 5
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
each_later_release = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)


def assert_is_the_key(key):
    def words(tensor):
        return to_numpy(tensor).view(np.uint32).tolist()

    assert words(sb.bits(key, 4)) == [1293230958, 2352435323, 3062715604, 1829650109]
    assert words(sb.fold_in(key, 5)) == [1559531434, 2025126946, 2943425686, 3979581138]
    assert words(sb.fold_in(key, "naïve layer")) == [3366536101, 3997346198, 999175160, 2289490123]


def assert_goes_on(generator):
    assert np.asarray(generator.next_key()).tolist() == FOURTH_KEY


def resumed(state):
    generator = sb.Generator(0)
    generator.load_state_dict(state)
    return generator


def dropout_from(state, key):
    layer = pytest.importorskip("samebits.torch").nn.Dropout(0.5, key)
    layer.load_state_dict(state)
    return layer


def next_mask(layer):
    return "".join(str(int(kept)) for kept in layer(pytest.importorskip("torch").ones(32)) > 0)


def test_as_plain_numbers():
    for key in WORDS, np.uint32(WORDS), sb.Key.from_words(WORDS), eval(TEXT, {"samebits": sb}):
        assert_is_the_key(key)
    assert_goes_on(resumed(STATE))
    assert resumed(STATE).state_dict() == STATE


@each_release
def test_pickled(release):
    loaded = pickle.loads((release / "saved.pickle").read_bytes())
    assert_is_the_key(loaded["key"])
    assert_goes_on(loaded["generator"])
    assert_goes_on(resumed(loaded["state"]))


@each_release
def test_pickled_from_jax(release):
    sj = pytest.importorskip("samebits.jax")
    key = pickle.loads((release / "saved-jax.pickle").read_bytes())
    assert isinstance(key, sj.Key)
    assert_is_the_key(key.words)


@each_release
def test_in_a_checkpoint_of_pytorch(release):
    torch = pytest.importorskip("torch")
    pytest.importorskip("samebits.torch")  # which lets torch.load read a key
    loaded = torch.load(release / "saved.pt", weights_only=True)
    assert_is_the_key(loaded["key"])
    assert_is_the_key(loaded["words"])
    assert_goes_on(resumed(loaded["state"]))
    assert next_mask(dropout_from(loaded["dropout"], sb.key(0))) == MASK


@each_later_release
def test_a_dropout_within_a_step_or_without_a_key(release):
    torch = pytest.importorskip("torch")
    pytest.importorskip("samebits.torch")
    loaded = torch.load(release / "saved.pt", weights_only=True)
    earlier = dropout_from(loaded["dropout"], sb.key(0))
    assert next_mask(earlier) == MASK
    assert next_mask(dropout_from(loaded["after a call"], sb.key(0))) == next_mask(earlier) != MASK
    assert dropout_from(loaded["keyless"], None).step == 5


@each_later_release
def test_a_pickle_of_default_rng(release):
    rng = pickle.loads((release / "saved.pickle").read_bytes())["rng"]
    assert_same_bits(rng.random(8), sb.uniform(FOURTH_KEY, 8, dtype="float64"))


@each_later_release
def test_an_onnx_model_keeps_the_defaults_of_its_release(release):
    session = pytest.importorskip("onnx_support").session_of(release / "saved.onnx")
    key, x = np.uint32(WORDS), np.arange(1, 13, dtype=np.float32).reshape(3, 4) / 16
    expected = (
        sb.categorical(key, x, top_k=3, version=2),
        sb.normal(key, (3, 4), std=0.1, version=1),
        sb.hl_gauss_probs(x, low=-1, high=2, bins=8, sigma_ratio=0.75),
        sb.log_loss(x, x, reduction="none"),
    )
    assert_same_bits(tuple(session.run(None, {"key": key, "x": x})), expected)
    with pytest.raises(Exception, match=r"(pred|target) is 1\.125"):
        session.run(None, {"key": key, "x": 2 * x})


def test_a_whole_dropout_module():
    """Its key is key(3), and it had advanced once."""
    torch = pytest.importorskip("torch")
    layer = torch.load(FIRST_RELEASE / "saved-module.pt", weights_only=False)
    assert layer(torch.ones(8)).tolist() == [0, 0, 0, 2, 0, 2, 0, 2]
