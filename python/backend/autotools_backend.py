"""A PEP 517 backend that drives autoreconf, configure and make in a copy of the source tree.

Options for configure go in the setting `configure`:

    pip install . --config-settings configure="--without-cuda"
"""

import base64
import contextlib
import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Settings = dict[str, str | list[str]] | None

_TAG = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
_NOT_SOURCE = shutil.ignore_patterns(
    ".*", "build", "dist", "objects", "*.cache", "__pycache__", "config.status", "*.o", "*.l[oa]"
)


def _project() -> dict[str, Any]:
    project: dict[str, Any] = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    [version] = re.findall(r"AC_INIT\(\[\w+\], \[(.+?)\]", Path("configure.ac").read_text("utf-8"))
    return project | {"version": version, "stem": f"{project['name']}-{version}"}


def _metadata() -> str:
    project = _project()
    fields = [
        "Metadata-Version: 2.2",
        f"Name: {project['name']}",
        f"Version: {project['version']}",
        f"Summary: {project['description']}",
        "License: Apache-2.0",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {each}" for each in project["dependencies"]),
    ]
    return "\n".join(fields) + "\n"


def _run(folder: Path, *command: str) -> None:
    if "/" not in command[0] and not shutil.which(command[0]):
        sys.exit(f"samebits needs {command[0]} to build: install autoconf automake libtool make")
    subprocess.run(command, cwd=folder, check=True)


def _given_options(settings: Settings) -> list[str]:
    given = (settings or {}).get("configure", [])
    return shlex.split(given if isinstance(given, str) else " ".join(given))


def _configure_options(settings: Settings) -> list[str]:
    options = ["--with-python", f"PYTHON={sys.executable}"]
    carrier = importlib.util.find_spec("tvm_ffi")
    if carrier and carrier.origin:
        options.append(f"--with-dlpack={Path(carrier.origin).parent}")
    return options + _given_options(settings)


@contextlib.contextmanager
def _made(target: str, settings: Settings) -> Iterator[Path]:
    """A temporary build folder in which a target has been made."""
    with tempfile.TemporaryDirectory() as scratch:
        source, build = Path(scratch, "source"), Path(scratch, "build")
        shutil.copytree(".", source, symlinks=True, ignore=_NOT_SOURCE)
        build.mkdir()
        if not (source / "PKG-INFO").exists():  # an sdist brings its configure
            _run(source, "autoreconf", "--install")
        _run(build, "../source/configure", *_configure_options(settings))
        _run(build, "make", f"-j{len(os.sched_getaffinity(0))}", target)
        yield build


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    """jaxlib carries the header of XLA's handlers. The wheel does not depend on it."""
    options = _given_options(config_settings)
    is_settled = any(each.startswith(("--with-jax=", "--without-jax")) for each in options)
    return [] if is_settled else ["jaxlib>=0.10"]


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    project = _project()
    scripts = "".join(f"{name} = {entry}\n" for name, entry in project["scripts"].items())
    folder = Path(metadata_directory, f"{project['stem']}.dist-info")
    folder.mkdir(parents=True)
    shutil.copy("LICENSE", folder)
    (folder / "METADATA").write_text(_metadata(), "utf-8")
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}", "utf-8")
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: {__name__}\nRoot-Is-Purelib: false\nTag: {_TAG}\n", "utf-8"
    )
    return folder.name


def _pack_wheel(root: Path, record_name: str, path: Path) -> None:
    record = ""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                content, name = file.read_bytes(), file.relative_to(root)
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
                record += f"{name},sha256={digest.decode()},{len(content)}\n"
                wheel.write(file, name)
        wheel.writestr(record_name, f"{record}{record_name},,\n")


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    wheel = Path(wheel_directory, f"{_project()['stem']}-{_TAG}.whl")
    with _made("python-package", config_settings) as build:
        dist_info = prepare_metadata_for_build_wheel(str(build / "python"))
        manual = build / "python" / f"{_project()['stem']}.data/data/share/man/man1"
        manual.mkdir(parents=True)
        shutil.copy("command/samebits.1", manual)
        _pack_wheel(build / "python", f"{dist_info}/RECORD", wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    stem = _project()["stem"]
    sdist = Path(sdist_directory, f"{stem}.tar.gz")
    with _made("distdir", config_settings) as build, tarfile.open(sdist, "w:gz") as archive:
        (build / stem / "PKG-INFO").write_text(_metadata(), "utf-8")
        archive.add(build / stem, stem)
    return sdist.name
