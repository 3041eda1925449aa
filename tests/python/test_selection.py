"""Selection as a user of Python meets it. Its laws are tested in ops/selection/."""

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

WEIGHTS = np.array([0.1, 0, 0.3, 0.6, 0], np.float32)
IMAGES = np.arange(5 * 6 * 7, dtype=np.float32).reshape(5, 6, 7)

COPIES = {
    "shuffle": lambda ops, key, x: ops.shuffle(key, x, axis=1),
    "random_crop": lambda ops, key, x: ops.random_crop(key, x, (2, 3)),
    "choice": lambda ops, key, x: ops.choice(key, (4, 3), x),
}


@pytest.mark.parametrize("at", [np.s_[3::8], np.s_[::-1], np.s_[-5:], np.s_[7:7]])
def test_a_slice_of_a_permutation_needs_no_shape(key, at):
    assert_same_bits(sb.permutation(key, 100, at=at), sb.permutation(key, n=100)[at])
    keys = key.split(3)
    assert_same_bits(sb.permutation(keys, 100, at=(..., at)), sb.permutation(keys, 100)[:, at])


def test_a_source_is_an_integer_a_list_or_a_tensor(key):
    picks = sb.choice(key, (2, 50), 5, WEIGHTS)
    assert set(picks.flat) == {0, 2, 3}
    assert_same_bits(sb.choice(key, (2, 50), weights=WEIGHTS), picks)
    assert_same_bits(sb.choice(key, (2, 50), np.int8(5), sb.choice_table(WEIGHTS)), picks)
    for source in ([0.5, 1.5, 2.5, 3.5, 4.5], [True] * 3 + [False] * 2, range(9, 14), IMAGES):
        assert_same_bits(sb.choice(key, (2, 50), source, WEIGHTS), np.asarray(source)[picks])


def test_a_shuffle_keeps_tensors_of_one_length_together(key):
    labels = sb.shuffle(key, np.arange(5, dtype=np.uint8))
    assert_same_bits(sb.shuffle(key, IMAGES), IMAGES[labels])


def test_a_size_is_an_integer_or_a_sequence(key):
    crop = sb.random_crop(key, IMAGES, 4)
    for size in ((4,), [6, 4], np.array([5, 6, 4])):
        assert_same_bits(sb.random_crop(key, IMAGES, size), crop)
    with pytest.raises(TypeError, match="random_crop: an extent of size has type float"):
        sb.random_crop(key, IMAGES, (2.0,))


def test_too_few_weights_above_zero_raise(key):
    assert set(sb.choice(key, 3, 5, WEIGHTS, replace=False)) == {0, 2, 3}
    with pytest.raises(ValueError, match=r"choice: 1 bad element, the first at index 3.*zero"):
        sb.choice(key, 4, 5, WEIGHTS, replace=False)


def gradient_by_numpy(name, key, upstream):
    positions = COPIES[name](sb, key, np.arange(IMAGES.size).reshape(IMAGES.shape))
    assert_same_bits(IMAGES.flat[positions], COPIES[name](sb, key, IMAGES))
    sums = np.bincount(positions.ravel(), upstream.ravel(), IMAGES.size)
    return sums.reshape(IMAGES.shape).astype(np.float32)


@pytest.mark.parametrize("name", COPIES)
def test_pytorch_sends_the_gradient_to_what_was_copied(key, name):
    torch = torch_on("cpu")
    x = torch.tensor(IMAGES, requires_grad=True)
    result = COPIES[name](pytest.importorskip("samebits.torch"), key, x)
    upstream = result.detach() + 1
    result.backward(upstream)
    assert_same_bits(x.grad, gradient_by_numpy(name, key, upstream.numpy()))


@pytest.mark.parametrize("name", COPIES)
def test_jax_sends_the_gradient_to_what_was_copied(key, name):
    jax, ops = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    result, pull_back = jax.vjp(jax.jit(lambda x: COPIES[name](ops, key, x)), IMAGES)
    assert_same_bits(pull_back(result + 1)[0], gradient_by_numpy(name, key, np.asarray(result + 1)))


@pytest.mark.parametrize("module", ["samebits.torch", "samebits.jax"])
def test_the_frameworks_take_integers_tables_and_slices(key, module):
    ops = pytest.importorskip(module)
    tensor = torch_on("cpu").tensor if module.endswith("torch") else np.asarray
    table = ops.choice_table(tensor(WEIGHTS))
    for call in (
        lambda ops, _: ops.permutation(key, 50, at=np.s_[3::4], dtype="int32"),
        lambda ops, _: ops.choice(key, 9, 10**9, replace=False, dtype="int32"),
        lambda ops, weights: ops.choice(key, (4, 5), 5, weights, at=np.s_[1:3], dtype="int32"),
    ):
        assert_same_bits(call(ops, table), call(sb, WEIGHTS))


def test_large_selections_on_a_gpu_equal_the_cpus(key):
    torch = torch_on("cuda")
    weights = np.exp(sb.normal(key, 2**21 + 1, std=5))
    for call in (
        lambda keys, _: sb.permutation(keys[0], 2**24),
        lambda keys, weights: sb.choice(keys[0], 2**22, weights=weights),
        lambda keys, weights: sb.choice(keys[0], 2**20, weights=weights, replace=False),
        lambda keys, _: sb.choice(keys[0], 2**20, 2**20, replace=False),
        # So many keys take turns at the workspace.
        lambda keys, weights: sb.choice(keys, (150, 1500), None, weights[:40000], replace=False),
    ):
        tensors = key.split(150).view(np.int32), weights
        assert_same_bits(call(*(torch.tensor(x, device="cuda") for x in tensors)), call(*tensors))


def test_a_graph_replays_a_selection_with_a_new_key(key):
    torch = torch_on("cuda")
    weights = torch.tensor(sb.uniform(key, 5000), device="cuda")
    keys = torch.tensor(key.split(2).view(np.int32), device="cuda")

    def select(key, weights):
        return (
            sb.shuffle(key, weights),
            sb.choice(key, 999, weights=weights, check=False),
            sb.choice(key, 99, weights=weights, replace=False, check=False),
            sb.choice(key, 99, 10**9, replace=False),
        )

    select(keys[0], weights)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = select(keys[0], weights)
    keys[0] = keys[1]
    graph.replay()
    assert_same_bits(results, select(key.split(2)[1], weights.cpu().numpy()))
