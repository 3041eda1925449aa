"""sb.default_rng beside NumPy's own generator, and the keys that split gives."""

import inspect
import pickle

import numpy as np
import pytest

import samebits as sb

LAWS = {
    "random": (),
    "integers": (-3, 9),
    "uniform": (-1, 3),
    "standard_normal": (),
    "normal": (1, 3),
    "lognormal": (1, 0.5),
    "standard_exponential": (),
    "exponential": (3,),
    "gumbel": (1, 3),
    "laplace": (1, 3),
    "logistic": (1, 3),
    "standard_cauchy": (),
    "standard_gamma": (0.7,),
    "gamma": (2, 3),
    "beta": (2, 0.5),
    "chisquare": (3,),
    "standard_t": (3,),
    "dirichlet": ([1, 2, 0.5],),
    "poisson": (4,),
    "binomial": (20, 0.3),
    "geometric": (0.2,),
    "negative_binomial": (3, 0.3),
    "multinomial": (20, [0.3, 0.1, 0]),
    "choice": ([5, 7, 9],),
}
OTHER_CALLS = [
    ("integers", ([3, 300],), {"dtype": np.uint16}),
    ("integers", (2,), {"dtype": bool, "size": 3}),
    ("integers", (0, 255), {"dtype": "u1", "endpoint": True}),
    ("integers", (0, 0), {"size": 0}),
    ("random", (3, np.float32), {}),
    ("normal", (np.zeros((2, 1), "f4"), [1, 2, 3]), {}),
    ("standard_gamma", ([1, 2],), {"dtype": "f4"}),
    ("choice", (5,), {}),
    ("choice", (["a", "bb"],), {"p": [0.5, 0.5]}),
    ("choice", (np.eye(3), (2, 1), False), {"axis": 1}),
    ("multinomial", ([[3], [4]], [[0.5, 0.5], [0.1, 0.9]]), {}),
    ("permutation", (4,), {}),
    ("permutation", (np.eye(2, 3), 1), {}),
    ("permuted", (np.eye(2, 3),), {"axis": 0}),
    ("bytes", (5,), {}),
]


def both(name, *args, **keywords):
    return [
        getattr(g, name)(*args, **keywords) for g in (sb.default_rng(1), np.random.default_rng(1))
    ]


def kind_of(value):
    is_text = isinstance(value, str | bytes)
    return type(value), np.shape(value), None if is_text else np.asarray(value).dtype


@pytest.mark.parametrize("name", LAWS)
def test_each_law_is_numpys(name):
    stats = pytest.importorskip("scipy.stats")
    ours, theirs = (each.reshape(20_000, -1) for each in both(name, *LAWS[name], size=20_000))
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


@pytest.mark.parametrize(
    ("name", "args", "keywords"),
    [(name, LAWS[name], {"size": size}) for name in LAWS for size in (None, (), 0, (2, 3))]
    + OTHER_CALLS,
)
def test_types_and_shapes_are_numpys(name, args, keywords):
    ours, theirs = both(name, *args, **keywords)
    assert kind_of(ours) == kind_of(theirs)


@pytest.mark.parametrize("name", [*LAWS, "spawn", "bytes", "permutation", "permuted", "shuffle"])
def test_arguments_are_numpys(name):
    def arguments(generator):
        parameters = inspect.signature(getattr(generator, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert arguments(sb.default_rng(0)) == arguments(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "args"),
    [("uniform", (2, 2)), ("integers", (2**62, 2**62 + 1))]
    + [(name, (3, 0)) for name in ("normal", "gumbel", "laplace", "logistic", "gamma")]
    + [(name, (0,)) for name in ("exponential", "gamma", "poisson")],
)
def test_a_law_without_spread_is_numpys_constant(name, args):
    ours, theirs = both(name, *args)
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("integers", (3, 3)),
        ("integers", (0, 300, None, "u1")),
        ("uniform", (2, 1)),
        ("exponential", (-1,)),
        ("normal", ([0, 1], 1, 3)),
        ("gamma", (-1,)),
        ("choice", (3, 4, False)),
        ("choice", (2, 1, True, [1, 1])),
        ("multinomial", (3, [0.9, 0.9, 0])),
    ],
)
def test_what_numpy_refuses_is_refused(name, args):
    for generator in sb.default_rng(0), np.random.default_rng(0):
        with pytest.raises(ValueError):
            getattr(generator, name)(*args)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.int8])
def test_integers_cover_a_whole_dtype(dtype):
    info = np.iinfo(dtype)
    draws = sb.default_rng(0).integers(info.min, info.max, 4000, dtype, endpoint=True)
    places = (draws.astype(float) - info.min) / (info.max - info.min)
    assert places.min() < 0.01 and places.max() > 0.99 and abs(places.mean() - 0.5) < 0.02


def test_shuffles_keep_their_items():
    rng, words, table = sb.default_rng(0), list("abcdefgh"), np.arange(40).reshape(4, 10)
    rng.shuffle(words)
    assert words != sorted(words) == list("abcdefgh")
    mixed = table.copy()
    rng.shuffle(mixed, axis=1)
    assert (mixed % 10 == mixed[0]).all() and (mixed != table).any()
    assert (np.sort(mixed) == table).all()
    each_row = rng.permuted(table, axis=1)
    assert (np.sort(each_row) == table).all() and len({(*row,) for row in each_row % 10}) == 4


def test_seeds_children_and_state():
    seeds = [0, 1, 2**64, [0], [0, 1], None, None, sb.key(0, 1)]
    rng = sb.default_rng(7)
    generators = [*map(sb.default_rng, seeds), *rng.spawn(2), *rng.spawn(1), rng]
    assert len({each.random() for each in generators}) == len(generators)
    assert pickle.loads(pickle.dumps(rng)).random() == sb.default_rng(rng).random()
    assert sb.default_rng(5).random() == sb.uniform(sb.key(5).split()[0], dtype="float64")


def test_a_split_indexes_to_keys_and_is_still_an_array():
    keys = sb.key(3).split(3)
    plain = [sb.Key.from_words(row) for row in np.asarray(keys)]
    assert [row.fold_in("layer") for row in keys] == [each.fold_in("layer") for each in plain]
    assert (keys[1].split(4) == plain[1].split(4)).all()
    assert (keys.split(2)[2, 1] == plain[2].split(2)[1]).all()
    assert sb.Key.from_words(keys.fold_in([7, 8, 9])[2]) == plain[2].fold_in(9)
    assert isinstance(keys, np.ndarray) and (keys.dtype, keys.shape) == (np.uint32, (3, 4))
    assert type(keys + 1) is np.ndarray and type(keys.max()) is np.uint32
    assert (sb.normal(keys, (3, 2))[1] == sb.normal(keys[1], 2)).all()
