"""The stream of enable(): devices, layouts, generators, steps, threads and processes."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from enable_support import (
    CALLS,
    ROWS,
    F,
    assert_same_draws,
    bits_of,
    draw_all,
    enabled,  # noqa: F401
    ramp,
)
from support import torch_on
from torch_support import Calls, sbt, torch

checkpoint = torch.utils.checkpoint.checkpoint


def from_seed(x, calls=CALLS, seed=0):
    torch.manual_seed(seed)
    return draw_all(x, calls)


def count_distinct(tensors):
    return len({str(bits_of(each)) for each in tensors})


def test_each_call_is_new_and_follows_all_64_bits_of_the_seed(device):
    x = ramp(device, 16)
    runs = from_seed(x), draw_all(x), from_seed(x, seed=1), from_seed(x, seed=2**32)
    assert [name for name in CALLS if count_distinct(run[name] for run in runs) != 4] == []
    assert_same_draws(from_seed(x), runs[0])


def test_one_stream_serves_all_devices():
    torch_on("cuda")
    expected, state = from_seed(ramp("cpu")), torch.cuda.get_rng_state()
    assert_same_draws(from_seed(ramp("cuda")), expected)
    assert torch.equal(torch.cuda.get_rng_state(), state)
    torch.manual_seed(0)
    places = ramp("cpu"), ramp("cuda")
    mixed = {name: call(places[i % 2]) for i, (name, call) in enumerate(CALLS.items())}
    assert_same_draws(mixed, expected)


def test_a_call_takes_one_place_in_the_stream_whatever_its_op_and_size(device):
    def after(call, x):
        torch.manual_seed(0)
        call(x)
        return torch.rand(4)

    inputs = ramp(device, 1), ramp(device, 9), ramp(device, 0)
    assert count_distinct(after(call, x) for call in CALLS.values() for x in inputs[:2]) == 1
    assert count_distinct(after(ROWS[name], x) for name in ("rand", "dropout") for x in inputs) == 1


def test_the_layout_changes_no_bit_and_is_pytorchs(device):
    x = ramp(device).permute(2, 0, 1).contiguous().permute(1, 2, 0)
    found = from_seed(x)
    assert_same_draws(found, from_seed(x.contiguous()))
    with sbt.disable():
        theirs = draw_all(x)
    assert [name for name in CALLS if found[name].stride() != theirs[name].stride()] == []


@pytest.mark.parametrize("mode", ["inference", "autocast", "default device", "dispatch mode"])
def test_a_mode_changes_no_bit(mode, device):
    x = ramp(device)
    expected = from_seed(x)
    with {
        "inference": torch.inference_mode,
        "autocast": lambda: torch.autocast(device, torch.bfloat16),
        "default device": lambda: torch.device("meta"),
        "dispatch mode": Calls,
    }[mode]():
        found = from_seed(x.clone())
    assert_same_draws(found, expected)


def test_meta_and_fake_tensors_draw_nothing():
    state = torch.get_rng_state()
    F.dropout(torch.nn.Linear(3, 3, device="meta").weight)
    with torch._subclasses.FakeTensorMode():
        F.dropout(torch.randn(3))
    assert torch.equal(torch.get_rng_state(), state)


def test_another_kind_of_device_is_refused_by_name():
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.XPU)
    with pytest.raises(NotImplementedError, match=r"aten::normal_: .* not on XPU"):
        torch.ops.aten.normal_.default.redispatch(keys, torch.empty(3))


def test_pinned_memory_is_filled_like_any_other():
    torch_on("cuda")
    pinned = torch.randn(9, pin_memory=True), F.dropout(torch.ones(9).pin_memory())
    torch.manual_seed(0)
    assert pinned[0].is_pinned() and torch.equal(pinned[0], torch.randn(9))
    assert torch.equal(pinned[1], F.dropout(torch.ones(9)))


def test_disable_leaves_pytorch_as_it_was(run_python):
    program = """if 1:
        import torch, samebits.torch as sbt
        def look():
            torch.manual_seed(0)
            draws = torch.nn.functional.dropout(torch.randn(9)).tolist()
            names = sorted(torch._C._dispatch_get_all_op_names())
            tables = [torch._C._dispatch_dump(name) for name in names if name.startswith("aten::")]
            return draws, tables, torch.compiler.config.cache_key_tag
        before = look()
        with sbt.enable():
            inside = look()
            with sbt.enable():
                pass
            assert sbt.is_enabled() and look() == inside
        assert look() == before and all(a != b for a, b in zip(before, inside))
        sbt.enable(), sbt.enable(), sbt.disable()
        assert look() == before and not sbt.is_enabled()
    """
    run_python(program, PYTHONWARNINGS="error::UserWarning")


def test_pytorchs_state_takes_the_stream_back(device):
    x, state = ramp(device), torch.get_rng_state()
    with torch.random.fork_rng():
        ahead = draw_all(x)
    assert_same_draws(draw_all(x), ahead)
    torch.set_rng_state(state)
    assert_same_draws(draw_all(x), ahead)


def with_generator(x, generator):
    options = {"generator": generator, "device": x.device}
    return {
        "randn": torch.randn(9, **options),
        "randperm": torch.randperm(30, **options),
        "multinomial": torch.multinomial(x.flatten(1), 5, generator=generator),
        "poisson": torch.poisson(x, generator),
        "rrelu": torch.rrelu(-x, training=True, generator=generator),
    }


def test_a_generator_depends_on_its_seed_and_its_own_calls(device):
    x, generator = ramp(device), torch.Generator(device).manual_seed(5)
    expected = with_generator(x.cpu(), on_cpu := torch.Generator().manual_seed(5))
    state = torch.get_rng_state()
    assert_same_draws(with_generator(x, generator), expected)
    assert torch.equal(torch.get_rng_state(), state)
    for _ in range(5000):
        torch.rand(0, generator=generator, device=device), torch.rand(0, generator=on_cpu)
    state, expected = generator.get_state(), with_generator(x.cpu(), on_cpu)
    with sbt.step(3, 1, 2):
        assert_same_draws(with_generator(x, generator), expected)
    assert_same_draws(with_generator(x, torch.Generator(device).set_state(state)), expected)


def test_a_default_generator_is_the_stream(device):
    x, expected = ramp(device), with_generator(ramp("cpu"), None)
    torch.manual_seed(0)
    default = torch.cuda.default_generators[0] if x.is_cuda else torch.default_generator
    assert_same_draws(with_generator(x, default), expected)
    if x.is_cuda:
        with pytest.raises(RuntimeError, match="Expected a 'cuda' device type for generator"):
            x.normal_(generator=torch.Generator())


def test_a_module_has_one_stream_whether_or_not_it_is_enabled():
    layer, x = sbt.nn.Dropout(), torch.ones(64)
    expected = [F.dropout(x) for _ in range(8)]
    torch.manual_seed(0)
    with sbt.disable():
        assert all(torch.equal(layer(x), each) for each in expected)


def test_a_step_depends_on_the_seed_and_its_number_alone(device):
    def step(n, seed=0, before=0):
        torch.manual_seed(seed)
        [torch.rand(1) for _ in range(before)]
        state = torch.get_rng_state()
        with sbt.step(n):
            assert torch.initial_seed() == seed
            draws = torch.rand(8, device=device), torch.rand(8)
        assert torch.equal(torch.get_rng_state(), state)
        return draws

    assert count_distinct([*step(1), *step(1, before=3)]) == 2
    assert count_distinct([*step(1), *step(2), *step(1, seed=1), torch.rand(8)]) == 7
    with sbt.step(7, 1, 2), sbt.step(1):
        inner = torch.rand(8)
    torch.manual_seed(1)
    with sbt.step(1):
        assert torch.equal(torch.rand(8), inner)


def in_parts(run, x, parts, n=5):
    pieces = []
    for part, rows in enumerate(x.chunk(parts)):
        with sbt.step(n, part, parts):
            pieces.append(run(rows))
    return pieces


def test_parts_have_the_draws_of_one_batch(device):
    calls = CALLS | {"flat": lambda x: torch.multinomial(x[0].flatten(), len(x), True)}
    calls["module"] = sbt.nn.Dropout(0.3)
    [whole] = in_parts(lambda x: draw_all(x, calls), ramp("cpu", 12), 1)
    pieces = in_parts(lambda x: draw_all(x, calls), ramp(device, 12), 4)
    rows = [*ROWS, "flat", "module"]
    joined = {name: torch.cat([each[name] for each in pieces]) for name in rows}
    assert_same_draws(joined, {name: whole[name] for name in rows})
    for name in "scalar", "randperm", "multinomial_flat":
        assert count_distinct(each[name] for each in (whole, *pieces)) == 1


@pytest.mark.parametrize("arguments", [(1.0,), (1, 2, 2), (1, -1, 2), (1, 0, 0), (1, 0, "2")])
def test_a_bad_step_is_refused(arguments):
    with pytest.raises((TypeError, ValueError), match="step: "), sbt.step(*arguments):
        pass


def keep_products():
    return torch.utils.checkpoint.create_selective_checkpoint_contexts([torch.ops.aten.mul.Tensor])


@pytest.mark.parametrize(
    ("reentrant", "options"), [(False, {}), (True, {}), (False, {"context_fn": keep_products})]
)
def test_a_recomputation_has_its_draws_even_after_its_step(reentrant, options, device):
    def block(x):
        return (F.dropout(x).sin() * torch.randn_like(x) + F.dropout1d(x)).sin()

    def gradient(run, parts):
        x = ramp(device).requires_grad_()
        torch.cat(in_parts(lambda x: run(run(x)), x, parts)).sum().backward()
        return x.grad

    found = gradient(lambda x: checkpoint(block, x, use_reentrant=reentrant, **options), 2)
    torch.testing.assert_close(found, gradient(block, 1))


DROPOUTS = [name for name in ROWS if "dropout" in name] + ["rrelu"]


@pytest.mark.parametrize("name", DROPOUTS)
def test_derivatives_of_every_order_and_mode(name, device):
    def function(x):
        torch.manual_seed(0)
        return ROWS[name](x).square() + ROWS[name](x.mT).mT.square()

    x = (ramp(device, 2)[:, :3, :2] + 0.003).double().requires_grad_()
    checks = {"check_batched_grad": True}
    torch.autograd.gradcheck(function, x, check_forward_ad=True, **checks)
    torch.autograd.gradgradcheck(function, x, fast_mode=True, **checks)
    y, pull_back = torch.func.vjp(function, x)
    assert torch.equal(y, function(x))
    torch.testing.assert_close(pull_back(y), torch.autograd.grad(function(x), x, y))


@pytest.mark.parametrize("name", ["randn_like", "bernoulli", "multinomial", *DROPOUTS[:-1]])
def test_vmap_follows_its_randomness(name, device):
    def mapped(randomness, device):
        torch.manual_seed(0)
        return torch.vmap(ROWS[name], randomness=randomness)(ramp(device, 24).view(3, 8, 6, 8))

    with pytest.raises(RuntimeError, match="randomness"):
        mapped("error", device)
    assert count_distinct(mapped("different", device)) == 3
    assert bits_of(mapped("different", device)) == bits_of(mapped("different", "cpu"))
    if name not in ("bernoulli", "multinomial"):  # PyTorch refuses these for a mapped input
        assert count_distinct(mapped("same", device)) == 1


def test_threads_are_served_and_never_share_a_draw(device):
    thread = threading.Thread(target=lambda found: found.append(torch.rand(8)), args=[found := []])
    thread.start(), thread.join(), torch.manual_seed(0)
    assert torch.equal(found[0], torch.rand(8))
    for generator in None, torch.Generator(device):
        with ThreadPoolExecutor(4) as pool:
            options = {"device": device, "generator": generator}
            draws = pool.map(lambda each: torch.rand(4, **each), [options] * 400)
            assert count_distinct(draws) == 400


SCRIPT = """
import sys, torch
torch.manual_seed(1)
AT_IMPORT = torch.rand(1).item()

class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return index, torch.randn(1).item(), AT_IMPORT

if __name__ == "__main__":
    print(sys.argv[2:], AT_IMPORT)
    options = {"num_workers": 1, "multiprocessing_context": sys.argv[1]}
    print(list(torch.utils.data.DataLoader(Noise(), None, shuffle=True, **options)))
    sys.exit(3)
"""


def test_the_launcher_reaches_a_script_and_its_workers(tmp_path):
    def launch(*arguments):
        command = [sys.executable, "-m", "samebits", "run", *arguments, "--help", "x"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert done.returncode == 3, done.stderr
        return done.stdout

    (tmp_path / "train.py").write_text(SCRIPT)
    forked = launch("train.py", "fork")
    torch.manual_seed(1)
    assert forked.startswith(f"['--help', 'x'] {torch.rand(1).item()}\n")
    assert launch("-m", "train", "spawn") == forked


@pytest.mark.parametrize("arguments", [[], ["missing.py"], ["--fast", "train.py"]])
def test_the_launcher_explains_a_bad_command(arguments):
    command = [sys.executable, "-m", "samebits", "run", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "usage: python -m samebits run" in done.stderr
