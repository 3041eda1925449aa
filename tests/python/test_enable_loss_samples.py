"""Under enable(), the losses give what PyTorch gives: on its own samples, and in the corners."""

import functools
import math

import pytest
from torch_support import sbt, torch

pytest.importorskip("expecttest")
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map_only

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
F, T, INF, NAN = torch.nn.functional, torch.tensor, math.inf, math.nan
MODULES = {
    "binary_cross_entropy": "BCELoss",
    "binary_cross_entropy_with_logits": "BCEWithLogitsLoss",
    "cross_entropy": "CrossEntropyLoss",
    "ctc_loss": "CTCLoss",
    "huber_loss": "HuberLoss",
    "kl_div": "KLDivLoss",
    "l1_loss": "L1Loss",
    "mse_loss": "MSELoss",
    "nll_loss": "NLLLoss",
    "poisson_nll_loss": "PoissonNLLLoss",
    "smooth_l1_loss": "SmoothL1Loss",
}
TOLERANCES = {torch.float64: 1e-10, torch.float16: 2e-3, torch.bfloat16: 2e-2}


@pytest.fixture
def ran(monkeypatch):
    """Gets the name of each loss of ours that has given a result."""
    names = []

    def note(name, function, *args, **keywords):
        result = function(*args, **keywords)
        names.append(name)
        return result

    for op in (op for op in sbt.ops if "loss" in op or "entropy" in op or "kl_div" in op):
        monkeypatch.setitem(sbt.ops, op, functools.partial(note, op, sbt.ops[op]))
    return names


def both_passes(function, args, keywords):
    loss = function(*args, **keywords)
    inputs = [x for x in tree_leaves((args, keywords)) if getattr(x, "requires_grad", False)]
    upstream = torch.linspace(0.5, 1.5, loss.numel()).view(loss.shape).to(loss)
    return loss, *(torch.autograd.grad(loss, inputs, upstream) if inputs else ())


def in_float64(function, *arguments):
    """PyTorch rounds 16 bits after every step, and its CTC loses digits in float32 too."""
    is_ctc = function is torch.nn.functional.ctc_loss or isinstance(function, torch.nn.CTCLoss)
    narrow = (torch.float16, torch.bfloat16, *[torch.float32] * is_ctc)

    def widened(x):
        return x.detach().double().requires_grad_(x.requires_grad) if x.dtype in narrow else x

    return both_passes(function, *tree_map_only(torch.Tensor, widened, arguments))


def expect_pytorchs(calls, ran):
    theirs = [both_passes(*call) for call in calls]
    exact = [in_float64(*call) for call in calls]
    with sbt.enable():
        for call, forms, values in zip(calls, theirs, exact, strict=True):
            ran.clear()
            ours, inputs = both_passes(*call), call[1][:2]
            assert ran or any(not x.numel() or x.is_complex() for x in inputs), call
            assert ours[0].stride() == forms[0].stride(), call
            for found, form, value in zip(ours, forms, values, strict=True):
                slack = max(TOLERANCES.get(x.dtype, 1e-4) for x in (found, inputs[0]))
                # PyTorch's gradient for a target of 0 may be 0 / 0, although the loss is finite.
                is_artifact = value.isnan() & bool(forms[0].isfinite().all())
                expected = torch.where(is_artifact, found, value.to(form.dtype))
                torch.testing.assert_close(found, expected, rtol=slack, atol=slack, equal_nan=True)


def info_of(name):
    return next(each for each in op_db if each.name == f"nn.functional.{name}")


@pytest.mark.parametrize("name", MODULES)
def test_op_samples(name, device, ran):
    info, calls = info_of(name), []
    for dtype in info.supported_dtypes(device):
        has_gradient = dtype in info.supported_backward_dtypes(device)
        samples = [*info.reference_inputs(device, dtype, requires_grad=has_gradient)]
        samples += [each.noncontiguous() for each in samples if dtype == torch.float32]
        calls += [(info.op, (each.input, *each.args), each.kwargs) for each in samples]
    assert len(calls) >= 30
    expect_pytorchs(calls, ran)


@pytest.mark.parametrize("name", MODULES.values())
def test_module_samples(name, device, ran):
    info, calls = next(each for each in module_db if each.name == f"nn.{name}"), []
    for dtype in torch.float32, torch.float64:
        for sample in info.module_inputs_func(info, device, dtype, True, True):
            made, given = sample.constructor_input, sample.forward_input
            module = info.module_cls(*made.args, **made.kwargs).to(device, dtype)
            calls.append((module, given.args, given.kwargs))
    assert calls
    expect_pytorchs(calls, ran)


@pytest.mark.parametrize("name", [name for name in MODULES if info_of(name).error_inputs_func])
def test_error_samples(name, device):
    with sbt.enable():
        for error in info_of(name).error_inputs(device):
            sample = error.sample_input
            with pytest.raises(error.error_type, match=error.error_regex):
                getattr(F, name)(sample.input, *sample.args, **sample.kwargs)


