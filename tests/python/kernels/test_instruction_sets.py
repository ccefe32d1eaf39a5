"""What each instruction set's kernels are made of. Only those that run here are run."""

import contextlib
import re

import ml_dtypes  # noqa: F401  NumPy then knows the narrow floats by name.
import numpy as np
import pytest

import lanewise as lw
from lanewise import _core
from lanewise._command import main
from lanewise._formula.probes import assembly

from support import RUNNABLE_ISAS, assert_same, run_python
from sweeps import sample

X = np.ones(1000, np.float32)


@pytest.mark.parametrize(
    ("isa", "patterns"),
    [
        ("avx512", [r"vmulps.*%zmm", r"vmovups.*\{%k\d\}", r"vmovntps\s+%zmm"]),
        ("avx2", [r"vmulps.*%ymm", r"vmaskmovps", r"vmovntps\s+%ymm"]),
        ("sse2", [r"\tmulps", r"\tmovntps"]),
        ("neon", [r"fmul\s+v\d+\.4s"]),
    ],
)
def test_full_vectors_masked_tails_and_no_fusing(isa, patterns):
    text = assembly(lw.pointwise(lambda a, b: a * b + a), isa, X, X)
    for pattern in patterns:
        assert re.search(pattern, text), pattern
    assert not re.search("fmadd|fmla", text)
    assert ("zmm" in text) == (isa == "avx512")


@pytest.mark.parametrize("isa", ["avx512", "avx2", "neon"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_math_is_inlined(isa, dtype):
    formula = lw.pointwise(lambda x: lw.sigmoid(lw.erf(lw.tanh(lw.log(lw.exp(x))))))
    assert not re.search(r"\t(callq|bl)\t", assembly(formula, isa, X.astype(dtype)))


@pytest.mark.parametrize("isa", _core.isa_table())
def test_float16_is_converted_with_no_call(isa):
    formula = lw.pointwise(lambda x, y: (x * x, y.to("float16"), x.to("int32").to("float16")))
    assert not re.search(r"\t(callq|bl)\t", assembly(formula, isa, X.astype("float16"), X))


@lw.pointwise
def choices(x):
    """Each looks like a minimum or a maximum, but may differ at -0.0 or at a signalling NaN."""
    tests = [(x < 0, 0.0), (x > 0, 0.0), (x <= 0, -0.0), (x < 6, 6.0), (x >= 6, 6.0)]
    return tuple(
        np.where(test, *pair) for test, bound in tests for pair in [(x, bound), (bound, x)]
    )


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_choice_never_becomes_a_minimum_or_a_maximum(dtype):
    x = np.array([np.inf, 0.0, -0.0, np.nan, -1, 1, 6, 7] * 9, dtype)
    x.view(f"u{x.itemsize}")[0] += 1  # A signalling NaN.
    for ours, expected in zip(choices(x), choices.__wrapped__(x), strict=True):
        assert_same(ours, expected)
    assert not re.search(r"\tfm(in|ax)", assembly(choices, "neon", x))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", sample(_core.DTYPES, 1 / 8, "links"))
def test_kernels_link_for_every_instruction_set(dtype, tmp_path):
    """`precompile` links what it compiles. LLVM might turn any of these into a library's call."""
    x, record = np.ones(100, dtype), tmp_path / "record"
    rounded = lw.pointwise(lambda x: (lw.floor(x), lw.ceil(x), lw.trunc(x), lw.round(x)))
    with lw.record(record):
        lw.pointwise(lambda x: tuple(x.to(to) for to in _core.DTYPES))(x)
        for formula, inputs in [
            (rounded, 1),
            (lw.sqrt, 1),
            (lw.fma, 3),
            (lw.remainder, 2),
            (lw.gcd, 2),
            (lw.bitwise_count, 1),
        ]:
            with contextlib.suppress(TypeError):
                formula(*[x] * inputs)
    targets = ["--target", *_core.isa_table()]
    assert main(["precompile", str(record), "-o", str(tmp_path / "bundle"), "-j1", *targets]) == 0


def test_the_switch_forces_each_level_and_all_give_the_same_bits():
    code = """
        import hashlib
        x = np.linspace(-9, 9, 1001, dtype=np.float32)
        f = lw.pointwise(lambda x: (lw.tanh(x) * lw.exp(x) + lw.erf(x)).to("float16"))
        print(str(f.explain(x)).split()[3], hashlib.sha256(f(x)).hexdigest())
    """
    printed = [run_python(code, LANEWISE_ISA=isa).split() for isa in RUNNABLE_ISAS]
    assert [name for name, _ in printed] == [f"({isa}):" for isa in RUNNABLE_ISAS]
    assert len({digest for _, digest in printed}) == 1
