"""Regression as classification on the diabetes data, with the same bits on every backend.

A small network predicts a distribution over bins of disease progression. samebits initialises it,
drops its hidden units, and gives the HL-Gauss loss, its gradient and the prediction. The matrix
products and the optimiser are the host's, and outside the promise: they run in NumPy on the CPU
whichever backend serves our ops.
"""

import argparse
import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes

import samebits as sb

Array = NDArray[np.float32]

BINS = 32
# Sigma, steps and rate come from cross-validation on the training rows. So few rows favour a wider
# sigma than the usual 0.75 bins.
EDGES = sb.hl_gauss_support(0, 350, BINS, sigma_ratio=2)
HL_GAUSS: dict[str, Any] = {"support": EDGES, "sigma_ratio": 2}
HIDDEN, DROPOUT, STEPS, LEARNING_RATE = 64, 0.5, 100, 0.01
ERROR_LIMIT = 48


@dataclass(frozen=True)
class Device:
    """An op runs where its tensors are, so choosing a backend is moving them there."""

    name: str
    send: Callable[[Array], Any] = np.asarray
    fetch: Callable[[Any], Array] = np.asarray


def gpu() -> Device | None:
    with suppress(ImportError):
        cupy = import_module("cupy")
        return Device("cuda", cupy.asarray, cupy.asnumpy)
    with suppress(ImportError):
        torch = import_module("torch")
        if torch.cuda.is_available():
            return Device("cuda", lambda x: torch.from_numpy(x).cuda(), lambda x: x.cpu().numpy())
    return None


def devices() -> Iterator[Device]:
    for backend in sb.backends():
        if not backend.available:
            print(f"{backend.name:<12}skipped: {backend.detail}")
        elif backend.name == "cpu":
            for isa in backend.isa_list:
                sb.set_isa(isa)
                yield Device(f"cpu {isa}")
        elif backend.name == "cuda" and (device := gpu()):
            yield device
        else:
            print(f"{backend.name:<12}skipped: no CuPy or PyTorch to hold tensors there")


def matmul(a: Array, b: Array) -> Array:
    """Not `a @ b`: a BLAS may round differently from call to call, by threads and alignment."""
    product: Array = np.einsum("ij,jk->ik", a, b)
    return product


class Network:
    """One hidden layer of ReLUs, then a logit for each bin."""

    def __init__(self, key: sb.Key, features: int, device: Device) -> None:
        self.device = device
        self.weights = [
            self.draw(key.fold_in("hidden"), features, HIDDEN),
            np.zeros(HIDDEN, np.float32),
            self.draw(key.fold_in("output"), HIDDEN, BINS),
            np.zeros(BINS, np.float32),
        ]

    def draw(self, key: sb.Key, inputs: int, outputs: int) -> Array:
        out = self.device.send(np.empty((inputs, outputs), np.float32))
        return self.device.fetch(sb.truncated_normal(key, std=inputs**-0.5, out=out))

    def dropout(self, key: sb.Key, x: Array) -> Array:
        return self.device.fetch(sb.dropout(key, self.device.send(x), DROPOUT))

    def hidden(self, x: Array) -> Array:
        return np.maximum(matmul(x, self.weights[0]) + self.weights[1], 0)

    def logits(self, hidden: Array) -> Array:
        return matmul(hidden, self.weights[2]) + self.weights[3]

    def gradients(self, key: sb.Key, x: Array, y: Array) -> list[Array]:
        send, fetch = self.device.send, self.device.fetch
        hidden = self.dropout(key, self.hidden(x))
        _, gradient = sb.hl_gauss_loss(send(self.logits(hidden)), send(y), grad=True, **HL_GAUSS)
        d_logits = fetch(gradient)
        # The same key draws the same mask, so none was stored.
        d_hidden = self.dropout(key, matmul(d_logits, self.weights[2].T)) * (hidden > 0)
        return [matmul(x.T, d_hidden), d_hidden.sum(0), matmul(hidden.T, d_logits), d_logits.sum(0)]

    def predict(self, x: Array) -> Array:
        logits = self.device.send(self.logits(self.hidden(x)))
        return self.device.fetch(sb.hl_gauss_mean(logits, **HL_GAUSS))

    def digest(self) -> str:
        return hashlib.sha256(b"".join(w.tobytes() for w in self.weights)).hexdigest()[:16]


