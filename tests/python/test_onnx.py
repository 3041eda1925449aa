"""The custom-op library for ONNX Runtime, and PyTorch's export to it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx_support import model_of, onnx, run_node, session_of
from support import OPS, as_tuple, assert_same_bits, split_example

import samebits as sb
from samebits.onnx import library_path, make_node

SAVED = Path(__file__).parents[1] / "abi/0.1.0/saved.onnx"
SAVED_INPUTS = {
    "key": np.array([42, 0, 0, 0], np.uint32),
    "x": np.arange(-6, 6, dtype=np.float32).reshape(3, 4),
}


def test_a_model_saved_by_the_first_release_keeps_its_bits():
    """Never write this file again: it stands for the models that users have saved."""
    key, x = SAVED_INPUTS.values()
    noise = sb.normal(sb.fold_in(key, "noise"), (3, 4), 0.1, 0.02, dtype="float64")
    expected = (
        noise,
        sb.dropout(key, x, 0.3, scale=False),
        sb.randint(key, (9, 9), 2**63, 2**64 - 1, at=np.s_[7:1:-2, 3:5], dtype="uint64"),
        sb.split(key, 3),
        sb.gamma(key, (3, 4), 0.5, 2),
        *sb.hl_gauss_loss(x, 0.25, low=0, high=1, sigma_ratio=2, reduction="sum", grad=True),
    )
    got = tuple(session_of(SAVED).run(None, SAVED_INPUTS))
    assert_same_bits(got, expected)
    digest = hashlib.sha256(b"".join(each.tobytes() for each in got[:5])).hexdigest()
    assert digest[:16] == "ba76cfab01017b6e"


def test_the_library_serves_a_host_that_knows_nothing_else_of_ours(run_python):
    program = """
import sys, numpy as np, onnxruntime as ort
inputs = {"key": np.uint32([42, 0, 0, 0]), "x": np.zeros((3, 4), np.float32)}
for _ in range(2):  # the first session's end closes the library
    options = ort.SessionOptions()
    options.register_custom_ops_library(sys.argv[1])
    [keys] = ort.InferenceSession(sys.argv[2], options).run(["keys"], inputs)
    del options
