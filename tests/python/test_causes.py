"""The error for a bad value names the argument, what it holds and what it needs."""

import functools
import re

import numpy as np
import pytest
from numpy import inf, nan
from support import converter

import samebits as sb

KEY = sb.key(1)
LOGITS = np.zeros((3, 4), np.float32)
BINS = {"low": 0, "high": 4}
SPEECH = {
    "logits": np.zeros((2, 5, 4), np.float32),
    "labels": [[1, 2, 9], [3, 1, 9]],
    "logit_lengths": [5, 4],
    "label_lengths": 2,
}
GRAPH = {"indptr": [0, 3, 3, 7], "indices": [*range(7)], "nodes": [2, 0], "fanout": 2, "seed": 1}
DATA = {"x": np.eye(3, dtype=np.float32), "y": [1.0, 2, 3]}
DRAWS = {"key": KEY, "shape": 4}
WEIGHTS = [0.1, 0, 0.3, 0.6, 0]


def spoiled(tensor, *changes):
    tensor = np.array(tensor, np.float32)
    for index, value in changes:
        tensor[index] = value
    return tensor


ONE_NAN = spoiled(LOGITS, ((1, 0), -inf), ((1, 2), nan))
# The op, its arguments, and a part of the message. Lists are made tensors.
CASES = [
    ("squared_loss", {"pred": LOGITS, "target": ONE_NAN}, "[1, 2]: pred is 0.0, target is nan;"),
    ("log_loss", {"pred": [0.5, 1.5], "target": 1}, "pred is 1.5, target is 1, eps is 1e-07;"),
    ("confidence_exp", {"s": [1, -0.5]}, "index 1: s is -0.5; needs a number >= 0"),
    ("confidence_sigmoid", {"s": [nan], "scale": 1, "bias": 0}, "s is nan; needs a number >= 0"),
    (
        "cross_entropy",
        {"pred": LOGITS, "target": [-100, 4, 5]},
        "2 bad rows, the first at index 1: target is 4; needs a class in [0, 4), or ignore_index",
    ),
    ("cross_entropy", {"pred": ONE_NAN, "target": 0}, "index 1: pred[1, 2] is nan; needs"),
    (
        "cross_entropy",
        {"pred": LOGITS, "target": 0, "class_weights": [1, inf, 1, 1]},
        "class_weights[1] is inf; needs",
    ),
    ("kl_div", {"pred": LOGITS, "target": ONE_NAN[1]}, "index 0: target[2] is nan; needs"),
    ("cosine_loss", {"pred": ONE_NAN[:, 1:], "target": 1, "axis": 0}, "1: pred[1, 1] is nan;"),
    ("cosine_loss", {"pred": LOGITS, "target": [0, 0, nan, 0], "axis": -2}, "2: target is nan"),
    ("hl_gauss_mean", {"logits": LOGITS, "support": [0, 1, 1, 2, 3]}, "support[2] is 1; needs"),
    ("two_hot_loss", {"logits": LOGITS, "targets": 1, "low": [0, 5, 0], "high": 4}, "low is 5,"),
    (
        "ctc_loss",
        SPEECH | {"label_lengths": [2, 3]},
        "1 bad problem, the first at index 1: labels[1, 2] is 9; needs a class in [0, 4) other",
    ),
    ("ctc_loss", SPEECH | {"blank": 3}, "labels[1, 0] is 3; needs a class in [0, 4) other"),
    ("ctc_loss", SPEECH | {"logit_lengths": [5, 6]}, "logit_lengths is 6; needs at most 5"),
    ("ctc_loss", SPEECH | {"label_lengths": [4, 2]}, "label_lengths is 4; needs at most 3"),
    (
        "ctc_loss",
        SPEECH | {"logits": spoiled(SPEECH["logits"], ((1, 4), nan), ((1, 2), -inf))},
        "logits[1, 2, 0] is -inf; needs frames with a finite logit",
    ),
    ("linear_fit", DATA | {"lr": 7, "steps": 9}, "1 bad problem, the first at index 0: lr is 7"),
    ("linear_fit", DATA | {"lr": [0.1, 7.5]}, "index 1: lr is 7.5"),
    ("linear_fit", DATA | {"y": [1, nan, 3]}, "y[1] is nan; needs finite data"),
    ("linear_gradient", DATA | {"theta": [[0, 0, 0], [0, 0, inf]]}, "theta[1, 2] is inf"),
    ("choice", DRAWS | {"weights": WEIGHTS, "replace": False}, "3: weights has 3 above zero;"),
    (
        "choice",
        DRAWS | {"source": LOGITS, "weights": [1, -2.5, 1]},
        "4 bad elements, the first at index 0: weights[1] is -2.5; needs a finite number >= 0",
    ),
    ("choice", DRAWS | {"weights": [0, 0]}, "weights are all 0; needs one above 0"),
    ("choice", DRAWS | {"weights": sb.choice_table(WEIGHTS), "replace": False}, "has 3 above"),
    ("choice", DRAWS | {"weights": sb.choice_table([1, -1], check=False)}, "table of bad weights"),
    ("choice_table", {"weights": [1, inf]}, "weights[1] is inf; needs a finite number >= 0"),
    ("categorical", {"key": KEY, "logits": ONE_NAN}, "row, the first at index 1: logits[1, 2] is"),
    ("categorical", {"key": KEY, "logits": LOGITS, "top_p": [1, 1, 2]}, "2: top_p is 2; needs"),
    ("categorical_probs", {"logits": [-inf, -inf]}, "logits[0] is -inf; needs a finite logit"),
    ("labor_sample", GRAPH | {"nodes": [0, 3]}, "nodes[1] is 3; needs a row of indptr, in [0, 3)"),
    ("labor_sample", GRAPH | {"nodes": [[0, 1], [-1, 0]]}, "2 [1, 0]: nodes[1, 0] is -1; needs"),
    (
        "labor_sample",
        GRAPH | {"indptr": [0, 3, 5, 4]},
        "indptr[3] is 4; needs offsets that do not fall, and the one before is 5",
    ),
    ("labor_sample", GRAPH | {"indptr": [0, 3, 3, 8]}, "indptr[3] is 8; needs an offset in [0, 7]"),
    ("labor_sample", GRAPH | {"weights": [nan, 1, 1, 1, -1, 1, 1]}, "0: weights[4] is -1.0; needs"),
    ("labor_sample", GRAPH | {"fanout": [2, -2]}, "fanout is -2; needs an integer >= -1"),
    ("labor_sample", GRAPH | {"capacity": 3}, "index 1: capacity is 3; needs at least 4"),
]


