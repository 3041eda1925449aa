"""Calls on logits whose classes or rows may be sharded, for any host's module `m`."""

import numpy as np

import samebits as sb

KEY, ROWS, VOCABULARY = sb.key(5), 6, 50_257


def arrays_for(classes):
    """Row 1 is full of ties, and row 2 rules many classes out."""
    x, y = sb.normal(KEY, (2, ROWS, classes), std=3)
    x[1] = x[1].round()
    x[2, 1::3] = y[2, 1::3] = -np.inf
    labels = (np.array([0, 1, 0, 0.3, 0.5, 0.8]) * (classes - 1)).astype(np.int32)
    return {
        "x": x,
        "y": y,
        "tokens": labels,
        "labels": np.where(np.arange(ROWS) == 3, np.int32(-100), labels),
        "weights": np.array([0.3, 1.7, 0, 1, 2.1, 0.9], np.float32),
        "class_weights": sb.uniform(KEY, classes, 0.5, 2),
        "temperatures": np.array([0.7, 0, 1, 0, 2, 1.1], np.float32),
        "top_ks": np.array([0, 5, 1, 300, 2, -1], np.int32),
    }


# Each takes the module, the arrays above as attributes, and gives a tuple of results.
DIFFERENTIABLE = {
    "cross_entropy": lambda m, a: (m.cross_entropy(a.x, a.labels),),
    "cross_entropy_with_all": lambda m, a: (
        m.cross_entropy(
            a.x,
            a.labels,
            weights=a.weights,
            smoothing=0.1,
            class_weights=a.class_weights,
            z_loss=1e-3,
            softcap=4,
        ),
    ),
    "cross_entropy_along_axis_0": lambda m, a: (
        m.cross_entropy(a.x.T, a.labels, weights=a.weights, reduction="none", axis=0),
    ),
    "kl_div": lambda m, a: (
        m.kl_div(pred=a.x, target=a.y, weights=a.weights, reduction="sum", temperature=2),
    ),
    "token_logprobs": lambda m, a: m.token_logprobs(a.x, a.tokens, a.temperatures, entropy=True),
    "token_logprobs_filtered": lambda m, a: (m.token_logprobs(a.x, a.tokens, top_p=0.999),),
}
PLAIN = {
    "fused_gradient": lambda m, a: m.cross_entropy(a.x, a.labels, grad=True, upstream=3),
    "fused_gradient_of_rows": lambda m, a: m.kl_div(
        pred=a.x, target=a.y, reduction="none", grad=True, wrt="target"
    ),
    "categorical": lambda m, a: m.categorical(KEY, a.x, min_p=0.01, logprob="raw"),
    "categorical_many": lambda m, a: (m.categorical(KEY, a.x, shape=(3, ROWS)),),
    "categorical_filtered": lambda m, a: m.categorical(
        KEY.split(ROWS), a.x, a.temperatures, a.top_ks, 0.9, logprob=True
    ),
}
REDUCED = {
    "hl_gauss_loss": lambda m, a: (m.hl_gauss_loss(a.y[:, ::3], 0.3, a.weights, low=0, high=1),),
    "ctc_loss": lambda m, a: (
        m.ctc_loss(
            logits=a.y[:, :9].reshape(ROWS, 3, 3),
            labels=[1, 2],
            logit_lengths=3,
            label_lengths=2,
            weights=a.weights,
        ),
    ),
    "nll_loss": lambda m, a: (
        m.nll_loss(a.x, a.labels, reduction="mean_nonzero", class_weights=a.class_weights),
    ),
}
"""Losses whose rows alone may be sharded."""
