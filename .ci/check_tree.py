"""Checks that the tree shows the design of docs/design.md.

Usage, in the source folder after a build: check_tree.py BUILD_FOLDER

No include may point up, and no files may include, import or call each other in a circle.
"""

import ast
import graphlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]

_KERNEL = ("include", "lanes", "kernel")
_DRIVERS = (*_KERNEL, "plugins", "cuda")
MAY_USE = {
    "include": (),
    "shape": ("include",),
    "lanes": ("include",),
    "registry": ("include", "shape", "lanes"),
    "kernel": _KERNEL,
    "plugins": _KERNEL,
    "cuda": _KERNEL,
    "ops": _DRIVERS,
    "adapters": ("include",),
    "python": ("include",),
    "command": ("include",),
    "bench": ("include",),
    "examples": _DRIVERS,
    "tests": (*_DRIVERS, "shape", "registry", "command", "ops"),
}
"""For each folder, the others that its files may include. An op's test.c counts as a test."""
PICKS_BACKEND = "kernel/backend.h"
PYTHON_SOURCE = Path("python/src")


def sources(*patterns: str) -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    listed = subprocess.check_output(command, text=True).splitlines()
    return [path for path in map(Path, listed) if path.exists()]


def includes_of(path: Path) -> Iterator[str]:
    """The project's files that it includes, for any backend."""
    text = path.read_text().replace("\\\n", " ")
    for line in re.findall(r"^#include (.*)", text, re.MULTILINE):
        names = re.findall(r'["<]([^">]+)[">]', line)
        for driver in re.findall(r"SB_DRIVER\((\w+)\)", line):
            names += [f"plugins/cpu/{driver}/loops.h", f"cuda/{driver}/driver.cuh"]
        for name in names:
            found = (each for each in (path.parent, ".", "include") if Path(each, name).is_file())
            if folder := next(found, None):
                yield os.path.normpath(Path(folder, name))


def upward_includes(graph: Graph) -> Iterator[str]:
    for name, included in graph.items():
        folder = "tests" if name.endswith("/test.c") else name.split("/")[0]
        for other in included:
            allowed = other.split("/")[0] in (folder, *MAY_USE[folder])
            if not allowed and name != PICKS_BACKEND:
                yield f"{name} includes {other}, which {folder}/ may not use"


def imports_of(path: Path) -> Iterator[str]:
    """The package's modules that it imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            named = [module, *(module / each.name for each in node.names)]
            yield from (f"{each}.py" for each in named if Path(f"{each}.py").exists())


def calls_in(objects: list[Path]) -> Graph:
    """For each object file of one library, the others whose functions or data it uses."""
    listing = subprocess.check_output(["nm", "-gAP", *objects], text=True)
    symbols = [line.replace(": ", " ").split()[:3] for line in listing.splitlines()]
    home = {name: file for file, name, kind in symbols if kind not in "Uw"}
    graph: Graph = {}
    for file, name, kind in symbols:
        if kind == "U" and name in home:
            graph.setdefault(file, set()).add(home[name])
    return graph


def libraries(build: Path) -> Iterator[list[Path]]:
    """The object files of each folder with several C files, but none whose source is gone."""
    objects = list(build.rglob("*.o"))
    for folder in "registry", "shape", "plugins/cpu", "adapters", "python/native", "command":
        stems = {path.stem for path in sources(f"{folder}/*.c")}
        own = (each for each in objects if re.search(f"/{folder}(/.libs)?$", str(each.parent)))
        if found := list({each.stem: each for each in own if each.stem in stems}.values()):
            yield found


def circle_in(graph: Graph) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "a circle: " + " uses ".join(reversed(error.args[1]))


def faults(build: Path) -> Iterator[str]:
    includes = {str(path): set(includes_of(path)) for path in sources("*.c", "*.h", "*.cuh")}
    yield from upward_includes(includes)
    yield from circle_in(includes)
    modules = sources(f"{PYTHON_SOURCE}/*.py")
    yield from circle_in({str(path): set(imports_of(path)) for path in modules})
    for objects in libraries(build):
        yield from circle_in(calls_in(objects))
    for path in sources("kernel", "ops", "plugins", "cuda", "include"):
        if "__CUDACC__" in path.read_text() and str(path) != PICKS_BACKEND:
            yield f"{path} picks a backend, which is for {PICKS_BACKEND} alone"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
