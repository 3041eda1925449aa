"""CUDA errors that the host made. All of it skips without a GPU."""

import ctypes
import re
from pathlib import Path

import pytest
from support import assert_same_bits, torch_on

import samebits as sb

INVALID_DEVICE = 101


def test_a_pending_error_stays_the_hosts(key):
    torch = torch_on("cuda")
    out = torch.empty(9, device="cuda")
    found = re.search(r"/\S*/libcudart\S*", Path("/proc/self/maps").read_text())
    if not found:
        pytest.skip("PyTorch links CUDA's runtime statically")
    runtime = ctypes.CDLL(found[0])
    assert runtime.cudaSetDevice(999) == INVALID_DEVICE
    sb.normal(key, out=out)
    assert runtime.cudaGetLastError() == INVALID_DEVICE
    assert_same_bits(out, sb.normal(key, 9))


def test_after_a_fatal_error_the_cpu_still_works(run_python):
    torch_on("cuda")
    program = """
import contextlib, os, torch, samebits as sb
key, out = sb.key(0), torch.zeros(4, device="cuda")
with contextlib.suppress(RuntimeError):
    torch._assert_async(out[0])
    torch.cuda.synchronize()
try:
    sb.normal(key, out=out)
except RuntimeError as error:
    print(error)
print(sb.bits(key, 1)[0], flush=True)
os._exit(0)
"""
    message, word = run_python(program).splitlines()[-2:]
    assert message == "normal: cuda:0 failed: device-side assert triggered (cudaErrorAssert)"
    assert word == "1713891541"  # cuRAND's first