def train(key: sb.Key, x: Array, y: Array, device: Device) -> Network:
    """Adam on the full batch, at a rate that falls to zero."""
    network = Network(key.fold_in("weights"), x.shape[1], device)
    moments = [(np.zeros_like(w), np.zeros_like(w)) for w in network.weights]
    for step in range(1, STEPS + 1):
        gradients = network.gradients(key.fold_in("dropout").fold_in(step), x, y)
        rate = LEARNING_RATE * (1 - step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for w, g, (mean, square) in zip(network.weights, gradients, moments, strict=True):
            mean[:] = 0.9 * mean + 0.1 * g
            square[:] = 0.99 * square + 0.01 * g * g
            w[:] = w - rate * mean / (np.sqrt(square) + 1e-8)
    return network


def load() -> tuple[Array, Array, Array, Array]:
    """The training rows, then every fifth row. The former alone set the scale."""
    x, y = load_diabetes(return_X_y=True, scaled=False)
    held_out = np.arange(len(y)) % 5 == 0
    x = (x - x[~held_out].mean(0)) / x[~held_out].std(0)
    x, y = x.astype(np.float32), y.astype(np.float32)
    return x[~held_out], y[~held_out], x[held_out], y[held_out]


def plot(network: Network, x: Array, y: Array, path: Path) -> None:
    """Six patients, evenly spaced from the lowest prediction to the highest."""
    predictions = network.predict(x)
    rows = np.argsort(predictions)[np.linspace(0, len(x) - 1, 6).astype(int)]
    odds = np.exp(network.logits(network.hidden(x)))
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    for axes, row in zip(figure.subplots(2, 3, sharex=True, sharey=True).flat, rows, strict=True):
        axes.stairs(odds[row] / odds[row].sum(), EDGES, fill=True, alpha=0.4, label="predicted")
        axes.axvline(predictions[row], label="its mean")
        axes.axvline(y[row], color="black", linestyle="--", label="observed")
    figure.axes[0].legend()
    figure.suptitle("Predicted distributions for six held-out patients")
    figure.supxlabel("disease progression after one year")
    figure.supylabel("probability of the bin")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train on every backend, and compare the bits.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path("diabetes.png"), metavar="FILE")
    args = parser.parse_args()

    x, y, held_x, held_y = load()
    print(f"{len(y)} rows to train on and {len(held_y)} held out.", end=" ")
    print(f"Predicting the mean is off by {np.abs(y.mean() - held_y).mean():.1f}.\n")
    print(f"{'backend':<12}{'error':>6}{'seconds':>9}  weights")
    digests, errors = [], []
    for device in devices():
        start = time.perf_counter()
        network = train(sb.key(args.seed), x, y, device)
        seconds = time.perf_counter() - start
        errors.append(np.abs(network.predict(held_x) - held_y).mean())
        digests.append(network.digest())
        print(f"{device.name:<12}{errors[-1]:6.2f}{seconds:9.2f}  {digests[-1]}", flush=True)
    if not digests:
        sys.exit("FAILED: no backend is available")

    plot(network, held_x, held_y, args.plot)
    print(f"\nSome predicted distributions are in {args.plot}")
    if len(set(digests)) > 1:
        sys.exit("FAILED: the weights differ between backends")
    if not all(error < ERROR_LIMIT for error in errors):
        sys.exit(f"FAILED: the mean absolute error is not under {ERROR_LIMIT}")
    print(f"All {len(digests)} runs end with the same weights, and an error under {ERROR_LIMIT}.")


if __name__ == "__main__":
    main()
