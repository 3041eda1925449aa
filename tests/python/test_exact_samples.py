"""Every op that enable(exact=True) accepts, on PyTorch's own samples, and whole runs of training:
against PyTorch's values, on each instruction set and on a GPU."""

import functools
import json
from pathlib import Path

import pytest
from support import torch_on
from torch_support import sbt, torch

import samebits as sb

pytest.importorskip("expecttest")
pytest.importorskip("transformers")
from exact_models import MODELS, train
from exact_samples import REFUSED, extremes, hash_of, run, samples

CHECKED = {torch.float32: 3, torch.bfloat16: 1}
"""How many samples of each op run in each process."""


@functools.cache
def results(dtype, count):
    with sbt.enable(exact=True):
        calls = samples(dtype, count) | (extremes(dtype) if dtype.is_floating_point else {})
        return {name: (call, run(*call)) for name, call in calls.items()}


@functools.cache
def hashes():
    with sbt.enable(exact=True):
        found = {name: train(entry)[0] for name, entry in MODELS.items()}
        for each in CHECKED.items():
            found |= {name: hash_of(result) for name, (_, result) in results(*each).items()}
    return found


def test_values_are_pytorchs():
    served, wrong = set(), []
    with sbt.enable():
        for name, (call, found) in results(torch.float32, CHECKED[torch.float32]).items():
            if found is not REFUSED and "extremes" not in name:
                served.add(name.split()[0])
                try:
                    torch.testing.assert_close(
                        found, run(*call), rtol=2e-4, atol=2e-4, equal_nan=True
                    )
                except AssertionError as error:
                    wrong.append(f"{name}: {error}")
    assert wrong == []
    assert len(served) > 450


@pytest.mark.parametrize(
    ("theirs", "ours", "threads"), [("default", "scalar", 1), ("avx2", "avx2", 5)]
)
def test_instruction_sets_and_threads_agree(theirs, ours, threads, run_python):
    if ours not in sb.backends()[0].isa_list:
        pytest.skip(f"there is no {ours}")
    printed = run_python(
        "import json, sys; sys.path.insert(0, sys.argv[1]); import test_exact_samples as t;"
        f"t.torch.set_num_threads({threads}); print(json.dumps(t.hashes()))",
        Path(__file__).parent,
        ATEN_CPU_CAPABILITY=theirs,
        SAMEBITS_ISA=ours,
        SAMEBITS_THREADS=str(threads),
    )
    found = json.loads(printed.splitlines()[-1])
    assert [name for name, expected in hashes().items() if found.get(name) != expected] == []


def outcome(call, device):
    try:
        return run(*call, device)
    except (RuntimeError, TypeError, ValueError) as error:
        return error


def difference(found, expected):
    if not isinstance(found, list) or not isinstance(expected, list):
        return f"{found!r:.150}"
    for i, (a, b) in enumerate(zip(found, expected, strict=True)):
        if hash_of([a]) != hash_of([b]):
            pairs = zip(a.flatten().tolist(), b.flatten().tolist(), strict=False)
            return i, next(
                ((j, x) for j, x in enumerate(pairs) if repr(x[0]) != repr(x[1])), a.dtype
            )
    return None


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64", "int64"])
def test_a_gpu_agrees(dtype):
    """A sample may fail only if it does so without exact=True, as a product of integers does."""
    torch_on("cuda")
    wrong, failed = [], []
    with sbt.enable(exact=True):
        for name, (call, expected) in results(getattr(torch, dtype), 12).items():
            if expected is REFUSED and dtype == "int64":
                continue  # it is refused for its result, after PyTorch has compiled its kernel
            found = outcome(call, "cuda")
            if isinstance(found, Exception):
                failed.append((name, call, found))
            elif hash_of(found) != hash_of(expected):
                wrong.append(f"{name}: {difference(found, expected)}")
    with sbt.enable():
        wrong += [
            f"{name}: {error!r:.200}"
            for name, call, error in failed
            if isinstance(outcome(call, "cuda"), list)
        ]
    if wrong:
        pytest.fail("\n".join(wrong))
