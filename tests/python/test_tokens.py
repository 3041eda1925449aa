"""categorical and categorical_probs: against transformers, and the GPU against the CPU."""

import numpy as np
import pytest
from support import assert_same_bits, converter, torch_on

import samebits as sb

# Temperature, top_k, top_p and min_p.
SETTINGS = [
    (1, 0, 1, 0),
    (1, 50, 0.9, 0),
    (0.7, 1, 1, 0),
    (2, 7, 1, 0),
    (1.5, 3000, 0.99, 0),
    (0.8, 0, 0.9, 0),
    (3, 0, 0.5, 0.3),
    (1, 0, 0, 0),
    (1.3, 0, 1, 0.05),
    (4, 40_000, 0.95, 0.01),
    (0, 0, 1, 0),
]


def filtered_by_transformers(logits, temperature, top_k, top_p, min_p):
    torch = pytest.importorskip("torch")
    processors = pytest.importorskip("transformers.generation.logits_process")
    chain = [processors.TemperatureLogitsWarper(float(temperature))]
    chain += [processors.TopKLogitsWarper(top_k)] if top_k else []
    chain += [processors.TopPLogitsWarper(top_p), processors.MinPLogitsWarper(min_p)]
    scores = torch.tensor(logits, dtype=torch.float64)
    return processors.LogitsProcessorList(chain)(None, scores).softmax(-1).numpy()


@pytest.mark.parametrize("classes", [2, 100, 5000, 50_257])
@pytest.mark.parametrize("setting", [setting for setting in SETTINGS if setting[0] > 0], ids=str)
def test_the_kept_set_is_that_of_transformers(key, classes, setting):
    rng = np.random.default_rng(classes)
    logits = rng.normal(0, 3, (4, classes))
    logits[0, 1::3] = -np.inf
    for dtype, tolerance in (np.float64, 1e-9), (np.float32, 2e-5):
        given = logits.astype(dtype)
        expected = filtered_by_transformers(given, *setting)
        probs = sb.categorical_probs(given, *setting)
        assert np.array_equal(probs > 0, expected > 0)
        np.testing.assert_allclose(probs, expected, rtol=tolerance)
        tokens, logprobs = sb.categorical(key, given, *setting, logprob=True)
        np.testing.assert_allclose(logprobs, np.log(expected[range(4), tokens]), atol=tolerance)


def test_logprob_takes_false_true_and_raw(key):
    logits = np.log(np.float32([[0.5, 0.25, 0.25]] * 50))
    tokens = sb.categorical(key, logits, top_k=2, logprob=False)
    for logprob, chances in (True, [2 / 3, 1 / 3]), ("raw", [0.5, 0.25]):
        same_tokens, logprobs = sb.categorical(key, logits, top_k=2, logprob=logprob)
        assert_same_bits(same_tokens, tokens)
        np.testing.assert_allclose(np.exp(logprobs), np.take(chances, tokens), rtol=1e-6)


def test_a_token_depends_on_its_key_or_its_row(key):
    logits, keys = sb.normal(key, (9, 300)), key.split(9)
    alone = [sb.categorical(own, row) for own, row in zip(keys, logits, strict=True)]
    assert sb.categorical(keys, logits).tolist() == alone
    part = sb.categorical(key, logits[4:7], shape=(9,), at=np.s_[4:7])
    assert_same_bits(part, sb.categorical(key, logits)[4:7])


@pytest.mark.parametrize(
    "setting", [(1, 0, 1, 0), (0.8, 50, 0.9, 0), (1, 0, 0.9, 0), (1, 0, 1, 0.05)], ids=str
)
def test_small_changes_of_the_logits_change_as_few_tokens_as_in_gumbel_max(setting):
    """Gumbel-max draws i from both laws p and q with chance 1 / sum_j max(p_j/p_i, q_j/q_i)."""
    rng, draws = np.random.default_rng(1), 20_000
    before = rng.normal(0, 2, 1500).astype(np.float32)
    pair = before, before + rng.normal(0, 0.02, before.shape).astype(np.float32)
    p, q = (sb.categorical_probs(logits, *setting).astype(float) for logits in pair)
    agreement = sum(1 / np.maximum(p / p[i], q / q[i]).sum() for i in np.flatnonzero(p * q))
    first, second = (sb.categorical(sb.key(2), logits, *setting, shape=draws) for logits in pair)
    expected = draws * (1 - agreement)
    assert expected > 100
    assert abs(np.sum(first != second) - expected) < 4 * np.sqrt(expected)


