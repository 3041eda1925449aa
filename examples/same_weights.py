"""An ordinary PyTorch script. It teaches a transformer to sort digits, and hashes the weights.

python examples/same_weights.py                          # the hash depends on the machine
python -m samebits run --exact examples/same_weights.py  # one hash everywhere
"""

import argparse
import hashlib

import torch
from torch import nn

DIGITS, LENGTH, WIDTH, BATCH, STEPS = 10, 12, 64, 16, 20


class Sorter(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.digits, self.places = nn.Embedding(DIGITS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 128, activation="gelu", batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(WIDTH, DIGITS)

    def forward(self, digits: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(self.digits(digits) + self.places.weight))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    model = Sorter().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / STEPS)
    for _ in range(STEPS):
        digits = torch.randint(DIGITS, (BATCH, LENGTH), device=device)
        loss = nn.functional.cross_entropy(model(digits).flatten(0, 1), digits.sort()[0].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()

    weights = nn.utils.parameters_to_vector(model.parameters()).detach().cpu().numpy()
    print(f"{device}: loss {loss.item():.6f}, weights {hashlib.sha256(weights).hexdigest()[:16]}")


if __name__ == "__main__":
    main()
