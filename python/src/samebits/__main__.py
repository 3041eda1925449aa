"""Runs a script under samebits.torch.enable(), or else the C program `samebits` of the package."""

import argparse
import importlib
import os
import runpy
import signal
import sys
from pathlib import Path


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m samebits run",
        description="Runs a Python program as if it began with samebits.torch.enable().",
    )
    parser.add_argument("--exact", action="store_true", help="make every op match across devices")
    parser.add_argument("-m", action="store_true", help="the program is a module, as for python -m")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs="*", default=[], help="passed on to the program")
    own = next((i + 1 for i, each in enumerate(arguments) if not each.startswith("-")), None)
    options = parser.parse_args(arguments[:own])
    path = Path(options.program)
    if not options.m and not path.exists():
        parser.error(f"there is no file {path}")
    importlib.import_module("samebits.torch").enable(exact=options.exact)
    sys.argv = [options.program, *arguments[own:]]
    if not sys.flags.safe_path:  # as Python itself would set it
        sys.path[0] = str(Path.cwd() if options.m else path.resolve().parent)
    if options.m:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(options.program, run_name="__main__")


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        return run(sys.argv[2:])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(Path(__file__).parent / "bin" / "samebits", ["samebits", *sys.argv[1:]])


if __name__ == "__main__":
    main()
