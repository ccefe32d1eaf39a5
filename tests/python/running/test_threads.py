"""The thread pool, the GIL, and `fork`."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import lanewise as lw

from support import assert_same, counting, run_python, run_with_torch, values

LARGE = "x = np.linspace(0, 1, 1 << 22, dtype=np.float32)\n"
POOL = """
import contextlib, pathlib
def name_of(task):
    with contextlib.suppress(OSError):  # A thread that was just joined may still be listed.
        return (task / "comm").read_text()
def pool():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return [task for task in tasks if name_of(task) == "lanewise\\n"]
"""
CHILD = """
import os, signal
def in_child(check):
    pid = os.fork()
    if pid == 0:
        signal.alarm(60)
        os._exit(0 if check() else 1)
    return os.waitpid(pid, 0)[1]
"""


def test_threads_are_used_only_where_the_work_pays():
    code = "lw.exp(x[:100]); print(lw.exp.explain(x[:100]).threads, len(pool()))\n"
    code += "lw.exp(x); print(lw.exp.explain(x).threads, len(pool()))\n"
    code += "print(lw.exp.explain(x, config=lw.Config(threads=2)).threads)"
    assert run_python(LARGE + POOL + code, LANEWISE_NUM_THREADS="5") == "1 0\n5 4\n2"


def test_the_affinity_mask_is_respected():
    code = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    assert run_python(LARGE + POOL + code + "lw.exp(x); print(len(pool()))") == "0"


@pytest.mark.skipif(lw.exp.explain(np.ones(1 << 22)).threads < 2, reason="needs two cores")
def test_the_mask_is_the_processs_and_is_followed_when_it_changes():
    code = """
import os, threading
cores = os.sched_getaffinity(0)
def masks():
    return {frozenset(os.sched_getaffinity(int(task.name))) for task in pool()}
pinned = threading.Thread(target=lambda: (os.sched_setaffinity(0, [min(cores)]), lw.exp(x)))
pinned.start(), pinned.join()
print(masks() == {frozenset(cores)})
os.sched_setaffinity(0, [min(cores)])
lw.exp(x)
print(masks() == {frozenset([min(cores)])}, lw.exp.explain(x).threads)
os.sched_setaffinity(0, cores)
print(lw.exp.explain(x).threads > 1)
"""
    assert run_python(LARGE + POOL + code) == "True\nTrue 1\nTrue"


def test_an_idle_pool_sleeps():
    code = """
import time
lw.exp(x)
def states():
    return {(task / "stat").read_text().split()[2] for task in pool()}
while states() != {"S"}:
    time.sleep(0.01)
def switches():
    return [(task / "status").read_text().split("voluntary_ctxt_switches")[1:] for task in pool()]
before = switches()
time.sleep(0.2)
print(switches() == before, states())
"""
    assert run_python(LARGE + POOL + code, LANEWISE_NUM_THREADS="3") == "True {'S'}"


def test_tensors_run_on_pytorchs_threads():
    code = """
t = torch.from_numpy(x)
for count in (1, 2):
    torch.set_num_threads(count)
    print(lw.neg.explain(t).threads, torch.equal(lw.neg(t), -t), len(pool()))
"""
    assert run_with_torch(LARGE + POOL + code, LANEWISE_NUM_THREADS="4") == "1 True 0\n2 True 0"


def test_more_threads_than_cores_give_the_same_bits():
    code = """
one = lw.Config(threads=1)
a = np.random.default_rng(0).standard_normal((700, 900, 3), dtype=np.float32)
f = lw.pointwise(lambda a, b: lw.tanh(a) * b)
for b in (a, a[0, 0], a[:, :, :1], a[::-1], a.T.copy().T):
    print(f.explain(a, b).threads, np.array_equal(f(a, b), f(a, b, config=one)))
"""
    assert run_python(code, LANEWISE_NUM_THREADS="7").split("\n") == ["7 True"] * 5


def test_every_thread_rounds_as_the_caller_does():
    tiny = np.full(1 << 22, 1e-40, np.float32)
    assert lw.mul(tiny, 2).all()
    torch.set_flush_denormal(True)
    try:
        flushed = lw.mul(tiny, 2)
    finally:
        torch.set_flush_denormal(False)
    assert not flushed.view(np.uint32).any()
    assert lw.mul(tiny, 2).all()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_one_kernel_called_from_many_threads(convert):
    formula = lw.pointwise(lambda a, b: a * b - 0.8125)
    inputs = [convert(values("float32", 3 ** (i % 13) + 1, i)) for i in range(120)]
    with counting() as moved, ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda x: formula(x, x), inputs))
    assert moved["compiles"] <= 1
    for x, result in zip(inputs, results, strict=True):
        with np.errstate(all="ignore"):
            assert_same(result, x * x - 0.8125)


def test_a_call_that_compiles_and_packs_fits_a_small_stack():
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        threading.stack_size(128 << 10)
        x, y = np.ones((300, 300), np.float32), np.ones((300, 900), np.float32)
        formula = lw.pointwise(lambda a, b, c: lw.tanh(a - b) + c)
        print(ThreadPoolExecutor(1).submit(formula, x, x.T, y[:, ::3]).result().sum())
    """
    assert run_python(code).strip() == "90000.0"


def test_a_long_call_releases_the_gil():
    x = np.ones(1 << 22)
    lw.erf(x)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Only a release can now let the other thread run.
    try:
        other.start()
        go.set()
        for _ in range(200):
            if not ran:
                lw.erf(x)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_large_call_in_the_child_of_a_fork():
    code = """
t = torch.from_numpy(x)
lw.neg(x), lw.neg(t)
def check():
    right = all(np.array_equal(np.asarray(lw.neg(y)), -x) for y in (x, t))
    return right and len(pool()) == 1
print(in_child(check))
"""
    assert run_with_torch(LARGE + POOL + CHILD + code, LANEWISE_NUM_THREADS="2") == "0"


def test_a_fork_while_another_thread_compiles_and_runs():
    code = """
import itertools, threading
def compile_forever():
    for i in itertools.count():
        lw.pointwise(eval("lambda x: lw.erf(x) + %d" % i))(x)
threading.Thread(target=compile_forever, daemon=True).start()
print({in_child(lambda: lw.pointwise(lambda x: x - 0.25)(x)[-1] == 0.75) for _ in range(25)})
"""
    assert run_python(LARGE + CHILD + code) == "{0}"
