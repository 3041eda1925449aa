"""A function with one of PyTorch's names has PyTorch's value, or says what to write."""

import pytest
from support import assert_same_bits
from torch_support import sbt, torch

import samebits as sb

F, T, KEY = torch.nn.functional, torch.tensor, sb.key(0)
X, Y = torch.arange(12.0).view(3, 4).sin(), torch.arange(12.0).view(3, 4).softmax(1)
LABELS, LENGTHS = T([0, 3, 1]), T([2, 2])
FRAMES = torch.arange(12.0).view(2, 2, 3).log_softmax(2)
KEYED = {
    "alpha_dropout",
    "bernoulli",
    "binomial",
    "dropout",
    "multinomial",
    "normal",
    "poisson",
    "randint",
}

# Each is a call that PyTorch accepts.
REFUSED = [
    ("alpha_dropout", (X, 0.5, False), {}, "if training"),
    ("alpha_dropout", (X, 0.5), {"training": True}, "if training"),
    ("batch_norm", (X[None], torch.zeros(3), torch.ones(3)), {"training": True}, "update="),
    ("batch_norm", (X, None, None, None, None, True), {}, "update="),
    ("bernoulli", (Y,), {}, "p=input"),
    ("bernoulli", (T([2, 3]), 0.5), {}, "p=input"),
    ("binomial", (T([5.0]), T([0.5])), {}, "n=count"),
    ("cross_entropy", (X, LABELS, Y[0]), {}, "class_weights="),
    ("cross_entropy", (X, LABELS), {"weight": Y[0]}, "class_weights="),
    ("cross_entropy", (X, LABELS), {"label_smoothing": 0.1}, " smoothing="),
    ("cross_entropy", (X, Y), {}, "nn.CrossEntropyLoss"),
    ("cross_entropy", (torch.ones(2, 2, 2), torch.ones(2, 2).long()), {}, "classes last"),
    ("cross_entropy", (torch.ones(2, 3, 1),), {"target": torch.zeros(2, 1).long()}, "classes last"),
    ("ctc_loss", (FRAMES, T([[1, 2], [2, 1]]), LENGTHS, LENGTHS), {}, "batch, time"),
    ("ctc_loss", (FRAMES, T([1, 2, 2, 1]), LENGTHS, LENGTHS), {}, "padded labels"),
    ("dropout", (X, 0.5, False), {}, "if training"),
    ("dropout", (X, 0.5), {"training": False}, "if training"),
    ("huber_loss", (X, Y, "sum"), {}, "reduction="),
    ("kl_div", (X, Y), {"reduction": "sum"}, "both are logits"),
    ("kl_div", (X,), {"target": Y, "reduction": "sum"}, "both are logits"),
    ("layer_norm", (X, (4,)), {}, "last axis"),
    ("layer_norm", (X[:, :1], [1], Y[0, :1]), {}, "last axis"),
    ("multinomial", (Y, 2), {}, "categorical"),
    ("nll_loss", (X, LABELS, Y[0]), {}, "class_weights="),
    ("nll_loss", (torch.ones(2, 2, 2), torch.ones(2, 2).long()), {}, "axis=1"),
    ("normal", (X, Y), {}, "mean=mean"),
    ("normal", (4, Y[0]), {}, "mean=mean"),
    ("normal", (0, 1, (1,)), {}, "mean=mean"),
    ("normal", (0.0, 1.0, (3,)), {}, "mean=mean"),
    ("poisson", (Y,), {}, "rate=input"),
    ("randint", (1, 3, (5,)), {}, "low=low"),
    ("randint", (10, (5,)), {}, "low=low"),
    ("smooth_l1_loss", (X, Y, False), {}, "reduction="),
    ("smooth_l1_loss", (X, Y, None, None, "sum"), {}, "reduction="),
    ("softmax", (X, 0), {}, "movedim"),
    ("softmax", (X[:, :1], -1), {}, "movedim"),
    ("softmax", (X,), {"dim": 0}, "movedim"),
]


@pytest.mark.filterwarnings("ignore:size_average")
@pytest.mark.parametrize(("name", "args", "keywords", "advice"), REFUSED)
def test_a_call_with_another_meaning_says_what_to_write(name, args, keywords, advice):
    (getattr(F, name, None) or getattr(torch, name))(*args, **keywords)
    with pytest.raises((TypeError, sbt.ArgumentError), match=f"^{name}: .*write {name}.*{advice}"):
        getattr(sbt, name)(*[KEY] * (name in KEYED), *args, **keywords)


def test_every_shared_name_has_been_looked_at():
    shared = {name for name in sbt.ops if hasattr(torch, name) or hasattr(F, name)}
    # sum means the same, and the others take other dtypes and arguments than PyTorch's.
    assert shared - {"split", "gather", "scatter_add", "sum", "matmul"} == {
        name for name, *_ in REFUSED
    }


def test_labels_are_not_broadcast_by_accident():
    with pytest.raises(sbt.ArgumentError, match="a label for each row"):
        sbt.cross_entropy(torch.zeros(8, 3), T([1]))
    with pytest.raises(sbt.ArgumentError, match="padded labels"):
        sbt.ctc_loss(FRAMES, T([1, 2, 2, 1]), logit_lengths=LENGTHS, label_lengths=LENGTHS)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(
    ("name", "target", "keywords"),
    [
        ("cross_entropy", LABELS, {"ignore_index": 3}),
        ("nll_loss", LABELS, {"ignore_index": 3}),
        ("huber_loss", Y, {"delta": 0.3}),
        ("smooth_l1_loss", Y, {"beta": 0.3}),
        ("smooth_l1_loss", Y, {"beta": 0}),
    ],
)
def test_a_call_that_is_taken_has_pytorchs_value(name, target, keywords, reduction):
    losses = [getattr(each, name)(X, target, reduction=reduction, **keywords) for each in (sbt, F)]
    torch.testing.assert_close(*losses)


def test_the_advice_gives_pytorchs_value():
    hard, pos_weight = (X > 0).float(), Y[0] * 9
    labels, total = T([[1, 2], [2, 1]]), {"reduction": "sum"}
    lengths = {"logit_lengths": LENGTHS, "label_lengths": LENGTHS}
    pairs = [
        (
            sbt.sigmoid_cross_entropy(X, hard, pos_weight=pos_weight, **total),
            F.binary_cross_entropy_with_logits(X, hard, pos_weight=pos_weight, **total),
        ),
        (
            sbt.cross_entropy(pred=X[None], target=LABELS[None], class_weights=Y[0], smoothing=0.1),
            F.cross_entropy(X.T[None], LABELS[None], Y[0], label_smoothing=0.1),
        ),
        (
            sbt.kl_div(pred=X.log_softmax(1), target=Y.log()),
            F.kl_div(X.log_softmax(1), Y, reduction="batchmean"),
        ),
        (
            sbt.ctc_loss(FRAMES.transpose(0, 1), labels, **lengths, **total),
            F.ctc_loss(FRAMES, labels, LENGTHS, LENGTHS, **total),
        ),
    ]
    torch.testing.assert_close(*zip(*pairs, strict=True))


def test_the_rules_compile():
    def calls(x):
        noisy = sbt.dropout(KEY, x + sbt.normal(KEY, 4, 0, 2), 0.5)
        aligned = sbt.ctc_loss(x[None], LABELS[None, 1:], logit_lengths=3, label_lengths=2)
        return sbt.cross_entropy(noisy, LABELS), sbt.smooth_l1_loss(noisy, Y), aligned

    compiled = torch.compile(calls, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_same_bits(compiled(X), calls(X))