print(keys.tolist(), "samebits" in sys.modules)
"""
    assert run_python(program, library_path(), SAVED) == f"{sb.key(42).split(3).tolist()} False"


def test_scalars_lose_nothing(key):
    words = {"key": np.asarray(key)}
    for op, call in [
        ("normal", {"shape": [9], "mean": 0.1, "std": 5e-324, "dtype": np.float64}),
        ("normal", {"shape": [], "mean": -0.0, "std": 0}),
        ("uniform", {"shape": [9], "high": 2**70}),
        ("fold_in", {"data": 2**64 - 2}),
        ("fold_in", {"data": "12"}),
        ("fold_in", {"data": "a\0 é"}),
    ]:
        expected = sb.ops[op](words["key"], **call)
        assert_same_bits(run_node(op, words, [expected.dtype], **call)[0], expected)


def test_shapes_counts_and_origins_may_be_inputs(key):
    words, origin = {"key": np.asarray(key)}, np.array([2, 1])
    tensors = words | {"shape": np.array([5, 6]), "origin": origin, "std": np.array(0.1)}
    [got] = run_node("normal", tensors, ["float32"], at_extent=[2, 3], weak=["std"])
    assert_same_bits(got, sb.normal(key, (5, 6), std=0.1)[2:4, 1:4])
    assert_same_bits(run_node("split", words | {"n": np.array(3)}, ["uint32"])[0], key.split(3))


def test_an_integer_for_a_list_and_a_name_for_the_outputs(key):
    words, x = {"key": np.asarray(key)}, np.arange(6, dtype=np.float32)
    assert_same_bits(run_node("normal", words, ["float32"], shape=3)[0], sb.normal(key, 3))
    [window] = run_node("random_crop", words | {"x": x}, ["float32"], size=2)
    assert_same_bits(window, sb.random_crop(key, x, 2))
    assert make_node("split", {"keys": "parent"}, "children", n=2).output == ["children"]


def test_bfloat16_inside_a_graph(key):
    nodes = [
        make_node("normal", {"key": "key"}, ["narrow"], shape=[9], dtype="bfloat16"),
        onnx.helper.make_node("Cast", ["narrow"], ["wide"], to=onnx.TensorProto.FLOAT),
    ]
    model = model_of(nodes, {"key": "uint32"}, {"wide": "float32"})
    model.graph.value_info.append(
        onnx.helper.make_tensor_value_info("narrow", onnx.TensorProto.BFLOAT16, [9])
    )
    [got] = session_of(model).run(None, {"key": np.asarray(key)})
    assert_same_bits(got, sb.normal(key, 9, dtype="bfloat16").astype(np.float32))


def test_concurrent_runs_of_one_session(key):
    nodes = [
        make_node("normal", {"key": "key", "shape": "shape"}, ["logits"]),
        make_node("hl_gauss_loss", {"logits": "logits"}, ["loss"], targets=0.3, low=0, high=1),
    ]
    outputs = {"logits": "float32", "loss": "float32"}
    session = session_of(model_of(nodes, {"key": "uint32", "shape": "int64"}, outputs))
    feeds = [
        {"key": each, "shape": np.array([1 + 97 * number, 16])}
        for number, each in enumerate(key.split(64))
    ]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, got in zip(feeds, results, strict=True):
        logits = sb.normal(**feed)
        assert_same_bits(tuple(got), (logits, sb.hl_gauss_loss(logits, 0.3, low=0, high=1)))


def test_a_bad_argument_fails_the_run_unless_the_node_has_no_check(key):
    tensors = {"key": np.asarray(key), "std": np.array([1, -1, -1], np.float32)}
    assert "check" not in str(make_node("normal", {}, "y", check=False))
    [drawn] = run_node("normal", tensors, ["float32"], check=False)
    assert np.isnan(drawn).tolist() == [False, True, True]
    with pytest.raises(Exception, match=r"normal: 2 bad elements, the first at index 1: std is -1"):
        run_node("normal", tensors, ["float32"])


def test_a_nan_prediction_fails_only_a_full_check():
    tensors = {"pred": np.float32([np.nan]), "target": np.float32([0])}
    assert np.isnan(run_node("squared_loss", tensors, ["float32"])).all()
    with pytest.raises(Exception, match="pred is nan"):
        run_node("squared_loss", tensors, ["float32"], check=True)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"op_version": 2}, "normal.*version"),
        ({"attribute_names": "sigma", "sigma": 1}, "version 1 takes no scalar named sigma"),
        ({"attribute_names": "std"}, "the attribute std is missing or invalid"),
        ({"attribute_names": "std", "std": "1,5"}, "the attribute std is missing or invalid"),
        ({"attribute_names": "std std", "std": 1}, "got two values for std"),
        ({"attribute_names": "std", "std": -1.0}, "std is -1; needs a finite number"),
        ({"attribute_names": "shape", "shape": [1] * 33}, "at most 32 integers"),
        ({"attribute_names": "shape", "shape": 3.0}, "at most 32 integers"),
        ({"attribute_names": "shape", "shape": [3.0]}, "at most 32 integers"),
        ({"attribute_names": "shape", "shape": "3"}, "at most 32 integers"),
        ({"attribute_names": "shape", "shape": [-1]}, "normal: shape has rank 1"),
        ({"attribute_names": "at_start", "at_start": [1]}, "shape is missing"),
        ({"attribute_names": "shape at_step", "shape": [1], "at_step": [1, 1]}, "at_step has 2"),
        ({"attribute_names": "dtype", "dtype": "float"}, "dtype is float; needs a name"),
        ({"attribute_names": "dtype", "dtype": "float64"}, "needs an output of type float64"),
        ({"input_names": "key mean"}, "input_names lists 2 for 1 inputs"),
        ({"input_names": "mean"}, "key is missing"),
        ({"input_names": "status"}, "an input cannot be a status"),
        ({"input_names": "shape"}, "shape needs to be a list"),
    ],
)
def test_a_bad_node_is_refused_with_the_cause(key, attributes, message):
    attributes = {"input_names": "key"} | attributes
    node = onnx.helper.make_node("normal", ["key"], ["out"], domain="ai.samebits", **attributes)
    model = model_of([node], {"key": "uint32"}, {"out": "float32"})
    with pytest.raises(Exception, match=message):
        session_of(model).run(None, {"key": np.asarray(key)})


def test_bad_tensors_and_outputs_are_refused_with_the_cause(key):
    with pytest.raises(Exception, match=r"key has shape \[3\]; needs \[..., 4\]"):
        run_node("normal", {"key": np.asarray(key)[:3]}, ["float32"])
    with pytest.raises(Exception, match="the node has 2 outputs; its arguments make 1"):
        run_node("normal", {"key": np.asarray(key)}, ["float32"] * 2)


def module_of(forward):
    module = pytest.importorskip("torch").nn.Module()
    module.forward = forward
    return module.eval()


def exported(model, inputs, **options):
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnxscript")
    program = torch.onnx.export(model, inputs, dynamo=True, verbose=False, **options)
    session = session_of(program.model_proto)
    names = [each.name for each in session.get_inputs()]
    return lambda *values: tuple(session.run(None, dict(zip(names, values, strict=True))))


def test_an_exported_model_gives_the_same_draws(key):
    torch, sbt = pytest.importorskip("torch"), pytest.importorskip("samebits.torch")

    class Noisy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.std = torch.nn.Parameter(torch.linspace(1, 2, 6))

        def forward(self, key, x):
            kept = sbt.dropout(sbt.fold_in(key, "dropout"), x, 0.1)
            noise = sbt.normal(key, (x.shape[0], 6), mean=kept, std=self.std)
            fixed = sbt.uniform(sb.key(-3), 9, 0.1, 0.7, at=np.s_[::-2], dtype=torch.float64)
            return (
                noise,
                fixed,
                sbt.split(key, x.shape[0]),
                sbt.normal(key, ()),
                sbt.split(sb.key(1), 2),
            )

    model, batch = Noisy().eval(), {0: torch.export.Dim.DYNAMIC}
    run = exported(model, (sbt.key(0), torch.ones(5, 6)), dynamic_shapes=(None, batch))
    for seed, rows in (1, 5), (2, 11):
        inputs = sbt.key(seed), sbt.normal(key, (rows, 6))
        assert_same_bits(run(*(each.numpy() for each in inputs)), model(*inputs))


def test_a_program_of_torch_export_exports_too(key):
    torch, sbt = pytest.importorskip("torch"), pytest.importorskip("samebits.torch")
    inputs = sbt.key(7), torch.ones(9)
    program = torch.export.export(module_of(lambda key, x: sbt.dropout(key, x, 0.5)), inputs)
    [got] = exported(program, inputs)(*(each.numpy() for each in inputs))
    assert_same_bits(got, sb.dropout(sb.key(7), np.ones(9, np.float32), 0.5))


def test_every_op_exports():
    torch, sbt = pytest.importorskip("torch"), pytest.importorskip("samebits.torch")
    calls = [tensors | rest for tensors, rest in map(split_example, OPS)]
    arrays = [each for call in calls for each in call.values() if isinstance(each, np.ndarray)]

    def all_results(ops, tensors):
        tensors, results = iter(tensors), []
        for op, call in zip(OPS, calls, strict=True):
            given = {n: next(tensors) if isinstance(v, np.ndarray) else v for n, v in call.items()}
            results += as_tuple(ops[op.name](**given))
        return tuple(results)

    tensors = list(map(torch.from_numpy, arrays))
    model = module_of(lambda tensors: all_results(sbt.ops, tensors))
    run = exported(model, (tensors,), optimize=False)
    assert_same_bits(run(*arrays), all_results(sb.ops, arrays))


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("labels", [[[2, -1], [0, 1]], [[-1, -1], [-1, -1]]])
def test_nll_loss_is_onnx_s_negative_log_likelihood(reduction, labels):
    tensors = {"pred": sb.normal(sb.key(0), (2, 3, 2)), "target": np.array(labels)}
    tensors["class_weights"] = np.float32([0.2, 0.3, 0.1])
    options = {"reduction": reduction, "ignore_index": -1}
    node = onnx.helper.make_node("NegativeLogLikelihoodLoss", tensors, ["loss"], **options)
    model = model_of([node], {n: each.dtype for n, each in tensors.items()}, {"loss": "float32"})
    ours = run_node("nll_loss", tensors, ["float32"], axis=1, nan_if_empty=True, **options)
    np.testing.assert_allclose(ours, session_of(model).run(None, tensors), rtol=1e-6)
