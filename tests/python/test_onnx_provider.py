"""Our execution provider in whole models: which draws a node gets, and how a session is made."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx_support import (  # noqa: F401
    c_compiler,
    model_of,
    need_cuda_provider,
    onnx,
    ort,
    parsed,
    serve,
)
from support import OPS, ROOT, as_tuple, assert_same_bits, split_example

import samebits as sb
from samebits.onnx import PROVIDER, library_path, make_node, run_options, session

# ruff: noqa: F811

LEVELS = ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL
NOISE = parsed("g() => (float[8] y) {[noise] y = RandomNormal<shape=[8]>()}")


def noise(seed=0, run=0, name="noise", execution=0):
    return sb.normal(sb.key(seed).fold_in(name).fold_in(run).fold_in(execution), 8)


def test_draws_follow_from_the_seed_the_node_and_the_run(serve):
    for seed in 0, 7, -1:
        own = serve(NOISE, seed)
        assert own.get_providers()[0] == PROVIDER
        for run, options in (0, None), (1, None), (2**64 - 1, run_options(2**64 - 1)), (2, None):
            assert_same_bits(own.run(None, {}, options)[0], noise(seed, run))


def test_a_node_s_own_seed_counts(serve):
    model = parsed("""g(float[8] x, bool t) => (float[8] y, float[8] z) {
        y = RandomNormal<shape=[8], seed=1.5>()
        z = Dropout<seed=3>(x, , t)}""")
    x = np.arange(8, dtype="f4")
    y, z = serve(model, 5).run(None, {"x": x, "t": np.array(True)})
    bits = int(np.float32(1.5).view("u4"))
    assert_same_bits(y, sb.normal(sb.key(5).fold_in("y").fold_in(bits).fold_in(0).fold_in(0), 8))
    assert_same_bits(z, sb.dropout(sb.key(5).fold_in("z").fold_in(3).fold_in(0).fold_in(0), x, 0.5))


@pytest.mark.parametrize("level", LEVELS)
def test_the_optimiser_neither_removes_nor_merges_nor_renames(serve, level):
    model = parsed("""g(float[64] x) =>
        (float[64] a, float[64] b, float[64] c, float[64] d, float[8] e)
        <bool yes = {1}, float[1] size = {0.5}, int64[1] shape = {64}> {
        p = Abs(x)
        dropped = Dropout(p, , yes)  a = Relu(dropped)
        first = Bernoulli(p)  b = Relu(first)
        second = Bernoulli(p)  c = Relu(second)
        constant = Expand(size, shape)  third = Bernoulli(constant)  d = Relu(third)
        drawn = RandomNormal<shape=[8]>()  e = Identity(drawn)}""")
    x = np.full(64, 0.5, "f4")
    own = serve(model, graph_optimization_level=level)
    for run in 0, 1:
        names = "dropped", "first", "second", "third"
        keys = [sb.key(0).fold_in(name).fold_in(run).fold_in(0) for name in names]
        coins = [sb.bernoulli(key, p=x, dtype="f4") for key in keys[1:]]
        expected = sb.dropout(keys[0], x, 0.5), *coins, noise(0, run, "drawn")
        assert_same_bits(tuple(own.run(None, {"x": x})), expected)


NESTED = parsed("""g(bool c, int64 n, float[3, 8] x) =>
        (float[8] branch, float[?, 8] one, float[?, 8] two,
         float[3, 8] scanned, float[8] f, float[8] h) {
    branch = If(c) <then_branch = a() => (float[8] y) {y = RandomNormal<shape=[8]>()},
                    else_branch = b() => (float[8] z) {z = RandomNormal<shape=[8]>()}>
    one = Loop(n, c) <body = l(int64 i, bool go) => (bool on, float[8] turn) {
        on = Identity(go)  turn = RandomNormal<shape=[8]>()}>
    two = Loop(n, c) <body = l(int64 i, bool go) => (bool on, float[8] turn) {
        on = Identity(go)  turn = RandomNormal<shape=[8]>()}>
    scanned = Scan(x) <num_scan_inputs = 1, body = s(float[8] row) => (float[8] like) {
        like = RandomNormalLike(row)}>
    f = local.draw()
    h = local.draw()
    }
    <domain: "local", opset_import: ["": 18]>
    draw() => (y) {inner = RandomNormal<shape=[8]>()  y = Neg(inner)}""")


def test_subgraphs_loops_and_functions_share_no_draws(serve):
    feed = {"c": np.array(True), "n": np.array(3), "x": np.zeros((3, 8), "f4")}
    plain, optimised = (serve(NESTED, graph_optimization_level=level) for level in LEVELS)
    runs = [tuple(plain.run(None, feed)) for _ in range(2)]
    assert_same_bits(tuple(optimised.run(None, feed, run_options(1))), runs[1])
    assert_same_bits(tuple(session(NESTED).run(None, feed)), runs[0])
    assert_same_bits(runs[1][0], noise(0, 1, "y"))
    loops = [[noise(sb.key(0, stream), 1, "turn", i) for i in range(3)] for stream in (0, 1)]
    assert_same_bits(np.unique(runs[1][1:3], axis=0), np.unique(loops, axis=0))
    rows = np.vstack([each for run in runs for each in run])
    assert len(np.unique(abs(rows), axis=0)) == len(rows) == 24


def test_bernoulli_is_not_expanded_inside_a_branch_or_a_function(serve):
    """Its function body would give a 1 where p is 0."""
    model = parsed("""g(bool c, float[2] p) => (float[2] y, float[2] z) {
        y = If(c) <then_branch = a() => (float[2] s) {s = Bernoulli(p)},
                   else_branch = b() => (float[2] t) {t = Neg(p)}>
        z = local.toss(p)}
        <domain: "local", opset_import: ["": 18]>
        toss(q) => (r) {r = Bernoulli(q)}""")
    got = serve(model).run(None, {"c": np.array(True), "p": np.float32([0, 1])})
    assert np.array(got).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("mode", ["ORT_SEQUENTIAL", "ORT_PARALLEL"])
def test_concurrent_runs_each_have_one_number(serve, mode):
    model = parsed("""g() => (float[8] y, float[8] z) {
        [noise] y = RandomNormal<shape=[8]>()
        slow = RandomUniform<shape=[50000]>()  sum = ReduceSum(slow)  like = Add(y, sum)
        z = RandomNormalLike(like)}""")
    own = serve(model, execution_mode=getattr(ort.ExecutionMode, mode), inter_op_num_threads=2)
    with ThreadPoolExecutor(8) as pool:
        counted = list(pool.map(lambda _: own.run(None, {}), range(64)))
        chosen = list(pool.map(lambda run: own.run(None, {}, run_options(run)), range(64)))
    expected = np.array([[noise(0, run), noise(0, run, "z")] for run in range(64)])
    assert_same_bits(np.array(chosen), expected)
    assert_same_bits(np.unique(counted, axis=0), np.unique(expected, axis=0))


CHAIN = parsed("""g(float[N] x) => (float[N] y) <bool yes = {1}> {
    a = Abs(x)  b = Dropout(a, , yes)  c = Neg(b)  d = Dropout(c, , yes)  y = Add(d, a)}""")


def test_large_runs_of_many_sizes_share_memory_safely(serve):
    own = serve(CHAIN)

    def run_and_compare(run):
        x = np.full(50_000 + 9_001 * (run % 16), run, "f4")
        b, d = (sb.key(0).fold_in(name).fold_in(run).fold_in(0) for name in "bd")
        [y] = own.run(None, {"x": x}, run_options(run))
        assert_same_bits(y, sb.dropout(d, -sb.dropout(b, x, 0.5), 0.5) + x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_and_compare, range(64)))


def test_tensors_are_copied_only_between_the_cpu_and_a_gpu(serve, tmp_path, request):
    serve(CHAIN, optimized_model_filepath=str(path := tmp_path / "placed.onnx"))
    copies = [node for node in onnx.load(path).graph.node if node.op_type.startswith("Memcpy")]
    assert len(copies) == (4 if request.node.callspec.id == "cuda" else 0)


def test_a_sequence_reaches_the_cuda_provider_only_with_us_on_the_cpu():
    need_cuda_provider()
    model = parsed("""g() => (float[4] y) <int64 first = {0}, int64 size = {4}> {
        noise = RandomNormal<shape=[8]>()
        halves = SplitToSequence(noise, size)  y = SequenceAt(halves, first)}""")
    with pytest.raises(Exception, match="use its device cpu"):
        session(model, providers=["CUDAExecutionProvider"]).run(None, {})
    [y] = session(model, providers=["CUDAExecutionProvider"], device="cpu").run(None, {})
    assert_same_bits(y, noise()[:4])


def test_every_op_of_ours_is_served(serve):
    nodes, feed, outputs, expected = [], {}, {}, []
    for number, op in enumerate(OPS):
        tensors, rest = split_example(op)
        results = as_tuple(sb.ops[op.name](**tensors, **rest))
        dtypes = {f"{number}.output{i}": each.dtype for i, each in enumerate(results)}
        nodes.append(make_node(op.name, {n: f"{number}.{n}" for n in tensors}, dtypes, **rest))
        feed |= {f"{number}.{name}": each for name, each in tensors.items()}
        outputs |= dtypes
        expected += results
    model = model_of(nodes, {name: each.dtype for name, each in feed.items()}, outputs)
    assert_same_bits(tuple(serve(model, alone=True).run(None, feed)), tuple(expected))


def test_sizes_of_our_nodes_may_be_inputs(serve, key):
    nodes = [
        make_node("normal", {"key": "key", "shape": "shape"}, "y"),
        make_node("split", {"key": "key", "n": "n"}, "keys"),
    ]
    feed = {"key": np.asarray(key), "shape": np.array([2, 5]), "n": np.array(3)}
    model = model_of(nodes, {n: each.dtype for n, each in feed.items()}, {"y": "f4", "keys": "u4"})
    got = serve(model, alone=True).run(None, feed)
    assert_same_bits(tuple(got), (sb.normal(key, (2, 5)), key.split(3)))


def test_other_nodes_are_left_to_the_runtime(tmp_path):
    model = parsed("""g(float[2] x, string[2] s, bool t) =>
        (float[2] a, float[2] b, float[2] c, float[2] d)
        <bool no = {0}> {
        [plain] a = Dropout(x)  [off] b = Dropout(x, , no)  [maybe] c = Dropout(x, , t)
        [texts] d = RandomNormalLike<dtype=1>(s)}""")
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    own = session(model, sess_options=options)
    own.run(None, {"x": np.ones(2, "f4"), "s": np.array(["a", "b"]), "t": np.array(False)})
    events = json.loads(Path(own.end_profiling()).read_text())
    ran = {each["name"]: each["args"]["provider"] for each in events if "provider" in each["args"]}
    assert len(ran) == 4
    assert [name for name in ran if ran[name] == PROVIDER] == ["maybe_kernel_time"]


def test_a_session_takes_the_runtime_s_own_arguments(tmp_path):
    onnx.save(NOISE, path := tmp_path / "noise.onnx")
    options = ort.SessionOptions()
    options.register_custom_ops_library(library_path())
    for seed, model in enumerate([path, str(path), path.read_bytes()]):
        own = session(model, seed, sess_options=options, providers=["CPUExecutionProvider"])
        assert_same_bits(own.run(None, {})[0], noise(seed))
    with pytest.raises(ValueError, match="sess_options has other providers"):
        session(NOISE, sess_options=options, providers=["AzureExecutionProvider"])
    assert_same_bits(
        session(NOISE, disabled_optimizers=["ConstantFolding"]).run(None, {})[0], noise()
    )


def test_bad_settings_say_what_to_do():
    with pytest.raises(ValueError, match="seed is 18446744073709551616"):
        session(NOISE, 2**64)
    with pytest.raises(ValueError, match="device is 'gpu'; needs 'cpu'"):
        session(NOISE, device="gpu")
    with pytest.raises(ValueError, match="'cuda:1', but device_id is 0"):
        session(NOISE, device="cuda:1", providers=[("CUDAExecutionProvider", {"device_id": 0})])
    with pytest.raises(Exception, match=r"cuda:63 failed|CUDA is not available|no CUDA backend"):
        session(NOISE, device="cuda:63")
    with pytest.raises(Exception, match=r"samebits\.run is '-1'; needs an integer"):
        session(NOISE).run(None, {}, run_options(-1))
    devices = [each for each in ort.get_ep_devices() if each.ep_name == PROVIDER]
    for own, message in ({}, "disable_specified_optimizers to"), ({"seed": "x"}, "seed is 'x'"):
        options = ort.SessionOptions()
        options.add_provider_for_devices(devices[:1], own)
        with pytest.raises(Exception, match=message):
            ort.InferenceSession(NOISE.SerializeToString(), options, enable_fallback=False)


def test_a_missing_or_old_runtime_says_what_to_do(monkeypatch):
    monkeypatch.setattr(ort, "__version__", "1.23.2")
    with pytest.raises(ImportError, match=r"found 1\.23\.2, but needs ONNX Runtime 1\.24"):
        session(NOISE)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match="pip install"):
        session(NOISE)


def test_the_example_of_a_c_host(tmp_path):
    host, model, libraries = tmp_path / "host", tmp_path / "noise.onnx", f"{sys.prefix}/lib"
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lonnxruntime"]
    subprocess.run([*c_compiler(), ROOT / "examples/onnx_host.c", "-o", host, *link], check=True)
    onnx.save(NOISE, model)
    printed = subprocess.check_output([host, library_path(), model, "42", "cpu"], text=True)
    got = np.loadtxt(printed.splitlines(), np.float32)
    assert_same_bits(got, np.stack([noise(42, run) for run in (0, 1, 0)]))
