"""RNN, LSTM and GRU with dropout under enable(), against stacks of PyTorch's single layers."""

import copy

import pytest
from torch_support import sbt, torch

nn, rnn = torch.nn, torch.nn.utils.rnn
P = 0.4
MODULES = {
    "tanh": (nn.RNN, {}),
    "relu": (nn.RNN, {"nonlinearity": "relu", "bias": False}),
    "gru": (nn.GRU, {"bidirectional": True}),
    "lstm": (nn.LSTM, {}),
    "projected": (nn.LSTM, {"proj_size": 3, "bidirectional": True}),
    "no bias": (nn.LSTM, {"proj_size": 3, "bidirectional": True, "bias": False}),
}
pytestmark = pytest.mark.filterwarnings("error:RNN module weights")


@pytest.fixture(autouse=True)
def enabled():
    with sbt.enable(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.manual_seed(0)
        yield


def states_of(state):
    return state if isinstance(state, tuple) else (state,)


def stacked(module, options, x):
    """x has the batch first."""
    finals = []
    for number in range(module.num_layers):
        x = nn.functional.dropout(x, P) if number else x
        layer = type(module)(x.shape[-1], 5, batch_first=True, device="meta", **options)
        own = {n: getattr(module, n.replace("l0", f"l{number}")) for n in layer.state_dict()}
        x, state = torch.func.functional_call(layer, own, x)
        finals.append(states_of(state))
    return x, *map(torch.cat, zip(*finals, strict=True))


def with_gradients(results, module):
    loss = sum(each.sin().sum() for each in results)
    return [each.cpu() for each in (*results, *torch.autograd.grad(loss, [*module.parameters()]))]


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("name", MODULES)
def test_both_passes_are_those_of_single_layers_with_dropout_between(name, batch_first, device):
    (kind, options), x = MODULES[name], torch.randn(4, 7, 6)
    on_cpu = kind(6, 5, 3, dropout=P, batch_first=batch_first, **options)
    module, batch_axis = copy.deepcopy(on_cpu).to(device), 0 if batch_first else 1
    torch.manual_seed(1)
    expected = with_gradients(stacked(on_cpu, options, x), on_cpu)
    torch.manual_seed(1)
    out, state = module(x.transpose(0, batch_axis).to(device))
    found = with_gradients([out.transpose(0, batch_axis), *states_of(state)], module)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("name", ["gru", "projected"])
def test_micro_batches_on_any_device_have_the_masks_of_the_whole_batch(name, is_packed, device):
    (kind, options), x = MODULES[name], torch.randn(7, 4, 6)
    module, lengths = kind(6, 5, 3, dropout=P, **options), torch.tensor([7, 5, 5, 2])

    def run(x, lengths):
        if not is_packed:
            return module(x)[0]
        packed = module(rnn.pack_padded_sequence(x, lengths))[0]
        return rnn.pad_packed_sequence(packed, total_length=7)[0]

    with sbt.step(1):
        whole = run(x, lengths)
        assert not torch.allclose(whole, run(x, lengths), atol=1e-2)
    module.to(device)
    for part in range(4):
        with sbt.step(1, part, 4):
            found = run(x[:, part : part + 1].to(device), lengths[part : part + 1])
        torch.testing.assert_close(found.cpu(), whole[:, part : part + 1], rtol=1e-4, atol=1e-5)


def test_packed_sequences_lose_a_share_p_and_the_rest_is_scaled(device):
    module = nn.RNN(50, 50, 2, "relu", bias=False, dropout=P, device=device)
    for name, weight in module.named_parameters():
        (nn.init.eye_ if "ih" in name else nn.init.zeros_)(weight)
    x = torch.ones(30, 20, 50, device=device, requires_grad=True)
    out = module(rnn.pack_padded_sequence(x, torch.randperm(20) + 11, enforce_sorted=False))[0]
    assert out.data.unique().tolist() == pytest.approx([0, 1 / (1 - P)])
    assert (out.data == 0).float().mean().item() == pytest.approx(P, abs=0.015)
    out.data.sum().backward()
    torch.testing.assert_close(x.grad, rnn.pad_packed_sequence(out)[0])


def test_evaluation_is_pytorchs_own(device):
    module, x = nn.LSTM(6, 5, 2, dropout=P, device=device).eval(), torch.randn(7, 4, 6).to(device)
    with sbt.disable():
        expected = module(x)[0]
    assert torch.equal(module(x)[0], expected)


def test_autocast_keeps_the_masks(device):
    module, x = nn.GRU(6, 5, 2, dropout=P, device=device), torch.randn(7, 4, 6, device=device)
    with sbt.step(0):
        expected = module(x)[0]
    with sbt.step(0), torch.autocast(device):
        torch.testing.assert_close(module(x)[0].float(), expected, rtol=0, atol=0.03)
