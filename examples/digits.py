"""A classifier of scikit-learn's digits that trains in bfloat16, and resumes to the same weights.

samebits initialises it, shuffles its batches, drops its hidden units, gives its loss and rounds its
updates. Each draw follows from the seed and the step, so a checkpoint holds no generator. The
matrix products are PyTorch's, and repeat only on the same hardware.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import Any

import torch
from sklearn.datasets import load_digits

import samebits as sb
import samebits.torch as sbt

HIDDEN, BATCH, HELD_OUT = 128, 64, 389
EPOCHS, RATE, MOMENTUM = 20, 0.1, 0.9
GOAL = 0.95


def load_data(device: str) -> tuple[torch.Tensor, torch.Tensor]:
    pixels, labels = load_digits(return_X_y=True)
    order = sbt.permutation(sb.key(0), len(labels))
    images = torch.tensor(pixels / 16, dtype=torch.bfloat16)
    return images[order].to(device), torch.tensor(labels)[order].to(device)


class Training:
    def __init__(self, key: sb.Key, device: str) -> None:
        self.key, self.step = key, 0
        self.model = torch.nn.Sequential(
            torch.nn.Linear(64, HIDDEN),
            torch.nn.ReLU(),
            sbt.nn.Dropout(0.2, key.fold_in("dropout")),
            torch.nn.Linear(HIDDEN, 10),
        ).to(device, torch.bfloat16)
        self.weights = dict(self.model.named_parameters())
        for name, weight in self.weights.items():
            sbt.init.truncated_normal_(weight, key.fold_in(name), std=weight.shape[-1] ** -0.5)
        self.velocities = {name: torch.zeros_like(each) for name, each in self.weights.items()}

    def update(self, rate: float) -> None:
        """Rounding to nearest would lose every update under 1/512 of its weight."""
        key = self.key.fold_in("rounding").fold_in(self.step)
        with torch.no_grad():
            for name, weight in self.weights.items():
                velocity = self.velocities[name].mul_(MOMENTUM).add_(weight.grad)
                exact = weight.float().sub_(velocity, alpha=rate)
                sbt.stochastic_round(key.fold_in(name), exact, out=weight)

    def run(self, images: torch.Tensor, labels: torch.Tensor, stop: int | None = None) -> None:
        batches = len(labels) // BATCH
        steps = EPOCHS * batches
        while self.step < (steps if stop is None else stop):
            epoch, batch = divmod(self.step, batches)
            key = self.key.fold_in("order").fold_in(epoch)
            order = sbt.shuffle(key, torch.arange(len(labels), device=labels.device))
            rows = order[batch * BATCH : (batch + 1) * BATCH]
            self.model.zero_grad()
            sbt.cross_entropy(self.model(images[rows]), labels[rows]).backward()
            self.update(RATE * (1 - self.step / steps))
            sbt.advance(self.model)
            self.step += 1

    def state_dict(self) -> dict[str, Any]:
        return {"model": self.model.state_dict(), "velocities": self.velocities, "step": self.step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.velocities, self.step = state["velocities"], state["step"]


def stop_and_resume(key: sb.Key, device: str, data: Sequence[torch.Tensor], stop: int) -> Training:
    first, second, checkpoint = Training(key, device), Training(key, device), io.BytesIO()
    first.run(data[0], data[1], stop)
    torch.save(first.state_dict(), checkpoint)
    checkpoint.seek(0)
    second.load_state_dict(torch.load(checkpoint))
    second.run(data[0], data[1])
    return second


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--stop", type=int, default=157, help="the step at which to break off")
    options = parser.parse_args(argv)
    key = sb.key(options.seed)
    images, labels = load_data(options.device)
    training = images[HELD_OUT:], labels[HELD_OUT:]

    unbroken = Training(key, options.device)
    unbroken.run(*training)
    guesses = unbroken.model.eval()(images[:HELD_OUT]).argmax(-1)
    accuracy = (guesses == labels[:HELD_OUT]).float().mean().item()
    print(f"held-out accuracy after {unbroken.step} steps: {accuracy:.1%}")

    resumed = stop_and_resume(key, options.device, training, options.stop)
    same = all(map(torch.equal, unbroken.weights.values(), resumed.weights.values()))
    print(f"stopped at step {options.stop} and resumed: {'the same' if same else 'OTHER'} weights")
    return 0 if same and accuracy >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
