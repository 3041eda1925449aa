"""The package as a whole: its plugins, command and reference, and moving it."""

import runpy
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import ROOT

import samebits as sb

PACKAGE = Path(sb.__file__).parent


def test_the_op_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "tools/write_op_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/ops.md").read_text(), "run make op-reference"


@pytest.mark.parametrize("op", ["cauchy", "dirichlet", "poisson", "randint", "shuffle"])
def test_a_plot_has_its_bars_under_its_law(op, monkeypatch):
    """The files themselves are not compared: they follow SciPy's last digits."""
    pytest.importorskip("scipy")
    pytest.importorskip("ml_dtypes")
    monkeypatch.syspath_prepend(ROOT)
    tool = runpy.run_path(str(ROOT / "tools/write_op_plots.py"))
    edges, heights, law, _ = tool["histogram_of"](tool["CASES"][op][0])
    expected = np.interp((edges[:-1] + edges[1:]) / 2, *law)
    assert np.abs(heights - expected).max() < 0.2 * expected.max()
    assert 0.85 < heights @ np.diff(edges) < 1.0001
    assert ElementTree.fromstring(tool["svg_of"](tool["CASES"][op][0]))[0].text.startswith(op)


def test_a_copy_needs_nothing_from_where_it_was_built(tmp_path, run_python):
    shutil.copytree(PACKAGE, tmp_path / "samebits")
    program = """
import samebits as sb
sb.normal(sb.key(0), 3)
for line in open("/proc/self/maps"):
    if any(name in line for name in ("libsamebits", "libltdl", "/cpu.so")):
        print(line.split(maxsplit=5)[5], end="")
"""
    environment = {"PYTHONPATH": str(tmp_path), "LD_LIBRARY_PATH": "", "SAMEBITS_PLUGIN_PATH": ""}
    loaded = set(run_python(program, **environment).splitlines())
    assert [Path(path).is_relative_to(tmp_path) for path in loaded] == [True] * 3
    listing = run_python("from samebits.__main__ import main; main()", "ops", **environment)
    assert all(name in listing for name in sb.ops)


def test_a_bad_plugin_leaves_the_library_usable(tmp_path, key):
    (tmp_path / "text.so").write_text("no library")
    for name in "missing.so", "text.so":
        with pytest.raises(RuntimeError, match=f"{name} did not load"):
            sb.load_plugin(tmp_path / name)
    assert sb.normal(key, 3).shape == (3,)


def test_backends_says_why_one_did_not_load(tmp_path, run_python):
    (tmp_path / "broken.so").write_text("no library")
    program = "import samebits as sb; print(*sb.backends()[0])"
    line = run_python(program, SAMEBITS_PLUGIN_PATH=str(tmp_path))
    assert line.startswith("broken False None () plugin") and "did not load" in line


def test_a_plugin_adds_functions(between_plugin, run_python):
    program = """
import inspect, sys, samebits as sb
sb.load_plugin(sys.argv[1])
assert sb.ops["between"] is sb.between
print(inspect.signature(sb.between))
for version in 1, 2:
    try:
        sb.between(sb.key(0), 3, 0.5, version=version)
    except Exception as error:
        print(repr(error))
"""
    signature, first, second = run_python(program, between_plugin).splitlines()
    assert signature.startswith("(key, shape=None, low=0, high=Ellipsis, *, ")
    assert first == "TypeError('between: high is missing')"
    assert second.startswith("RuntimeError('between: no 32-bit kernel is loaded")