def test_a_class_keeps_its_noise_among_other_classes_and_dtypes(key):
    logits = sb.normal(key, (300, 5000))
    tokens = sb.categorical(key, logits)
    assert_same_bits(sb.categorical(key, logits.astype(np.float64)), tokens)
    early = tokens < 3333
    assert_same_bits(sb.categorical(key, logits[:, :3333])[early], tokens[early])
    kept = sb.categorical_probs(logits, top_p=0.5)[range(300), tokens] > 0
    assert_same_bits(sb.categorical(key, logits, top_p=0.5)[kept], tokens[kept])
    assert min(early.sum(), kept.sum()) > 100


def test_version_2_is_the_default_and_version_1_keeps_its_tokens():
    key, logits = sb.key(0), np.zeros(50, np.float32)
    assert sb.categorical(key, logits, shape=4, version=1).tolist() == [22, 2, 39, 16]
    assert_same_bits(
        sb.categorical(key, logits, shape=4), sb.categorical(key, logits, shape=4, version=2)
    )


def test_a_list_of_logits_has_no_say_in_the_dtype():
    assert_same_bits(sb.categorical_probs([0.5, 0.5]), np.float32([0.5, 0.5]))


def test_a_bad_row_raises_or_is_flagged(key):
    logits = np.float32([[0, 1], [np.nan, 1], [2, 1]])
    with pytest.raises(ValueError, match=r"categorical: .*finite logit"):
        sb.categorical(key, logits)
    assert sb.categorical(key, logits, temperature=0, check=False).tolist() == [1, -1, 0]


def awkward_logits(rows, classes):
    """Each kind of row takes a search another way."""
    rng = np.random.default_rng(rows)
    kinds = [
        lambda x: 3 * x,
        np.zeros_like,
        np.round,
        lambda x: x * 1e-6,
        lambda x: np.where(x > 2, x - 100, -np.inf),
        np.sort,
        lambda x: np.where(x > 3, x, -1e4),
        lambda x: np.where(x == x.min(), np.nan, x),
        lambda x: np.exp(-20 * np.abs(x)) * np.sign(x),
        lambda x: np.where(x > 0, 0.0, -0.0),
    ]
    return np.stack([kinds[row % len(kinds)](rng.normal(size=classes)) for row in range(rows)])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize(
    "shape",
    [(3000, 2), (1100, 100), (110, 1000), (110, 4000), (660, 9001), (110, 50_257), (3, 3_000_001)],
    ids=str,
)
def test_the_gpu_has_the_bits_of_the_cpu(key, shape, dtype):
    torch = torch_on("cuda")
    logits = torch.tensor(awkward_logits(*shape)).to(getattr(torch, dtype))
    settings = [SETTINGS[(row + 4) % len(SETTINGS)] for row in range(len(logits))]
    on_cpu = [logits, *map(torch.tensor, zip(*settings, strict=True))]
    on_gpu = [tensor.cuda() for tensor in on_cpu]
    for call in (
        lambda *given: sb.categorical(key, *given, logprob=True, check=False, version=1),
        lambda *given: sb.categorical(key, *given[:2], check=False, version=2),
        lambda *given: sb.categorical(key, *given[:2], logprob=True, check=False),
        lambda *given: sb.categorical(key, *given[:2], logprob="raw", check=False),
        lambda *given: sb.categorical(key, *given, logprob=True, check=False, version=2),
        lambda *given: sb.categorical(key, *given, logprob="raw", check=False),
        lambda *given: sb.categorical_probs(*given, check=False),
    ):
        assert_same_bits(call(*on_gpu), call(*on_cpu))


@pytest.mark.parametrize("shape", [(500, 40), (3, 131_072), (600, 5000)], ids=str)
def test_a_graph_draws_anew_as_its_keys_change(key, shape):
    def step(keys, logits):
        return sb.categorical(keys, logits, 0.9, 30, 0.95, logprob=True, check=False)

    torch, convert = torch_on("cuda"), converter("torch-cuda")
    logits = sb.normal(key, shape)
    arguments = [convert(key.split(len(logits))), convert(logits)]
    step(*arguments)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step(*arguments)
    for position in range(3):
        keys = key.fold_in(position).split(len(logits))
        arguments[0].copy_(convert(keys))
        graph.replay()
        assert_same_bits(result, step(keys, logits))
