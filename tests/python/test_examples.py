"""The examples in Python. `./dev test` runs diabetes.py itself, as the demo."""

import re
import runpy

import pytest
from support import ROOT


@pytest.fixture
def run_example(monkeypatch, capsys):
    """Runs one in this process, which has its imports already, and returns what it prints."""

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        failure = runpy.run_path(str(ROOT / "examples" / name))["main"]()
        printed = capsys.readouterr().out
        assert not failure, printed
        return printed

    return run


def test_digits_learns_and_resumes(run_example, device):
    pytest.importorskip("sklearn")
    assert "the same weights" in run_example("digits.py", "--device", device)


def test_generate_gives_each_request_its_own_text(run_example):
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    try:
        transformers.AutoConfig.from_pretrained("distilbert/distilgpt2")
    except OSError as error:
        pytest.skip(f"the model cannot be fetched: {error}")
    lines = run_example("generate.py", "--tokens", 5).splitlines()
    texts = [line.partition(" apart: ")[2] for line in lines if ", same alone, " in line]
    assert len(set(texts)) == 4
    assert all(len(text.split()) > 4 for text in texts)


def test_least_squares_reaches_the_exact_solution(run_example, tmp_path):
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib")
    printed = run_example("least_squares.py", "--plot", tmp_path / "loss.png")
    assert float(re.search(r"largest error.*: (.*)", printed)[1]) < 1e-3
    *_, fastest, exact = map(float, re.findall(r"loss (\S+)", printed))
    assert fastest == exact == pytest.approx(1429.848)
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


def test_neighbour_sampler_fetches_less_and_hits_more(run_example):
    printed = run_example("neighbour_sampler.py", "--nodes", 10_000, "--batch", 32, "--steps", 16)
    assert int(re.search(r"(\d+)% fewer", printed)[1]) > 10
    hit_rates = [int(rate) for rate in re.findall(r"(\d+)% hits", printed)]
    assert hit_rates == sorted(hit_rates)
    assert hit_rates[-1] > hit_rates[0] + 5
