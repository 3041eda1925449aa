"""SeededSampler in `generate`, on DistilGPT2."""

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
SeededSampler = pytest.importorskip("samebits.transformers").SeededSampler

MODEL, LENGTH = "distilbert/distilgpt2", 6
PROMPTS = ["The old lighthouse keeper", "To bake good bread, you need a little", "Once"]
SEEDS, TEMPERATURES, TOP_P = [1, 2**63 + 5, -3], [0.8, 1.2, 1.0], 0.95


@pytest.fixture(scope="module")
def generate():
    """Gives the new tokens, and all that transformers returns."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
        model = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    except OSError as error:
        pytest.skip(f"the model cannot be fetched: {error}")
    tokenizer.pad_token = tokenizer.eos_token

    def run(prompts, sampler, assisted=False, **options):
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        result = model.generate(
            **inputs,
            logits_processor=[sampler],
            max_new_tokens=LENGTH,
            pad_token_id=tokenizer.pad_token_id,
            assistant_model=model if assisted else None,
            return_dict_in_generate=True,
            **options,
        )
        return result.sequences[:, inputs.input_ids.shape[1] :].tolist(), result

    return run


def sampler_for(*requests):
    seeds, temperatures = ([each[i] for i in requests] for each in (SEEDS, TEMPERATURES))
    return SeededSampler(seeds, temperatures, top_p=TOP_P)


@pytest.fixture(scope="module")
def alone(generate):
    return [generate([prompt], sampler_for(i))[0][0] for i, prompt in enumerate(PROMPTS)]


def test_padding_and_batch_mates_change_no_token(generate, alone):
    assert generate(PROMPTS, sampler_for(0, 1, 2))[0] == alone
    assert generate(PROMPTS[::-2], sampler_for(2, 0), do_sample=True)[0] == alone[::-2]


def test_the_others_go_on_when_a_request_ends(generate, alone):
    end = alone[0][1]
    found, _ = generate(PROMPTS, sampler_for(0, 1, 2), eos_token_id=end)
    lengths = [text.index(end) + 1 if end in text else LENGTH for text in alone]
    assert min(lengths) <= 2 and max(lengths) == LENGTH
    for text, expected, length in zip(found, alone, lengths, strict=True):
        assert text == expected[:length] + [50256] * (LENGTH - length)


def test_a_token_has_its_documented_key_and_its_logprob_as_a_score(generate):
    texts, result = generate(PROMPTS, sampler_for(0, 1, 2), output_logits=True, output_scores=True)
    for row, position in np.ndindex(len(PROMPTS), LENGTH):
        key, logits = sb.key(SEEDS[row]).fold_in(position), result.logits[position][row]
        token, logprob = sb.categorical(key, logits, TEMPERATURES[row], 0, TOP_P, logprob=True)
        assert texts[row][position] == token
        assert_same_bits(result.scores[position][row, token], logprob)


def test_a_sampler_serves_several_calls_and_an_assistant(generate, alone):
    sampler = sampler_for(0)
    generate(PROMPTS[2:], sampler)
    for assisted in False, True:
        assert generate(PROMPTS[:1], sampler, assisted)[0] == alone[:1]


def test_each_row_needs_a_seed():
    with pytest.raises(ValueError, match="seeds has 1 entries, and generate has 2 rows"):
        SeededSampler(7)(torch.zeros(2, 1, dtype=torch.int64), torch.zeros(2, 9))


def test_the_gpu_has_the_scores_of_the_cpu(key):
    torch_on("cuda")
    scores, samplers = torch.tensor(sb.normal(key, (3, 5000))), [sampler_for(0, 1, 2) for _ in "ab"]
    for length in 4, 5:
        ids = torch.ones(3, length, dtype=torch.int64)
        assert_same_bits(samplers[0](ids.cuda(), scores.cuda()), samplers[1](ids, scores))