@pytest.mark.parametrize("place", ["numpy", "torch-cpu", "torch-cuda", "cupy-cuda"])
def test_the_cause_is_named(place):
    convert = np.asarray if place == "numpy" else converter(place)
    for name, arguments, message in CASES:
        tensors = {
            keyword: convert(np.asarray(value))
            for keyword, value in arguments.items()
            if isinstance(value, list | np.ndarray)
        }
        with pytest.raises(ValueError, match=f"^{name}: .*{re.escape(message)}"):
            sb.ops[name](**arguments | tensors)


def test_jax_names_causes_that_depend_on_scalars():
    jax, ops = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    with pytest.raises(ValueError, match=re.escape("labels[1, 0] is 3")):
        ops.ctc_loss(**SPEECH, blank=3, check=True)
    with pytest.raises(ValueError, match=re.escape("pred[1, 2] is nan")):
        ops.cosine_loss(jax.numpy.asarray(ONE_NAN[:, :3]).at[1, 0].set(0), 1, axis=0, check=True)


def test_a_value_may_be_bad_only_once_it_is_rounded():
    with pytest.raises(ValueError, match=r"weights is 1e\+300; .* once it is rounded to float32"):
        sb.l2_loss(LOGITS, [1, 1e300, 1, 1])


def test_a_gradient_in_place_is_not_taken_for_the_cause():
    logits = LOGITS.copy()
    with pytest.raises(ValueError, match=r"index 0: target\[2\] is nan; needs"):
        sb.softmax_cross_entropy(logits, ONE_NAN[1], grad_out=logits[:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.cross_entropy(LOGITS, 4), "pred is float32 [3, 4], target is 4, "),
        (lambda: sb.categorical(KEY, LOGITS, top_k=2.0), "top_k is 2.0; needs an integer"),
        (lambda: sb.choice(KEY, 6, 5, replace=False), "source is 5, replace is 0, shape is [6], "),
        (lambda: sb.cosine_loss(LOGITS[:0], 1, axis=0), "pred makes 0 features; needs 1 or more"),
        (
            functools.partial(sb.ctc_loss, **SPEECH, weights=[[1], [2]]),
            "weights has shape [2, 1]; needs one that broadcasts to [2]",
        ),
    ],
)
def test_a_refusal_shows_what_it_got(call, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call()


def test_in_place_is_offered_only_where_it_works():
    with pytest.raises(ValueError, match=r"shuffle: out overlaps x; needs memory of its own$"):
        sb.shuffle(KEY, LOGITS, out=LOGITS)
    with pytest.raises(ValueError, match="grad_out overlaps pred; needs memory of its own, or"):
        sb.squared_loss(LOGITS, 0, grad_out=LOGITS[::-1])
    param, mean, square, grad = np.ones((4, 3), np.float32)
    with pytest.raises(ValueError, match=r"out overlaps exp_avg; needs memory of its own$"):
        sb.adam_step(param, mean, square, grad, 1, out=mean)
    with pytest.raises(ValueError, match=r"out overlaps losses; needs memory of its own$"):
        sb.reduction_backward(grad, out=grad)
