"""Results as text, Markdown and JSON."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict

from .growth import Growth, growths
from .measure import Result
from .memory import MemoryLimit
from .model import Case
from .timing import Timing

MOST_CLIFFS = 8
LIBRARIES = ("samebits", "numpy", "scipy", "torch", "jax", "cupy", "triton", "flashinfer")
VERDICTS = {True: "met", False: "NOT MET", None: "no peer"}
COLUMNS = ("row", "size", "samebits", "fastest peer", "its time", "ratio", "target", "", "of limit")


def show_time(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    scale, unit = (1e3, "ms") if timing.seconds >= 1e-4 else (1e6, "us")
    return f"{timing.seconds * scale:.3f} {unit} ±{timing.spread:.0%}"


def show_size(result: Result) -> str:
    def extent(n: int) -> str:
        return f"2^{n.bit_length() - 1}" if n > 2**14 and n.bit_count() == 1 else str(n)

    return f"{' x '.join(map(extent, result.case.shape))} {result.dtype}"


def show_target(case: Case) -> str:
    parts = (case.ratio, f"{case.ratio:.3g}x"), (case.share, f"{case.share:.0%} of limit")
    memory = case.row_bytes, f"{case.row_bytes} bytes a row"
    extra = case.extra_seconds, f"at most {case.extra_seconds * 1e6:.3g} us more"
    return ", ".join(text for wanted, text in (*parts, memory, extra) if wanted)


def cells(result: Result) -> tuple[str, ...]:
    return (
        result.name,
        show_size(result),
        show_time(result.timings.get(result.ours)),
        result.fastest_peer or "-",
        show_time(result.timings.get(result.fastest_peer or "")),
        (f"{result.ratio:.2f}x" if result.ratio else "-")
        + (f", {result.row_bytes:.0f} bytes a row" if result.row_bytes else ""),
        show_target(result.case),
        "FAILED" if result.broken else VERDICTS[result.met],
        f"{result.share:.0%}" if result.share else "-",
    )


def show_row(result: Result) -> str:
    name, size, _, peer, _, ratio, target, verdict, share = cells(result)
    lines = [f"{name}, {size}: {ratio} {peer}; target {target}: {verdict}; {share} of the limit"]
    elements = math.prod(result.case.shape)
    ours = result.timings.get(result.ours)
    for contender, timing in sorted(result.timings.items(), key=lambda item: item[1].seconds):
        each = f"{timing.seconds * 1e9 / elements:9.3g} ns each"
        relative = f"{timing.seconds / ours.seconds:7.2f}x" if ours else ""
        lines.append(f"  {contender:<30}{show_time(timing):>18}{each}{relative}")
    for contender, failure in result.failures.items():
        lines.append(f"  {contender:<30}failed: {' '.join(failure.split())[:200]}")
    return "\n".join(lines)


def show_limit(limit: MemoryLimit) -> str:
    parts = (f"{name} {seconds * 2**30 * 1e3:.3g} ms" for name, seconds in asdict(limit).items())
    return "1 GiB: " + ", ".join(parts)


def versions() -> dict[str, str]:
    return {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}


def missing(results: Sequence[Result]) -> list[str]:
    return sorted({name for result in results for name in result.missing})


def page(
    device: str, limit: MemoryLimit, results: Sequence[Result], shown: Sequence[Result]
) -> str:
    table = [COLUMNS, ("---",) * len(COLUMNS), *map(cells, shown)]
    failed = [f"{name} ({result.name})" for result in results for name in result.failures]
    return "\n".join(
        [
            f"{device}. {show_limit(limit)}.",
            "",
            *(f"| {' | '.join(line)} |" for line in table),
            "",
            f"Versions: {', '.join(f'{name} {v}' for name, v in versions().items())}.",
            f"Not installed: {', '.join(missing(results)) or 'none'}.",
            f"Failed: {', '.join(dict.fromkeys(failed)) or 'none'}.",
            "",
        ]
    )


def markdown(device: str, limit: MemoryLimit, results: Sequence[Result]) -> str:
    return page(device, limit, results, results)


def show_growth(growth: Growth) -> str:
    small, large = growth.small, growth.large
    return (
        f"- {large.name}, {show_size(small)} to {show_size(large)}: {growth.slowdown:.2f}x "
        f"the time for an element, {small.extra_bytes} to {large.extra_bytes} bytes: "
        f"{VERDICTS[growth.met]}"
    )


def cliffs(device: str, limit: MemoryLimit, results: Sequence[Result]) -> str:
    """The points of a sweep that miss their target, and how time and memory grow."""
    missed = [result for result in results if result.met is False]
    count = (
        f"At {len(missed)} of {len(results)} points a peer is over 1.2 times as fast, MKL's SFMT "
        f"aside. The target is at most {MOST_CLIFFS}: {VERDICTS[len(missed) <= MOST_CLIFFS]}.\n\n"
        "Growth out of cache:"
    )
    lines = [page(device, limit, results, missed), count, "", *map(show_growth, growths(results))]
    return "\n".join(lines) + "\n"


def to_json(device: str, limit: MemoryLimit, results: Sequence[Result]) -> str:
    run = {
        "device": device,
        "versions": versions(),
        "not_installed": missing(results),
        "seconds_per_byte": asdict(limit),
        "rows": [asdict(result) for result in results],
    }
    return json.dumps(run, indent=1) + "\n"
