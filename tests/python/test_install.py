"""A real `make install` that has then been moved, and examples/plugin built against it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import BUILD, ROOT, need_cuda
from test_manual import snippets

import samebits as sb

pytestmark = pytest.mark.skipif(
    not ((BUILD / "Makefile").exists() and shutil.which("make") and shutil.which("pkg-config")),
    reason="this needs make, pkg-config, and the package in its build folder",
)


def run(*command, cwd=None, **environment):
    clean = {"LD_LIBRARY_PATH": "", "SAMEBITS_PLUGIN_PATH": ""}
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | clean | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def symbols(*arguments):
    return set(run("nm", "--format=just-symbols", *arguments).split())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("make", "install", f"prefix={folder / 'first'}", cwd=BUILD)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def as_author(prefix):
    """Runs a command for which pkg-config finds the install, and the compiler dlpack.h."""
    environment = {
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "CPATH": os.pathsep.join(map(str, [BUILD.parent / "include", Path(sys.prefix, "include")])),
    }
    return lambda *command, **options: run(*command, **environment, **options)


@pytest.fixture(scope="module")
def follow(prefix, as_author):
    """Runs the one shell snippet of a page that uses an install."""

    def run_snippet(page, folder):
        [code] = [code for code in snippets("sh", page).values() if "/opt/samebits/lib" in code]
        return as_author("sh", "-ec", code.replace("/opt/samebits", str(prefix)), cwd=folder)

    return run_snippet


@pytest.fixture(scope="module")
def plugin(prefix, follow):
    folder = shutil.copytree(ROOT / "examples/plugin", prefix.parent / "examples/plugin")
    assert list(snippets("make", "plugins.md").values()) == [(folder / "Makefile").read_text()]
    assert "warning" not in follow("plugins.md", prefix.parent)
    return folder / "gaussian_dropout.so"


def test_the_install_holds_what_it_should(prefix):
    for name in "share/doc/samebits/LICENSE", "share/man/man1/samebits.1", "lib/samebits/cpu.so":
        assert (prefix / name).is_file()
    assert not list(prefix.rglob("*.la"))


def test_configure_keeps_the_prefix_that_it_was_given():
    given = re.findall(r"--prefix=([^ '\n]+)", run(BUILD / "config.status", "--config"))
    [used] = re.findall(r"^prefix = (.*)", (BUILD / "Makefile").read_text(), re.M)
    assert Path(used) == Path(given[-1] if given else "/usr/local")


def test_the_man_page_has_every_command_and_variable(prefix):
    page = (prefix / "share/man/man1/samebits.1").read_text().replace("\\-", "-")
    usage = run(prefix / "bin/samebits", "--help")
    names = re.findall(r"^  ([-a-z]+)", usage, re.M) + re.findall(r"SAMEBITS_\w+", usage)
    assert set(re.findall(r"^\.TP\n\.B\w? (\S+)", page, re.M)) == set(names)


def test_libraries_export_only_their_interface(prefix):
    library = prefix / "lib/libsamebits.so"
    assert re.search(r"SONAME +libsamebits\.so\.0\n", run("objdump", "-p", library))
    declared = re.findall(r"\bsb_\w+", (prefix / "include/samebits/samebits.h").read_text())
    assert {"sb_get_api", "sb_run"} <= symbols("-D", "--defined-only", library) <= set(declared)
    for backend in (prefix / "lib/samebits").iterdir():
        assert symbols("-D", "--defined-only", backend) == {"sb_plugin_entry"}


def test_the_command_uses_the_moved_library(prefix):
    found = re.search(r"libsamebits\.so\.0 => (\S+)", run("ldd", prefix / "bin/samebits"))
    assert Path(found[1]).resolve().is_relative_to(prefix)
    assert "scalar" in run(prefix / "bin/samebits", "info")


def test_a_host_builds_with_pkg_config(prefix, as_author, tmp_path):
    assert as_author("pkg-config", "--modversion", "samebits").strip() == sb.__version__
    flags = as_author("pkg-config", "--cflags", "--libs", "samebits").split()
    as_author("cc", ROOT / "examples/libnd4j.c", *flags, "-o", tmp_path / "host")
    assert str(prefix) in run("ldd", tmp_path / "host", LD_LIBRARY_PATH=str(prefix / "lib"))


def test_the_manuals_programs_in_c(follow, tmp_path):
    draw = sb.normal(sb.key(42), (64, 128), std=0.02)[63, 127]
    gradient = sb.sum(sb.normal(sb.key(42), 3))
    programs = snippets("c", "c-api.md").values()
    for program, expected in zip(programs, (draw, draw, gradient), strict=True):
        (tmp_path / "draw.c").write_text(program)
        assert np.float32(follow("c-api.md", tmp_path)) == expected


def test_the_guides_program_in_c(follow, tmp_path):
    [program] = snippets("c", "guide.md").values()
    (tmp_path / "draw.c").write_text(program)
    printed = follow("guide.md", tmp_path).strip()
    assert (np.float32(printed.split()) == sb.normal(sb.key(42), 3)).all()
    assert f"`{printed}`" in (ROOT / "docs/guide.md").read_text()


def test_the_kit_has_every_header_of_every_driver(prefix):
    kit = prefix / "include/samebits"
    for header in (ROOT / "include/samebits").rglob("*.h"):
        assert (kit / header.relative_to(ROOT / "include/samebits")).exists()
    missing = [
        f"{file.relative_to(kit)} includes {name}"
        for file in kit.rglob("*.*")
        for name in re.findall(r'^#include (?:"|<(?=samebits/))(.+?)[">]', file.read_text(), re.M)
        if not any((folder / name).exists() for folder in (file.parent, kit, kit.parent))
    ]
    assert not missing


def test_kernels_call_only_what_a_plugin_links():
    objects = BUILD / "objects"
    needed = symbols("--undefined-only", *objects.glob("scalar-*/ops/*/*/kernel*.o"))
    linked = symbols("--defined-only", BUILD / "libsamebits-drivers.a")
    assert {name for name in needed if name.startswith("sb_")} <= linked


def test_the_plugin_has_every_kernel_and_links_nothing_of_ours(plugin):
    built = {folder.name for folder in (plugin.parent / "objects").glob("*-*")}
    assert built >= {each.name for each in (BUILD / "objects").glob("*-[36][24]")}
    assert "libsamebits" not in run("ldd", plugin)
    assert symbols("-D", "--defined-only", plugin) == {"sb_plugin_entry"}


def test_the_plugin_has_its_golden_hashes(plugin, as_author, device):
    report = as_author("make", "-s", "check", cwd=plugin.parent)
    [backend] = [each for each in sb.backends() if each.name == device]
    for target in backend.isa_list if device == "cpu" else [device]:
        assert re.search(rf"^{target} +ok: 4 of 4 hashes match$", report, re.M)


def test_make_golden_and_make_install(prefix, plugin, as_author, tmp_path):
    as_author("make", "golden", "install", f"DESTDIR={tmp_path}", cwd=plugin.parent)
    pinned = ROOT / "examples/plugin/golden.txt"
    assert plugin.with_name("golden.txt").read_text() == pinned.read_text()
    assert Path(f"{tmp_path}{prefix}/lib/samebits", plugin.name).is_file()


LOAD = """
import sys, numpy as np, samebits as sb
sb.load_plugin(sys.argv[1])
key, x = sb.key(3), np.linspace(1, 2, 20_000, dtype=np.float32)
expected = sb.gaussian_dropout(key, x, 0.5)
normals = (expected / x - 1) / 0.5
"""


def test_the_plugins_op_has_its_law(plugin, run_python):
    stats = pytest.importorskip("scipy.stats")
    normals = np.array(run_python(LOAD + "print(*normals)", plugin).split(), float)
    assert stats.kstest(normals, "norm").pvalue > 0.001


def test_the_plugins_op_in_pytorch(plugin, device):
    """It goes on from the manual's snippet, since each import of PyTorch costs seconds."""
    [snippet] = [code for code in snippets("python").values() if "load_plugin" in code]
    program = f"""{snippet}
import numpy as np
key, x = sb.key(3), np.linspace(1, 2, 20_000, dtype=np.float32)
expected, x = sb.gaussian_dropout(key, x, 0.5), torch.tensor(x, device="{device}")
assert sbt.gaussian_dropout(key, x, 0.5).cpu().numpy().tobytes() == expected.tobytes()
x, std = (each.double().requires_grad_() for each in (x[:9], x[-1]))
assert torch.autograd.gradcheck(lambda x, std: sbt.gaussian_dropout(key, x, std), (x, std))
"""
    run(sys.executable, "-c", program, cwd=plugin.parents[2], PYTHONPATH=str(BUILD / "python"))


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_the_plugins_op_in_jax(plugin, run_python, platform):
    jax = pytest.importorskip("jax")
    if platform == "cuda":
        need_cuda()
        if jax.default_backend() != "gpu":
            pytest.skip("JAX has no GPU")
    program = """
import jax, samebits.jax as sj
noisy = jax.jit(lambda x, std: sj.gaussian_dropout(key, x, std))
assert np.asarray(noisy(x, 0.5)).tobytes() == expected.tobytes()
by_x, by_std = jax.grad(lambda x, std: noisy(x, std).sum(), (0, 1))(x, np.full_like(x, 0.5))
np.testing.assert_allclose([by_x, by_std], [1 + 0.5 * normals, x * normals], atol=1e-5)
"""
    run_python(LOAD + program, plugin, JAX_PLATFORMS=platform)


def test_the_installed_package_has_the_installed_plugins(prefix, plugin, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "prefix", symlinks=True)
    shutil.copy(plugin, copy / "lib/samebits")
    [packages] = copy.glob("lib/python*/site-packages")
    program = "import samebits as sb; print(sb.__file__, sb.gaussian_dropout(sb.key(0), [2.0], 0))"
    printed = run(sys.executable, "-c", program, PYTHONPATH=str(packages))
    assert printed == f"{packages}/samebits/__init__.py [2.]\n"
