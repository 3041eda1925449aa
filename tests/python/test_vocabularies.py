"""Many rows, as long as a vocabulary or transposed, for which a GPU has kernels of their own."""

import pytest
from support import assert_same_bits, torch_on

import samebits as sb


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    "shape",
    [(2051, 16384), (1031, 32000), (515, 50257), (259, 131072), (205, 151936), (129, 262144)],
)
def test_the_gpu_gives_the_bits_of_the_cpu(key, dtype, shape):
    torch = torch_on("cuda")
    rows, columns = shape
    logits = sb.normal(key, std=3, out=torch.empty(shape, dtype=getattr(torch, dtype)))
    labels = torch.from_numpy(sb.randint(key, rows, high=columns))
    labels[:4] = torch.tensor([-100, 0, columns - 1, columns])
    logits[4, -1], logits[5, 7], logits[6, :100] = 60, float("nan"), -float("inf")
    for chosen in ({}, {"smoothing": 0.1, "z_loss": 0.01}, {"softcap": 30.0}, {"softcap": 11.0}):
        options = chosen | {"reduction": "none"}
        expected = sb.cross_entropy(logits, labels, grad=True, check=False, **options)
        on_gpu, status = logits.cuda(), torch.zeros(2, dtype=torch.int64, device="cuda")
        options |= {"target": labels.cuda(), "check": False}
        assert_same_bits(sb.cross_entropy(on_gpu, **options, status=status), expected[0])
        assert_same_bits(sb.cross_entropy(on_gpu, **options, grad_out=on_gpu), expected)
        assert status.tolist() == [2, 3]
    labels[3:6] = -100
    mean = sb.cross_entropy(logits.cuda(), labels.cuda(), grad=True)
    assert_same_bits(mean, sb.cross_entropy(logits, labels, grad=True))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(
    "shape", [(515, 50257), (259, 131072), (300, 1001), (70001, 2), (9001, 11)]
)
@pytest.mark.parametrize("softcap", [None, 11.0])
def test_class_weights_and_caps_give_the_bits_of_the_cpu_through_autograd(
    key, dtype, shape, softcap
):
    torch = torch_on("cuda")
    sbt = pytest.importorskip("samebits.torch")
    rows, columns = shape
    logits = sb.normal(key, std=3, out=torch.empty(shape, dtype=getattr(torch, dtype)))
    labels = torch.from_numpy(sb.randint(key, rows, high=columns))
    labels[:3] = torch.tensor([-100, 0, columns - 1])
    logits[3, 1 - labels[3].clamp(max=1)] = -float("inf")

    def both_ways(device, class_weights):
        pred, target = logits.to(device, copy=True), labels.to(device)
        options = {"softcap": softcap, "z_loss": 0.01, "check": False}
        if class_weights is not None:
            options["class_weights"] = class_weights.to(device)
        fused = sb.cross_entropy(pred, target, grad=True, **options)
        loss = sbt.cross_entropy(pred=pred.requires_grad_(), target=target, **options)
        return *fused, loss.detach(), *torch.autograd.grad(loss, pred)

    finite = torch.linspace(-0.5, 2, columns)
    for weights in None, finite, finite.index_fill(0, torch.tensor(columns - 1), float("inf")):
        assert_same_bits(both_ways("cuda", weights), both_ways("cpu", weights))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("shape", [(1030, 129), (1025, 150), (1100, 1000), (1055, 4099)])
def test_transposed_rows_give_the_bits_of_the_cpu(key, dtype, shape):
    torch = torch_on("cuda")
    rows, columns = shape
    both = sb.normal(key, out=torch.empty((2, columns, rows), dtype=getattr(torch, dtype)))
    logits, teacher = both.transpose(1, 2)
    labels = torch.from_numpy(sb.randint(key, rows, high=columns))
    labels[:3] = torch.tensor([-100, 0, columns - 1])
    for loss, target in (sb.cross_entropy, labels), (sb.kl_div, teacher):
        expected, on_gpu = loss(logits, target, grad=True), logits.cuda()
        assert on_gpu.stride() == (1, rows)
        assert_same_bits(loss(on_gpu, target.cuda().contiguous(), grad=True), expected)
        assert_same_bits(loss(on_gpu, target.cuda(), grad_out=on_gpu), expected)
