"""Bad input raises, names the argument and the cause, writes nothing, and harms no later call."""

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided

import lanewise as lw

from support import FOREIGN_ISA, assert_same, counting, run_python

X = np.ones(4, np.float32)
T = torch.ones(4)
HUGE = np.broadcast_to(np.float32(1), (2**22, 1))


class Labelled(torch.Tensor):
    pass


def read_only():
    return np.frombuffer(bytes(16), np.float32)


def inference_tensor():
    with torch.inference_mode():
        return torch.zeros(4)


def without_storage():
    tensor = torch.zeros(4)
    tensor.untyped_storage().resize_(0)
    return tensor


@lw.pointwise
def blend(low, high):
    return low + high


REFUSED = [
    (ValueError, r"'high' has shape \(3,\).*broadcast.*\(4,\) of argument 'low'", X, X[:3]),
    (ValueError, r"'high' has shape \(3,\).*broadcast", T, T[:3]),
    (TypeError, "'high' has dtype float128", X, X.astype(np.longdouble)),
    (TypeError, "'high' has dtype float8_e5m2fnuz", T, T.to(torch.float8_e5m2fnuz)),
    (TypeError, "'high' has dtype complex256", X, np.clongdouble(1)),
    (TypeError, "does not cast a complex64 result", X, 1j),
    (TypeError, "'low' has dtype object", X.astype(object), X),
    (TypeError, r"'low' has dtype datetime64\[s\]", np.zeros(4, "M8[s]"), X),
    (TypeError, "'low' is a .*recarray, a subclass of numpy.ndarray", X.view(np.recarray), X),
    (TypeError, "'high' is of type list", T, [1, 2, 3, 4]),
    (TypeError, "'high' is from PyTorch, but 'out' is from NumPy", X, T),
    (TypeError, "'high' has layout Sparse", T, T.to_sparse()),
    (ValueError, "its tensors are on different devices", T, T.to("meta")),
    (RuntimeError, "requires a gradient, and a call with 'out'", T, T.clone().requires_grad_()),
    (ValueError, "'high' has elements, but its storage was freed", T, without_storage()),
    (ValueError, "'low' has 65 dimensions, past the limit of 64", torch.ones([1] * 65), T),
    (ValueError, "'high' has shape .*which no memory can hold", X, as_strided(X, (4,), (2**62,))),
    (TypeError, "PyTorch does not promote uint16 with int8", T.to(torch.uint16), T.char()),
]


def assert_refused(error, message, *args, **options):
    with counting() as moved, pytest.raises(error, match=f"^blend: .*{message}"):
        blend(*args, **options)
    assert moved["launches"] == 0
    assert_same(blend(X, X), X + X)


@pytest.mark.parametrize("case", range(len(REFUSED)))
def test_bad_inputs(case):
    error, message, low, high = REFUSED[case]
    out = torch.zeros(4) if isinstance(low, torch.Tensor) else np.zeros(4)
    assert_refused(error, message, low, high, out=out)
    assert not out.any()


