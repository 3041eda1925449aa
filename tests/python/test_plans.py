"""The extension keeps plans. A call must never get one that was made for another."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
from support import assert_same_bits

import samebits as sb
from samebits._places import HOST


def test_calls_that_differ_in_one_thing_each_get_their_own_result(key):
    x = np.arange(1.0, 17).reshape(4, 4)
    layouts = x, x.T, x[::-1], x[:2], x.astype("f4"), x.astype("f2"), x.reshape(2, 8), x.tolist()
    for _, pred, reduction in itertools.product(range(2), layouts, ("none", "sum", "mean")):
        squares = (np.asarray(pred, "f8") - 0.5) ** 2
        expected = {"none": squares, "sum": squares.sum(), "mean": squares.mean()}[reduction]
        found = sb.squared_loss(pred, 0.5, reduction=reduction)
        np.testing.assert_array_equal(found, expected)
    for _ in range(2):
        assert sb.normal(key, mean=x).dtype == np.float64
        assert sb.normal(key, mean=x.tolist()).dtype == np.float32
        assert sb.normal(key, mean=x, dtype="float16").dtype == np.float16


def test_parts_of_one_size_share_a_plan_but_not_a_place(key):
    whole = sb.normal(key, (6, 8))
    for start, step in itertools.product(range(3), (1, 2)):
        at = np.s_[start : start + 2, start : start + 3 * step : step]
        assert_same_bits(sb.normal(key, (6, 8), at=at), whole[at].copy())


def test_a_new_thread_count_gets_new_plans(key):
    """A plan whose workspace has a part for each thread would keep to its old count."""
    sb.permutation(key, 9)
    with mock.patch.object(HOST, "allocator", wraps=HOST.allocator) as planned:
        sb.permutation(key, 9)
        assert planned.call_count == 0
        sb.set_threads(0)
        sb.permutation(key, 9)
        assert planned.call_count == 1


def test_threads_may_drop_the_plans_that_others_run(key):
    whole = sb.uniform(key, 6000)

    def draw(sizes):
        return all(np.array_equal(sb.uniform(key, size), whole[:size]) for size in sizes)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(draw, (range(3000 + i, 6000, 7) for i in range(3))))
