"""Stock models under enable(exact=True): whole runs of training, padding and cached decoding."""

import functools

import pytest
from support import torch_on
from torch_support import sbt, torch

pytest.importorskip("transformers")
import transformers as hf
from exact_models import GROUPED, MODELS, OTHERS, TEXT, first_difference, train

ALL = MODELS | OTHERS


@pytest.mark.parametrize("name", ALL)
def test_losses_follow_pytorch(name):
    steps = 20 if name in MODELS else 3
    with sbt.enable():
        _, expected = train(ALL[name], steps=steps)
    with sbt.enable(exact=True):
        _, found = train(ALL[name], steps=steps)
    # Batch norm over 8 values makes ResNet's run chaotic, in PyTorch itself too.
    count = 5 if name == "resnet18" else steps
    assert found[:count] == pytest.approx(expected[:count], rel=1e-3 if count == 5 else 1e-4)


@pytest.mark.parametrize(
    ("name", "autocast"),
    [*((n, None) for n in ALL), *((n, torch.bfloat16) for n in MODELS)],
    ids=str,
)
def test_a_gpu_trains_to_the_same_weights(name, autocast):
    torch_on("cuda")
    run = functools.partial(train, ALL[name], autocast=autocast)
    steps = 20 if name in MODELS and not autocast else 3
    with sbt.enable(exact=True):
        found, expected = run("cuda", steps), run("cpu", steps)
        assert found == expected, first_difference(functools.partial(run, steps=2))


def generate(model, prompts, count):
    """The new tokens and their log-probabilities. The prompts are padded on the left."""
    pad = functools.partial(torch.nn.utils.rnn.pad_sequence, batch_first=True, padding_side="left")
    tokens, mask = (pad(each).to(model.device) for each in (prompts, [p * 0 + 1 for p in prompts]))
    options = {"max_new_tokens": count, "min_new_tokens": count, "pad_token_id": 0}
    made = model.generate(
        tokens, attention_mask=mask, output_logits=True, return_dict_in_generate=True, **options
    )
    return made.sequences[:, -count:].cpu(), torch.stack(made.logits, 1).log_softmax(-1).cpu()


@torch.inference_mode()
def check_decoding(model, prompts, count=4):
    tokens, logprobs = generate(model, prompts, count)
    texts = [torch.cat(each) for each in zip(prompts, tokens, strict=True)]
    padded = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True).to(model.device)
    together = model(padded).logits  # padded on the right
    for i, (prompt, text) in enumerate(zip(prompts, texts, strict=True)):
        alone = generate(model, [prompt], count)
        assert torch.equal(alone[0][0], tokens[i]) and torch.equal(alone[1][0], logprobs[i])
        logits = model(text[None].to(model.device)).logits[0]
        assert torch.equal(logits, together[i, : len(text)])
        assert torch.equal(logits[-count - 1 : -1].float().log_softmax(-1).cpu(), logprobs[i])
    return tokens.tolist(), logprobs.tolist()


@pytest.mark.parametrize(
    ("kind", "attention", "dtype"),
    [("gpt2", "sdpa", "float32"), ("gpt2", "eager", "float32"), ("llama", "sdpa", "bfloat16")],
)
def test_a_sequence_depends_on_nothing_else(kind, attention, dtype, device):
    """There are more keys and features than the 256 terms that a product sums in one chain."""
    config = hf.AutoConfig.for_model(kind, **GROUPED | {"hidden_size": 272, "num_hidden_layers": 1})
    with sbt.enable(exact=True):
        torch.manual_seed(0)
        model = hf.AutoModelForCausalLM.from_config(
            config, attn_implementation=attention, dtype=dtype
        )
        prompts = [torch.randint(2, 96, (length,)) for length in (300, 3, 141)]
        check_decoding(model.eval().to(device), prompts)


def test_an_encoder_ignores_padding(device):
    with sbt.enable(exact=True), torch.no_grad():
        model = hf.BertModel(hf.BertConfig(**TEXT)).eval().to(device)
        tokens = torch.randint(2, 96, (3, 300), device=device)
        mask = torch.arange(300) < torch.tensor([[300], [37], [270]])
        together = model(tokens, attention_mask=mask.to(device)).last_hidden_state
        assert torch.equal(model(tokens[1:2, :37]).last_hidden_state[0], together[1, :37])


@pytest.mark.parametrize("weights", ["pretrained", "seeded"])
def test_distilgpt2(weights, device):
    """Its text is the same alone and in a batch, with a cache and without, on a CPU and a GPU."""
    if (weights, device) == ("seeded", "cpu"):
        pytest.skip("it stands in where a GPU has no network")
    prompts = [torch.tensor(each) for each in ([464, 3139, 286, 4881, 318], [7454, 2402])]
    with sbt.enable(exact=True):
        try:
            if weights == "seeded":
                model = hf.GPT2LMHeadModel(hf.GPT2Config(n_layer=6)).eval()
            else:
                model = hf.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        except OSError as error:
            pytest.skip(f"the model cannot be fetched: {error}")
        found = check_decoding(model, prompts)
        assert device == "cpu" or check_decoding(model.to(device), prompts) == found
    assert found[0] == generate(model.cpu(), prompts, 4)[0].tolist()