def test_lazy_views_and_subclasses_of_tensors_keep_their_meaning():
    z = torch.tensor([1 + 2j, 3 - 1j, 2j, 4])
    for high in (z.conj(), z.conj().imag, z.real.as_subclass(Labelled)):
        ours, expected = blend(z, high), z + high
        assert type(ours) is type(expected)
        assert ours.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("error", "message", "x", "make_out"),
    [
        (ValueError, "'out' is read-only", X, read_only),
        (ValueError, "'out' overlaps itself", X, lambda: as_strided(np.zeros(1), (4,), (0,))),
        (ValueError, "'out' overlaps itself", X, lambda: as_strided(np.zeros(4), (4,), (4,))),
        (ValueError, "'out' overlaps itself", T, lambda: torch.zeros(1).expand(4)),
        (ValueError, r"'out' has shape \(1,\), but the result has shape", X, lambda: np.zeros(1)),
        (ValueError, r"'out' has shape \(2, 4\), but the result", T, lambda: torch.zeros(2, 4)),
        (TypeError, "'out' has dtype int64, and NumPy does not cast", X, lambda: np.zeros(4, int)),
        (TypeError, "'out' has dtype uint8", X.astype(np.int8), lambda: np.zeros(4, np.uint8)),
        (TypeError, "'out' has dtype bool, and PyTorch", T, lambda: torch.zeros(4).bool()),
        (ValueError, "'out' is an inference tensor", T, inference_tensor),
        (RuntimeError, "requires a gradient", T, lambda: torch.zeros(4, requires_grad=True)),
    ],
)
def test_bad_outputs(error, message, x, make_out):
    out = make_out()
    for _ in range(2):  # The second time, the plan may be cached.
        assert_refused(error, message, x, x, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("message", "args", "options"),
    [
        ("argument 'high' is missing", (X,), {}),
        ("takes 2 positional arguments, but 3 were given", (X, X, X), {}),
        ("argument 'low' is given twice", (X, X), {"low": X}),
        ("there is no keyword argument 'middle'", (X, X), {"middle": X}),
        ("'out' has 2 outputs, but the formula returns 1", (X, X), {"out": (X, X)}),
        ("'out' is of type float", (X, X), {"out": 1.0}),
        ("'config' is of type dict", (X, X), {"config": {}}),
    ],
)
def test_bad_calls(message, args, options):
    assert_refused(TypeError, message, *args, **options)


@pytest.mark.parametrize("convert", [np.asarray, lambda x: torch.ones(1, 1).expand(x.shape)])
def test_an_output_too_large_to_allocate(convert):
    message = r"output of shape \(4194304, 4194304\) and dtype float32.*too many to allocate"
    assert_refused(MemoryError, message, convert(HUGE), convert(HUGE.T))
    vast = np.broadcast_to(np.float32(1), (2**40, 1))
    assert_refused(MemoryError, "too large to allocate", convert(vast), convert(vast.T))


def test_nothing_is_written_if_another_output_cannot_be_allocated():
    printed = run_python("""
        import resource
        both = lw.pointwise(lambda x: (x, lw.cast(x, "float64")))
        x, out = np.broadcast_to(np.uint8(1), (1 << 29,)), np.zeros(1 << 29, np.uint8)
        both(x[:9])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30), resource.RLIM_INFINITY))
        try:
            both(x, out=(out, None))
        except MemoryError:
            print(out.any(), both(x[:2])[1])
    """)
    assert printed == "False [1. 1.]"


def test_a_compile_with_too_little_memory_is_an_error_and_can_be_tried_again():
    code = """
        import functools, resource
        long = lw.pointwise(lambda x: functools.reduce(lambda y, i: y * -1 + i, range(3000), x))
        x, refusals = np.zeros(100), 0
        long.explain(x)
        for spare in range(1 << 19, 1 << 27, 1 << 19):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))
            try:
                print(long(x)[0], refusals > 0)
                break
            except MemoryError:
                refusals += 1
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    """
    assert run_python(code, LANEWISE_CACHE_BYTES=0) == "1500.0 True"


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "sub does not take bool", lambda: lw.sub(X > 0, X > 0)),
        (TypeError, "bitwise_and does not take float32", lambda: lw.bitwise_and(X, X)),
        (ValueError, "at least one of 'min' and 'max'", lambda: lw.clamp(X)),
        (ValueError, "returns nothing", lambda: lw.pointwise(lambda x: ())(X)),
        (ValueError, "'target' is 'tpu'; expected one of", lambda: lw.neg.explain(X, target="tpu")),
        (ValueError, "Config.limits is 'tpu'", lambda: lw.Config(limits="tpu")),
        (ValueError, "Config.threads is 0", lambda: lw.Config(threads=0)),
        (TypeError, "Config.prefer_block is 'yes'", lambda: lw.Config(prefer_block="yes")),
    ],
)
def test_bad_ops_and_options(error, message, call):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LANEWISE_NUM_THREADS", "many"),
        ("LANEWISE_NUM_THREADS", "0"),
        ("LANEWISE_ISA", FOREIGN_ISA),
    ],
)
def test_a_bad_setting_is_named(variable, value):
    code = """
        try:
            lw.neg(np.ones(3))
        except ValueError as error:
            print(error)
    """
    assert f"{variable} is '{value}'" in run_python(code, **{variable: value})
