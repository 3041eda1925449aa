"""Tests the samplers against their exact laws, or the streams of `bits` with dieharder."""

import argparse
import math
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import samebits as sb

from .cases import CASES
from .devices import NumPy, Torch
from .dieharder import BATTERY, battery
from .survey import plan, survey

FEWEST_DRAWS = 10**6


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev stats", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="ops, or with --dieharder its test numbers; by default all")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="cuda needs PyTorch")
    add("--draws", type=float, default=1e9, help="for an op's first case (default 1e9)")
    add("--seed", type=int, default=0)
    add("--markdown", type=Path, default=os.devnull, metavar="FILE", help="also write the report")
    add("--dieharder", action="store_true", help="run dieharder instead")
    add("--command", default="dieharder", metavar="PATH", help="where dieharder is")
    add("--seconds", type=float, default=math.inf, help="stop dieharder after this long")
    return parser


def report(options: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    known = [str(test) for test, _ in sorted(BATTERY)] if options.dieharder else list(CASES)
    if unknown := [name for name in options.names if name not in known]:
        raise ValueError(f"no test of {unknown[0]!r}; choose from {' '.join(dict.fromkeys(known))}")
    if options.dieharder:
        if not shutil.which(options.command):
            raise ValueError(f"cannot run {options.command!r}; install dieharder or give --command")
        tests = [int(name) for name in options.names]
        return battery(options.command, tests, options.seconds, options.seed)
    if not FEWEST_DRAWS <= options.draws < math.inf:
        raise ValueError(f"--draws is {options.draws:g}; needs a number of {FEWEST_DRAWS} or more")
    on_gpu = options.device == "cuda"
    rows = plan(options.names or known, int(options.draws), deep=on_gpu)
    return survey(rows, Torch("cuda") if on_gpu else NumPy(), options.seed)


def main() -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    sb.set_threads(1)  # Whole tests run side by side instead.
    passed = True
    try:
        lines = report(options)
        with options.markdown.open("w") as markdown:
            for line, good in lines:
                passed &= good
                for file in (sys.stdout, markdown):
                    print(line, file=file, flush=True)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        parser.exit(2, f"stats: {error}\n")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
