#!/usr/bin/env python3
"""Plots each sampler's draws under its exact law, for the op reference.

The parameters and the law are those of the op's first case in tests/stats/cases.py.
`make op-reference` writes the files to docs/plots/.
"""

import argparse
import html
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tests.stats.bins import bins_for
from tests.stats.cases import CASES, Case
from tests.stats.devices import NumPy
from tests.stats.laws import Array
from tests.stats.trial import chunks

import samebits as sb

DRAWS = 50_000
BARS = 50
CURVE_POINTS = 125
WIDTH, HEIGHT = 480, 150
LEFT, RIGHT, TOP, BOTTOM = 20, WIDTH - 20, 24, HEIGHT - 20
# Each is readable on a light and on a dark page.
TEXT_COLOUR, DRAWS_COLOUR, LAW_COLOUR = "#7d8590", "#4c8fd8", "#e8710a"


class Histogram(NamedTuple):
    """Heights are shares of the draws for each unit of the axis."""

    edges: Array
    heights: Array
    law: tuple[Array, Array]
    has_bar_for_each_value: bool


def visible_range(case: Case, draws: Array) -> tuple[float, float]:
    """Nearly all of the law, but for the heaviest tails. It does not depend on the draws."""
    bins = bins_for(case.law, draws.dtype.name, DRAWS)
    low, lower, upper, high = bins.edges[np.searchsorted(bins.below, [2**-11, 0.25, 0.75, 0.9995])]
    reach = 4 * float(upper - lower) or math.inf
    low, high = max(float(low), lower - reach), min(float(high), upper + reach)
    margin = (high - low) / BARS
    return (
        case.law.low if low - margin < case.law.low else low,
        case.law.high if high + margin > case.law.high else high,
    )


def histogram_of(case: Case) -> Histogram:
    draws = np.concatenate(list(chunks(case, sb.key(0), DRAWS, NumPy())))
    low, high = visible_range(case, draws)
    is_whole = draws.dtype.kind == "i"

    def edges_of(count: int) -> Array:
        if not is_whole:
            return np.linspace(low, high, count + 1)
        width = math.ceil((high - low + 1) / count)
        return np.arange(low - 0.5, high + width, width)

    def density(edges: Array) -> tuple[Array, Array]:
        last = np.floor(edges).astype(np.int64) if is_whole else edges
        below = np.where(last < case.law.low, 0, case.law.cdf(last.clip(None, case.law.high)))
        return (edges[:-1] + edges[1:]) / 2, np.diff(below) / np.diff(edges)

    edges = edges_of(BARS)
    heights = np.histogram(draws, edges)[0] / DRAWS / np.diff(edges)
    law = density(edges if is_whole else edges_of(CURVE_POINTS))
    return Histogram(edges, heights, law, is_whole and high - low < BARS)


def caption(case: Case) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(spell, value))}]"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    given = (f"{name}={spell(value)}" for name, value in case.params.items() if name != "dtype")
    text = f"{case.op}({', '.join(given)})"
    if case.view:
        return f"{text} in {case.dtype}: whether it is {case.view.name}"
    if case.of_keys:
        return f"{text}: the {case.of_keys.__name__.replace('_', ' ')}"
    rows = (len(row) for name, row in case.params.items() if isinstance(row, tuple))
    has_columns = not case.reduces and not case.shared and max(rows, default=1) > 1
    return f"{text}{f'[{case.column}]' if has_columns else ''} in {case.dtype}"


def ticks(low: float, high: float, smallest_step: float) -> Array:
    """At most eight round numbers."""
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) < 8)
    step = max(step, smallest_step)
    return np.arange(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1) * step


def svg_of(case: Case) -> str:
    edges, heights, law, is_discrete = histogram_of(case)
    peak = max(heights.max(), law[1].max())

    def x(values: Array) -> Array:
        return np.interp(values, edges[[0, -1]], [LEFT, RIGHT]).round(1)

    def y(values: Array) -> Array:
        return np.interp(values, [0, peak], [BOTTOM, TOP]).round(1)

    centres, points = x((edges[:-1] + edges[1:]) / 2), list(zip(x(law[0]), y(law[1]), strict=True))
    bars = "".join(f"M{a:g} {BOTTOM}V{b:g}" for a, b in zip(centres, y(heights), strict=True))
    bar_width = min(0.85 * (RIGHT - LEFT) / len(heights), 40)
    dots = "".join(f"M{a:g} {b:g}h.01" for a, b in points)
    curve = "M" + " ".join(f"{a:g} {b:g}" for a, b in points)
    marks = ticks(edges[0], edges[-1], smallest_step=1 if is_discrete else 0)
    labels = zip(x(marks), marks, strict=True)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12" '
        f'text-anchor="middle" fill="{TEXT_COLOUR}">',
        f'<text x="{WIDTH // 2}" y="13">{html.escape(caption(case))}</text>',
        f'<path stroke="{DRAWS_COLOUR}" stroke-width="{bar_width:.1f}" opacity=".6" d="{bars}"/>',
        f'<path stroke="{TEXT_COLOUR}" d="M{LEFT} {BOTTOM}.5H{RIGHT}"/>',
        f'<path stroke="{LAW_COLOUR}" stroke-width="{6 if is_discrete else 2}" fill="none" '
        f'stroke-linecap="round" stroke-linejoin="round" d="{dots if is_discrete else curve}"/>',
        *(f'<text x="{place:g}" y="{HEIGHT - 4}">{mark:g}</text>' for place, mark in labels),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    for op, cases in CASES.items():
        (folder / f"{op}.svg").write_text(svg_of(cases[0]))


if __name__ == "__main__":
    main()
