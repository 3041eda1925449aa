"""Every op gives the same bits through C, NumPy, PyTorch, JAX and ONNX Runtime."""

from pathlib import Path

import c_host
import numpy as np
import pytest
from jax_support import device, jax, sj  # noqa: F401
from onnx_support import run_node
from support import BUILD, OPS, as_tuple, assert_same_bits, op_id, split_example, torch_on

import samebits as sb
from samebits._places import place_of
from samebits._registry import find_op
from samebits._tracing import bind, trace


def through_c(op, call):
    specs = trace(*bind(op.name, (), call)).results
    outputs = {name: np.full(each.shape, 77, each.dtype) for name, each in specs.items()}
    args = [call.get(param.name) for param in op.params]
    keys = call.get("key", call.get("keys"))
    c_host.run(op.name, op.version, keys, args, [outputs.get(each.name) for each in op.outputs])
    return tuple(outputs.values())


def through_torch(op, tensors, rest, place):
    torch, sbt = torch_on(place), pytest.importorskip("samebits.torch")
    tensors = {name: torch.tensor(each, device=place) for name, each in tensors.items()}
    with torch.device(place):  # a mode, so the call goes through the registered custom op
        return sbt.ops[op.name](**tensors, **rest)


def through_jax(op, tensors, rest):
    with jax.enable_x64(True):
        return jax.jit(lambda tensors: sj.ops[op.name](**tensors, **rest))(tensors)


def through_onnx_runtime(op, tensors, rest, dtypes):
    inputs = {"key" if name == "keys" else name: each for name, each in tensors.items()}
    return run_node(op.name, inputs, dtypes, **rest)


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_all_hosts_draw_the_same_bits(op, device):  # noqa: F811
    """PyTorch and JAX work on the device, and the others on the CPU."""
    tensors, rest = split_example(op)
    expected = through_c(op, tensors | rest)
    for got in (
        sb.ops[op.name](**tensors, **rest),
        through_torch(op, tensors, rest, "cpu" if device.platform == "cpu" else "cuda"),
        through_jax(op, tensors, rest),
        through_onnx_runtime(op, tensors, rest, [each.dtype for each in expected]),
    ):
        assert_same_bits(as_tuple(got), expected)


def in_each_host(name, tensors, **rest):
    """Calls that each make one float32 result."""
    op, torch, sbt = find_op(name), torch_on("cpu"), pytest.importorskip("samebits.torch")
    return [
        lambda: sb.ops[name](**tensors, **rest),
        lambda: sbt.ops[name](**{n: torch.tensor(each) for n, each in tensors.items()}, **rest),
        lambda: through_torch(op, tensors, rest, "cpu"),
        lambda: through_jax(op, tensors, rest),
        lambda: through_onnx_runtime(op, tensors, rest, ["float32"]),
    ]


def test_no_host_takes_a_bool_for_a_reduction():
    tensors = {"pred": np.float32([1, 3]), "target": np.float32([0, 0])}
    for call in in_each_host("squared_loss", tensors, reduction=True):
        with pytest.raises(TypeError, match="reduction has type bool"):
            call()


def test_a_subnormal_numpy_scalar_keeps_its_value_where_the_host_flushes():
    torch, tensors, tiny = torch_on("cpu"), {"key": np.asarray(sb.key(0))}, np.float32(1e-40)
    expected = sb.normal(**tensors, shape=(4,), std=float(tiny))
    assert expected.view(np.int32).all()
    torch.set_flush_denormal(True)
    try:
        results = [call() for call in in_each_host("normal", tensors, shape=(4,), std=tiny)]
    finally:
        torch.set_flush_denormal(False)
    for got in results:
        assert_same_bits(as_tuple(got), (expected,))


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
@pytest.mark.parametrize("value", [np.float32(1e-40), np.float64(-1e-310), np.uint64(2**64 - 1)])
def test_a_scalar_reaches_a_device_whole_where_the_host_flushes(value, platform):
    torch, array = torch_on(platform), np.array(value)
    place = place_of(torch.empty(1, device=platform))
    torch.set_flush_denormal(True)
    try:
        uploaded = place.upload(array)
    finally:
        torch.set_flush_denormal(False)
    assert_same_bits((uploaded,), (array,))


def test_both_versions_of_a_late_plugins_op_reach_every_host(run_python):
    """jitter's second version takes from x what its first adds."""
    plugin = BUILD / "tests/fixtures/ops.so"
    if not plugin.exists():
        pytest.skip("make check-programs has not built the plugin")
    torch_on("cpu")
    program = """
import sys; sys.path.append(sys.argv[2])
import jax, numpy as np, torch, samebits as sb, samebits.jax as sj, samebits.torch as sbt
from onnx_support import run_node
from support import assert_same_bits
key, x = np.asarray(sb.key(1)), np.zeros((3, 5), np.float32)
run_node("normal", {"key": key}, ["float32"])
sb.load_plugin(sys.argv[1])
added = sb.jitter(key, x)
assert added.min() > 0
for which, expected in ({}, added), ({"version": 1}, added), ({"version": 2}, -added):
    assert_same_bits(sb.jitter(key, x, **which), expected)
    assert_same_bits(sbt.jitter(sb.key(1), torch.tensor(x), **which), expected)
    with torch.device("cpu"):
        assert_same_bits(sbt.jitter(sb.key(1), torch.tensor(x), **which), expected)
    assert_same_bits(jax.vmap(lambda row: sj.jitter(key, row, **which))(x)[2], expected[0])
    assert_same_bits(*run_node("jitter", {"key": key, "x": x}, ["float32"], **which), expected)
"""
    run_python(program, plugin, Path(__file__).parent, JAX_PLATFORMS="cpu")
