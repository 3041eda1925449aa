"""samebits.jax on one device: keys, jit, vmap, scan, dtypes and misuse."""

import inspect
import pickle

import numpy as np
import pytest
from jax_support import device, jax, jnp, sj  # noqa: F401
from support import OPS, Producer, as_tuple, assert_same_bits, op_id, split_example

import samebits as sb

pytestmark = pytest.mark.usefixtures("device")
LANES = 3
FAILURES = ValueError, jax.errors.JaxRuntimeError


def stacked(lanes):
    return tuple(map(np.stack, zip(*map(as_tuple, lanes), strict=True)))


def lanes_of(name, tensor):
    """Valid values that differ from lane to lane."""
    if name in ("key", "keys"):
        return np.stack([sb.fold_in(tensor, lane) for lane in range(LANES)])
    if tensor.dtype.kind == "f":
        return np.stack([tensor + (tensor.mean() - tensor) * (lane / 8) for lane in range(LANES)])
    return np.stack([tensor] * LANES)


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_vmap_gives_each_lane_the_bits_of_its_own_call(op):
    """Each tensor is mapped alone, and then all together. All run in one compiled program."""
    tensors, rest = split_example(op)
    lanes = {name: lanes_of(name, tensor) for name, tensor in tensors.items()}
    cases = [{name: lanes[name]} for name in lanes] + [lanes] * (len(lanes) > 1)
    mapped = jax.vmap(lambda some: sj.ops[op.name](**tensors | some, **rest))
    with jax.enable_x64(True):
        results = jax.jit(lambda cases: list(map(mapped, cases)))(cases)
    for case, got in zip(cases, results, strict=True):
        calls = [tensors | {name: case[name][lane] for name in case} for lane in range(LANES)]
        expected = [sb.ops[op.name](**call, **rest, check=False) for call in calls]
        assert_same_bits(as_tuple(got), stacked(expected))


def custom_calls(function, *args):
    text = jax.jit(function).lower(*args).as_text()
    return text.count("custom_call @samebits"), "while" in text


def test_nested_vmap_is_one_call_on_any_axis(key):
    keys, std = key.split(2), np.arange(1, 16, dtype=np.float32).reshape(5, 3)

    def draw(key, std):
        return sj.normal(key, (8, 5), std=std, at=np.s_[6:1:-2], origin=jnp.array([1, 0]))

    nested = jax.vmap(jax.vmap(draw, (None, 1)), (0, None))
    expected = [[sb.normal(k, (8, 5), std=s)[7:2:-2] for s in std.T] for k in keys]
    assert_same_bits(nested(keys, std), np.array(expected))
    assert custom_calls(nested, keys, std) == (1, False)


def test_vmap_over_an_origin_and_over_no_lanes(key):
    parts = jax.vmap(lambda origin: sj.uniform(key, 6, at=np.s_[:2], origin=origin))
    assert_same_bits(parts(jnp.array([[0], [2], [4]])).ravel(), sb.uniform(key, 6))
    assert jax.vmap(lambda key: sj.uniform(key, 6))(key.split(0)).shape == (0, 6)


def test_vmap_of_a_loss_for_each_example_is_one_call(key):
    logits, targets = sb.normal(key, (4, 8)), np.array([7, -100, 0, 3], np.int32)

    def loss(module):
        return lambda *row: module.cross_entropy(*row, smoothing=0.1, grad=True)

    assert_same_bits(jax.vmap(loss(sj))(logits, targets), stacked(map(loss(sb), logits, targets)))
    assert custom_calls(jax.vmap(loss(sj)), logits, targets) == (1, False)


