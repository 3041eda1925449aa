"""The manual's snippets run, and its links, paths and commands lead somewhere.

Snippets that need an install, those in C among them, are run by test_install.py.
"""

import re
import subprocess
import sys

import pytest
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MAKEFILES = [ROOT / "Makefile.am", *ROOT.glob("*/*.am"), *ROOT.glob("tests/*/*.am")]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# A word in a snippet, and the module without which that snippet is skipped.
NEEDS = {
    "torch": "torch",
    "jax": "jax_support",
    "onnx": "onnx_support",
    "onnx.export": "onnxscript",
    "scipy": "scipy",
    "transformers": "transformers",
}
# What torchrun gives a single process. The port 0 stands for any that is free.
ONE_RANK = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}


def snippets(language, page="*"):
    """The op reference holds only signatures, which come from the descriptors."""
    return {
        f"{each.name}-{number}": code
        for each in PAGES
        if each.match(page) and each.name != "ops.md"
        for number, (kind, code) in enumerate(FENCED.findall(each.read_text()))
        if kind == language
    }


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


PYTHON = {name: code for name, code in snippets("python").items() if "load_plugin" not in code}


@pytest.mark.parametrize("name", PYTHON)
def test_the_snippet_runs(name, tmp_path, monkeypatch):
    for word, module in NEEDS.items():
        if word in PYTHON[name]:
            pytest.importorskip(module)
    monkeypatch.syspath_prepend(ROOT)  # for bench
    monkeypatch.chdir(tmp_path)
    for variable, value in ONE_RANK.items():
        monkeypatch.setenv(variable, value)
    try:
        exec(compile(PYTHON[name], name, "exec"), {"__name__": "__main__"})
    finally:
        if "enable(" in PYTHON[name]:
            pytest.importorskip("samebits.torch").disable()


def test_the_guides_script_on_several_ranks(tmp_path):
    """It asserts the hash that it also has on one rank, in the test above."""
    pytest.importorskip("torch")
    [script] = [code for code in PYTHON.values() if "init_process_group" in code]
    [command] = [code for code in snippets("sh", "guide.md").values() if "torchrun" in code]
    (tmp_path / "train.py").write_text(script)
    torchrun = [sys.executable, "-m", "torch.distributed.run", *command.split()[1:]]
    subprocess.run(torchrun, cwd=tmp_path, check=True, timeout=300)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        assert not anchor or anchor in anchors_of(file), f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_paths_exist(page):
    folders = (
        "adapters|bench|cuda|docs|examples|include|kernel|lanes|ops|plugins|registry|tests|tools"
    )
    for path in re.findall(rf"`((?:{folders})/[\w/.*-]*(?:\.\w+|/))`", prose_of(page)):
        assert any(ROOT.glob(path)), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_exist(page):
    """Those that build or test the project are too slow to run from a test."""
    text = page.read_text()
    commands = re.findall(r"^  ([a-z-]+) ", (ROOT / "dev").read_text(), re.MULTILINE)
    assert set(re.findall(r"\./dev ([a-z][a-z-]+)", text)) <= set(commands)
    rules = "".join(file.read_text() for file in MAKEFILES)
    targets = {"check", "distcheck", "install", *re.findall(r"^([a-z-]+):", rules, re.MULTILINE)}
    code = [*snippets("sh", page.name).values(), *re.findall(r"`(make [^`]*)`", prose_of(page))]
    assert set(re.findall(r"(?:^ *|&& )make ([a-z][a-z-]+)", "\n".join(code), re.M)) <= targets


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
