"""What the library says of a call's axes, held against calls that really run."""

import numpy as np
import pytest
from support import OPS, ROWS, as_tuple, assert_same_bits, example, op_id

import samebits as sb
from samebits._axes import Split
from samebits._descriptors import Role
from samebits._registry import find_op
from samebits._tracing import bind, stand_in, trace, vmap_rule

each_op = pytest.mark.parametrize("op", OPS, ids=op_id)
KEY = sb.key(0)


def unreduced_example(op):
    arguments = bind(op.name, (), example(op))[1]
    if "key" in arguments:
        arguments["key"] = np.asarray(arguments["key"])
    return arguments | (
        {op.name_with(Role.REDUCTION): "none"} if op.param_with(Role.REDUCTION) else {}
    )


def run(op, arguments):
    return as_tuple(sb.ops[op.name](**arguments, check=False))


def describe(name, **arguments):
    tensors = {n: stand_in(v, "float32") for n, v in arguments.items() if isinstance(v, list)}
    return trace(find_op(name), arguments | tensors)


@each_op
@pytest.mark.parametrize("saved", [None, True])
def test_results_are_as_described(op, saved):
    arguments = example(op) | {"_saved": saved}
    described = trace(op, arguments).results.values()
    assert [(each.shape, each.dtype.name) for each in run(op, arguments)] == [
        (each.shape, each.dtype) for each in described
    ]


@each_op
def test_a_part_of_a_split_has_the_bits_of_the_whole(op):
    arguments = unreduced_example(op)
    call, whole = trace(op, arguments), run(op, arguments)

    def cut(tensor, axes, dim):
        return tensor[tuple(slice(1, None) if d == dim else slice(None) for d in axes.dims)]

    for dim, (_, _, split, _) in enumerate(call.dims):
        if split != Split.NEVER:
            part = {name: cut(arguments[name], axes, dim) for name, axes in call.arguments.items()}
            if split == Split.BY_REGION:
                part |= {"shape": call.region.shape, "at": (*[slice(None)] * dim, slice(1, None))}
            pairs = zip(whole, call.results.values(), strict=True)
            assert_same_bits(run(op, arguments | part), tuple(cut(*pair, dim) for pair in pairs))


@each_op
def test_one_mapped_call_has_the_bits_of_a_loop(op):
    arguments = unreduced_example(op)
    traced = trace(op, arguments)
    for name, axes in traced.arguments.items():
        rule = vmap_rule(op, traced, {name})
        if rule is None:
            assert axes.missing is None or any(
                each.missing is None for each in traced.results.values()
            )
            continue
        lanes = np.stack(
            [
                arguments[name],
                np.roll(arguments[name], 1, 0)
                if axes.dims[:1] == (0,) and traced.batch
                else arguments[name],
            ]
        )
        joined = arguments | rule.scalars
        for other, ones in rule.inserts.items():
            tensor = lanes if other == name else arguments[other][None]
            tensor = tensor.reshape(len(tensor), *[1] * ones, *tensor.shape[1:])
            joined[other] = (
                np.broadcast_to(tensor, (2, *tensor.shape[1:])) if other in rule.whole else tensor
            )
        if traced.region:
            joined["shape"] = (2, *traced.region.shape)
        looped = zip(*(run(op, arguments | {name: lane}) for lane in lanes), strict=True)
        assert_same_bits(run(op, joined), tuple(map(np.stack, looped)))


def symbolic(call, **values):
    guards = set()
    shapes = call.result_shapes(values, lambda a, b: guards.add((a, b)))
    return shapes, guards


def test_shapes_keep_their_symbols():
    call = describe("kl_div", pred=[6, 5], target=[1, 5], reduction="none", grad=True)
    assert symbolic(call, pred=("b", "c"), target=(1, "d")) == (
        {"out": ("b",), "grad_out": ("b", "c")},
        {("d", "c")},
    )
    call = describe("cosine_loss", pred=[2, 3, 4], target=[4], axis=1, reduction="none")
    assert symbolic(call, pred=tuple("abc"), target=("d",)) == ({"out": ("a", "c")}, {("d", "c")})
    call = describe("random_crop", key=KEY, x=[7, 8], size=(3,))
    assert symbolic(call, x=("h", "w"), size=("s",)) == ({"out": ("h", "s")}, set())
    call = describe("normal", key=KEY, shape=(4, 5), std=[5])
    assert symbolic(call, shape=("m", "n"), std=("k",)) == ({"out": ("m", "n")}, {("k", "n")})
    call = describe("split", key=KEY, n=3)
    assert symbolic(call, n="n") == ({"out": ("n", 4)}, set())


def test_edges_are_one_more_than_bins():
    call = describe("hl_gauss_probs", values=[3], support=[9], bins=8)
    assert symbolic(call, values=(300,), support=(901,), bins=77) == (
        {"out": (300, 900)},
        {(77, 900), (901, 901)},
    )


def test_a_reduced_batch_is_neither_split_nor_mapped():
    op = find_op("squared_loss")
    rows, one = (trace(op, {"pred": stand_in(shape, "f4"), "target": 0}) for shape in [(ROWS,), ()])
    assert [dim.split for dim in rows.dims] == [Split.NEVER]
    assert vmap_rule(op, rows, {"pred"}) is None
    assert vmap_rule(op, one, {"pred"}).scalars == {"reduction": "none"}


@pytest.mark.parametrize(
    ("name", "scalars"),
    [
        ("normal", {"std": -1}),
        ("normal", {"std": "wide"}),
        ("normal", {"std": 1e39}),
        ("randint", {"high": 2.5}),
        ("uniform", {"low": 1, "high": 1}),
        ("randint", {"high": 300, "dtype": "int8"}),
    ],
)
def test_scalars_are_refused_as_a_run_refuses_them(name, scalars):
    with pytest.raises((TypeError, ValueError)) as ran:
        sb.ops[name](KEY, 3, **scalars)
    with pytest.raises(ran.type) as described:
        describe(name, key=KEY, shape=3, **scalars)
    assert str(described.value) == str(ran.value)


@pytest.mark.parametrize("value", [True, False, np.True_, None])
def test_a_reduction_is_no_bool(value):
    with pytest.raises(TypeError, match="squared_loss: reduction has type"):
        sb.squared_loss([1.0, 3.0], 0, reduction=value)
    with pytest.raises(TypeError, match="squared_loss: reduction has type"):
        bind("squared_loss", ([1.0], 0, None, value), {})


def test_only_a_choice_of_false_and_true_takes_a_bool():
    with pytest.raises(TypeError, match="kl_div: wrt has type bool"):
        sb.kl_div([0.0], [0.0], wrt=True)
    assert len(sb.categorical(KEY, [0.0, 1.0], logprob=True)) == 2


def test_an_output_is_no_status():
    both = np.zeros(2, "i8")
    with pytest.raises(ValueError, match="overlaps"):
        sb.randint(KEY, high=[9, 5], out=both, status=both)
