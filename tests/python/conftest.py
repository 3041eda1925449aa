import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, torch_on

import samebits as sb

# JAX would otherwise take most of a GPU's memory from PyTorch and CuPy.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "8")


@pytest.fixture(autouse=True)
def captures_beside_jax(monkeypatch):
    """A thread of JAX polls its streams, which by default ends any capture, and JAX's work too."""
    if "jax" in sys.modules and "torch" in sys.modules:
        graph = sys.modules["torch"].cuda.CUDAGraph
        begin, mode = graph.capture_begin, {"capture_error_mode": "thread_local"}
        monkeypatch.setattr(graph, "capture_begin", lambda *own, **more: begin(*own, **more | mode))


@pytest.fixture
def key():
    return sb.key(20261225, 7)


@pytest.fixture
def run_python():
    """Runs a program in a new process, and returns what it prints."""

    def run(program, *args, **environment):
        command = [sys.executable, "-c", program, *map(str, args)]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def between_plugin(tmp_path):
    """The path of plugin.c, built."""
    headers = ROOT / "include"
    compiler = ["cc", f"-I{headers}", f"-idirafter{sys.prefix}/include"]
    probe = [*compiler, "-E", "-include", "dlpack/dlpack.h", "-xc", "/dev/null"]
    if not shutil.which("cc") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("there is no C compiler with dlpack.h")
    source, plugin = Path(__file__).with_name("plugin.c"), tmp_path / "between.so"
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", plugin], check=True)
    return plugin


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each of PyTorch's devices that is there."""
    torch_on(request.param)
    return request.param
