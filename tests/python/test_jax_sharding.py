"""samebits.jax on 8 CPU devices: the bits of one device, with each computing only its part."""

import re

import numpy as np
import pytest
from jax_support import jax, jnp, sj
from support import OPS, ROWS, as_tuple, assert_same_bits, example, op_id, split_example

import samebits as sb
from samebits._descriptors import Role
from samebits._tracing import trace

P, NamedSharding = jax.sharding.PartitionSpec, jax.sharding.NamedSharding
SHAPE = (8, 24)


def make_mesh(sizes=(2, 4), kind="Auto"):
    devices = np.array(jax.devices("cpu")[::-1][: np.prod(sizes)]).reshape(sizes)
    return jax.sharding.Mesh(devices, ("a", "b"), (getattr(jax.sharding.AxisType, kind),) * 2)


def run_compiled(function, *args, **options):
    """The results, the first shape that each of our calls makes, and the collectives."""
    compiled = jax.jit(function, **options).lower(*args).compile()
    text = compiled.as_text()
    shapes = re.findall(r'= \(?\w+\[([\d,]*)\].*custom_call_target="samebits', text)
    collectives = re.findall(r" (all-\w+(?:-all)?|collective-\w+)(?:-start)?\(", text)
    return (
        compiled(*args),
        [tuple(map(int, re.findall(r"\d+", each))) for each in shapes],
        collectives,
    )


def has_rows(op):
    return trace(op, example(op)).batch[:1] == (ROWS,)


@pytest.mark.parametrize("op", list(filter(has_rows, OPS)), ids=op_id)
def test_each_device_computes_its_own_rows(op):
    tensors, rest = split_example(op)
    rest |= {param.name: "none" for param in op.params if param.role == Role.REDUCTION}
    rows = NamedSharding(make_mesh((ROWS, 1)), P("a"))
    placed = {
        name: jax.device_put(each, rows) if each.shape[:1] == (ROWS,) else each
        for name, each in tensors.items()
    }
    with jax.enable_x64(True):
        got, [part], collectives = run_compiled(
            lambda tensors: sj.ops[op.name](**tensors, **rest), placed, out_shardings=rows
        )
    assert_same_bits(as_tuple(got), as_tuple(sb.ops[op.name](**tensors, **rest)))
    assert (part[0], collectives) == (1, [])


@pytest.mark.parametrize(
    ("sizes", "spec", "part"),
    [
        ((2, 4), P("a", "b"), (4, 6)),
        ((2, 4), P("b", "a"), (2, 12)),
        ((2, 4), P(None, ("b", "a")), (8, 3)),
        ((2, 4), P("a"), (4, 24)),
        ((2, 3), P("a", "b"), (4, 8)),
        ((3, 2), P(None, ("b", "a")), (8, 4)),
    ],
)
def test_a_sharded_output_is_drawn_in_parts(key, sizes, spec, part):
    std = np.arange(1, 25, dtype=np.float32)
    sharding = NamedSharding(make_mesh(sizes), spec)
    got, *program = run_compiled(
        lambda key, std: sj.normal(key, SHAPE, std=std),
        np.asarray(key),
        std,
        out_shardings=sharding,
    )
    assert_same_bits(got, sb.normal(key, SHAPE, std=std))
    assert program == [[part], []]


def test_a_part_of_a_huge_tensor_is_cut_again(key):
    call = {"shape": (2**23, 2**24), "at": np.s_[: -(2**23) : -(2**20), :: 2**20]}
    origin = np.array([-5, 7], np.int32)
    sharding = NamedSharding(make_mesh(), P("a", "b"))
    got, *program = run_compiled(
        lambda origin: sj.uniform(key, **call, origin=origin), origin, out_shardings=sharding
    )
    assert_same_bits(got, sb.uniform(key, **call, origin=origin))
    assert program == [[(4, 4)], []]
    long = {"shape": 2**40, "at": np.s_[:: 2**36]}
    got = sj.uniform(key, **long, out_sharding=NamedSharding(make_mesh(), P(("a", "b"))))
    assert_same_bits(got, sb.uniform(key, **long))


def test_axes_that_cannot_be_cut_stay_whole(key):
    sharding = NamedSharding(make_mesh(), P("a", "b"))
    got, parts, _ = run_compiled(lambda: sj.dirichlet(key, SHAPE, 0.5), out_shardings=sharding)
    assert_same_bits(got, sb.dirichlet(key, SHAPE, 0.5))
    assert parts == [(4, 24)]
    got, parts, _ = run_compiled(
        lambda: jax.lax.with_sharding_constraint(sj.normal(key, (8, 15)), sharding)
    )
    assert_same_bits(got, sb.normal(key, (8, 15)))
    assert parts == [(4, 15)]


def test_rows_may_lie_along_the_first_axis(key):
    x, call = sb.normal(key, SHAPE), {"reduction": "none", "axis": 0, "grad": True}
    placed = jax.device_put(x, NamedSharding(make_mesh(), P(None, "b")))
    got, *program = run_compiled(lambda x: sj.cosine_loss(x, 2 * x, **call), placed)
    assert_same_bits(got, sb.cosine_loss(x, 2 * x, **call))
    assert program == [[(6,)], []]


