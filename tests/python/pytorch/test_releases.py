"""The range of PyTorch's releases, and the two files that know how they differ."""

import ctypes
import math
import re
import struct
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from lanewise._torch import releases

from eager import assert_as_eager
from support import ROOT, run_with_torch

#: A test of a release's number, or of whether PyTorch has something.
ASKS_THE_RELEASE = re.compile(
    r"TORCH_(ABI_)?VERSION|TORCH_FEATURE_VERSION|__has_include|^\s*#\s*(el)?if|\brequires\s*[({]"
    r"|\bhasattr\(|\bgetattr\(torch[\w.]*, \"|except \(?(AttributeError|ImportError)"
    r"|(version\w*|minor)[()]* (<|>|[=!]=|in )|version\w*\)?\.(split|startswith)|__version__\["
    r"|TorchVersion|packaging|releases\.(_|OLDEST|NEWEST)",
    re.MULTILINE,
)


def test_one_header_and_one_module_know_how_releases_differ():
    files = [*ROOT.glob("src/bridge/*"), *ROOT.glob("python/lanewise/_torch/**/*.py")]
    asking = {x.name for x in files if ASKS_THE_RELEASE.search(x.read_text())}
    assert asking == {"releases.hpp", "releases.py"}


@pytest.mark.parametrize(
    "line",
    [
        "#if TORCH_VERSION_MINOR >= 10",
        "#ifdef AT_SOMETHING",
        "if constexpr (requires { op.method(); })",
        'if hasattr(torch.Tag, "new"):',
        'getattr(torch.Tag, "new", None)',
        "except AttributeError:",
        'if torch.__version__ >= "2.9":',
        'torch.__version__.startswith("2.7")',
        "if installed.minor < (2, 9):",
        "if releases._is_before(2, 9):",
    ],
)
def test_that_check_knows_a_question_about_the_release(line):
    assert ASKS_THE_RELEASE.search(line)


@pytest.mark.parametrize(
    ("version", "is_served"),
    [
        ("1.13.1", False),
        ("2.6.0+cu124", False),
        ("2.7.0", True),
        ("2.7.0a0+git1234567", True),
        ("2.10.0+cpu", True),
        ("2.16.3", True),
        ("2.17.0.dev20270101", False),
        ("3.0.0", False),
        ("unknown", False),
    ],
)
def test_the_ends_of_the_range(version, is_served):
    assert (releases.refusal("PyTorch", version) == "") == is_served


WAYS = """
    import contextlib, io
    from lanewise._command import doctor

    def by_doctor():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert doctor.run(None) == 1
        assert "passed: " in printed.getvalue()
        raise RuntimeError(printed.getvalue().split("PROBLEM: ")[1].splitlines()[0])

    x = torch.ones(2)
    for way in (
        lambda: lw.neg(x),
        lambda: lw.neg(torch.ones(2, requires_grad=True)),
        lambda: lw.prepare(lw.neg, x),
        lw.enable,
        lw.use,
        lambda: torch.compile(torch.neg, backend="lanewise")(x),
        by_doctor,
    ):
        try:
            way()
        except RuntimeError as error:
            print(error)
    lw.disable()
    print(lw.neg(np.ones(1)), (-x).tolist())
"""


@pytest.mark.parametrize(
    ("package", "version", "oldest"),
    [("PyTorch", "2.6.0", "2.7"), ("PyTorch", "2.17.0", "2.7"), ("torch_npu", "2.6.0", "2.7.1")],
)
def test_a_release_outside_the_range_gets_one_error_by_every_way_in(package, version, oldest):
    disguise = f"""
    import sys, types, torch._dynamo
    module = sys.modules.setdefault("{package.replace("PyTorch", "torch")}", types.ModuleType(""))
    module.__version__ = "{version}"
    """
    *errors, working = run_with_torch(disguise + WAYS).splitlines()
    refusal = (
        f"Lanewise cannot serve {package} {version}. Install a {package} from {oldest} to 2.16"
    )
    assert errors == [refusal] * 7
    assert working == "[-1.] [-1.0, -1.0]"


EDGES = torch.tensor([-3, -0.0, 0, 3, math.inf] * 16)
BYTES = torch.arange(0, 256, 3, dtype=torch.uint8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: torch.ops.aten.hardswish_backward(torch.ones_like(x), x), EDGES),
        (lambda x: x.angle(), EDGES),
        (lambda x: x.clamp(-1, 100), BYTES),
        (lambda x: x.clone().clamp_min_(-1), BYTES),
        (lambda x: x.clamp_max(300), BYTES),
        (lambda x: x.int().clamp(max=2**40), BYTES),
        (lambda x: torch.nn.functional.hardtanh(x.char(), -300, 5), BYTES),
        (lambda x: torch._foreach_maximum([x], -1), BYTES),
        (lambda x: torch._foreach_clamp_min([x], [-1]), BYTES),
    ],
)
def test_an_op_whose_meaning_has_changed_gives_what_this_release_gives(function, x):
    if assert_as_eager(function, x, runs_here=None).error is None:
        torch.compiler.reset()
        assert_close(torch.compile(function, backend="lanewise")(x), function(x))


def test_a_large_call_starts_pytorchs_own_threads():
    code = """
        import os
        torch.set_num_threads(3)
        lw.neg(torch.ones(1))
        x = torch.from_numpy(np.ones(1 << 22, np.float32))
        before = len(os.listdir("/proc/self/task"))
        result = lw.neg(x).numpy()
        after_ours = len(os.listdir("/proc/self/task"))
        x.neg()
        print(after_ours - before, len(os.listdir("/proc/self/task")) - before, result.max())
    """
    assert run_with_torch(code) == "2 2 -1.0"


GUARD = Path(torch.__file__).parent / "include/c10/core/impl/DeviceGuardImplInterface.h"


@pytest.mark.skipif(
    torch.version.cuda is None or "getStreamNativeHandle" in GUARD.read_text(),
    reason="it is for a CUDA build whose device interface gives out no handle, and needs no GPU",
)
def test_pytorchs_cuda_library_gives_a_streams_handle_as_the_bridge_asks_for_it():
    """The id of a stream that PyTorch did not make is its handle."""
    (symbol,) = re.findall(r'"(_Z\w+)"', (ROOT / "src/bridge/releases.hpp").read_text())
    handle_of = ctypes.CDLL(Path(torch.__file__).parent / "lib/libc10_cuda.so")[symbol]
    handle_of.restype = ctypes.c_void_p
    cuda = torch.Stream(0, 0, 1).device_type
    assert handle_of(struct.pack("bbq", cuda, 0, 0x7F001000)) == 0x7F001000
    assert handle_of(struct.pack("bbq", cuda, 0, 0)) is None
