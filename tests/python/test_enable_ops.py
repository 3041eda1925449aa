"""Each random op under enable(): its law by SciPy, and its types and errors by PyTorch."""

import math
import warnings

import numpy as np
import pytest
from enable_support import F, enabled, ramp  # noqa: F401
from scipy import stats
from torch_support import sbt, torch

from samebits.torch import _aten, _aten_compile

N, INF, NAN = 40_000, math.inf, math.nan
D = torch.distributions
SEEDED = torch.Tag.nondeterministic_seeded
LAYERS = "dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout", "rrelu"
WALKED = (*_aten_compile.SEEDED, *LAYERS, *(name + "_" for name in LAYERS))


DRAW_NOTHING = """
    _cudnn_attention_backward _cudnn_attention_forward_no_dropout_inplace _fused_sdp_choice
    _fill_mem_eff_dropout_mask_ _nested_tensor_softmax_with_shape
    _scaled_dot_product_flash_attention_for_cpu
""".split()  # noqa: SIM905
"""They take their seed as an argument, refuse dropout themselves, or only carry the tag."""
GUARDED_BELOW = """
    _scaled_dot_product_cudnn_attention _scaled_dot_product_cudnn_attention_backward
    _scaled_dot_product_efficient_attention_backward _scaled_dot_product_flash_attention.quantized
""".split()  # noqa: SIM905
"""They call an op that refuses dropout, or are the backward pass of one that does."""


def test_every_random_op_of_pytorch_is_served_or_refused():
    """Or it is made of other ops, as the next test shows for the public ones."""
    has_kernel, escaped = torch._C._dispatch_has_kernel_for_dispatch_key, []
    served = {name for name, _ in _aten.overrides}
    composites = "ImplicitAutograd", "ExplicitAutograd", "ExplicitAutogradNonFunctional"
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    for full_name in names:
        op = _aten.aten_op(name := full_name.removeprefix("aten::"))
        if (SEEDED in op.tags or "Generator" in str(op._schema)) and name not in served:
            is_leaf = has_kernel(full_name, "CPU") or has_kernel(full_name, "CUDA")
            is_composite = any(has_kernel(full_name, "Composite" + each) for each in composites)
            is_tested = name[0] == "_" or name.partition(".")[0] in (*WALKED, "miopen_rnn")
            escaped += [name] if is_leaf or not (is_composite and is_tested) else []
    assert set(escaped) <= {*DRAW_NOTHING, *GUARDED_BELOW}


OUTPUT_TYPES = {
    ("multinomial", "out"): torch.int64,
    ("native_dropout", "out1"): torch.bool,
    ("_fused_dropout", "out1"): torch.uint8,
}


def arguments_for(op, device):
    def value(parameter):
        if "Tensor" in str(parameter.type):
            if parameter.name == "high":
                return torch.tensor(5)
            name = op.overloadpacket.__name__, parameter.name
            like = ramp(device)[0].to(OUTPUT_TYPES.get(name, torch.float32))
            return like[:0] if parameter.is_out else like
        chosen = {"size": [6, 8], "low": 1, "high": 9, "n": 48, "num_samples": 3, "device": device}
        chosen |= {"train": True, "training": True, "p": 0.5, "mean": 0.0, "std": 1.0}
        if "int" in str(parameter.type):
            chosen |= {"from": 1, "to": 9}
        return chosen.get(parameter.name, parameter.default_value)

    return {parameter.name: value(parameter) for parameter in op._schema.arguments}


@pytest.mark.filterwarnings("ignore:An output with one or more elements", "ignore:Named tensors")
def test_every_overload_takes_one_key_and_nothing_else(device):
    torch.rand(1)
    after_one, count = torch.get_rng_state(), 0
    on_gpu = torch.cuda.get_rng_state() if device == "cuda" else None
    for name in WALKED:
        packet = getattr(torch.ops.aten, name)
        for op in (getattr(packet, each) for each in packet.overloads()):
            if SEEDED in op.tags:
                torch.manual_seed(0)
                op(**arguments_for(op, device))
                assert torch.equal(torch.get_rng_state(), after_one), op
                assert on_gpu is None or torch.equal(torch.cuda.get_rng_state(), on_gpu), op
                count += 1
    assert count > 90


def full(x, value):
    return torch.full_like(x, value)