@pytest.mark.parametrize(("size", "part"), [((5,), (4, 5)), ((8, 5), (8, 5))])
def test_sizes_may_name_the_batch(key, size, part):
    keys, x, rows = key.split(8), sb.normal(key, SHAPE), NamedSharding(make_mesh(), P("a"))
    got, parts, _ = run_compiled(lambda: sj.random_crop(keys, x, size), out_shardings=rows)
    assert_same_bits(got, sb.random_crop(keys, x, size))
    assert parts == [part]


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_dropout_and_its_gradient_follow_their_input(key, kind):
    x = sb.normal(key, SHAPE)
    with jax.set_mesh(make_mesh(kind=kind)):
        placed = jax.device_put(x, P("a", "b"))
        assert sj.dropout(key, placed, 0.3).sharding == placed.sharding
        got, parts, collectives = run_compiled(
            lambda x: jax.vjp(lambda x: sj.dropout(key, x, 0.3), x)[1](x)[0], placed
        )
    assert_same_bits(got, sb.dropout(key, x, 0.3))
    assert (parts, collectives) == ([(4, 6)], [])


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_vmap_over_sharded_keys_with_out_sharding(key, kind):
    with jax.set_mesh(make_mesh(kind=kind)):
        keys = jax.device_put(key.split(8), P("b"))
        draw = jax.vmap(lambda key: sj.normal(key, 24, out_sharding=P("a")))
        got, *program = run_compiled(draw, keys)
    assert_same_bits(got, sb.normal(key.split(8), SHAPE))
    assert program == [[(2, 12)], []] and got.sharding.spec == P("b", "a")


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_a_reduced_loss_keeps_the_bits_of_one_device(key, kind):
    logits, targets = sb.normal(key, SHAPE), sb.uniform(key, 8)
    bins = {"weights": 3, "low": 0, "high": 1}
    loss = jax.value_and_grad(lambda *rows: sj.hl_gauss_loss(*rows, **bins))
    with jax.set_mesh(make_mesh(kind=kind)):
        placed = jax.device_put((logits, targets), P("b"))
        whole, (by_row, _) = jax.jit(loss)(*placed), jax.jit(jax.vmap(loss))(*placed)
    assert_same_bits(whole, sb.hl_gauss_loss(logits, targets, **bins, grad=True))
    assert_same_bits(np.asarray(by_row)[5], sb.hl_gauss_loss(logits[5], targets[5], **bins))


@pytest.mark.parametrize(
    "call",
    [
        lambda key, cut, whole: sj.normal(key, None, cut, whole),
        lambda key, cut, whole: sj.shuffle(key, cut) * whole,
        lambda key, cut, whole: sj.squared_loss(cut, whole[0], whole),
    ],
)
def test_each_gradient_has_the_explicit_sharding_of_its_argument(key, call):
    arguments = sb.normal(key, SHAPE), sb.uniform(key, SHAPE, 1, 2)
    gradients = jax.jit(jax.grad(lambda both: call(key, *both).sum()))
    with jax.set_mesh(make_mesh(kind="Explicit")):
        placed = jax.device_put(arguments, (P("a", "b"), P()))
        got = gradients(placed)
    for found, expected, argument in zip(got, gradients(arguments), placed, strict=True):
        assert found.sharding.is_equivalent_to(argument.sharding, 2)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)


def test_arguments_on_two_devices_are_refused(key):
    mean, std = (jax.device_put(jnp.ones(3), each) for each in jax.devices("cpu")[:2])
    with pytest.raises(ValueError, match="incompatible devices"):
        sj.normal(key, 3, mean, std)


def test_shard_map_with_an_origin(key):
    mesh, std = make_mesh(), jnp.float32(2)

    @jax.shard_map(mesh=mesh, in_specs=(P("a"), P()), out_specs=P("a"))
    def noisy(mean, std):
        origin = jnp.array([4 * jax.lax.axis_index("a"), 0])
        return sj.normal(key, SHAPE, mean, std, at=np.s_[:4], origin=origin)

    x = sb.uniform(key, SHAPE)
    gradient = jax.jit(jax.grad(lambda std: noisy(x, std).sum()))(std)
    np.testing.assert_allclose(gradient, sb.normal(key, SHAPE).sum(), rtol=1e-5)
    # JAX has no one mesh to offer for the second call, which is still cut.
    got, *program = run_compiled(
        lambda x: sj.dropout(key, noisy(x, std), 0.5),
        jax.device_put(x, NamedSharding(mesh, P("a"))),
    )
    assert_same_bits(got, sb.dropout(key, sb.normal(key, SHAPE, x, 2), 0.5))
    assert program == [[(4, 24)] * 2, []]


