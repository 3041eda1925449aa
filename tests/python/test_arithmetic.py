"""The element-wise functions, softmax, the norms and Adam, beside PyTorch's own.

The ops' C tests hold them to MPFR. Here their float32 errors may be twice PyTorch's at most, with
its float64 as the truth, and a GPU must give the CPU's bits.
"""

import math
from functools import partial

import pytest
from support import assert_same_bits
from torch_support import sbt, torch

import samebits as sb

F = torch.nn.functional
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
# PyTorch's function, and the range to measure it in.
FUNCTIONS = {
    "exp": (torch.exp, -87, 88),
    "expm1": (torch.expm1, -20, 20),
    "log": (torch.log, 0, 9),
    "log1p": (torch.log1p, -1, 9),
    "log2": (torch.log2, 0, 9),
    "log10": (torch.log10, 0, 9),
    "sqrt": (torch.sqrt, 0, 9),
    "rsqrt": (torch.rsqrt, 0, 9),
    "reciprocal": (torch.reciprocal, -9, 9),
    "power": (partial(torch.pow, exponent=-2.75), 0, 9),
    "sin": (torch.sin, -2e5, 2e5),
    "cos": (torch.cos, -2e5, 2e5),
    "tanh": (torch.tanh, -4, 4),
    "erf": (torch.erf, -4, 4),
    "erfc": (torch.erfc, -4, 9),
    "erfinv": (torch.erfinv, -1, 1),
    "sigmoid": (torch.sigmoid, -20, 20),
    "softplus": (F.softplus, -19, 19),
    "silu": (F.silu, -20, 20),
    "gelu": (F.gelu, -4, 6),
    "gelu_tanh": (partial(F.gelu, approximate="tanh"), -4, 6),
}
# On both sides of each length at which a driver changes its way.
LENGTHS = [1, 5, 33, 64, 129, 132, 768, 1030, 2048, 2049, 4096, 4100, 9001, 12288]


def normal(seed, *shape, **law):
    return sbt.normal(sb.key(seed), shape, **law)


def both_passes(function, inputs, grad):
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    return result.detach(), *torch.autograd.grad(result, inputs, grad.to(result))


def ulps(found, exact):
    """The largest error, in float32's units in the last place."""
    unit = torch.exp2(exact.abs().log2().floor().clamp(min=-126) - 23)
    return ((found - exact).abs() / unit).max().item()


def distance(found, exact):
    return (found - exact).norm().item()


def assert_twice_pytorchs_error(own, theirs, inputs, grad, measure):
    exact = both_passes(theirs, [each.double() for each in inputs], grad)
    results = both_passes(own, inputs, grad), both_passes(theirs, inputs, grad), exact
    for found, rival, truth in zip(*results, strict=True):
        assert measure(found, truth) <= 2 * measure(rival, truth)


def assert_same_on(device, function, inputs, grad):
    for dtype in DTYPES:
        typed = [each.to(dtype) for each in inputs]
        found = both_passes(function, [each.to(device) for each in typed], grad)
        assert_same_bits(found, both_passes(function, typed, grad))


def function_named(name):
    return partial(sbt.elementwise, function=name, exponent=-2.75)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_errs_at_most_twice_as_much_as_pytorchs(name):
    theirs, low, high = FUNCTIONS[name]
    x = sbt.uniform(sb.key(0), 50_000, low=low, high=high)
    x = torch.cat([x, x / 16])
    # Where a slope passes through 0, nobody's has a small relative error.
    measure = distance if name in ("silu", "gelu", "gelu_tanh") else ulps
    assert_twice_pytorchs_error(function_named(name), theirs, [x], normal(1, len(x)), measure)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", DTYPES[2:])
def test_a_function_has_pytorchs_special_values(name, dtype):
    x = torch.tensor([0, -0.0, 1, -1, -2, math.inf, -math.inf, math.nan], dtype=dtype)
    x = x[x != math.inf] if name == "gelu" else x  # for which PyTorch's devices disagree
    found, expected = function_named(name)(x), FUNCTIONS[name][0](x)
    torch.testing.assert_close(found, expected, equal_nan=True)
    exact = FUNCTIONS[name][0](x.double())  # oneDNN's float32 gelu loses the sign of a zero
    assert (found.signbit() == exact.signbit())[found == 0].all()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_same_bits_on_each_device(name, device):
    any_bits = sbt.bits(sb.key(0), 5000, dtype=torch.uint32).view(torch.float32)
    x = torch.cat([any_bits, normal(1, 5000, std=2)])
    assert_same_on(device, function_named(name), [x], normal(2, len(x)))


def softmax_pair(log):
    def theirs(x, mask):
        return (torch.log_softmax if log else torch.softmax)(x * 0.5 + mask, -1)

    return partial(sbt.softmax, scale=0.5, log=log), theirs


def norm_pair(rms):
    def theirs(x, weight, bias):
        if rms:
            return F.rms_norm(x, weight.shape, weight, 1e-5) + bias
        return F.layer_norm(x, weight.shape, weight, bias)

    return partial(sbt.layer_norm, rms=rms), theirs


