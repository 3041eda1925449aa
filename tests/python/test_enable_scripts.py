"""Unedited scripts under `python -m samebits run` on each device, against enable() on the CPU.

Each script saves what it drew, which must be equal, and what it computed, which must be close.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from torch_support import sbt, torch


def command(script, device, folder, options):
    folder.mkdir()
    return [str(Path(__file__).with_name(script)), device, str(folder), *map(str, options)]


def launched(script, device, folder, *options):
    """In a new process, with one thread and with convolutions in full float32."""
    settings = {"OMP_NUM_THREADS": "1", "NVIDIA_TF32_OVERRIDE": "0"}
    line = [sys.executable, "-m", "samebits", "run", *command(script, device, folder, options)]
    subprocess.run(line, env=os.environ | settings, check=True, timeout=300)
    return torch.load(folder / "results.pt")


def here(script, device, folder, *options):
    line = command(script, device, folder, options)
    with mock.patch.object(sys, "argv", line), mock.patch.dict(os.environ), sbt.enable():
        runpy.run_path(line[0], run_name="__main__")
    return torch.load(folder / "results.pt")


def expect_same_run(found, expected):
    torch.testing.assert_close(found[0], expected[0], rtol=0, atol=0)
    torch.testing.assert_close(found[1], expected[1], rtol=2e-5, atol=2e-5)


def test_gpt2_under_trainer_with_checkpointing_and_a_resume(device, tmp_path):
    pytest.importorskip("transformers"), pytest.importorskip("accelerate")
    script, saved = "stock_trainer.py", tmp_path / "whole/checkpoint-3"
    expected = here(script, "cpu", tmp_path / "plain")
    assert len(expected[1]) == 7
    expect_same_run(launched(script, device, tmp_path / "whole", "--recompute"), expected)
    for each in {"cpu", device}:
        expect_same_run(here(script, each, tmp_path / each, "--resume", saved), expected)


@pytest.mark.parametrize(("name", "needs"), [("timm", "timm"), ("diffusion", "torch")])
def test_other_models(name, needs, device, tmp_path):
    pytest.importorskip(needs)
    script = f"stock_{name}.py"
    expect_same_run(launched(script, device, tmp_path / "a"), here(script, "cpu", tmp_path / "b"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_the_last_step_of_trunc_normal_has_the_same_bits_on_every_device(dtype, device):
    x = torch.linspace(-1.25, 1.25, 1001, dtype=torch.float64).to(dtype).view(7, -1).T
    with sbt.enable():
        found = torch.nn.Parameter(x.to(device, copy=True)).detach().erfinv_().cpu()
    torch.testing.assert_close(found, sbt.elementwise(x, "erfinv"), rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(found, x.double().erfinv().to(dtype), equal_nan=True)
