"""What ONNX's standard nodes compute in our execution provider."""

import importlib
import pkgutil
import re

import numpy as np
import pytest
from onnx_support import model_of, onnx, parsed, serve  # noqa: F401
from support import assert_same_bits

import samebits as sb

# ruff: noqa: F811

FLOATS = "float16", "float32", "float64"
RNG = np.random.default_rng(0)


def onnx_s_own_cases():
    """Importing an op's module adds its cases. collect_testcases would make those of all ops."""
    cases = importlib.import_module("onnx.backend.test.case.node")
    for module in pkgutil.iter_modules(cases.__path__):
        if re.match("bernoulli|dropout|negative_?log|softmax_?cross", module.name):
            importlib.import_module(f"{cases.__name__}.{module.name}")
    return {each.name: each for each in cases._NodeTestCases if "_expanded" not in each.name}


CASES = onnx_s_own_cases()
PINS_NUMPY_S_DRAWS = r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?"


def run_case(serve, name):
    case = CASES[name]
    [(inputs, expected)] = case.data_sets
    feed = {
        each.name: np.asarray(x) for each, x in zip(case.model.graph.input, inputs, strict=True)
    }
    is_inference = name.startswith("test_dropout")
    return inputs, serve(case.model, alone=not is_inference).run(None, feed), expected


def test_the_cases_of_both_losses_are_all_there():
    assert sum(name.startswith("test_nllloss") for name in CASES) >= 18
    assert sum(name.startswith("test_sce") for name in CASES) >= 34


@pytest.mark.parametrize("name", [n for n in CASES if not re.fullmatch(PINS_NUMPY_S_DRAWS, n)])
def test_onnx_s_own_case(serve, name):
    _, got, expected = run_case(serve, name)
    for ours, theirs in zip(got, map(np.asarray, expected), strict=True):
        np.testing.assert_allclose(ours, theirs, CASES[name].rtol, CASES[name].atol, strict=True)


@pytest.mark.parametrize("name", [n for n in CASES if re.fullmatch(PINS_NUMPY_S_DRAWS, n)])
def test_onnx_s_own_case_but_for_numpy_s_draws(serve, name):
    """No runtime has those draws, and ONNX Runtime's own suite skips these cases."""
    inputs, got, expected = run_case(serve, name)
    assert [(each.shape, each.dtype) for each in got] == [(e.shape, e.dtype) for e in expected]
    if "bernoulli" in name:
        assert np.isin(got[0], [0, 1]).all()
    else:
        kept = got[-1] != 0
        assert 0 < kept.mean() < 1
        np.testing.assert_allclose(got[0], kept * inputs[0] / (1 - inputs[1]), rtol=1e-6)


def first_key(name):
    return sb.key(0).fold_in(name).fold_in(0).fold_in(0)


def run_alone(serve, op, inputs, dtypes, **attributes):
    """The results of one node named n. An input that is None is left out."""
    feed = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [f"x{i}" * (x is not None) for i, x in enumerate(inputs)]
    outputs = {f"y{i}": dtype for i, dtype in enumerate(dtypes)}
    node = onnx.helper.make_node(op, names, outputs, "n", **attributes)
    model = model_of([node], {name: x.dtype for name, x in feed.items()}, outputs)
    return serve(model, alone=True).run(None, feed)


