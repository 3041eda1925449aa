"""Compiles each header alone, so that none depends on the order of includes.

Usage, in the source folder: check_headers.py [HEADER...] -- COMPILER_FLAGS

A driver is a template: it calls what a kernel has defined. So each of its headers is compiled after
the definitions of a kernel, in the place of the whole driver. Without nvcc, CUDA's are left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from check_tree import includes_of, sources

ENTRIES = ("loops.h", "driver.cuh", "schedule.h")
"""What a kernel includes to get a driver. The build itself compiles these."""
TEMPLATES = ("keyed_picks.h", "keyed_picks.cuh")
"""Parts of a driver that a kernel includes one by one."""


@cache
def reach(name: str) -> frozenset[str]:
    """The file, and all that it includes."""
    return frozenset([name]).union(*map(reach, includes_of(Path(name))))


def is_entry(name: str) -> bool:
    """The map driver's only passes on to the rejection driver's."""
    return Path(name).name in ENTRIES + TEMPLATES and "/map/" not in name


def command_for(header: str, source: str, flags: list[str]) -> list[str]:
    bits = 64 if source.endswith("64.c") or header.startswith("ops/selection/") else 32
    flags = ["-Iinclude", "-I.", f"-DSB_BITS={bits}", f'-DHEADER="{header}"', *flags, source]
    flags.append('-DSB_PLUGIN_NAME="any"')
    if header.endswith(".cuh"):
        front_end = ["-ptx", "-fdevice-syntax-only", "-o", f"{header}.ptx"]
        return ["nvcc", "-x", "cu", "-std=c++17", "-w", *front_end, *flags]
    strict = ["-Werror=implicit-function-declaration", "-Werror=undef", "-Wno-psabi"]
    return ["cc", "-std=gnu11", "-D_GNU_SOURCE", "-fsyntax-only", *strict, *flags]


def fault_of(header: str, kernels: list[str], copy: Path, flags: list[str]) -> str:
    if not header.startswith("include/") and "#pragma once" not in Path(header).read_text():
        return f"{header} lacks #pragma once\n"
    for source in ["alone.c", *[each for each in kernels if header in reach(each)][:1]]:
        run = subprocess.run(command_for(header, source, flags), cwd=copy, capture_output=True)
        if run.returncode == 0:
            return ""
    errors = re.findall(".*(?:error|fatal).*", run.stderr.decode())
    return "\n    ".join([f"{header} does not compile alone:", *errors[:4]]) + "\n"


def is_checked(name: str) -> bool:
    """Not the pieces that lanes/ reads once for each width, nor what ends in a whole driver."""
    is_piece = name in reach("lanes/functions.h") and "#pragma once" not in Path(name).read_text()
    has_compiler = not name.endswith(".cuh") or shutil.which("nvcc")
    return bool(has_compiler) and not is_piece and not any(map(is_entry, reach(name)))


def faults(named: list[str], flags: list[str]) -> str:
    files = sources("*.c", "*.h", "*.cuh", ":!tests/abi")
    kernels = [str(path) for path in files if path.match("ops/*/*/kernel*.c")]
    headers = named or [str(path) for path in files if path.suffix != ".c"]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        copy = Path(folder)
        for path in files:
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            text = "#include HEADER\n" if is_entry(str(path)) else path.read_text()
            (copy / path).write_text(text)
        (copy / "alone.c").write_text("#include HEADER\n")
        checked = filter(is_checked, headers)
        return "".join(pool.map(lambda each: fault_of(each, kernels, copy, flags), checked))


if __name__ == "__main__":
    split = sys.argv.index("--")
    sys.exit(faults(sys.argv[1:split], sys.argv[split + 1 :]) or None)
