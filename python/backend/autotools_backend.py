"""Builds wheels and sdists with hatchling, from what configure and make leave in a scratch folder.

Options for configure go in the setting `configure`:

    pip install . --config-settings configure="--without-cuda"
"""

import importlib.util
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


class Make(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()  # it lasts as long as the hook
        build = Path(self._scratch.name)
        source = shutil.copytree(".", build / "source", symlinks=True, ignore=_NOT_SOURCE)
        if not (source / "PKG-INFO").exists():  # an sdist brings its configure
            _run(source, "autoreconf", "--install")
        options = ["--with-python", f"PYTHON={sys.executable}"]
        if (carrier := importlib.util.find_spec("tvm_ffi")) and carrier.origin:
            options.append(f"--with-dlpack={Path(carrier.origin).parent}")
        _run(build, "source/configure", *options, *shlex.split(os.environ["SAMEBITS_CONFIGURE"]))
        if self.target_name == "sdist":
            _run(build, "make", "distdir", "distdir=sdist")
            build_data["force_include"] = {str(build / "sdist"): "/"}
        else:
            _run(build, "make", f"-j{len(os.sched_getaffinity(0))}", "python-package")
            build_data["force_include"] = {str(build / "python/samebits"): "samebits"}
            tag = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
            build_data.update(tag=tag, pure_python=False)


def _hand_over(settings: Any) -> str:
    """hatchling gives a hook no settings, so the options go through the environment."""
    given = (settings or {}).get("configure", "")
    os.environ["SAMEBITS_CONFIGURE"] = given if isinstance(given, str) else " ".join(given)
    return os.environ["SAMEBITS_CONFIGURE"]


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    """jaxlib carries the header of XLA's handlers. The wheel does not depend on it."""
    is_settled = re.search("--with-jax=|--without-jax", _hand_over(config_settings))
    return [] if is_settled else ["jaxlib>=0.10"]


def build_wheel(directory: str, config_settings: Any = None, metadata_directory: Any = None) -> Any:
    _hand_over(config_settings)
    return hatchling.build.build_wheel(directory)


def build_sdist(directory: str, config_settings: Any = None) -> Any:
    _hand_over(config_settings)
    return hatchling.build.build_sdist(directory)
