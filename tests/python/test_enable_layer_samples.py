"""PyTorch's own samples of attention and RNNs, under enable()."""

import pytest
from torch_support import sbt, torch

pytest.importorskip("expecttest")
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor")
nn = torch.nn
RARE = 1e-12
"""A dropout that takes the path of any other, and whose result has a reference: that of none."""
MODULES = nn.RNN, nn.GRU, nn.LSTM, nn.MultiheadAttention, nn.TransformerEncoderLayer
MODULES += nn.TransformerDecoderLayer, nn.Transformer


def both_passes(function, args, keywords, parameters=()):
    results = [x for x in tree_leaves(function(*args, **keywords)) if torch.is_tensor(x)]
    inputs = [x for x in tree_leaves((args, keywords)) if getattr(x, "requires_grad", False)]
    loss = sum(each.float().sin().sum() for each in results)
    return results, torch.autograd.grad(loss, [*inputs, *parameters], allow_unused=True)


def expect_alike(found, expected, tolerance):
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-3), (torch.float64, 1e-8)])
def test_attention(dtype, tolerance, device):
    [info] = (each for each in op_db if each.name == "nn.functional.scaled_dot_product_attention")
    function = nn.functional.scaled_dot_product_attention
    samples = list(info.sample_inputs(device, dtype, requires_grad=True))
    assert len(samples) > 10
    for sample in samples:
        args, keywords = (sample.input, *sample.args), sample.kwargs
        expected = both_passes(function, args, keywords | {"dropout_p": 0})
        theirs = function(*args, **keywords)
        with sbt.enable():
            expect_alike(
                both_passes(function, args, keywords | {"dropout_p": RARE}), expected, tolerance
            )
            ours = function(*args, **keywords)
        assert (ours.shape, ours.dtype) == (theirs.shape, dtype)
        if device == "cpu" or (ours.ndim == 4 and "ScaledDot" in theirs.grad_fn.name()):
            assert ours.stride() == theirs.stride()  # on a GPU, each kernel has a layout of its own


def set_dropout(module, p):
    for each in module.modules():
        if isinstance(each, nn.Dropout):
            each.p = p
        elif isinstance(each, nn.RNNBase | nn.MultiheadAttention):
            each.dropout = p


@pytest.mark.parametrize("kind", MODULES, ids=lambda kind: kind.__name__)
def test_modules(kind, device):
    [info] = (each for each in module_db if each.module_cls is kind)
    samples = info.module_inputs_func(info, device, torch.float64, True, True)
    assert samples
    for sample in samples[:: 5 if "Transformer" in kind.__name__ else 1]:
        built, call = sample.constructor_input, sample.forward_input
        module = kind(*built.args, **built.kwargs).to(device, torch.float64)
        set_dropout(module, 0)
        expected = both_passes(module, call.args, call.kwargs, module.parameters())
        set_dropout(module, RARE)
        with sbt.enable():
            found = both_passes(module, call.args, call.kwargs, module.parameters())
        expect_alike(found, expected, 1e-8)
        for ours, theirs in zip(found[0], expected[0], strict=True):
            assert ours.is_contiguous() == theirs.is_contiguous()
