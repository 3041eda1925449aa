"""The command line."""

import argparse
import json
import sys
from fnmatch import fnmatch
from pathlib import Path

from . import report
from .devices import Cpu, Cuda, Device
from .measure import measure
from .memory import measure_limit
from .model import Row
from .rows import all_rows


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench", description="Time samebits and its peers.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or shell patterns; by default all")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--list", action="store_true", help="print the rows' names and stop")
    add("--repeats", type=int, default=7, metavar="N")
    add("--skip", action="append", default=[], metavar="PEER", help="the start of a peer's name")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--markdown", type=Path, metavar="FILE", help="write the closing table here")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios here; needs Matplotlib")
    return parser


def pick_rows(patterns: list[str], device: str) -> list[Row]:
    rows = [row for row in all_rows() if device in row.cases]
    for pattern in patterns:
        if not any(fnmatch(row.name, pattern) for row in rows):
            names = ", ".join(row.name for row in rows)
            raise ValueError(f"no row for {device} matches {pattern!r}; there are {names}")
    return [row for row in rows if any(fnmatch(row.name, p) for p in patterns or ["*"])]


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    if args.repeats < 2:
        parser.error("--repeats needs 2 or more")
    try:
        rows = pick_rows(args.rows, args.device)
    except ValueError as error:
        parser.error(str(error))
    if args.list:
        print(*(row.name for row in rows), sep="\n")
        return 0
    try:
        device: Device = Cuda() if args.device == "cuda" else Cpu()
    except (ImportError, RuntimeError) as error:
        parser.error(f"--device {args.device} cannot run: {error}")

    limit = measure_limit(device, args.repeats)
    print(f"{device.description}. {report.show_limit(limit)}\n", flush=True)
    results = []
    for number, row in enumerate(rows, 1):
        print(f"[{number}/{len(rows)}] {row.name}", file=sys.stderr, flush=True)
        results.append(measure(row, device, limit, args.repeats, tuple(args.skip)))
        print(report.show_row(results[-1]), end="\n\n", flush=True)
        # Written after each row, so that a run which is cut short keeps what it has.
        for path, render in (args.json, report.to_json), (args.markdown, report.markdown):
            if path:
                path.write_text(render(device.description, limit, results), encoding="utf-8")
    print(report.markdown(device.description, limit, results), end="")
    if args.chart:
        from .chart import draw

        draw([json.loads(report.to_json(device.description, limit, results))], args.chart)
    return int(any(result.broken for result in results))


if __name__ == "__main__":
    sys.exit(main())
