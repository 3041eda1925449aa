"""A dropout's mask, shared along axes, in every host."""

import numpy as np
import pytest
from support import assert_same_bits, torch_on

import samebits as sb

SHAPE, NOISE = (8, 6, 40), (8, 6, 1)
X = sb.normal(sb.key(1), SHAPE)


def expected(key, x=X, noise=NOISE):
    """A dropped element is +0."""
    return np.where(sb.dropout(key, np.ones(noise, "f4"), 0.5) != 0, 2 * x, np.float32(0))


@pytest.mark.parametrize("noise", [NOISE, (8, 1, 40), (40,), (6, 1), (), SHAPE])
def test_parts_layouts_and_keys_keep_the_mask(key, noise):
    whole, at = expected(key, noise=noise), np.s_[3:7, ::-2, 5:38]
    assert_same_bits(sb.dropout(key, np.asfortranarray(X), 0.5, noise_shape=noise), whole)
    assert_same_bits(sb.dropout(key, X[at], 0.5, noise_shape=noise, shape=SHAPE, at=at), whole[at])
    rows = [expected(each, x, noise[-2:]) for each, x in zip(key.split(8), X, strict=True)]
    assert_same_bits(sb.dropout(key.split(8), X, 0.5, noise_shape=noise[-2:]), np.stack(rows))


@pytest.mark.parametrize("name", ["dropout", "alpha_dropout"])
def test_pytorch_shares_the_mask_in_both_passes(key, device, name):
    torch, sbt = torch_on(device), pytest.importorskip("samebits.torch")
    x = torch.tensor(X, device=device, requires_grad=True)

    def drop(x):
        return sbt.ops[name](key, x, 0.5, noise_shape=(*x.shape[:-1], 1))

    dropped = sb.ops[name](key, np.ones(NOISE, "f4"), 0.5) <= 0
    for function in drop, torch.compile(drop, fullgraph=True, dynamic=True, backend="aot_eager"):
        result = function(x)
        assert_same_bits(result, sb.ops[name](key, X, 0.5, noise_shape=NOISE))
        [gradient] = torch.autograd.grad(result.sum(), x)
        assert ((gradient == 0).cpu().numpy() == dropped).all()
    assert_same_bits(torch.vmap(drop)(x), torch.stack([drop(row) for row in x]))


def test_jax_shards_a_shared_mask(key):
    import jax_support

    jax = jax_support.jax
    mesh = jax.sharding.Mesh(np.reshape(jax.devices("cpu")[:4], (2, 2)), ("a", "b"))
    x = jax.device_put(X, jax.NamedSharding(mesh, jax.P("a", None, "b")))
    drop = jax.jit(lambda x: jax_support.sj.dropout(key, x, 0.5, noise_shape=NOISE))
    assert_same_bits(drop(x), expected(key))
    assert_same_bits(jax.grad(lambda x: drop(x).sum())(x), expected(key, np.ones_like(X)))


def test_onnx_takes_it_as_an_attribute(key):
    from onnx_support import run_node

    tensors = {"key": np.asarray(key), "x": X}
    [result] = run_node("dropout", tensors, ["float32"], p=0.5, noise_shape=NOISE)
    assert_same_bits(result, expected(key))