def test_calls_that_differ_only_in_a_spelling_are_not_confused(key):
    """What is known of a call is cached."""
    for mean in 0.0, -0.0:
        assert_same_bits(sj.normal(key, 8, mean, 0), sb.normal(key, 8, mean, 0))
    with np.printoptions(legacy="1.21"):
        for p in 0.9, np.float32(0.9):
            assert_same_bits(sj.dropout(key, np.ones(64, "f4"), p), sb.dropout(key, [1] * 64, p))
    shape, spread = [2, 7], jax.grad(lambda std: sj.normal(key, [2, 7], std=std).sum())
    sj.normal(key, shape, std=jnp.asarray(1.0))
    shape[0] = 5
    np.testing.assert_allclose(spread(1.0), sb.normal(key, (2, 7)).sum(), rtol=1e-5)
    sj.binomial(key, 8, 2, 0.5)
    with pytest.raises(TypeError, match=r"n is 2\.0"):
        sj.binomial(key, 8, 2.0, 0.5)
    for x64 in False, True:
        with jax.enable_x64(x64):
            assert sj.normal(key, mean=np.zeros(2)).dtype.itemsize == 4 << x64


def test_scan_carries_a_key(key):
    def step(key, index):
        carried, used = key.split(2)
        return carried, sj.normal(used.fold_in(index).fold_in("noise"), 5)

    last, draws = jax.jit(lambda key: jax.lax.scan(step, key, jnp.arange(4)))(key)
    for index, draw in enumerate(draws):
        key, used = sb.split(key, 2)
        assert_same_bits(draw, sb.normal(sb.fold_in(sb.fold_in(used, index), "noise"), 5))
    assert_same_bits(last.words, key)


def test_jaxs_keys_are_ours():
    expected = sb.normal(sb.key(42), 5)
    for key in jax.random.key(42), jax.random.PRNGKey(42), sj.key(42), np.asarray(sb.key(42)):
        assert_same_bits(jax.jit(lambda key: sj.normal(key, 5))(key), expected)
    keys = jax.random.split(jax.random.key(1), 3)
    ours = [sb.key(int(high) << 32 | int(low)) for high, low in jax.random.key_data(keys)]
    assert_same_bits(sj.bits(keys, (3, 2)), np.stack([sb.bits(key, 2) for key in ours]))


def test_keys_compare_by_value_and_serve_the_plain_functions():
    plain = sb.key(-5, 2**40)
    assert sj.key(-5, 2**40) == plain == jax.jit(lambda key: key)(plain) != sj.key(-5)
    assert {plain: "found"}[sj.key(-5, 2**40)] == "found"
    assert (jax.jit(sj.key)(3, jnp.arange(3)) != sb.key(3, 1)).tolist() == [True, False, True]
    got = sb.normal(sj.key(-5, 2**40), 3)
    assert isinstance(got, np.ndarray)
    assert_same_bits(got, sb.normal(plain, 3))
    x = jnp.ones(9)
    assert_same_bits(sb.dropout(sj.key(3), x, 0.5), sb.dropout(sb.key(3), np.asarray(x), 0.5))


def test_the_plain_functions_never_write_to_a_key(key):
    target = sj.key(7)
    with pytest.raises(TypeError, match=r"fold_in: out: got a Key.*needs a writable tensor"):
        sb.fold_in(key, 3, out=target)
    with pytest.raises(ValueError, match="fold_in: out: got a JAX array, which is immutable"):
        sb.fold_in(key, 3, out=target.words)
    with pytest.raises((ValueError, BufferError), match=r"fold_in: out.*(immutable|read-only)"):
        sb.fold_in(key, 3, out=Producer(jax.device_put(target.words, jax.devices("cpu")[0])))
    assert target == sb.key(7)


def test_without_x64_jax_keeps_32_bits_of_a_seed():
    for x64, seed in (False, 2**32 - 1), (True, -1):
        with jax.enable_x64(x64):
            assert_same_bits(sj.bits(jax.random.key(-1), 4), sb.bits(sb.key(seed), 4))


def test_a_batch_of_keys():
    seeds = np.array([[5, -1, 2**40 + 1]])
    keys = sj.key(seeds, 9)
    assert keys.shape == (1, 3) and len(keys[0]) == 3
    assert_same_bits(keys[0].words, np.array([sb.key(int(seed), 9) for seed in seeds[0]]))
    assert_same_bits(keys[..., 1].words[0], jax.jit(lambda seed: sj.key(seed, 9))(-1).words)
    assert_same_bits(pickle.loads(pickle.dumps(keys)).words, keys.words)
    with pytest.raises(IndexError):
        keys[0, 0, 0]