X = torch.arange(24.0).view(2, 4, 3).sin()
P, ROWS, LABELS, WEIGHTS = X.sigmoid(), X[0].T.clone(), T([3, 0, 1]), T([1, 0, 2, 0.5])
TURNED = X.permute(2, 0, 1).contiguous().permute(1, 2, 0)
MASKED = ROWS.masked_fill(torch.eye(3, 4) > 0, -INF)
FRAMES, SPOKEN = X.view(4, 2, 3), T([[1, 2], [2, 2]])

# The loss, the arguments that have a gradient, and the others.
CORNERS = [
    ("cross_entropy", [MASKED], {"target": LABELS}),
    ("cross_entropy", [MASKED], {"target": T([0, 0, 1])}),
    ("cross_entropy", [ROWS], {"target": T([-100] * 3)}),
    ("cross_entropy", [ROWS], {"target": T([1] * 3), "ignore_index": 1, "label_smoothing": 0.2}),
    ("cross_entropy", [ROWS], {"target": LABELS, "weight": T([1, 2, INF, 3])}),
    ("cross_entropy", [ROWS], {"target": LABELS, "weight": WEIGHTS, "label_smoothing": 1}),
    ("cross_entropy", [ROWS], {"target": LABELS.byte(), "weight": WEIGHTS, "ignore_index": 3}),
    ("cross_entropy", [ROWS[0]], {"target": T(2)}),
    ("cross_entropy", [ROWS[:0]], {"target": LABELS[:0]}),
    ("cross_entropy", [TURNED], {"target": LABELS.expand(2, 3), "label_smoothing": 0.1}),
    ("cross_entropy", [X, 3 * P - 1, WEIGHTS], {"label_smoothing": 0.3}),
    ("cross_entropy", [X.half(), P], {}),
    ("nll_loss", [MASKED], {"target": LABELS, "weight": WEIGHTS}),
    ("nll_loss", [TURNED], {"target": torch.full((2, 3), -100)}),
    ("mse_loss", [TURNED, P], {}),
    ("mse_loss", [X[0, 0], TURNED], {}),
    ("mse_loss", [X[:0], P[:0]], {}),
    ("mse_loss", [T([INF, NAN, 1]), T([0.0, 0, 0])], {}),
    ("l1_loss", [X], {"target": LABELS}),
    ("l1_loss", [X, X], {}),
    ("huber_loss", [X, P[0]], {"delta": 0.1}),
    ("smooth_l1_loss", [TURNED, P[:, :1]], {"beta": 0.3}),
    ("binary_cross_entropy", [T([0, 0, 1, 1, 1e-30])], {"target": T([0, 1, 0.5, 1, 1])}),
    ("binary_cross_entropy", [TURNED.sigmoid(), P], {"weight": WEIGHTS[:, None]}),
    ("binary_cross_entropy_with_logits", [X, 3 * TURNED], {"pos_weight": T([0, 1, 5.0])}),
    ("binary_cross_entropy_with_logits", [200 * X, P], {"weight": X[0], "pos_weight": T(2)}),
    ("kl_div", [X], {"target": TURNED.relu()}),
    ("kl_div", [X[0], 90 * X - 90], {"log_target": True}),
    ("kl_div", [P, X[1]], {}),
    ("poisson_nll_loss", [X + 0.5, P], {"log_input": False}),
    ("poisson_nll_loss", [X[0], 9 * P], {"full": True}),
    ("poisson_nll_loss", [X.relu()], {"target": LABELS, "log_input": False, "full": True}),
    *(
        ("ctc_loss", [FRAMES], {"targets": targets, "zero_infinity": True} | lengths)
        for targets, lengths in [
            (SPOKEN, {"input_lengths": [4, 2], "target_lengths": [2, 2]}),
            (SPOKEN.int().view(-1)[:3], {"input_lengths": T([3, 4]), "target_lengths": T([1, 2])}),
            (SPOKEN[0, :0], {"input_lengths": [4, 0], "target_lengths": [0, 0]}),
        ]
    ),
    (
        "ctc_loss",
        [X[0]],
        {"targets": T([0, 1]), "blank": 2, "input_lengths": T(4), "target_lengths": T(2)},
    ),
]


def to(device, arguments):
    return tree_map_only(torch.Tensor, lambda x: x.to(device), arguments)


@pytest.mark.parametrize(("name", "varied", "others"), CORNERS, ids=[row[0] for row in CORNERS])
def test_corners(name, varied, others, device, ran):
    varied = [x.to(device, copy=True).requires_grad_() for x in varied]
    options = [to(device, others) | {"reduction": each} for each in ("none", "sum", "mean")]
    expect_pytorchs([(getattr(F, name), varied, each) for each in options], ran)


def test_a_gpu_takes_lengths_and_scalars_from_the_cpu(device, ran):
    x, frames = (each.to(device, copy=True).requires_grad_() for each in (X, FRAMES))
    calls = [
        (F.binary_cross_entropy_with_logits, (x, P.to(device)), {"pos_weight": T(3.0)}),
        (F.kl_div, (x, T(0.5, requires_grad=True)), {}),
        (F.poisson_nll_loss, (T(0.5, requires_grad=True), P.to(device)), {}),
        (F.ctc_loss, (frames, SPOKEN, T([4, 3]), T([2, 2])), {}),
    ]
    expect_pytorchs(calls, ran)


