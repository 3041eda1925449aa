"""What one seed gives in each host, as hashes. Each release keeps these, so a call may be added
here, but never changed. The hosts' own tests show that the draws are right."""

import hashlib

import numpy as np

import samebits as sb

NUMPY_CALLS = {
    "random": (),
    "integers": (-5, 99),
    "choice": (50,),
    "uniform": (-3, 2),
    "normal": (1, 3),
    "lognormal": (1, 0.5),
    "exponential": (2,),
    "gumbel": (1, 3),
    "laplace": (1, 3),
    "logistic": (1, 3),
    "gamma": (0.5, 2),
    "beta": (2, 3),
    "chisquare": (3,),
    "dirichlet": ([0.5, 1, 2],),
    "standard_normal": (),
    "standard_exponential": (),
    "standard_cauchy": (),
    "standard_gamma": (3,),
    "standard_t": (5,),
    "poisson": (20,),
    "binomial": (50, 0.3),
    "geometric": (0.2,),
    "negative_binomial": (5, 0.3),
    "multinomial": (20, [0.5, 0.25, 0.25]),
}
ONNX_NODES = {
    "RandomNormal": "(float[4, n] y) {y = RandomNormal<shape=[4, 8], mean=1.0, scale=3.0>()}",
    "RandomNormalLike": "(double[4, n] y) {y = RandomNormalLike<dtype=11, seed=1.5>(x)}",
    "RandomUniform": "(float[4, n] y) {[named] y = RandomUniform<shape=[4, 8], low=-3.0>()}",
    "RandomUniformLike": "(float[4, n] y) {y = RandomUniformLike(x)}",
    "Bernoulli": "(float[4, n] y) {y = Bernoulli(x)}",
    "Multinomial": "(int32[4, n] y) {y = Multinomial<sample_size=5>(x)}",
    "Multinomial of one": "(int32[4, n] y) {y = Multinomial(x)}",
    "Dropout": "(float[4, n] y) <float p = {0.3}, bool on = {1}> {y = Dropout<seed=3>(x, p, on)}",
}


def numpy_draws():
    for name, arguments in NUMPY_CALLS.items():
        yield name, getattr(sb.default_rng(42), name)(*arguments, size=(4, 8))
    rng, table = sb.default_rng([1, 2, 3]), np.arange(32).reshape(4, 8)
    yield "bytes", list(rng.bytes(9))
    yield "choice without replacement", rng.choice(50, 9, replace=False)
    yield "choice by weight", rng.choice(4, 32, p=[0.5, 0.25, 0.125, 0.125])
    yield "permutation", rng.permutation(50)
    yield "permuted", rng.permuted(table, axis=1)
    yield "shuffle", rng.shuffle(table) or table
    yield "spawn", rng.spawn(2)[1].random(8)


def torch_draws():
    from enable_support import CALLS, bits_of, ramp, sbt, torch

    def seeded(call):
        """The second call shows that the stream moves on as it did."""
        torch.manual_seed(2**40 + 42)
        return [*bits_of(call(ramp("cpu")))[2], *bits_of(torch.rand(4))[2]]

    def in_step(*where):
        with sbt.step(*where):
            return torch.cat([torch.rand(4, 8), torch.randn(4, 8)])

    with sbt.enable(), torch.random.fork_rng([]):
        draws = {name: seeded(call) for name, call in CALLS.items()}
        draws["step"] = seeded(lambda _: in_step(7))
        draws["part of a step"] = seeded(lambda _: in_step(7, 2, 4))
        draws["generator"] = torch.rand(8, generator=torch.Generator().manual_seed(3))
        draws["Dropout"] = seeded(sbt.nn.Dropout(0.3))
        layer = sbt.nn.Dropout(0.3, sb.key(3))
        draws["Dropout with a key"] = seeded(lambda x: layer(layer(x)))
    return draws.items()


def onnx_draws():
    from onnx_support import parsed, samebits

    feed = {"x": np.arange(32, dtype=np.float32).reshape(4, 8) / 32}
    for name, rest in ONNX_NODES.items():
        model = parsed(f"draw(float[4, 8] x) => {rest}")
        session = samebits.onnx.session(model, seed=42)
        yield name, [session.run(None, feed), session.run(None, feed)]


def transformers_draws():
    import torch

    from samebits.transformers import SeededSampler

    sampler, ids = SeededSampler([1, 2], top_k=40), torch.zeros(2, 3, dtype=torch.int64)
    for _ in range(8):
        scores = sampler(ids, torch.arange(64).repeat(2, 1) / 32)
        ids = torch.cat([ids, scores.argmax(1, keepdim=True)], 1)
    yield "SeededSampler", ids


# By the package that each needs.
HOSTS = {
    "numpy": numpy_draws,
    "torch": torch_draws,
    "onnxruntime": onnx_draws,
    "transformers": transformers_draws,
}


def lines_of(host):
    for name, draws in HOSTS[host]():
        yield f"{hashlib.sha256(np.asarray(draws).tobytes()).hexdigest()[:16]} {host} {name}"
