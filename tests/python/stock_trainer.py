"""A script that knows nothing of samebits: GPT-2 under transformers' Trainer."""

import argparse

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

parser = argparse.ArgumentParser()
parser.add_argument("device")
parser.add_argument("folder")
parser.add_argument("--recompute", action="store_true")
parser.add_argument("--resume")
args = parser.parse_args()

set_seed(0)
with torch.device(args.device):
    config = GPT2Config(vocab_size=64, n_positions=32, n_embd=32, n_layer=2, n_head=2)
    model = GPT2LMHeadModel(config)
    texts = torch.randint(64, (16, 32)).cpu()
drawn = [texts, *(each.detach().cpu().clone() for each in model.parameters())]

options = TrainingArguments(
    args.folder,
    use_cpu=args.device == "cpu",
    per_device_train_batch_size=4,
    max_steps=7,
    learning_rate=1e-2,
    gradient_checkpointing=args.recompute,
    logging_steps=1,
    save_steps=3,
    report_to=[],
    disable_tqdm=True,
)
trainer = Trainer(model, options, train_dataset=[{"input_ids": x, "labels": x} for x in texts])
trainer.train(args.resume)
losses = [each["loss"] for each in trainer.state.log_history if "loss" in each]
torch.save((drawn, torch.tensor(losses)), f"{args.folder}/results.pt")
