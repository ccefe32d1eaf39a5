"""CuPy's arrays, and those of a library that has nothing but DLPack."""

import sys
import types

import numpy as np
import pytest

import lanewise as lw

from gpu import IS_FAKE
from support import assert_same, values

if IS_FAKE:
    from stand_in import cupy

    sys.modules["cupy"] = cupy
else:
    cupy = pytest.importorskip("cupy")

A, B = values("float32", (40, 50)), values("int32", (50,), 1)


class Plain:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, *, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda x: Plain(cupy.from_dlpack(x)))


@lw.pointwise
def both(a, b):
    return a * b, b // 2


def test_cupy_follows_numpys_rules():
    a, b = cupy.asarray(A), cupy.asarray(B)
    for ours, expected in zip(both(a[::-1, ::2], b[::2]), both(A[::-1, ::2], B[::2]), strict=True):
        assert isinstance(ours, cupy.ndarray)
        assert_same(ours.get(), expected)
    assert lw.add(b[:-1], np.int8(1), out=b[1:]).get().tolist() == (B[:-1] + 1).tolist()
    with pytest.raises(ValueError, match="negative integer power"):
        lw.pow(b, cupy.asarray(np.full(50, -1)))


def test_it_runs_on_cupys_current_stream_or_follows_it():
    own = lw.Stream("cuda")
    for _ in range(10):
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.asarray(np.zeros(9))
            lw.add(x, 1, out=x)
            assert x.get().tolist() == [1] * 9
            lw.add(x, 1, out=x)
            with own:
                y = lw.mul(x, 3)
            own.synchronize()
            assert y.get().tolist() == [6] * 9


def test_any_library_gets_arrays_of_its_own():
    results = both(Plain(cupy.asarray(A)), Plain(cupy.asarray(B)))
    for ours, expected in zip(results, both(A, B), strict=True):
        assert_same(ours.array.get(), expected)


def test_a_capture_names_a_real_stream_to_the_producer():
    a, out, own = Plain(cupy.asarray(A)), Plain(cupy.asarray(0 * A)), lw.Stream("cuda")
    with lw.capture(own) as graph:
        lw.neg(a, out=out)
    graph.replay()
    own.synchronize()
    assert_same(out.array.get(), -A)


@pytest.mark.skipif(IS_FAKE, reason="JAX needs a real GPU")
def test_jax_eagerly_and_in_a_capture(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX is not built for CUDA")
    a, own = jax.numpy.asarray(A), lw.Stream("cuda")
    assert_same(np.asarray(lw.neg(a)), -A)
    # JAX's arrays cannot be written, so the capture writes to one of CuPy's.
    out = cupy.asarray(0 * A)
    with lw.capture(own) as graph:
        lw.neg(Plain(a), out=Plain(out))
    graph.replay()
    own.synchronize()
    assert_same(out.get(), -A)


def test_what_cannot_be_served_is_refused():
    a = cupy.asarray(A)
    with pytest.raises(TypeError, match="'b' is of type ndarray, but another is from"):
        both(a, B)
    with pytest.raises(TypeError, match="'out' has 1 outputs, but the formula returns 2"):
        both(a, a, out=a)
    with pytest.raises(TypeError, match="takes NumPy arrays and tensors only"):
        lw.prepare(lambda: lw.neg(a, out=a))


def test_cupys_arrays_are_reduced_by_numpys_rules():
    x = np.linspace(-2, 3, 2000, dtype=np.float32).reshape(40, 50)
    for function, host, axis in [(lw.var, x, 0), (lw.softmax, x, 1), (lw.mean, B, None)]:
        ours = function(cupy.asarray(host), axis)
        assert isinstance(ours, cupy.ndarray)
        assert_same(ours.get(), np.asarray(function(host, axis)))