def test_a_sequence_that_cannot_be_aligned_spoils_its_own_gradient(device, ran):
    call = F.ctc_loss, (FRAMES.to(device, copy=True).requires_grad_(), SPOKEN, [4, 2], [2, 2]), {}
    expected = both_passes(*call)
    with sbt.enable():
        loss, gradient = both_passes(*call)
    assert ran and loss == expected[0] == INF
    torch.testing.assert_close(gradient[:, 0], expected[1][:, 0])
    assert gradient[:2, 1].isnan().all() and expected[1][:2, 1].isnan().any()


BAD_CALLS = [
    ("cross_entropy", (ROWS, LABELS[:2]), {}),
    ("cross_entropy", (ROWS, LABELS.int()), {}),
    ("cross_entropy", (ROWS, LABELS[:, None]), {}),
    ("cross_entropy", (ROWS, LABELS, WEIGHTS[:3]), {}),
    ("cross_entropy", (ROWS, LABELS, WEIGHTS.double()), {}),
    ("cross_entropy", (ROWS, LABELS, WEIGHTS.clone().requires_grad_()), {}),
    ("cross_entropy", (ROWS, LABELS), {"label_smoothing": 1.5}),
    ("cross_entropy", (ROWS, ROWS.long()), {}),
    ("cross_entropy", (ROWS, ROWS), {"ignore_index": 1}),
    ("cross_entropy", (ROWS.long(), LABELS), {}),
    ("nll_loss", (X, LABELS[None, :2].expand(2, 2)), {}),
    ("nll_loss", (T(1.0), T(0)), {}),
    ("mse_loss", (LABELS, LABELS), {}),
    ("l1_loss", (X, X > 0), {}),
    ("huber_loss", (X, P), {"delta": 0}),
    ("smooth_l1_loss", (X, P), {"beta": -1}),
    ("kl_div", (X, LABELS), {}),
    ("kl_div", (X, WEIGHTS), {}),
    ("poisson_nll_loss", (X, WEIGHTS), {}),
    ("binary_cross_entropy", (P, P.double()), {}),
    ("binary_cross_entropy_with_logits", (X, P.long()), {}),
    ("binary_cross_entropy_with_logits", (X, P), {"pos_weight": WEIGHTS}),
    ("binary_cross_entropy_with_logits", (X[0], P[0], P), {}),
    ("ctc_loss", (FRAMES, SPOKEN, [5, 4], [2, 2]), {}),
    ("ctc_loss", (FRAMES, SPOKEN, [4, 4], [3, 2]), {}),
    ("ctc_loss", (FRAMES, SPOKEN, [4], [2]), {}),
    ("ctc_loss", (FRAMES, SPOKEN.view(-1), [4, 4], [2, 1]), {}),
    ("ctc_loss", (FRAMES, SPOKEN, [4, 4], [2, 2]), {"blank": 3}),
    ("ctc_loss", (FRAMES.half(), SPOKEN, [4, 4], [2, 2]), {}),
]
BAD_VALUES = [
    ("cross_entropy", (ROWS, T([0, 4, 1])), {}),
    ("cross_entropy", (ROWS, T([0, -1, 1]), WEIGHTS), {"label_smoothing": 0.1}),
    ("nll_loss", (X, torch.full((2, 3), 7), WEIGHTS), {}),
    ("binary_cross_entropy", (X, P), {}),
    ("binary_cross_entropy", (P, X), {}),
]


def expect_pytorchs_error(name, args, keywords):
    with pytest.raises((RuntimeError, ValueError, IndexError)) as theirs:
        getattr(F, name)(*args, **keywords)
    with sbt.enable(), pytest.raises(theirs.type) as ours:
        getattr(F, name)(*args, **keywords)
    assert str(ours.value).splitlines()[0] == str(theirs.value).splitlines()[0]


@pytest.mark.parametrize(("name", "args", "keywords"), BAD_CALLS, ids=[row[0] for row in BAD_CALLS])
def test_a_bad_call_raises_pytorchs_error(name, args, keywords, device):
    expect_pytorchs_error(name, *to(device, (args, keywords)))


@pytest.mark.parametrize(("name", "args", "keywords"), BAD_VALUES, ids=[r[0] for r in BAD_VALUES])
def test_a_bad_value_raises_pytorchs_error_and_on_a_gpu_later(name, args, keywords, device):
    if device == "cpu":
        expect_pytorchs_error(name, args, keywords)
        return
    args, keywords = to(device, (args, keywords))
    with sbt.enable():
        assert getattr(F, name)(*args, **keywords).isnan()
        with pytest.raises(sbt.ArgumentError):
            F.cross_entropy(*to(device, (ROWS, LABELS)))
        assert F.cross_entropy(*to(device, (ROWS, LABELS))).isfinite()
