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


def test_sharded_classes_and_reduced_rows_keep_their_bits(run_python, tmp_path, device):
    """On CUDA, the ranks share one GPU."""
    program = (
        "import sys; sys.path.append(sys.argv[1]); import class_ranks as r; r.main(*sys.argv[2:])"
    )
    sizes = "1 2 3 4" if device == "cpu" else "3"
    arguments = Path(__file__).parent, tmp_path, device, sizes
    printed = run_python(program, *arguments, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    assert re.findall(r"passed (\d)", printed) == sizes.split()