@pytest.mark.parametrize("x64", [False, True])
def test_scalars_and_lists_lose_nothing(key, x64):
    """Each of these changes once it is rounded to 32 bits."""
    near_one = 1 - 2.0**-30
    x = np.ones(4, np.float32)
    calls = [
        lambda m: m.dropout(key, x, near_one),
        lambda m: m.dropout(key, x, [0.1, near_one, 0.3, 0.7]),
        lambda m: m.dropout(key, x, np.array([0.1, near_one, 0.3, 0.7])),
        lambda m: m.randint(key, 9, 2**32 - 7, 2**32, dtype="uint32"),
        lambda m: m.fold_in(np.asarray(key), 2**64 - 2**40),
        lambda m: m.fold_in(np.asarray(key), np.array([2**40, -(2**50)])),
        lambda m: m.normal(key, 9, 0.0, 0.0),
        lambda m: m.normal(key, 9, -0.0, 0.0),
    ]
    with jax.enable_x64(x64):
        together = jax.jit(lambda: [call(sj) for call in calls])()
        for call, compiled in zip(calls, together, strict=True):
            assert_same_bits(call(sj), call(sb))
            assert_same_bits(compiled, call(sb))


def test_dtypes_follow_x64(key):
    assert_same_bits(sj.randint(key, 9, high=99), sb.randint(key, 9, high=99).astype(np.int32))
    assert sj.normal(key, mean=np.zeros(3)).dtype == np.float32
    assert_same_bits(sj.normal(key, 9, dtype=jnp.bfloat16), sb.normal(key, 9, dtype="bfloat16"))
    with pytest.raises(TypeError, match=r"normal: dtype is float64; needs .* jax_enable_x64"):
        sj.normal(key, 9, dtype="float64")
    with pytest.raises(ValueError, match=r"randint: .*high is 1099511627776"):
        sj.randint(key, 9, high=2**40)
    with jax.enable_x64(True):
        for call in {"high": 2**40}, {"low": 2**63, "high": 2**64 - 1, "dtype": "uint64"}:
            assert_same_bits(sj.randint(key, 9, **call), sb.randint(key, 9, **call))
        assert_same_bits(sj.normal(key, mean=jnp.zeros(3)), sb.normal(key, mean=np.zeros(3)))
        assert sj.dropout(key, jnp.full(3, 0.1), 0.5).dtype == np.float64  # though weakly typed
        traced_scalar = jax.jit(lambda std: sj.normal(key, 9, std=std))(0.1)
        assert_same_bits(traced_scalar, sb.normal(key, 9, std=0.1))


def test_copies_and_indices_have_32_bits_without_x64(key):
    items = np.array([7, 2**40, -3])
    with pytest.raises(ValueError, match="shuffle: x holds 1099511627776; needs 32 bits"):
        jax.jit(lambda key: sj.shuffle(key, items))(key)
    with pytest.raises(ValueError, match="poisson: "):
        sj.poisson(key, 3, jnp.array([1, 1e10, 1]), check=True)
    assert sorted(sj.shuffle(key, items, check=False).tolist()) == [-3, -1, 7]
    for op, args in (
        ("shuffle", [items / 3]),
        ("categorical", [np.zeros((9, 5))]),
        ("choice", [9, 5]),
    ):
        got, wide = sj.ops[op](key, *args), sb.ops[op](key, *args)
        assert_same_bits(got, wide.astype(wide.dtype.name.replace("64", "32")))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_an_axis_keeps_its_meaning_under_vmap(key, axis):
    keys, x = key.split(6).reshape(3, 2, 4), sb.normal(key, (3, 2, 4, 5))
    got = jax.vmap(lambda keys, x: sj.shuffle(keys, x, axis))(keys, x)
    assert_same_bits(got, sb.shuffle(keys, x, axis))

    def loss(module):
        return lambda x: module.cosine_loss(x, x[0, 0], reduction="none", axis=axis, grad=True)

    assert_same_bits(jax.vmap(loss(sj))(x), stacked(map(loss(sb), x)))


