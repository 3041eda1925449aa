"""The language of docs/derivatives.md, over NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import OPS, op_id

import samebits as sb
from samebits._derivatives import Framework, has_derivative, names_read, pull_back
from samebits._descriptors import ParamFlag

NUMPY = Framework(SimpleNamespace(**vars(np), bfloat16="float16"), sb.ops, np.asarray, None)
NORMAL = next(op for op in OPS if op.name == "normal")
STD = np.array([[1.0], [2.0]])


def with_formula(formula):
    mean, std = NORMAL.params
    return NORMAL._replace(params=(mean, std._replace(derivative=formula)))


def gradient(formula):
    values, grads = {"key": sb.key(0), "std": STD}, {"out": np.ones((4, 2, 3))}
    return pull_back(NUMPY, with_formula(formula), values, grads, {"std": STD})["std"]


@pytest.mark.parametrize("op", OPS, ids=op_id)
def test_each_differentiable_parameter_has_a_formula(op):
    for param in op.params:
        assert has_derivative(op, param.name) == (ParamFlag.DIFFERENTIABLE in param.flags), (
            param.name
        )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("grad", [12, 12]),
        ("a = std * 2; b = a - mean; grad_out * -b / 4", [-6, -12]),
        ("grad * (1 if at is None else 2) * where(std > 1, log(exp(3)), abs(-std))", [12, 36]),
        ("sum(grad[..., 1:], axis=0) * shape(grad)[0]", [32, 32]),
        ("grad * self(mean=5, std=0) * normal(key, (), 2, 0)", [120, 120]),
    ],
)
def test_a_formula_is_summed_to_its_parameter(formula, expected):
    np.testing.assert_allclose(gradient(formula), np.array(expected)[:, None])


@pytest.mark.parametrize(
    "formula",
    [
        "grad.T",
        "grad ** 2",
        "[grad]",
        "(lambda: grad)()",
        "0 < grad < 1",
        "self(**grad)",
        "import os; grad",
        "a = grad",
        "grad +",
        "grad * open('x')",
        "grad * sigma",
    ],
)
def test_anything_else_is_refused(formula):
    with pytest.raises(ValueError, match=r"normal: .*derivative"):
        gradient(formula)


def test_none_means_that_the_call_has_no_derivative():
    with pytest.raises(NotImplementedError, match="normal: there is no derivative for std"):
        gradient("grad if mean else None")


def test_replaced_arguments_are_not_kept():
    read = names_read(with_formula("grad * self(std=1)"), ["std"])
    assert {"key", "mean"} <= read and not {"std", "out"} & read
