import os
import subprocess
import sys

import pytest

import samebits as sb

# JAX would otherwise take most of a GPU's memory from PyTorch and CuPy.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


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