def test_only_a_call_outside_jit_can_wait_for_its_size():
    graph = np.array([0, 3, 5], np.int32), np.arange(5, dtype=np.int32), np.array([1, 0], np.int32)
    assert_same_bits(sj.labor_sample(*graph, 2, 7), sb.labor_sample(*graph, 2, 7))
    with pytest.raises(TypeError, match="labor_sample: capacity is missing"):
        jax.jit(lambda graph: sj.labor_sample(*graph, 2, 7))(graph)


def test_subnormals_survive_xlas_float_mode(key):
    expected = sb.normal(key, 64, std=1e-40)
    assert expected.view(np.uint32).all()
    assert_same_bits(sj.normal(key, 64, std=1e-40), expected)


def test_a_workspace_lasts_as_long_as_its_kernel(key):
    logits, targets = sb.normal(key, (6, 4096, 16)), sb.uniform(key, (6, 4096))

    def loss(module):
        return lambda batch: module.hl_gauss_loss(*batch, low=0, high=1)

    compiled = jax.jit(lambda *batches: jax.lax.map(loss(sj), batches))
    expected = np.array(list(map(loss(sb), zip(logits, targets, strict=True))))
    for _ in range(3):
        assert_same_bits(compiled(logits, targets), expected)


def test_a_replayed_program_follows_its_key(key, device):  # noqa: F811
    """On a GPU, XLA makes a CUDA graph of this."""
    options = {"xla_gpu_graph_min_graph_size": 1} if device.platform == "gpu" else {}

    def draw(module):
        return lambda key: [module.gamma(module.fold_in(key, i), 999, 0.5) for i in range(4)]

    compiled = jax.jit(draw(sj), compiler_options=options)
    for each in key.split(4):
        assert_same_bits(tuple(compiled(each)), tuple(draw(sb)(each)))


def test_bad_values_are_nan_or_counted_or_raised(key):
    std = jnp.array([1, -1, 1, -2.0])
    assert np.isnan(sj.normal(key, std=std, check=False)).tolist() == [False, True, False, True]
    status = jax.new_ref(jnp.zeros(2, jnp.int32))
    count = jax.jit(lambda std: sj.normal(key, std=std, status=status))
    for each in abs(std), std, std[::-1], abs(std):
        count(each)
    assert status[...].tolist() == [4, 0]

    def checked(std):
        return sj.normal(key, std=std, check=True)

    message = "normal: 2 bad elements, the first at index 1: std is -1.0"
    with pytest.raises(ValueError, match=message):
        checked(std)
    assert jax.jit(jax.grad(lambda std: checked(std).sum()))(abs(std)).shape == (4,)
    with pytest.raises(FAILURES, match=message):  # though nothing uses the result
        jax.jit(lambda std: (checked(std), std + 1)[1])(std).block_until_ready()


