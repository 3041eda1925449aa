"""samebits.jax with the classes, or the rows of a reduced loss, on several CPU devices."""

import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from jax_support import jax, jnp, sj
from sharded_calls import DIFFERENTIABLE, KEY, PLAIN, REDUCED, VOCABULARY, arrays_for
from support import assert_same_bits

P = jax.sharding.PartitionSpec


def make_mesh(rows, shards, kind="Auto"):
    devices = np.array(jax.devices("cpu")[::-1][: rows * shards]).reshape(rows, shards)
    return jax.sharding.Mesh(devices, ("a", "b"), (getattr(jax.sharding.AxisType, kind),) * 2)


def results_of(name, arrays):
    """With the gradients, if the call has any."""

    def call(varied):
        return (PLAIN | DIFFERENTIABLE | REDUCED)[name](sj, SimpleNamespace(**arrays | varied))

    if name in PLAIN:
        return call({})
    results, pull = jax.vjp(call, {each: arrays[each] for each in ("x", "y", "weights")})
    return *results, *pull(tuple(jnp.full_like(each, 0.5) for each in results))[0].values()


def run_cut(names, mesh, spec, classes):
    """A constraint may cut unevenly, unlike an argument."""

    def cut(x):
        return jax.lax.with_sharding_constraint(x, jax.NamedSharding(mesh, spec))

    def function(arrays):
        arrays = arrays | {name: cut(arrays[name]) for name in "xy"}
        return [results_of(name, arrays) for name in names]

    arrays = jax.tree.map(jnp.asarray, arrays_for(classes))
    found = jax.jit(function)(jax.device_put(arrays, jax.NamedSharding(mesh, P())))
    for name, results in zip(names, found, strict=True):
        assert_same_bits(results, results_of(name, arrays))


@pytest.mark.parametrize("shards", [1, 2, 3, 4])
def test_classes_that_are_cut_unevenly_keep_their_bits(shards):
    run_cut([*PLAIN, *DIFFERENTIABLE], make_mesh(1, shards), P(None, "b"), VOCABULARY)


def test_rows_and_tiny_shards_of_classes_are_cut_together():
    run_cut([*PLAIN, *DIFFERENTIABLE, *REDUCED], make_mesh(2, 4), P("a", "b"), 141)


def bytes_received(text):
    """By one device, from all collectives of a program. A gather counts its own part too."""
    found = re.findall(r"= (.*) (?:all-[\w-]+|collective-[\w-]+|reduce-scatter)\(", text)
    arrays = re.findall(r"[a-z](\d+)\[([\d,]*)\]", " ".join(found))
    return sum(int(bits) // 8 * math.prod(map(int, re.findall(r"\d+", n))) for bits, n in arrays)


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
@pytest.mark.parametrize("spec", [P(None, "b"), P("b")], ids=["classes", "rows"])
def test_the_logits_are_not_gathered(kind, spec):
    arrays = jax.tree.map(jnp.asarray, arrays_for(VOCABULARY + 1))
    for name in "cross_entropy", "kl_div", "token_logprobs", "categorical":
        expected = results_of(name, arrays)
        with jax.set_mesh(make_mesh(1, 2, kind)):
            placed = {n: jax.device_put(v, spec if n in "xy" else P()) for n, v in arrays.items()}
            compiled = jax.jit(results_of, static_argnums=0).lower(name, placed).compile()
            assert_same_bits(compiled(placed), expected)
        assert 2 * bytes_received(compiled.as_text()) < 0.02 * arrays["x"].nbytes
        assert bytes_received(compiled.as_text()) > 0 or spec == P("b")


def test_uneven_shards_are_not_gathered_either():
    cut, arrays = jax.NamedSharding(make_mesh(1, 4), P(None, "b")), arrays_for(VOCABULARY)

    def step(x):
        x = jax.lax.with_sharding_constraint(x, cut)
        return abs(jax.grad(sj.cross_entropy)(x, arrays["labels"])).max()

    compiled = jax.jit(step).lower(jax.device_put(arrays["x"], cut.update(spec=P()))).compile()
    assert 0 < bytes_received(compiled.as_text()) < 0.01 * arrays["x"].nbytes


def test_the_older_partitioner_runs_the_phases_too():
    before = jax.config.jax_use_shardy_partitioner
    jax.config.update("jax_use_shardy_partitioner", False)
    try:
        run_cut(["cross_entropy", "categorical"], make_mesh(2, 3), P("a", "b"), 1000)
    finally:
        jax.config.update("jax_use_shardy_partitioner", before)


def test_bad_values_fail_all_devices():
    arrays = arrays_for(300)
    x = jax.device_put(arrays["x"], jax.NamedSharding(make_mesh(1, 3), P(None, "b")))
    with pytest.raises(ValueError, match="target is 300"):
        sj.cross_entropy(x, arrays["tokens"] + 1)
    with pytest.raises(ValueError, match="a finite logit in each row"):
        sj.categorical(KEY, x / 0)
    assert np.isfinite(sj.cross_entropy(x, arrays["tokens"]))