LAYERS = {
    "softmax": (*softmax_pair(False), 1),
    "log_softmax": (*softmax_pair(True), 1),
    "layer_norm": (*norm_pair(False), 2),
    "rms_norm": (*norm_pair(True), 2),
}


def layer_inputs(name, rows, length, std=3):
    vectors = [normal(2 + i, length) for i in range(LAYERS[name][2])]
    return [normal(0, *rows, length, mean=1, std=std), *vectors], normal(1, *rows, length)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    ("length", "std"), [(10, 3), (768, 3), (768, 0.01), (50257, 3), (50257, 20)]
)
def test_a_layer_errs_at_most_twice_as_much_as_pytorchs(name, length, std):
    inputs, grad = layer_inputs(name, (4, 2 + 20_000 // length), length, std)
    assert_twice_pytorchs_error(*LAYERS[name][:2], inputs, grad, distance)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_has_the_same_bits_on_each_device(name, device):
    for length in LENGTHS:
        assert_same_on(
            device, LAYERS[name][0], *layer_inputs(name, (2, 70 if length < 200 else 3), length)
        )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("log", [False, True])
def test_masked_columns_change_no_bit_of_a_softmax(dtype, log, device):
    live = normal(0, 3, 45, std=4).to(device, dtype)
    expected = sbt.softmax(live, log=log)
    for length in LENGTHS[3:]:
        places = sbt.permutation(sb.key(length), length)[:45].to(device)
        for hidden in -math.inf, torch.finfo(dtype).min:
            padded = live.new_full((3, length), hidden)
            padded[:, places] = live
            assert_same_bits(sbt.softmax(padded, log=log)[:, places], expected)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "layer_norm"])
def test_forward_mode_is_pytorchs(name):
    inputs = tuple(each.double() for each in layer_inputs(name, (2, 3), 7)[0])
    tangents = tuple(each.flip(-1) for each in inputs)
    found, expected = (torch.func.jvp(each, inputs, tangents) for each in LAYERS[name][:2])
    torch.testing.assert_close(found, expected)


def own_batch_norm(x, weight, bias, grad):
    out, mean, rstd = sbt.batch_norm(x, weight=weight, bias=bias)
    return out, *sbt.batch_norm_backward(grad, x, mean, rstd, weight)


@pytest.mark.parametrize("shape", [(500, 30, 1), (70, 30, 49), (3, 30, 3136)])
def test_batch_norm_errs_at_most_twice_as_much_as_pytorchs(shape, device):
    *inputs, grad = normal(0, *shape, mean=1), normal(1, 30), normal(2, 30), normal(3, *shape)

    def theirs(x, weight, bias):
        return F.batch_norm(x, None, None, weight, bias, training=True)

    exact = both_passes(theirs, [each.double() for each in inputs], grad)
    results = own_batch_norm(*inputs, grad), both_passes(theirs, inputs, grad), exact
    for found, rival, truth in zip(*results, strict=True):
        assert distance(found, truth) <= 2 * distance(rival, truth)
    for dtype in DTYPES:
        x, *others = typed = [each.to(dtype) for each in (*inputs, grad)]
        channels_last = x.mT.contiguous().mT
        for moved in x, channels_last:
            assert_same_bits(
                own_batch_norm(*(each.to(device) for each in (moved, *others))),
                own_batch_norm(*typed),
            )


def trained(optimizer, grads):
    param = optimizer.param_groups[0]["params"][0]
    for grad in grads:
        param.grad = grad.to(param)
        optimizer.step()
    return param.detach(), *map(optimizer.state[param].get, ("exp_avg", "exp_avg_sq"))


def trained_in_place(param, grads, steps, **settings):
    state = param.clone(), torch.zeros_like(param), torch.zeros_like(param)
    outputs = dict(zip(("out", "exp_avg_out", "exp_avg_sq_out"), state, strict=True))
    for grad, step in zip(grads, steps, strict=True):
        sbt.adam_step(*state, grad.to(param), step, **settings, **outputs)
    return state


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.Adam])
def test_adam_errs_at_most_twice_as_much_as_pytorchs(kind, device):
    param, grads, settings = normal(0, 5003), normal(1, 20, 5003), {"lr": 0.01, "weight_decay": 0.1}
    rival = trained(kind([param.clone()], **settings), grads)
    exact = trained(kind([param.double()], **settings), grads)
    own = partial(trained_in_place, decoupled=kind is torch.optim.AdamW, **settings)
    for found, theirs, truth in zip(own(param, grads, range(1, 21)), rival, exact, strict=True):
        assert distance(found, truth) <= 2 * distance(theirs, truth)
    steps = torch.arange(1.0, 21, device=device)
    for typed in map(param.to, DTYPES):
        expected = own(typed, grads, range(1, 21))
        assert_same_bits(own(typed.to(device), grads, steps), expected)
        assert_same_bits(own(typed.to(device), grads, range(1, 21)), expected)
