"""token_logprobs: against PyTorch's autograd, and the GPU against the CPU."""

import numpy as np
import pytest
from support import assert_same_bits, torch_on
from test_tokens import SETTINGS, awkward_logits

import samebits as sb

torch = pytest.importorskip("torch")
sbt = pytest.importorskip("samebits.torch")


def by_pytorch(logits, tokens, *setting):
    """test_tokens.py shows that categorical_probs keeps the classes that transformers does."""
    dropped = sb.categorical_probs(logits.detach(), *setting) == 0
    logs = (logits / setting[0]).masked_fill(dropped, -torch.inf).log_softmax(-1)
    entropy = -(logs.exp() * logs.masked_fill(dropped, 0)).sum(-1)
    return logs.gather(-1, tokens[..., None])[..., 0], entropy


def both_passes(function, logits, *arguments, **keywords):
    logits = logits.detach().requires_grad_()
    results = function(logits, *arguments, **keywords)
    rows = torch.arange(len(results[0])) % 7
    arriving = [(0.5 * rows - 1).to(results[0]), (1 - 0.25 * rows).to(results[0])]
    return *results, *torch.autograd.grad(results, logits, arriving)


@pytest.mark.parametrize("classes", [3, 50_257])
@pytest.mark.parametrize("setting", [setting for setting in SETTINGS if setting[0] > 0], ids=str)
def test_both_passes_are_those_of_pytorch(key, classes, setting):
    logits = torch.tensor(sb.normal(key, (4, classes), std=3))
    logits[0, 1::3] = -torch.inf
    for dtype, tolerance in (torch.float64, 1e-8), (torch.float32, 5e-6):
        tokens, logprobs = sb.categorical(key, logits.to(dtype), *setting, logprob=True)
        found = both_passes(sbt.token_logprobs, logits.to(dtype), tokens, *setting, entropy=True)
        assert_same_bits(found[0], logprobs)
        expected = both_passes(by_pytorch, logits.double(), tokens, *setting)
        for own, theirs in zip(found, expected, strict=True):
            torch.testing.assert_close(own.double(), theirs, rtol=0, atol=tolerance)


def test_a_confident_row_keeps_the_digits_of_its_gradient():
    logits = torch.tensor([20.0, 0, 0], requires_grad=True)
    logprob = sbt.token_logprobs(logits, 0)
    logprob.backward()
    np.testing.assert_allclose(logprob.item(), -2 * np.exp(-20), rtol=1e-6)
    np.testing.assert_allclose(logits.grad, np.exp(-20) * np.array([2, -1, -1]), rtol=1e-6)


@pytest.mark.parametrize("options", [{"top_k": 2}, {"temperature": 0}], ids=str)
def test_a_dropped_token_passes_no_gradient(options):
    logits = torch.tensor([[3.0, 2, 1]], requires_grad=True)
    logprob = sbt.token_logprobs(logits, torch.tensor([2]), **options)
    logprob.backward(torch.tensor([torch.nan]))
    assert logprob.item() == -np.inf
    assert logits.grad.tolist() == [[0, 0, 0]]


def test_the_sign_of_a_peak_of_zero_changes_no_bit():
    logits = torch.tensor([[0.0, 0.0], [-0.0, 0.0], [0.0, -0.0]], requires_grad=True)
    sbt.token_logprobs(logits, 0, entropy=True)[1].sum().backward()
    assert_same_bits(logits.grad, logits.grad[0].repeat(3, 1))


def test_several_tokens_of_each_row_in_both_modes(key):
    logits = torch.tensor(sb.normal(key, (2, 1, 6), dtype="float64"), requires_grad=True)
    tokens, temperatures = logits[:, 0].topk(3).indices, torch.tensor([[0.5], [2]])

    def score(x):
        return sbt.token_logprobs(x, tokens, temperatures, top_k=4, entropy=True)

    assert torch.autograd.gradcheck(score, logits, check_forward_ad=True)


def test_jax_has_the_bits_of_pytorch(key):
    jax, sbj = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    logits, tokens = sb.normal(key, (3, 300)), np.int32([7, 0, 299])

    def loss(host, x):
        logprobs, entropy = host.token_logprobs(x, tokens, 0.7, top_p=0.99, entropy=True)
        return (logprobs - 0.5 * entropy).sum()

    expected = torch.func.grad(lambda x: loss(sbt, x))(torch.tensor(logits))
    assert_same_bits(jax.jit(jax.grad(lambda x: loss(sbj, x)))(logits), expected)


@pytest.mark.parametrize("token", [3, -100])
def test_a_token_outside_the_classes_raises_and_bad_logits_give_nan(token):
    logits = torch.tensor([[0, 1, 2], [np.nan, 1, 2]])
    assert sbt.token_logprobs(logits, 0).isnan().tolist() == [False, True]
    for tokens in torch.tensor([token, 1]), token:
        with pytest.raises(ValueError, match=rf"tokens is {token}; needs a class in \[0, 3\)"):
            sbt.token_logprobs(logits, tokens)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize(
    "shape",
    [(1100, 5), (110, 2049), (660, 9001), (55, 50_257), (22, 151_936), (3, 1_000_001)],
    ids=str,
)
def test_the_gpu_has_the_bits_of_the_cpu(key, shape, dtype):
    torch_on("cuda")
    logits = torch.tensor(awkward_logits(*shape)).to(getattr(torch, dtype))
    settings = [SETTINGS[(row + 4) % len(SETTINGS)] for row in range(len(logits))]
    filters = list(map(torch.tensor, zip(*settings, strict=True)))
    filters[0][2::13] = 1e37
    tokens = sb.categorical(key, logits, *filters, check=False)
    tokens[1::7], tokens[2::7], tokens[3::14] = 0, shape[1] - 1, shape[1]
    for count, entropy in (0, True), (0, False), (1, True), (1, False), (4, True):

        def score(*given, entropy=entropy):
            results = sbt.token_logprobs(*given, entropy=entropy, check=False)
            return results if entropy else (results, results)

        on_cpu = [logits, tokens, *filters[:count]]
        assert_same_bits(
            both_passes(score, *(each.cuda() for each in on_cpu)), both_passes(score, *on_cpu)
        )
