"""The build back end's wheels, each installed outside the checkout, with no compiler to be had."""

import os
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

import pytest
from support import BUILD, ROOT
from test_manual import snippets

import samebits as sb

for needed in "auditwheel", "hatchling", "jax", "onnxruntime", "onnxscript", "torch":
    pytest.importorskip(needed)

pytestmark = pytest.mark.skipif(
    not (BUILD / "Makefile").exists(), reason="this needs the package in its build folder"
)


def run(*command, cwd=None, **environment):
    own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=own | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    """It borrows the hosts from the tests' own, and has only its own programs on the path."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder, symlinks=True)
        [packages] = folder.glob("lib/python*/site-packages")
        (packages / "hosts.pth").write_text("\n".join(site.getsitepackages()))

    def install(self, *arguments):
        run(self.folder / "bin/python", "-m", "pip", "install", "--no-index", *arguments)

    def run(self, *command):
        return run(*command, cwd=self.folder, PATH=str(self.folder / "bin"), LD_LIBRARY_PATH="")


@pytest.fixture(scope="module")
def settings():
    """For pip to build in a folder that starts with the objects of the package under test."""
    [cpu] = [each for each in sb.backends() if each.name == "cpu"]
    isas = shlex.quote("ISAS=" + " ".join(cpu.isa_list))
    options = run(BUILD / "config.status", "--config").strip()
    with tempfile.TemporaryDirectory(dir=BUILD.parent) as build:
        lists = shutil.ignore_patterns("*.list*")
        shutil.copytree(BUILD / "objects", Path(build, "objects"), ignore=lists)
        given = f"build-dir={build}", f"configure={options} {isas}"
        yield "--no-build-isolation", *(f"--config-settings={each}" for each in given)


@pytest.fixture(scope="module")
def wheel(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", *settings, ROOT, cwd=folder)
    with_patchelf = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run("auditwheel", "repair", *folder.glob("*.whl"), cwd=folder, PATH=with_patchelf)
    [repaired] = folder.glob("wheelhouse/*.whl")
    return repaired


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("installed"))
    environment.install(f"{wheel}[jax,onnx,torch]")
    return environment


def test_the_wheel_has_its_tag_and_the_readme(wheel):
    assert wheel.name.startswith(f"samebits-{sb.__version__}-cp311-abi3-manylinux")
    metadata = zipfile.Path(wheel, f"samebits-{sb.__version__}.dist-info/METADATA")
    assert (ROOT / "README.md").read_text() in metadata.read_text()


def test_the_command_has_every_backend(installed):
    info = installed.run("samebits", "info")
    assert all(f"\n{backend.name}: " in info for backend in sb.backends())


@pytest.mark.parametrize("page", ["python.md", "pytorch.md", "jax.md", "onnx.md"])
def test_each_hosts_first_example(installed, page):
    first = next(iter(snippets("python", page).values()))
    maps = installed.run("python", "-c", f"{first}\nprint(open('/proc/self/maps').read())")
    files = {Path(word) for word in maps.split() if word.startswith("/")}
    ours = [file for file in files if file.name.startswith(("libsamebits", "libltdl", "cpu.so"))]
    assert len(ours) >= 3 and all(file.is_relative_to(installed.folder) for file in ours)


def test_an_editable_install_runs_the_sources(settings, tmp_path):
    editable = Environment(tmp_path)
    editable.install(*settings, "--editable", ROOT)
    program = "import samebits as sb; print(sb.__file__, sb.bits(sb.key(1), 4), sep='\\n')"
    file, bits = editable.run("python", "-c", program).splitlines()
    assert Path(file).resolve() == ROOT / "python/src/samebits/__init__.py"
    assert bits == str(sb.bits(sb.key(1), 4))
    assert sb.__version__ in editable.run("samebits", "info")
