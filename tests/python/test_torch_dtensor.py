"""DTensors on real gloo ranks."""

import re
from pathlib import Path

import pytest


def test_every_rank_makes_its_part_of_the_single_process_result(run_python, tmp_path):
    pytest.importorskip("torch")
    program = "import runpy, sys; runpy.run_path(sys.argv[1])['main'](sys.argv[2])"
    ranks = Path(__file__).with_name("torch_ranks.py")
    printed = run_python(program, ranks, tmp_path, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    passed = re.findall(r"passed (\d/\d)", printed)
    assert passed == [f"{rank}/{size}" for size in (1, 2, 3, 4) for rank in range(size)]
