"""Imports, threads and forks."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from support import assert_same_bits

import samebits as sb


def test_import_starts_no_framework_or_driver(run_python):
    program = """
import sys, samebits as sb
sb.normal(sb.key(0), 3, mean=[0])
print(sorted({"torch", "jax", "cupy", "ml_dtypes"} & set(sys.modules)))
print("libcuda.so" in open("/proc/self/maps").read())
"""
    assert run_python(program).split() == ["[]", "False"]


def test_fork_while_the_pool_is_busy(run_python):
    program = """
import os, signal, threading, samebits as sb
sb.set_threads(4)
draw = lambda: sb.normal(sb.key(1), 500_000).tobytes()
expected, stop = draw(), threading.Event()

def keep_busy():
    while not stop.is_set():
        draw()

threading.Thread(target=keep_busy).start()
for _ in range(10):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(draw() != expected)
    print(os.waitpid(child, 0)[1], end="")
stop.set()
"""
    assert run_python(program) == "0" * 10


def test_threads_share_a_generator():
    generator = sb.Generator(1)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: sb.normal(generator.next_key(), 50_000), range(32)))
    expected = sb.normal(sb.key(1).split(32), (32, 50_000))
    assert_same_bits(np.array(sorted(draws, key=min)), np.array(sorted(expected, key=min)))


def test_a_large_call_releases_the_gil(key):
    out, gate, passed = np.empty(1 << 20, np.float32), threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: passed.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, only a release lets the other thread run
    try:
        other.start()
        gate.release()
        for _ in range(1000):
            if not passed:
                sb.normal(key, out=out)
        assert passed
    finally:
        sys.setswitchinterval(interval)
        other.join()
