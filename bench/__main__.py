"""The command line."""

import argparse
import json
import pkgutil
import sys
import time
from dataclasses import replace
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

from . import report
from .devices import Cpu, Cuda, Device
from .measure import measure
from .memory import measure_limit
from .model import Effort, Row

# A batch is long enough that its first launch and its last wait are under 1% of it.
THOROUGH = Effort(repeats=7, batch_seconds=0.02, block_elements=2**19)
BRIEF = Effort(repeats=3, batch_seconds=0.002, block_elements=2**15)
SAVING_SECONDS = 2


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench", description="Time samebits and its peers.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or shell patterns; by default all")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--sweep", action="store_true", help="look for cliffs over sizes, dtypes, layouts and more")
    add("--list", action="store_true", help="print the rows' names and stop")
    add("--repeats", type=int, metavar="N", help="batches for each contender")
    add("--skip", action="append", default=[], metavar="PEER", help="the start of a peer's name")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--markdown", type=Path, metavar="FILE", help="write the closing table here")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios here; needs Matplotlib")
    return parser


def find_rows(folder: str) -> list[Row]:
    package = import_module(f".{folder}", __package__)
    names = (f"{package.__name__}.{m.name}" for m in pkgutil.iter_modules(package.__path__))
    return [row for name in names for row in import_module(name).ROWS]


def pick_rows(folder: str, patterns: list[str], device: str) -> list[Row]:
    rows = [row for row in find_rows(folder) if device in row.cases]
    for pattern in patterns:
        if not any(fnmatch(row.name, pattern) for row in rows):
            names = ", ".join(dict.fromkeys(row.name for row in rows))
            raise ValueError(f"no row for {device} matches {pattern!r}; there are {names}")
    return [row for row in rows if any(fnmatch(row.name, p) for p in patterns or ["*"])]


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    effort, table = (BRIEF, report.cliffs) if args.sweep else (THOROUGH, report.markdown)
    if args.repeats is not None:
        effort = replace(effort, repeats=args.repeats)
    if effort.repeats < 2:
        parser.error("--repeats needs 2 or more")
    try:
        rows = pick_rows("points" if args.sweep else "rows", args.rows, args.device)
    except ValueError as error:
        parser.error(str(error))
    if args.list:
        print(*dict.fromkeys(row.name for row in rows), sep="\n")
        return 0
    try:
        device: Device = Cuda() if args.device == "cuda" else Cpu()
    except (ImportError, RuntimeError) as error:
        parser.error(f"--device {args.device} cannot run: {error}")

    limit = measure_limit(device, effort)
    print(f"{device.description}. {report.show_limit(limit)}\n", flush=True)
    results, saved = [], time.monotonic()
    for number, row in enumerate(rows, 1):
        print(f"[{number}/{len(rows)}] {row.name}", file=sys.stderr, flush=True)
        results.append(measure(row, device, limit, effort, tuple(args.skip)))
        print(report.show_row(results[-1]), end="\n\n", flush=True)
        # Also on the way, so that a run which is cut short keeps what it has.
        if number == len(rows) or time.monotonic() > saved + SAVING_SECONDS:
            saved = time.monotonic()
            for path, render in (args.json, report.to_json), (args.markdown, table):
                if path:
                    path.write_text(render(device.description, limit, results), encoding="utf-8")
    print(table(device.description, limit, results), end="")
    if args.chart:
        from .chart import draw

        draw([json.loads(report.to_json(device.description, limit, results))], args.chart)
    return int(any(result.broken for result in results))


if __name__ == "__main__":
    sys.exit(main())
