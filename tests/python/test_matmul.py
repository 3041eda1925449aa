"""matmul in each framework, against NumPy and PyTorch. Its order is tested in C."""

import itertools

import numpy as np
import pytest
from support import assert_same_bits
from torch_support import sbt, torch

import samebits as sb

SHAPES = [
    ((3, 4), (4, 5)),
    ((4,), (4, 5)),
    ((3, 4), (4,)),
    ((4,), (4,)),
    ((2, 3, 4), (4,)),
    ((4,), (2, 4, 5)),
    ((2, 1, 3, 4), (3, 4, 5)),
    ((2, 3, 2, 3, 2, 3, 4), (4, 5)),
    ((3, 4), (2, 3, 4, 5)),
    ((0, 3, 4), (4, 5)),
    ((3, 0), (0, 5)),
]


def normals(*shapes, dtype=torch.float32, device="cpu"):
    keys = sb.key(0).split(len(shapes))
    return [sbt.normal(k, s, dtype=dtype, device=device) for k, s in zip(keys, shapes, strict=True)]


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_shapes_are_numpys(shapes):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, shape).astype(np.float32) for shape in shapes)
    expected = np.asarray(a @ b + 0)
    assert_same_bits(sb.matmul(a, b), expected)
    out = np.empty_like(expected)
    assert sb.matmul(a, b, out=out) is out
    assert_same_bits(out, expected)


def test_lists_may_be_vectors_too():
    assert sb.matmul([1.0, 2.0], (3.0, 4.0)) == 11
    assert sb.matmul([[1.0, 2.0], [0.0, 1.0]], [3.0, 4.0]).tolist() == [11, 4]


@pytest.mark.parametrize("shapes", SHAPES[:7], ids=str)
def test_derivatives_are_the_finite_differences(shapes, device):
    columns = shapes[1][-1] if len(shapes[1]) > 1 else 1
    inputs = normals(*shapes, (columns,), dtype=torch.float64, device=device)
    inputs = [each.requires_grad_() for each in inputs]
    assert torch.autograd.gradcheck(sbt.matmul, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(sbt.matmul, inputs, fast_mode=True)


def test_vmap_takes_vectors_and_matrices():
    a, b = normals((6, 300), (6, 300, 5))
    assert_same_bits(torch.vmap(sbt.matmul)(a, b), sbt.matmul(a[:, None], b)[:, 0])
    assert_same_bits(torch.vmap(sbt.matmul, (None, 1))(a, b.transpose(0, 1)), sbt.matmul(a, b))
    assert_same_bits(torch.vmap(sbt.matmul, (None, 0))(a, a), sbt.matmul(a, a.T))


def test_jax_has_the_same_bits_and_gradient():
    jax, sj = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    a, b = normals((2, 7, 600), (600,))
    loss = sbt.sum(sbt.matmul(a, b.requires_grad_()))
    loss.backward()
    both = jax.value_and_grad(lambda b, a: sj.sum(sj.matmul(a, b)))
    assert_same_bits(jax.jit(both)(b.detach().numpy(), a.numpy()), (loss.detach(), b.grad))


def test_jax_shards_rows_and_columns_without_communication():
    jax, sj = pytest.importorskip("jax"), pytest.importorskip("samebits.jax")
    a, b = (each.numpy() for each in normals((8, 600), (600, 6)))
    mesh = jax.sharding.Mesh(np.reshape(jax.devices("cpu"), (4, 2)), ("x", "y"))

    def placed(x, *spec):
        return jax.device_put(x, jax.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec)))

    parts, product = (placed(a, "x"), placed(b, None, "y")), jax.jit(sj.matmul)
    assert "all-" not in product.lower(*parts).compile().as_text()
    assert product(*parts).addressable_shards[0].data.shape == (2, 3)
    assert_same_bits(np.asarray(product(*parts)), sb.matmul(a, b))
    assert_same_bits(np.asarray(product(placed(a, None, "x"), placed(b, "x"))), sb.matmul(a, b))


def layouts(x):
    """By rows, by columns, with gaps, and by columns from an odd address."""
    spread = x.new_zeros(*x.shape[:-1], 2 * x.shape[-1] + 1)[..., 1::2]
    shifted = x.new_zeros(x.numel() + 1)[1:].view(x.mT.shape).mT
    return x, x.mT.contiguous().mT, spread.copy_(x), shifted.copy_(x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize(
    "size", [(1, 150, 777, 290), (3, 70, 1300, 33), (1, 5, 3000, 600)], ids=str
)
def test_no_layout_device_or_thread_count_changes_a_bit(size, dtype, device):
    batch, m, k, n = size
    inputs = normals((batch, m, k), (batch, k, n), (n,), dtype=dtype)
    expected, (a, b, bias) = sbt.matmul(*inputs), (each.to(device) for each in inputs)
    cases = itertools.product(layouts(a), layouts(b), layouts(expected.to(device, copy=True)))
    try:
        for threads, (left, right, out) in zip(itertools.cycle([1, 2, 5, 16]), cases):
            sb.set_threads(threads)
            sbt.matmul(left, right, bias, out=out.fill_(torch.nan))
            assert torch.equal(out.cpu(), expected)
    finally:
        sb.set_threads(0)
    assert torch.equal(sbt.matmul(a[:, 3:4], b[..., 2:], bias[2:]).cpu(), expected[:, 3:4, 2:])


def test_lines_may_lie_gigabytes_apart():
    if not torch.cuda.is_available():
        pytest.skip("only a GPU has narrower offsets")
    (a,) = normals((256, 300), device="cuda")
    far = torch.empty_strided(a.shape, (1 << 22 | 1 << 19, 1), device="cuda").copy_(a)
    assert_same_bits(sbt.matmul(far.expand(99, -1, -1), far.T)[-1], sbt.matmul(a, a.T))


@pytest.mark.parametrize("terms", [64, 768, 4096, 50257])
def test_the_error_is_at_most_twice_pytorchs(terms, device):
    for draw in sbt.normal, sbt.uniform:
        a, b = (draw(key, (192, terms), device=device) for key in sb.key(1).split(2))
        exact = a.double() @ b.double().T
        ours, theirs = ((each - exact).norm() for each in (sbt.matmul(a, b.T), a @ b.T))
        assert ours <= 2 * theirs


@pytest.mark.parametrize(
    "size",
    [(2048, 1800, 2044), (4092, 1028, 764), (260, 9000, 132), (768, 4096, 3072), (5, 1540, 9000)],
    ids=str,
)
def test_each_way_of_reading_a_large_product_gives_the_cpus_bits(size):
    if not torch.cuda.is_available():
        pytest.skip("only a GPU has several")
    m, k, n = size
    inputs = normals((m, k), (k, n), (n,))
    expected, (a, b, bias) = sbt.matmul(*inputs).cuda(), (each.cuda() for each in inputs)
    for left, right, out in itertools.product(layouts(a), layouts(b), layouts(expected.clone())):
        assert torch.equal(sbt.matmul(left, right, bias, out=out.fill_(torch.nan)), expected)
    narrow = a.bfloat16(), b.half()
    assert torch.equal(sbt.matmul(*narrow), sbt.matmul(*(each.float() for each in narrow)))
