"""The convolutions of exact=True, against PyTorch's own."""

import importlib
import random

import pytest
from torch_support import sbt, torch

import samebits as sb

ours, aten = importlib.import_module("samebits.torch._convolution"), torch.ops.aten


def random_call(seed):
    """The shapes of an input and a weight, and the options, which PyTorch may yet refuse."""
    pick = random.Random(seed).randint
    rank, transposed, groups = pick(1, 3), pick(0, 2) == 0, pick(1, 3)
    size, taps, stride, padding, dilation = (
        [pick(low, high) for _ in range(rank)]
        for low, high in [(1, 18 // rank), (1, 4), (1, 4), (0, 3), (1, 3)]
    )
    extra = [pick(0, max(pair) - 1) * transposed for pair in zip(stride, dilation, strict=True)]
    inputs, outputs = pick(1, 3), pick(1, 3)
    weight = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    shapes = (pick(1, 3), groups * inputs, *size), (*weight, *taps), (groups * outputs,)
    return shapes, (stride, padding, dilation, transposed, extra, groups)


def both_passes(module, grad, x, weight, bias, options):
    grads = module.convolution_backward(grad, x, weight, bias.shape, *options, [True] * 3)
    return module.convolution(x, weight, bias, *options), *grads


def test_small_integers_give_pytorchs_results(device):
    """Their sums are exact in any order."""
    served = 0
    for seed in range(200):
        shapes, options = random_call(seed)
        generator = torch.Generator().manual_seed(seed)
        inputs = [torch.randint(-4, 5, each, generator=generator).double() for each in shapes]
        if seed % 2:
            inputs[0] = inputs[0].movedim(1, -1).contiguous().movedim(-1, 1)
        moved = [each.to(device, torch.float32) for each in inputs]
        try:
            grad = aten.convolution(*inputs, *options).remainder(5)
        except RuntimeError:
            with pytest.raises(RuntimeError):
                ours.convolution(*moved, *options)
            continue
        found = both_passes(ours, grad.to(moved[0]), *moved, options)
        for own, expected in zip(found, both_passes(aten, grad, *inputs, options), strict=True):
            assert torch.equal(own.to(expected), expected), (shapes, options)
        served += 1
    assert served > 100


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("stride", "groups"), [(1, 1), (2, 1), (1, 48)])
def test_a_layer_has_one_result_in_any_layout_and_batch(stride, groups, dtype, device):
    side, options = 28 // stride, ([stride], [1], [1], False, [0], groups)
    shapes = (6, 96, side, side), (6, 48, 28, 28), (96, 48 // groups, 3, 3), (96,)
    inputs = [sbt.normal(sb.key(i), shape, dtype=dtype) for i, shape in enumerate(shapes)]
    expected = both_passes(ours, *inputs, options)
    exact = both_passes(aten, *(each.double() for each in inputs), options)
    for own, other in zip(expected, exact, strict=True):
        assert (own - other).norm() < 4 * torch.finfo(dtype).eps * other.norm()
    for layout in torch.contiguous_format, torch.channels_last:
        grad, x, weight = (each.to(device, memory_format=layout) for each in inputs[:3])
        bias = inputs[3].to(device)
        found = both_passes(ours, grad, x, weight, bias, options)
        assert all(torch.equal(a.cpu(), b) for a, b in zip(found, expected, strict=True))
        assert found[0].is_contiguous(memory_format=layout)
        assert torch.equal(ours.convolution(x[2:3], weight, bias, *options), found[0][2:3])


def test_an_empty_batch_has_gradients_of_zero():
    x, weight, bias = torch.ones(0, 2, 5), torch.ones(3, 2, 2), torch.ones(3)
    out, *grads = both_passes(
        ours, torch.ones(0, 3, 4), x, weight, bias, ([1], [0], [1], False, [0], 1)
    )
    assert out.shape == (0, 3, 4)
    assert all(torch.equal(a, 0 * b) for a, b in zip(grads, (x, weight, bias), strict=True))


def test_bad_input_is_named():
    x, weight, options = torch.ones(1, 2, 5), torch.ones(3, 2, 2), ([1], [0], [1], False, [0], 1)
    for inputs, words in [
        ((x[:, :1], weight, None), "to have 2 channels"),
        ((x, weight, torch.ones(2)), "bias is"),
        ((x, weight.double(), None), "weight is torch.float64"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            ours.convolution(*inputs, *options)
