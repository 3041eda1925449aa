"""Imports, threads and forks."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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


def test_workers_do_not_take_the_hosts_small_stack(run_python):
    program = """
import ctypes, samebits as sb
libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(128)
assert libc.pthread_attr_init(attributes) == 0
assert libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(128 << 10)) == 0
assert libc.pthread_setattr_default_np(attributes) == 0
sb.set_threads(1)
logits, targets = sb.normal(sb.key(0), (8192, 256)), sb.uniform(sb.key(0), 8192)
alone = sb.hl_gauss_loss(logits, targets, low=0, high=1)
sb.set_threads(2)
print(all(sb.hl_gauss_loss(logits, targets, low=0, high=1) == alone for _ in range(10)))
"""
    assert run_python(program).strip() == "True"


def test_plugins_are_found_after_a_change_of_directory(run_python, tmp_path):
    program = f"""
import ctypes, os
os.chdir({str(Path(sb._native.__file__).parent)!r})
library, context = ctypes.CDLL("./libsamebits.so.0"), ctypes.c_void_p()
os.chdir({str(tmp_path)!r})
print(library.sb_context_create(ctypes.byref(context)), library.sb_set_isa(context, b"scalar"))
"""
    assert run_python(program).split() == ["0", "0"]
