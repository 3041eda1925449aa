"""Turns a dry run of make, on standard input, into a compilation database on standard output.

Usage, in the build folder: compile_commands.py SOURCE_FOLDER

Unlike tracing a build, this compiles nothing. Of the builds of a kernel it keeps the scalar ones,
since clang-tidy spends most of its time on the intrinsics' headers. The drivers cover those.
"""

import json
import re
import shlex
import sys
from pathlib import Path

COMPILATION = re.compile(r"-DPACKAGE_NAME=.* -c .*")  # nvcc is not given configure's macros.
KEPT_FLAGS = ("-D", "-I", "-i", "-U", "-W", "-m", "-std=", "-pthread")
FLAGS_WITH_VALUE = ("-I", "-isystem", "-idirafter", "-include")
KERNEL_BUILDS = {("SCALAR", "32"), ("SCALAR", "64")}
OTHER_BUILDS = {("SCALAR", "64"), ("AVX2", "32"), ("AVX512", "64")}


def is_wanted(source: Path, command: str) -> bool:
    bits, isa = re.search(r"-DSB_BITS=(\d+)", command), re.search(r"-DSB_ISA_(\w+)", command)
    builds = KERNEL_BUILDS if source.name.startswith("kernel") else OTHER_BUILDS
    return not bits or (isa[1] if isa else "SCALAR", bits[1]) in builds


def parse(command: str, root: Path) -> tuple[Path, tuple[str, ...]]:
    # Automake looks for some sources by a command in backquotes.
    words = shlex.split(re.sub(r"`[^`]*`", "", command).replace(";", " ; "))
    name = next(word for word in words if word.endswith(".c"))
    flags = tuple(
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith(KEPT_FLAGS) or before in FLAGS_WITH_VALUE
    )
    return (Path(name) if Path(name).exists() else root / name).resolve(), flags


def main() -> None:
    entries = {}
    for command in COMPILATION.findall(sys.stdin.read().replace("\\\n", " ")):
        source, flags = parse(command, Path(sys.argv[1]))
        if is_wanted(source, command):
            entries[source, flags] = {
                "directory": str(Path.cwd()),
                "file": str(source),
                "arguments": ["cc", *flags, "-c", str(source)],
            }
    if not entries:
        sys.exit("compile_commands.py: make listed no compilation")
    json.dump(list(entries.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
