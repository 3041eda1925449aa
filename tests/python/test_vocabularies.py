"""Many rows as long as a vocabulary, for which a GPU has kernels of their own."""

import pytest
from support import assert_same_bits, torch_on

import samebits as sb


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    "shape",
    [(2051, 16384), (1031, 32000), (515, 50260), (259, 131072), (205, 151936), (129, 262144)],
)
def test_the_gpu_gives_the_bits_of_the_cpu(key, dtype, shape):
    torch = torch_on("cuda")
    rows, columns = shape
    logits = sb.normal(key, std=3, out=torch.empty(shape, dtype=getattr(torch, dtype)))
    labels = torch.from_numpy(sb.randint(key, rows, high=columns))
    labels[:4] = torch.tensor([-100, 0, columns - 1, columns])
    logits[4, -1], logits[5, 7], logits[6, :100] = 60, float("nan"), -float("inf")
    for options in ({"reduction": "none"}, {"reduction": "none", "smoothing": 0.1, "z_loss": 0.01}):
        expected = sb.cross_entropy(logits, labels, grad=True, check=False, **options)
        on_gpu, status = logits.cuda(), torch.zeros(2, dtype=torch.int64, device="cuda")
        options |= {"target": labels.cuda(), "check": False}
        assert_same_bits(sb.cross_entropy(on_gpu, **options, status=status), expected[0])
        assert_same_bits(sb.cross_entropy(on_gpu, **options, grad_out=on_gpu), expected)
        assert status.tolist() == [2, 3]
    labels[3:6] = -100
    mean = sb.cross_entropy(logits.cuda(), labels.cuda(), grad=True)
    assert_same_bits(mean, sb.cross_entropy(logits, labels, grad=True))
