"""Every Python snippet of the manual runs by itself."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The op reference holds only signatures, which come from the descriptors.
PAGES = sorted({ROOT / "README.md", *ROOT.glob("docs/*.md")} - {ROOT / "docs/ops.md"})
SNIPPETS = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}
# A word in a snippet, and the module without which that snippet is skipped.
NEEDS = {
    "torch": "torch",
    "jax": "jax_support",
    "onnx": "onnx_support",
    "onnx.export": "onnxscript",
    "scipy": "scipy",
}


# test_install.py builds the plugin that the others load, and runs them.
@pytest.mark.parametrize("name", [name for name in SNIPPETS if "load_plugin" not in SNIPPETS[name]])
def test_the_snippet_runs(name, tmp_path, monkeypatch):
    for word, module in NEEDS.items():
        if word in SNIPPETS[name]:
            pytest.importorskip(module)
    monkeypatch.syspath_prepend(ROOT)  # for bench
    monkeypatch.chdir(tmp_path)
    exec(compile(SNIPPETS[name], name, "exec"), {"__name__": "snippet"})
