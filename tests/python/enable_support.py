"""What the tests of enable() share: a call of each of PyTorch's random ops."""

import pytest
from torch_support import sbt, torch

F = torch.nn.functional


@pytest.fixture(autouse=True)
def enabled():
    with sbt.enable():
        torch.manual_seed(0)
        yield


def ramp(device, rows=4):
    """Numbers in (0, 1], whose rows are all alike."""
    return (torch.arange(1, 49) / 48).view(6, 8).repeat(rows, 1, 1).to(device)


def bits_of(x):
    x = torch.view_as_real(x) if x.is_complex() else x
    return x.dtype, x.shape, x.detach().cpu().contiguous().view(-1).view(torch.uint8).tolist()


ROWS = {
    "rand": lambda x: torch.rand(x.shape, device=x.device),
    "randn": lambda x: torch.randn(x.shape, device=x.device, dtype=torch.float64),
    "randn_complex": lambda x: torch.randn(x.shape, device=x.device, dtype=torch.complex64),
    "randint": lambda x: torch.randint(-5, 99, x.shape, device=x.device),
    "rand_like": lambda x: torch.rand_like(x, dtype=torch.bfloat16),
    "randn_like": torch.randn_like,
    "randint_like": lambda x: torch.randint_like(x, 7),
    "uniform_": lambda x: x.clone().uniform_(-3, 2),
    "normal_": lambda x: x.half().normal_(1, 3),
    "cauchy_": lambda x: x.clone().cauchy_(),
    "exponential_": lambda x: x.clone().exponential_(2),
    "log_normal_": lambda x: x.clone().log_normal_(),
    "geometric_": lambda x: x.clone().geometric_(0.2),
    "random_": lambda x: x.to(torch.int16).random_(),
    "random_bool": lambda x: x.bool().random_(),
    "bernoulli_": lambda x: x.clone().bernoulli_(0.3),
    "bernoulli": torch.bernoulli,
    "normal": lambda x: torch.normal(x, x),
    "normal_std": lambda x: torch.normal(0.1, x.bfloat16()),
    "poisson": lambda x: torch.poisson(x * 32),
    "binomial": lambda x: torch.binomial(torch.full_like(x, 50), x),
    "gamma": torch._standard_gamma,
    "dirichlet": torch._sample_dirichlet,
    "multinomial": lambda x: torch.multinomial(x.flatten(1), 1),
    "multinomial_distinct": lambda x: torch.multinomial(x.flatten(1), 9),
    "multinomial_replace": lambda x: torch.multinomial(x.flatten(1), 9, True),
    "multinomial_many": lambda x: torch.multinomial(x.flatten(1), 400, True),
    "rrelu": lambda x: F.rrelu(x - 0.5, training=True),
    "dropout": lambda x: F.dropout(x, 0.3),
    "dropout_": lambda x: F.dropout(x.clone(), 0.3, inplace=True),
    "native_dropout": lambda x: torch.native_dropout(x, 0.3, True)[0],
    "dropout1d": lambda x: F.dropout1d(x, 0.3),
    "alpha_dropout": lambda x: F.alpha_dropout(x, 0.3, True),
    "feature_alpha_dropout": lambda x: F.feature_alpha_dropout(x, 0.3, True),
}
"""Calls whose result has a row for each row of x."""
CALLS = ROWS | {
    "randperm": lambda x: torch.randperm(50, device=x.device),
    "randperm_float": lambda x: torch.randperm(50, device=x.device, dtype=torch.float32),
    "multinomial_flat": lambda x: torch.multinomial(x[0].flatten(), 20),
    "randn_out": lambda x: torch.randn(9, out=x.new_empty(9), device=x.device),
    "scalar": lambda x: torch.randn((), device=x.device),
}


def draw_all(x, calls=CALLS):
    return {name: call(x) for name, call in calls.items()}


def assert_same_draws(found, expected):
    assert found.keys() == expected.keys()
    different = [name for name in found if bits_of(found[name]) != bits_of(expected[name])]
    assert not different, different