def code_of(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_and_uniform_draws_are_the_library_s(serve, dtype):
    for op, draw, law in [
        ("RandomNormal", sb.normal, {"mean": 1.5, "scale": 0.25}),
        ("RandomUniform", sb.uniform, {"low": -2.0, "high": 3.0}),
    ]:
        for given in law, {}:
            expected = draw(first_key("n"), (3, 50), *given.values(), dtype=dtype)
            for got in (
                run_alone(serve, op, [], [dtype], shape=[3, 50], dtype=code_of(dtype), **given),
                run_alone(serve, f"{op}Like", [np.ones((3, 50), dtype)], [dtype], **given),
            ):
                assert_same_bits(got[0], expected)


def test_scalars_empty_tensors_and_an_empty_range(serve):
    for shape in (), (0, 3):
        [got] = run_alone(serve, "RandomNormalLike", [np.ones(shape, "i4")], ["f4"], dtype=1)
        assert_same_bits(got, sb.normal(first_key("n"), shape))
    [got] = run_alone(serve, "RandomUniform", [], ["f4"], shape=[3], low=2.0, high=2.0)
    assert got.tolist() == [2, 2, 2]


def test_bfloat16(serve):
    model = parsed(
        "g() => (float[9] y) {[n] x = RandomNormal<shape=[9], dtype=16>() y = Cast<to=1>(x)}", 22
    )
    expected = sb.normal(first_key("n"), 9, dtype="bfloat16").astype(np.float32)
    assert_same_bits(serve(model).run(None, {})[0], expected)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64"])
def test_bernoulli_gives_a_one_with_the_input_s_probability(serve, dtype):
    p = np.float32([[0], [0.9], [1]]).repeat(4000, 1)
    [got] = run_alone(serve, "Bernoulli", [p], [dtype], dtype=code_of(dtype))
    assert_same_bits(got, sb.bernoulli(first_key("n"), p=p, dtype=dtype))
    np.testing.assert_allclose(got.mean(1, float), [0, 0.9, 1], atol=0.02)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("shape", [(3, 40), (40, 1), (0, 2)])
def test_multinomial_draws_from_each_row_s_softmax(serve, dtype, shape):
    logits = RNG.normal(size=(shape[0], 7)).astype("f4")
    [got] = run_alone(
        serve, "Multinomial", [logits], [dtype], sample_size=shape[1], dtype=code_of(dtype)
    )
    version = 2 if shape[1] == 1 else 1
    expected = sb.categorical(first_key("n"), logits[:, None], shape=shape, version=version)
    assert_same_bits(got, expected.astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("ratio", [None, np.float16(0.25), np.float32(0.1), np.float64(0.7)])
def test_dropout_and_its_mask(serve, dtype, ratio):
    x = RNG.integers(0, 3, (4, 99)).astype(dtype)  # a zero may be kept too
    p = 0.5 if ratio is None else float(ratio)
    y, mask = run_alone(serve, "Dropout", [x, ratio, True], [dtype, bool])
    assert_same_bits(y, sb.dropout(first_key("n"), x, p))
    assert_same_bits(mask, sb.dropout(first_key("n"), np.ones_like(x), p) != 0)
    y, mask = run_alone(serve, "Dropout", [x, ratio, False], [dtype, bool])
    assert_same_bits((y, mask), (x, np.ones(x.shape, bool)))


@pytest.mark.parametrize(
    "body",
    [
        "[n] y, mask = Dropout(x, , t)  z = Identity(mask)",
        """[n] y, mask = Dropout(x, , t)
        z = If(t) <then_branch = a() => (bool[64] p) {p = Identity(mask)},
                   else_branch = b() => (bool[64] q) {q = Not(mask)}>""",
        """z = If(t) <then_branch = a() => (bool[64] p) {[n] y, p = Dropout(x, , t)},
                      else_branch = b() => (bool[64] q) {q = IsNaN(x)}>""",
    ],
)
def test_a_mask_is_written_wherever_it_is_read(serve, body):
    model = parsed(f"g(float[64] x, bool t) => (bool[64] z) {{{body}}}")
    x = np.ones(64, "f4")
    [mask] = serve(model).run(None, {"x": x, "t": np.array(True)})
    assert_same_bits(mask, sb.dropout(first_key("n"), x, 0.5) != 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses_in_each_type(serve, dtype, reduction):
    scores, weights = RNG.normal(size=(3, 5, 2, 4)).astype(dtype), RNG.random(5).astype(dtype)
    labels = RNG.integers(0, 5, (3, 2, 4), np.int32)
    inputs, options = [scores, labels, weights], {"reduction": reduction, "ignore_index": 2}
    loss, log_probs = run_alone(serve, "SoftmaxCrossEntropyLoss", inputs, [dtype] * 2, **options)
    [picked] = run_alone(serve, "NegativeLogLikelihoodLoss", inputs, [dtype], **options)
    for got, op in (loss, sb.cross_entropy), (picked, sb.nll_loss):
        assert_same_bits(
            got, op(scores, labels, class_weights=weights, axis=1, **options).astype(dtype)
        )
    assert_same_bits(log_probs, sb.softmax(scores.swapaxes(1, 3), log=True).swapaxes(1, 3))


def test_nan_scores_and_a_mean_of_nothing_give_nan_and_no_error(serve):
    for scores, options in (
        (np.float32([[np.nan, 0]]), {}),
        (np.ones((1, 2), "f4"), {"ignore_index": 1}),
    ):
        [loss] = run_alone(serve, "SoftmaxCrossEntropyLoss", [scores, [1]], ["f4"], **options)
        assert np.isnan(loss)


SCORES = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        (
            "SoftmaxCrossEntropyLoss",
            [SCORES, [0, 3]],
            {},
            r"index 1: target is 3; needs a class in \[0, 3\)",
        ),
        ("NegativeLogLikelihoodLoss", [SCORES, [-100, 0]], {}, "index 0: target is -100"),
        ("NegativeLogLikelihoodLoss", [SCORES, [0]], {}, "the shape of the labels does not fit"),
        ("NegativeLogLikelihoodLoss", [SCORES[0], 0], {}, "the shape of the labels does not fit"),
        ("NegativeLogLikelihoodLoss", [SCORES, [0, 0], SCORES[0, :2]], {}, "makes 2 classes"),
        ("SoftmaxCrossEntropyLoss", [SCORES, [0, 0]], {"reduction": "max"}, 'reduction is "max"'),
        ("Bernoulli", [SCORES + 2], {}, "p is 2.0; needs a probability"),
        ("Dropout", [SCORES, np.float32(-1), True], {}, "p is -1; needs a probability"),
        ("Dropout", [SCORES, SCORES, True], {}, "ratio has 6 elements; needs one"),
        ("RandomNormalLike", [SCORES], {"scale": -1.0}, "std is -1"),
        ("RandomUniformLike", [SCORES], {"low": 2.0}, "low < high"),
        ("Multinomial", [SCORES[0]], {}, "the input has rank 1"),
        ("Multinomial", [SCORES - np.inf], {}, "a finite logit"),
    ],
)
def test_a_bad_input_fails_its_own_run(serve, op, inputs, attributes, message):
    with pytest.raises(Exception, match=f"running {op} node. Name:'n'.*{message}"):
        run_alone(serve, op, inputs, ["i4" if op == "Multinomial" else "f4"], **attributes)
    sb.synchronize()