def test_an_explicit_mesh_has_forward_mode_and_second_derivatives(key):
    x, labels = sb.normal(key, SHAPE), np.arange(8, dtype=np.int32)

    def loss(x, labels):
        return sj.cross_entropy(x, labels, reduction="none")

    @jax.jit
    def both(x, labels):
        gradient = jax.grad(lambda x: loss(x, labels).sum())
        return [jax.jvp(each, (x,), (x,))[1] for each in (lambda x: loss(x, labels), gradient)]

    with jax.set_mesh(make_mesh(kind="Explicit")):
        got = both(*jax.device_put((x, labels), P("b")))
    for found, expected in zip(got, both(x, labels), strict=True):
        assert found.sharding.spec[0] == "b"
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_a_bad_label_on_one_device_fails_all_before_their_collective(key, reduction):
    rows, labels = NamedSharding(make_mesh(), P(("a", "b"))), np.arange(8, dtype=np.int32)
    x = jax.device_put(sb.normal(key, SHAPE), rows)
    total = jax.jit(lambda x, labels: sj.cross_entropy(x, labels, reduction=reduction).sum())
    good, bad = (jax.device_put(each, rows) for each in (labels, np.where(labels == 5, 99, labels)))
    for _ in range(2):
        with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match=r"cross_entropy: .* 99"):
            total(x, bad).block_until_ready()
        assert np.isfinite(total(x, good))
    with pytest.raises(ValueError, match=r"cross_entropy: .* 99"):
        sj.cross_entropy(x, bad, reduction=reduction)


def test_devices_that_have_run_ahead_are_not_left_waiting(run_python):
    """Large calls run side by side. Each draw has a check and a collective of its own."""
    program = """
import jax, numpy as np, samebits.jax as sj
std = np.ones((512, 512), np.float32)
std[3, 3] = -1
std = jax.device_put(std, jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "a"), jax.P("a")))
def draw(std, i):
    x = sj.normal(sj.key(i), std=std if i == 2 else abs(std))
    return (x - x.mean()).max()
draws = jax.jit(lambda std: [draw(std, i) for i in range(6)])
for _ in range(5):
    try:
        jax.block_until_ready(draws(std))
    except (ValueError, jax.errors.JaxRuntimeError) as error:
        print(error)
"""
    printed = run_python(program, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="4")
    assert printed.count("std is -1") == 5


def test_inside_shard_map_a_bad_value_fails_the_next_run(key):
    @jax.jit
    @jax.shard_map(mesh=make_mesh(), in_specs=P(("a", "b")), out_specs=P())
    def total(std):
        return jax.lax.psum(sj.normal(key, std=std).sum(), ("a", "b"))

    good = np.arange(8, dtype=np.float32)
    for report in lambda: total(good).block_until_ready(), sb.synchronize:
        assert np.isnan(total(good - 1))
        with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match=r"normal: .*std is -1"):
            report()
        assert np.isfinite(total(good))


def test_a_call_that_stays_for_its_check_may_be_anywhere(key):
    mesh, std = make_mesh(), np.ones(SHAPE, np.float32)
    gradient = jax.grad(lambda std: sj.normal(key, std=std).sum())
    checked = jax.jit(lambda std: sj.normal(key, std=std, check=True))
    placed = jax.device_put(std, NamedSharding(mesh, P("a")))
    partly = jax.shard_map(gradient, mesh=mesh, in_specs=P("a"), out_specs=P("a"), axis_names={"a"})
    assert_same_bits((jax.jit(gradient)(placed), checked(placed)), (sb.normal(key, SHAPE),) * 2)
    assert_same_bits(np.asarray(jax.jit(partly)(placed))[4:], sb.normal(key, (4, 24)))


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_the_plain_functions_work_under_a_mesh(key, kind):
    x = sb.normal(key, SHAPE)
    alone = jnp.asarray(x)
    with jax.set_mesh(make_mesh((2, 1), kind)):
        for array in alone, jnp.asarray(x) + 0, jax.device_put(x, P("a")):
            got = sb.dropout(sj.key(3), array, [0.5])
            assert_same_bits(got + jnp.zeros(SHAPE), sb.dropout(sb.key(3), x, 0.5) + 0)


SHARDED_DROPOUT = """
import sys, jax, numpy as np, samebits as sb, samebits.jax as sj
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("cache_hits")))
x, key = np.ones((8, 6), np.float32), sb.key(1)
rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "a"), jax.P("a"))
placed, dropout = jax.device_put(x, rows), jax.jit(lambda x: sj.dropout(key, x, 0.5))
exported = [jax.export.export(dropout)(placed).call] * jax.config.jax_use_shardy_partitioner
for function in dropout, *exported:
    got = function(placed)
    assert (np.asarray(got) == sb.dropout(key, x, 0.5)).all()
    assert got.sharding.is_equivalent_to(rows, 2)
print(sum(hits))
"""


@pytest.mark.parametrize("shardy", ["0", "1"])
def test_either_partitioner_serves_export_and_the_persistent_cache(run_python, tmp_path, shardy):
    environment = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
        "JAX_USE_SHARDY_PARTITIONER": shardy,
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    assert run_python(SHARDED_DROPOUT, **environment) == "0"
    if shardy == "1":
        programs = len(list(tmp_path.iterdir()))
        assert run_python(SHARDED_DROPOUT, **environment) == str(programs)
