"""DTensors, DDP and FSDP2 under enable(), on gloo ranks and on one GPU."""

from pathlib import Path


def test_ranks_have_the_draws_of_one_process(run_python, tmp_path, device):
    program = "import runpy, sys; runpy.run_path(sys.argv[1])['main'](*sys.argv[2:])"
    ranks, sizes = Path(__file__).with_name("enable_ranks.py"), (2, 4) if device == "cpu" else (1,)
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    assert run_python(program, ranks, tmp_path, device, *sizes, **loopback).endswith("passed")
