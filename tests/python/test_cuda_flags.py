"""No flag of the user's makes CUDA's arithmetic inexact. It needs nvcc, but no GPU."""

import os
import shutil
import subprocess

import pytest
from support import ROOT

MAKEFILE = """
include plugins/targets.mk
all: ; @$(exact_nvcc) nvcc $(cuda_flags) $(NVCCFLAGS) -ptx plugins/cuda/known_answer.cu -o $(PTX)
"""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_fast_math_is_overruled(tmp_path):
    ptx = tmp_path / "kernel.ptx"
    flags = {"NVCCFLAGS": "--use_fast_math", "NVCC_APPEND_FLAGS": "-ftz=true --fmad=true"}
    command = ["make", "-f", "-", f"PTX={ptx}"]
    subprocess.run(command, input=MAKEFILE, text=True, cwd=ROOT, env=os.environ | flags, check=True)
    code = ptx.read_text()
    assert all(exact in code for exact in ("mul.rn.f32", "div.rn.f32", "sqrt.rn.f32"))
    assert not any(loose in code for loose in (".ftz", ".approx", "fma."))
