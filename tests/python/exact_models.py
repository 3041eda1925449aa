"""Small stock models, and a run of training for each."""

import itertools

import torch
import transformers as hf
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch_support import digest

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = SIZES | {"vocab_size": 96, "intermediate_size": 48, "pad_token_id": 0}
TEXT |= {"bos_token_id": 1, "eos_token_id": 1}
GROUPED = TEXT | {"num_key_value_heads": 2}
IMAGES = SIZES | {"intermediate_size": 48, "image_size": 32, "patch_size": 8, "num_labels": 5}
RESNET18 = {"layer_type": "basic", "depths": [2, 2, 2, 2], "num_labels": 5}


def text_loss(model):
    tokens = torch.randint(2, 20, (4, 12))
    mask = torch.arange(12) < torch.tensor([[12], [9], [12], [5]])
    return model(tokens, attention_mask=mask, labels=tokens.masked_fill(~mask, -100)).loss


def image_loss(model):
    labels = torch.randint(5, (8,))
    return model(torch.randn(8, 3, 32, 32) + labels.view(8, 1, 1, 1), labels=labels).loss


def sequence_loss(model):
    x = torch.randn(4, 10, 32)
    return nn.functional.mse_loss(tree_leaves(model(x))[0], x.roll(1, 2))


def adamw(parameters):
    return torch.optim.AdamW(parameters, 1e-3)


def sgd(parameters):
    return torch.optim.SGD(parameters, 0.01, momentum=0.9, weight_decay=1e-4)


def text(kind, auto="AutoModelForCausalLM", **options):
    def build():
        return getattr(hf, auto).from_config(hf.AutoConfig.for_model(kind, **options))

    return build, text_loss, adamw


def images(kind, optimizer, **options):
    return text(kind, "AutoModelForImageClassification", **options)[0], image_loss, optimizer


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 48, batch_first=True), 2)


MODELS = {
    "gpt2": text("gpt2", **TEXT),
    "llama": text("llama", **GROUPED),
    "bert": text("bert", "AutoModelForMaskedLM", **TEXT),
    "vit": images("vit", adamw, **IMAGES),
    "resnet18": images("resnet", sgd, **RESNET18, embedding_size=8, hidden_sizes=[8, 8, 16, 32]),
    "encoder": (encoder, sequence_loss, sgd),
}
"""How to build each, its loss on a new batch, and its optimiser."""
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 1, "num_heads": 4, "vocab_size": 96}
STAGES = {"num_labels": 5, "depths": [2, 1], "drop_path_rate": 0.1}
OTHERS = {
    "mixtral": text("mixtral", **GROUPED, num_local_experts=4),
    "gemma2": text("gemma2", **GROUPED, head_dim=8, sliding_window=4),
    "t5": text("t5", "AutoModelForSeq2SeqLM", **T5, decoder_start_token_id=0),
    "convnext": images("convnext", adamw, **STAGES, num_stages=2, hidden_sizes=[8, 16]),
    "swin": images("swin", adamw, **STAGES, embed_dim=8, num_heads=[2, 2], window_size=4),
    "lstm": (lambda: nn.LSTM(32, 32, 2, dropout=0.1, batch_first=True), sequence_loss, sgd),
}


def train(entry, device="cpu", steps=20, autocast=None):
    """The hash of the weights and buffers, and each step's loss."""
    build, loss_of, optimizer_for = entry
    torch.manual_seed(0)
    with torch.device(device):
        model = build().train()
    optimizer, losses = optimizer_for(model.parameters()), []
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        with torch.device(device), torch.autocast(device, autocast, bool(autocast)):
            loss = loss_of(model)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
    return digest(model.state_dict().values()), losses


class Trace(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        results = op(*args, **kwargs or {})
        floats = [x for x in tree_leaves(results) if torch.is_tensor(x) and x.is_floating_point()]
        if floats and not op.is_view and "empty" not in op.name() and "_to_copy" not in op.name():
            self.calls.append((op.name(), [list(x.shape) for x in floats], digest(floats)))
        return results


def first_difference(run):
    """The first op of run(device) that gives other floats on the GPU than on the CPU."""
    traces = Trace(), Trace()
    for device, trace in zip(("cpu", "cuda"), traces, strict=True):
        with trace:
            run(device)
    pairs = itertools.zip_longest(*(each.calls for each in traces))
    return next((f"call {i}: {a} against {b}" for i, (a, b) in enumerate(pairs) if a != b), None)