CONTINUOUS = {
    "uniform_": (lambda x: x.uniform_(-2, 3), stats.uniform(-2, 5)),
    "normal_": (lambda x: x.normal_(1, 3), stats.norm(1, 3)),
    "complex": (lambda x: (z := x.cfloat().normal_(1, 2)).real + z.imag, stats.norm(2, 2)),
    "normal": (lambda x: torch.normal(full(x, 1), full(x, 3)), stats.norm(1, 3)),
    "normal_mean": (lambda x: torch.normal(full(x, 1), 3), stats.norm(1, 3)),
    "normal_std": (lambda x: torch.normal(1, full(x, 3)), stats.norm(1, 3)),
    "exponential_": (lambda x: x.exponential_(4), stats.expon(scale=1 / 4)),
    "cauchy_": (lambda x: x.cauchy_(1, 2), stats.cauchy(1, 2)),
    "log_normal_": (lambda x: x.log_normal_(), stats.lognorm(2, scale=math.e)),
    "rare geometric_": (lambda x: x.geometric_(1e-20), stats.expon(scale=1e20)),
    "gamma": (lambda x: D.Gamma(full(x, 0.3), 2).sample(), stats.gamma(0.3, scale=1 / 2)),
    "beta": (lambda x: D.Beta(full(x, 2), full(x, 0.7)).sample(), stats.beta(2, 0.7)),
    "student_t": (lambda x: D.StudentT(full(x, 3)).sample(), stats.t(3)),
    "rrelu": (lambda x: F.rrelu(full(x, -1), 0.1, 0.4, True), stats.uniform(-0.4, 0.3)),
    "trunc_normal_": (torch.nn.init.trunc_normal_, stats.truncnorm(-2, 2)),
    "wide random_": (
        lambda x: x.long().random_(-(2**63), None),
        stats.uniform(-(2.0**63), 2.0**64),
    ),
    "float random_": (lambda x: x.float().random_(), stats.uniform(0, 2**24)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_law(name, device):
    draw, law = CONTINUOUS[name]
    for dtype in torch.float32, torch.float64:
        draws = draw(torch.zeros(N, dtype=dtype, device=device)).double().cpu().numpy()
        assert stats.kstest(draws, law.cdf).pvalue > 1e-4


WEIGHTS = np.array([4.0, 0, 1, 2, 3])
P = WEIGHTS / WEIGHTS.sum()
SECOND = sum(P[i] * np.where(np.arange(5) == i, 0, P) / (1 - P[i]) for i in range(5))


def over(p):
    return stats.rv_discrete(values=(range(len(p)), p))


def weights(x, rows):
    return x.new_tensor(WEIGHTS * 1000).expand(rows, -1)


DISCRETE = {
    "randint": (lambda x: torch.randint_like(x, -3, 9), stats.randint(-3, 9)),
    "random_": (lambda x: x.to(torch.int8).random_(), stats.randint(0, 128)),
    "bool": (lambda x: x.bool().random_(), stats.bernoulli(0.5)),
    "bernoulli_": (lambda x: x.bernoulli_(0.3), stats.bernoulli(0.3)),
    "bernoulli": (lambda x: torch.bernoulli(full(x, 0.25)), stats.bernoulli(0.25)),
    "geometric_": (lambda x: x.geometric_(0.3), stats.geom(0.3)),
    "poisson": (lambda x: torch.poisson(full(x, 30)), stats.poisson(30)),
    "binomial": (lambda x: torch.binomial(full(x, 40), full(x, 0.25)), stats.binom(40, 0.25)),
    "first": (lambda x: torch.multinomial(weights(x, N), 1), over(P)),
    "second": (lambda x: torch.multinomial(weights(x, N), 3)[:, 1], over(SECOND)),
    "replaced": (lambda x: torch.multinomial(weights(x, N // 8), 8, True), over(P)),
    "many": (lambda x: torch.multinomial(weights(x, 2), N // 2, True), over(P)),
    "flat": (lambda x: torch.multinomial(weights(x, 1)[0], N, True), over(P)),
    "randperm": (lambda x: torch.randperm(N, device=x.device)[:2000] % 10, stats.randint(0, 10)),
    "dropout": (lambda x: F.dropout(x + 1, 0.75) / 4, stats.bernoulli(0.25)),
    "channels": (lambda x: F.dropout2d(x.view(-1, 8, 1, 1) + 1, 0.75) / 4, stats.bernoulli(0.25)),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_a_discrete_law(name, device):
    draw, law = DISCRETE[name]
    for dtype in torch.float32, torch.bfloat16:
        draws = draw(torch.zeros(N, dtype=dtype, device=device)).double().cpu().numpy().ravel()
        assert (law.pmf(draws) > 0).all()
        jittered = law.cdf(draws) - np.random.default_rng(0).random(len(draws)) * law.pmf(draws)
        assert stats.kstest(jittered, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("name", ["alpha_dropout", "feature_alpha_dropout", "dropout2d"])
def test_a_dropout_gives_pytorchs_values_and_shares_them_as_it_does(name, device):
    def values():
        y = getattr(F, name)(torch.full((200, 50, 2, 2), 0.7, device=device), 0.2, True)
        return *y.unique(return_counts=True), (y == y[..., :1, :1]).all()

    with sbt.disable():
        expected = values()
    for found, theirs, tolerance in zip(values(), expected, (1e-6, 0.1, 0), strict=True):
        torch.testing.assert_close(found, theirs, rtol=tolerance, atol=0)


def test_a_small_change_of_weights_seldom_changes_a_token(device):
    weights = torch.rand(200, 5000, device=device)
    moved, state = weights * (1 + torch.randn_like(weights) / 1000), torch.get_rng_state()
    tokens = torch.multinomial(weights, 1)
    torch.set_rng_state(state)
    assert (torch.multinomial(moved, 1) != tokens).sum() <= 2


def test_rsample_has_the_gradient_of_the_mean(device):
    a = torch.full((N,), 2.0, device=device, requires_grad=True)
    laws = D.Normal(a, a), D.Gamma(a, 4), D.Beta(a, 3.0), D.Exponential(a), D.Uniform(0, a)
    for law in laws:
        [found], [expected] = (
            torch.autograd.grad(each.mean(), a, retain_graph=True)
            for each in (law.rsample(), law.mean)
        )
        assert found.sum().item() == pytest.approx(expected.sum().item(), rel=0.03)


def outcome(call):
    """An error, or all of a result but its draws."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            results = call()
        except Exception as error:
            return type(error), str(error).splitlines()[0]
    results = results if isinstance(results, tuple) else [results]
    return [(x.dtype, x.shape, x.stride(), x.requires_grad, x.isfinite().all()) for x in results]


CORNERS = """
    x.normal_() x.normal_(0,-1) x.normal_(0,0) x.normal_(INF,1) x.normal_(0,INF) x.normal_(0,NAN)
    x.normal_(1e300,1) x[:0].normal_(0,-1) x[:1].expand(3,4).normal_() x.view([1]*40+[-1]).normal_()
    x.as_strided((2,2),(1,1)).normal_() x.conj().normal_() x.uniform_() x.uniform_(2,2)
    x.uniform_(3,2) x.uniform_(0,INF) x.uniform_(0,NAN) x.uniform_(-6e4,6e4) x.uniform_(-3e38,3e38)
    x.uniform_(1.0001,1.0002) x.exponential_() x.exponential_(0) x.exponential_(INF)
    x.exponential_(1e300) x.cauchy_() x.cauchy_(0,0) x.cauchy_(INF,1) x.log_normal_()
    x.log_normal_(0,0) x.log_normal_(INF,1) x.geometric_(.5) x.geometric_(0) x.geometric_(1)
    x.bernoulli_() x.bernoulli_(0) x.bernoulli_(1.5) x.bernoulli_(x.float()[0]) x.bernoulli_(x+2)
    x.bernoulli_(torch.rand(5)) x.bernoulli_(x) x.bernoulli() x.bernoulli(.5) x.random_()
    x.random_(2) x.random_(0) x.random_(300) x.random_(-1,1) x.random_(5,2) x.random_(1,None)
    x.random_(-2**63,None) x.random_(2**40,2**41) x.random_(2**60,None) torch.randint_like(x,1,2)
    torch.randperm(9,dtype=x.dtype) torch.randperm(3000,dtype=x.dtype) torch.randperm(-1)
    torch.randperm(0) torch.randperm(2,out=x[0,::2]) torch.normal(x,x) torch.normal(x,-x)
    torch.normal(x,-1) torch.normal(x.t(),2) torch.normal(1,x.t()) torch.normal(x[0],x)
    torch.normal(x,x.t()) torch.normal(x/0,x) torch.normal(x,x,out=x.new_empty(0))
    torch.normal(x,x.double()) torch.poisson(x.t()) torch.poisson(-x) torch.poisson(x[:0])
    torch.binomial(x,x) torch.binomial(-x,x*3) torch.binomial(x,x.double()) torch.binomial(x,x[0])
    torch._standard_gamma(x.t()) torch._standard_gamma(x*0) torch._sample_dirichlet(x.t())
    torch._sample_dirichlet(x[:,:0]) x.multinomial(1) x.multinomial(5) x.multinomial(0)
    x[None].multinomial(1) x[:0].multinomial(2) x[:,:0].multinomial(1,True) (-x).multinomial(1)
    (x*0).multinomial(2) (x/0).multinomial(2,True) x.tril().multinomial(4) x.t().multinomial(9,True)
    torch.multinomial(x,2,out=x.float()) torch.multinomial(x,2,out=x.long()[:0]) F.rrelu(x.t())
    F.rrelu(x.t(),training=True) F.rrelu(x,.5,.1,True) F.rrelu(-x,training=True,inplace=True)
    F.dropout(x.t()) F.dropout(x,1.) F.dropout(x[:0]) F.dropout(x[0,0]) torch.dropout(x,2,False)
    F.dropout(x.to_sparse(),0.).to_dense() torch.feature_dropout(x[0],.5,True) F.dropout1d(x)
    F.alpha_dropout(x.t(),.5,True) F.alpha_dropout(x,1.,True) F.feature_alpha_dropout(x,.5,True)
    torch.native_dropout(x,.5,None) torch.native_dropout(x,.5,False) torch.native_dropout(x,2,True)
""".split()  # noqa: SIM905
DTYPES = "float32 float64 float16 bfloat16 complex64 bool uint8 int16 int64".split()  # noqa: SIM905


@pytest.mark.parametrize("dtype", DTYPES)
def test_corners_have_pytorchs_results_and_errors(dtype):
    def outcomes():
        names = {"torch": torch, "F": F, "INF": INF, "NAN": NAN}
        ones = torch.ones(3, 4, dtype=getattr(torch, dtype))
        return [outcome(lambda c=c: eval(c, names | {"x": ones.clone()})) for c in CORNERS]

    with sbt.disable():
        expected = outcomes()
    differences = [
        (corner, found, theirs)
        for corner, found, theirs in zip(CORNERS, outcomes(), expected, strict=True)
        if found != theirs
        and "not implemented for" not in str(theirs)  # we serve a few more dtypes
    ]
    assert not differences, "\n".join(map(str, differences))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.filterwarnings("ignore:.*out of bounds")
def test_rounding_takes_no_draw_out_of_its_range(dtype, device):
    x = torch.empty(N, dtype=dtype, device=device)
    assert x.uniform_().min() >= 0 and x.max() < 1
    assert x.random_(4001, 4096).float().min() >= 4001 and x.float().max() < 4096
    assert torch._standard_gamma(full(x, 1e-3)).min() == torch.finfo(dtype).tiny


RANDOM = """
    bernoulli cauchy exponential geometric log_normal multinomial normal uniform rand_like randint
    randint_like randn randn_like dropout dropout2d dropout3d alpha_dropout feature_alpha_dropout
    rrelu fractional_max_pool2d
""".split()  # noqa: SIM905


def test_pytorchs_own_samples(device):
    pytest.importorskip("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    dtypes = torch.float32, torch.bfloat16, torch.complex128, torch.int64

    def outcomes(info):
        for dtype in filter(info.supported_dtypes(device).__contains__, dtypes):
            tracks = dtype in info.supported_backward_dtypes(device) and info.supports_autograd
            for sample in info.sample_inputs(device, dtype, requires_grad=tracks):
                for each in sample, sample.noncontiguous():
                    yield outcome(lambda s=each: info(s.input, *s.args, **s.kwargs))[:4]
        for error in (
            info.error_inputs(device) if info.error_inputs_func and device == "cpu" else ()
        ):
            yield outcome(lambda s=error.sample_input: info(s.input, *s.args, **s.kwargs))

    infos = [info for info in op_db if info.name.removeprefix("nn.functional.") in RANDOM]
    assert len(infos) >= len(RANDOM)
    with sbt.disable():
        expected = [list(outcomes(info)) for info in infos]
    for info, theirs in zip(infos, expected, strict=True):
        assert list(outcomes(info)) == theirs, info.name


def test_pytorchs_own_samples_have_the_gradients_of_differences(device):
    pytest.importorskip("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        if info.name.removeprefix("nn.functional.") in RANDOM and info.supports_autograd:
            for sample in info.sample_inputs(device, torch.float64, requires_grad=True):

                def function(x, info=info, sample=sample):  # which seeds PyTorch each time
                    return info(x, *sample.args, **sample.kwargs)

                # PyTorch gives the draws of these two a gradient of 0, though they vary.
                if info.name not in ("normal", "bernoulli"):
                    torch.autograd.gradcheck(function, sample.input, fast_mode=True)


def test_pytorchs_own_modules(device):
    pytest.importorskip("expecttest")
    from torch.testing._internal.common_modules import module_db

    def outcomes(info):
        for sample in info.module_inputs_func(info, device, torch.float32, True, True):
            made, given = sample.constructor_input, sample.forward_input
            module = info.module_cls(*made.args, **made.kwargs).to(device)
            yield outcome(lambda m=module, given=given: m(*given.args, **given.kwargs))

    names = "nn.Linear", "nn.Conv2d", "nn.Embedding", "nn.FractionalMaxPool2d", "nn.RReLU"
    infos = [info for info in module_db if info.name in names or "Dropout" in info.name]
    with sbt.disable():
        expected = [list(outcomes(info)) for info in infos]
    assert len(infos) >= 4 and [list(outcomes(info)) for info in infos] == expected
