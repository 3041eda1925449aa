"""Calls of every loss with each of its options, and their derivatives by finite differences."""

import numpy as np

import samebits as sb

_rng = np.random.default_rng(14)
X, Y = _rng.normal(size=(2, 3, 4))
P, Q = _rng.uniform(0.1, 0.9, (2, 3, 4))
ROW = np.array([0.5, 2.0, 1.25])
MASKED = np.where([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 1]], -np.inf, X)
VALUES, EDGES = np.array([-0.7, 0.3, 4.0]), np.array([-2, -1, 0.25, 0.5, 2])
FRAMES = _rng.normal(size=(3, 6, 4))
SPOKEN = {"labels": np.array([[1, 1], [2, 9], [0, 2]]), "blank": 3}
LENGTHS = {"logit_lengths": np.array([6, 4, 2]), "label_lengths": np.array([2, 1, 2])}
LABELS = np.array([3, -100, 1])

# The op, the arguments to differentiate by, and the others.
CASES = [
    ("absolute_loss", {"pred": X, "target": Y[0], "weights": P}, {}),
    ("squared_loss", {"pred": X, "target": Y[:, :1], "weights": P[0]}, {"reduction": "none"}),
    ("l2_loss", {"x": X, "weights": P}, {}),
    ("huber_loss", {"pred": X, "target": Y}, {"delta": Q, "reduction": "sum"}),
    ("smooth_l1_loss", {"pred": X, "target": Y}, {"beta": np.array([0, 0.5, 1, 2])}),
    ("hinge_loss", {"pred": X, "target": P}, {"weights": Q > 0.5, "reduction": "mean_nonzero"}),
    ("hinge_loss", {"pred": X, "weights": P}, {"target": np.sign(Y)}),
    ("log_loss", {"pred": P, "target": Q}, {"eps": 0.01}),
    ("log_poisson_loss", {"pred": X, "target": 4 * P, "weights": Q}, {"full": True}),
    ("sigmoid_cross_entropy", {"pred": X * [0, 1, 9, 999], "target": P}, {"smoothing": 0.2}),
    ("sigmoid_cross_entropy", {"pred": X, "target": P}, {"pos_weight": 4 * Q[0]}),
    ("log_loss", {"pred": P, "target": Q}, {"eps": 0, "clamp": True}),
    ("poisson_loss", {"pred": 3 * Q, "target": 4 * P}, {"full": True, "eps": 0.1}),
    ("pointwise_kl_div", {"pred": X, "target": P}, {}),
    ("pointwise_kl_div", {"pred": X, "target": Y[0]}, {"log_target": True, "reduction": "none"}),
    ("nll_loss", {"pred": X, "weights": ROW}, {"target": LABELS, "class_weights": P[0]}),
    ("nll_loss", {"pred": X.T}, {"target": LABELS, "axis": 0, "reduction": "none"}),
    ("cross_entropy", {"pred": X.T}, {"target": LABELS, "axis": 0, "smoothing": 0.1}),
    ("softmax_cross_entropy", {"pred": X, "target": P[:, :1]}, {"axis": 0, "reduction": "none"}),
    ("kl_div", {"pred": X, "target": Y}, {"axis": -2}),
    ("cosine_loss", {"pred": X, "target": Y[0], "weights": P[0]}, {"axis": 0, "reduction": "none"}),
    ("pairwise_squared_loss", {"pred": X, "target": Y, "weights": ROW}, {}),
    ("softmax_cross_entropy", {"pred": X, "target": P}, {"smoothing": ROW / 4}),
    ("kl_div", {"pred": X, "target": Y[0]}, {"temperature": 2, "reduction": "none"}),
    ("kl_div", {"pred": MASKED}, {"target": 2 * MASKED}),
    ("cross_entropy", {"pred": MASKED}, {"target": LABELS}),
    (
        "cross_entropy",
        {"pred": X, "weights": ROW},
        {"target": LABELS, "class_weights": P[0], "smoothing": 0.1, "z_loss": 0.3, "softcap": 2},
    ),
    (
        "cross_entropy",
        {"pred": X * np.array([[np.nan], [np.inf], [1]])},
        {"target": LABELS, "weights": ROW > 1, "reduction": "mean_nonzero"},
    ),
    ("hl_gauss_loss", {"logits": X, "targets": VALUES, "weights": ROW}, {"low": -1, "high": ROW}),
    (
        "hl_gauss_loss",
        {"logits": X, "targets": 9 * VALUES},
        {"support": EDGES, "sigma": 0.3, "transform": "symlog", "reduction": "none"},
    ),
    ("two_hot_loss", {"logits": X, "targets": VALUES, "weights": ROW}, {"low": -2, "high": 2}),
    ("two_hot_loss", {"logits": X, "targets": VALUES}, {"support": EDGES, "transform": "symlog"}),
    ("ctc_loss", {"logits": FRAMES, "weights": ROW}, SPOKEN | LENGTHS),
    (
        "ctc_loss",
        {"logits": FRAMES[0]},
        SPOKEN | LENGTHS | {"logit_lengths": 2, "zero_infinity": True, "reduction": "none"},
    ),
]
IDS = [f"{name}-{index}" for index, (name, *_) in enumerate(CASES)]


def direction(varied, seed):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(size=value.shape) for name, value in varied.items()}


def slope(function, varied, along, step=1e-3):
    """The derivative along a direction, with an error of the order of step^4."""

    def at(distance):
        return function({name: varied[name] + distance * step * along[name] for name in varied})

    return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)


def expected(name, varied, rest):
    """From the op's values alone: the loss's slope along u, and the curvature of its squares' sum
    along u and v. The squares make the gradient that arrives at the loss vary too."""
    u, v = direction(varied, 1), direction(varied, 2)

    def loss(point):
        return sb.ops[name](**point, **rest)

    def first(point):
        return slope(lambda near: (loss(near) ** 2).sum(), point, u)

    return u, v, slope(loss, varied, u), slope(first, varied, v)
