"""Least squares in one call: recovers known coefficients, then fits the diabetes data.

python examples/least_squares.py --plot loss.png
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes

import samebits as sb

Array = NDArray[np.float64]

RATES, STEPS = np.array([0.01, 0.1, 0.4]), 5000


def recover_coefficients() -> None:
    key = sb.key(42)
    x = sb.uniform(key.fold_in("x"), (1000, 10), dtype="float64")
    truth = sb.uniform(key.fold_in("theta"), 10, dtype="float64")
    theta = sb.linear_fit(x, x @ truth)
    print("true     ", np.round(truth, 4))
    print("recovered", np.round(theta, 4))
    print(f"largest error after 1000 steps: {np.abs(theta - truth).max():.1e}")


def fit_diabetes() -> tuple[Array, float]:
    """Returns a loss curve for each rate, and the least loss that there is."""
    features, y = load_diabetes(return_X_y=True)
    # Features of unit variance let one rate suit them all. The column of ones is the intercept.
    x = np.column_stack([features / features.std(axis=0), np.ones(len(y))])
    # A rate for each problem: the three fits share x and y, and run side by side.
    thetas, losses = sb.linear_fit(x, y, lr=RATES, steps=STEPS, history=True)
    least = float(np.linalg.lstsq(x, y)[1][0]) / (2 * len(y))
    for rate, theta in zip(RATES, thetas, strict=True):
        print(f"diabetes, lr {rate}: loss {np.mean((x @ theta - y) ** 2) / 2:.3f}")
    print(f"diabetes, exact solution: loss {least:.3f}")
    return losses, least


def plot(losses: Array, least: float, path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for rate, curve in zip(RATES, losses, strict=True):
        axes.loglog(np.arange(1, STEPS + 1), curve, label=f"lr {rate}")
    axes.axhline(least, color="grey", linestyle=":", label="exact solution")
    axes.set(title="linear_fit on the diabetes data", xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path)
    print(f"wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plot", type=Path, default=Path("least_squares.png"))
    path = parser.parse_args().plot
    recover_coefficients()
    plot(*fit_diabetes(), path)


if __name__ == "__main__":
    main()