BAD_CALLS = {
    "normal: .*std": lambda k, x: sj.normal(k, std=x).sum(),
    "cross_entropy: .*target": lambda k, x: sj.cross_entropy(x, jnp.where(x.min() < 0, 255, 0)),
    "choice: .*weights": lambda k, x: sj.choice(k, 2, x, weights=jax.lax.stop_gradient(x)).sum(),
}
TRANSFORMS = {
    "eager": lambda f: f,
    "grad": jax.grad,
    "vmap": lambda f: lambda x: jax.vmap(f)(jnp.stack([abs(x), x])),
    "jit": jax.jit,
    "jit-grad": lambda f: jax.jit(jax.grad(f)),
    "scan": lambda f: lambda x: jax.lax.map(f, jnp.stack([abs(x), x])),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_values_raise_by_default(key, message, transform, device):  # noqa: F811
    function = TRANSFORMS[transform](lambda x: BAD_CALLS[message](key, x))
    function(jnp.array([1.0, 2, 3]))
    is_eager = device.platform == "cpu" and transform in ("eager", "grad", "vmap")
    with pytest.raises(ValueError if is_eager else FAILURES, match=message):
        result = function(jnp.array([1.0, -2, 3]))
        assert not is_eager
        result.block_until_ready()
        assert device.platform != "cpu"
        sb.synchronize()


def test_a_prediction_that_is_not_finite_raises_only_on_request():
    logits = jnp.array([[0, jnp.inf], [0, jnp.nan]])
    loss, gradient = jax.value_and_grad(sj.cross_entropy)(logits, jnp.array([0, 1]))
    assert np.isnan(loss) and np.isnan(gradient).all()
    sb.synchronize()
    with pytest.raises(ValueError, match="cross_entropy: 2 bad rows"):
        sj.cross_entropy(logits, jnp.array([0, 1]), check=True)


def test_an_exported_program_runs_and_has_its_gradient(key):
    x = sb.normal(key, (3, 4))

    def loss(module):
        return lambda x, key: module.cross_entropy(module.dropout(key, x, 0.5), [0, 3, 1])

    exported = jax.export.export(jax.jit(loss(sj)), platforms=["cpu", "cuda"])(x, np.asarray(key))
    assert_same_bits(exported.call(x, np.asarray(key)), loss(sb)(x, key))
    assert_same_bits(jax.grad(exported.call)(x, np.asarray(key)), jax.grad(loss(sj))(x, key))
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 4"), x.dtype)
    with pytest.raises(TypeError, match="dropout: got an array of symbolic shape"):
        jax.export.export(jax.jit(loss(sj)))(rows, np.asarray(key))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda k: sj.normal(k, 3, std=-1), ValueError, "normal: std is -1; needs a finite"),
        (lambda k: sj.uniform(k, 3, 2, 1), ValueError, "uniform: low is 2, high is 1"),
        (lambda k: sj.normal(k.words[:3], 3), ValueError, r"key has shape \[3\]; needs"),
        (lambda k: sj.normal(k.words * 1.0, 3), TypeError, "key is float32; needs uint32"),
        (lambda k: sj.normal(42, 3), TypeError, "key has type int"),
        (lambda k: sj.normal(jax.random.key(0, impl="rbg")), TypeError, "key of two words"),
        (lambda k: sj.normal(k, 3, jnp.zeros(4)), ValueError, r"mean has shape \[4\]"),
        (lambda k: sj.normal(k, 3, jnp.zeros(3, complex)), TypeError, "mean: got dtype complex"),
        (lambda k: sj.normal(k, 3, out=jnp.zeros(3)), TypeError, "immutable"),
        (lambda k: sj.normal(k, 3, status=jnp.zeros(2)), TypeError, "needs a jax.new_ref"),
        (lambda k: sj.normal(k, 3, sigma=1), TypeError, "unexpected keyword argument 'sigma'"),
        (lambda k: sj.normal(k, 3, version=9), ValueError, "version is 9"),
        (lambda k: sj.normal(k, 3, out_sharding="x"), TypeError, "needs a NamedSharding"),
        (lambda k: sj.normal(k, k.words[0]), jax.errors.ConcretizationTypeError, "shape"),
        (lambda k: sj.normal(k, (k.words[0],)), TypeError, "normal: shape"),
        (lambda k: sj.split(k, k.words[0]), jax.errors.ConcretizationTypeError, "split: n"),
    ],
)
def test_misuse_raises_while_tracing(key, call, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, key)


def test_functions_look_like_the_plain_ones():
    assert set(sj.ops) == set(sb.ops) <= set(dir(sj))
    parameters = inspect.signature(sj.normal).parameters
    plain = [name for name in inspect.signature(sb.normal).parameters if name != "out"]
    assert list(parameters) == [*plain, "out_sharding"]
    assert parameters["check"].default is None
    assert pickle.loads(pickle.dumps(sj.normal)) is sj.normal


def test_without_jax_only_its_module_is_missing(run_python):
    program = """
import sys; sys.modules["jax"] = None
import samebits
try:
    import samebits.jax
except ModuleNotFoundError as error:
    print(error)
"""
    assert run_python(program).startswith("samebits.jax needs JAX")
