"""Draws runs of the benchmark side by side: `python -m bench.chart CHART.svg RUN.json ...`."""

import argparse
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = {True: "#2a7f62", False: "#c8553d"}
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)


def ratio_spread(row: dict[str, Any]) -> float:
    """Relative, from those of the two times."""
    return math.hypot(*(row["timings"][row[side]]["spread"] for side in ("ours", "fastest_peer")))


def draw_run(axes: Axes, run: dict[str, Any]) -> None:
    rows = sorted((row for row in run["rows"] if row["ratio"]), key=lambda row: row["ratio"])
    for at, row in enumerate(rows):
        ratio, half = row["ratio"], 1 + ratio_spread(row) / 2
        axes.barh(at, ratio - 1, left=1, height=0.7, color=COLOURS[row["met"]])
        axes.plot([ratio / half, ratio * half], [at, at], color="black", linewidth=0.8)
        axes.plot(row["case"]["ratio"], at, marker="|", color="black", markersize=9)
    axes.set_xscale("log")
    axes.minorticks_off()
    low, high = axes.get_xlim()
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set_ylim(-1, len(rows))
    figures = [f"{row['ratio']:.2f}x, {row['share']:.0%}" for row in rows]
    axes.secondary_yaxis("right").set_yticks(range(len(rows)), figures)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title(run["device"], parse_math=False)


def draw(runs: Sequence[dict[str, Any]], path: Path) -> None:
    height = 1.2 + 0.19 * max(len(run["rows"]) for run in runs)
    with rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "samebits"}):
        figure = Figure((5.5 * len(runs), height), layout="constrained")
        for at, run in enumerate(runs, 1):
            draw_run(figure.add_subplot(1, len(runs), at), run)
        figure.supxlabel(
            "The fastest peer's time over ours, with its spread. | is the target; red misses it.\n"
            "On the right: that ratio, and our share of the memory limit.",
            fontsize=8,
        )
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.chart", description=__doc__)
    parser.add_argument("chart", type=Path, help="the picture to write, such as chart.svg")
    parser.add_argument("runs", type=Path, nargs="+", help="files that --json wrote")
    args = parser.parse_args()
    draw([json.loads(run.read_text(encoding="utf-8")) for run in args.runs], args.chart)


if __name__ == "__main__":
    main()
