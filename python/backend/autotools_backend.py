"""Builds wheels and sdists with hatchling, from what configure and make leave in a build folder.

The setting `configure` has options for configure. `build-dir` names a folder that is kept, so that
the next build compiles only what has changed:

    pip install . --config-settings configure="--without-cuda" --config-settings build-dir=build/pip
"""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_NOT_SOURCE = shutil.ignore_patterns(
    ".*", "build", "dist", "objects", "*.cache", "__pycache__", "config.status", "*.o", "*.l[oa]"
)


def _run(folder: Path, *command: str) -> None:
    if "/" not in command[0] and not shutil.which(command[0]):
        sys.exit(f"samebits needs {command[0]} to build: install autoconf automake libtool make")
    subprocess.run(command, cwd=folder, check=True)


def _configure(source: Path, build: Path, given: str) -> None:
    """It runs in a kept folder too, since pip puts the headers in a new place for each build."""
    if not (source / "configure").exists():
        _run(source, "autoreconf", "--install")
    options = ["--with-python", "--with-jax", f"PYTHON={sys.executable}"]
    if (carrier := importlib.util.find_spec("tvm_ffi")) and carrier.origin:
        options.append(f"--with-dlpack={Path(carrier.origin).parent}")
    build.mkdir(parents=True, exist_ok=True)
    _run(build, os.path.relpath(source / "configure", build), *options, *shlex.split(given))
    earlier = build / "configured-by-pip"
    if earlier.exists() and earlier.read_text() != given:
        _run(build, "make", "clean")
    earlier.write_text(given)


class Make(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        settings = json.loads(os.environ["SAMEBITS_BUILD_SETTINGS"])
        self._scratch = tempfile.TemporaryDirectory()  # it lasts as long as the hook
        scratch = Path(self._scratch.name)
        if "build-dir" in settings:
            source, build = Path.cwd(), Path(settings["build-dir"]).resolve()
        else:
            source = shutil.copytree(".", scratch / "source", symlinks=True, ignore=_NOT_SOURCE)
            build = scratch / "build"
        _configure(source, build, settings["configure"])
        if self.target_name == "sdist":
            _run(build, "make", "distdir", "distdir=sdist")
            build_data["force_include"] = {str(build / "sdist"): "/"}
            return
        _run(build, "make", f"-j{len(os.sched_getaffinity(0))}", "python-package")
        tag = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
        build_data.update(tag=tag, pure_python=False)
        if settings["editable"]:  # the built package's Python files are links to the sources
            (scratch / "samebits.pth").write_text(f"{build / 'python'}\n")
            build_data["force_include"] = {str(scratch / "samebits.pth"): "samebits.pth"}
        else:
            build_data["force_include"] = {str(build / "python/samebits"): "samebits"}


def _options_in(settings: Any) -> str:
    given = (settings or {}).get("configure", "")
    return given if isinstance(given, str) else " ".join(given)


def _hand_over(settings: Any, editable: bool = False) -> None:
    """hatchling gives a hook no settings, so they go through the environment."""
    defaults = {"build-dir": "build/editable"} if editable else {}
    own = {"configure": _options_in(settings), "editable": editable}
    os.environ["SAMEBITS_BUILD_SETTINGS"] = json.dumps(defaults | (settings or {}) | own)


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    """jaxlib carries the header of XLA's handlers. The wheel does not depend on it."""
    is_settled = re.search("--with-jax=|--without-jax", _options_in(config_settings))
    return [] if is_settled else ["jaxlib>=0.10"]


get_requires_for_build_editable = get_requires_for_build_wheel


def build_wheel(directory: str, config_settings: Any = None, metadata_directory: Any = None) -> Any:
    _hand_over(config_settings)
    return hatchling.build.build_wheel(directory)


def build_editable(
    directory: str, config_settings: Any = None, metadata_directory: Any = None
) -> Any:
    _hand_over(config_settings, editable=True)
    return hatchling.build.build_wheel(directory)


def build_sdist(directory: str, config_settings: Any = None) -> Any:
    _hand_over({"configure": "--without-jax --without-cuda"})
    return hatchling.build.build_sdist(directory)
