"""Plans for CUDA, and what NVIDIA's own compiler makes of them. No GPU is needed."""

import collections
import importlib.util
import re
import subprocess
from pathlib import Path

import ml_dtypes  # noqa: F401
import numpy as np
import pytest
import torch

import lanewise as lw
from bench.formulas import bias_gelu
from lanewise import _core
from lanewise._formula.reductions.request import mask_of
from lanewise._trace.bare import bare

import op_batches
from support import command, run_python
from sweeps import SWEEP, sample

TOOLS = Path(importlib.util.find_spec("nvidia").submodule_search_locations[0]) / "cu13/bin"
BLOCK = lw.Config(prefer_block=True)
FAMILIES = ["bool", "uint8", "int64", "float16", "bfloat16", "float32", "float64", "complex64"]


@pytest.fixture
def dump(tmp_path):
    def run(plan, architecture, options=("-sass",)):
        file = tmp_path / "kernel.cubin"
        file.write_bytes(_core.compile_cuda(plan.source, architecture, False))
        text = subprocess.check_output(
            [TOOLS / "cuobjdump", "-res-usage", *options, file], text=True, env={"PATH": str(TOOLS)}
        )
        assert re.search(r"STACK:0 SHARED:\d+ LOCAL:0", text), plan
        assert not options or f"sm_{architecture}" in text
        return text

    return run


@lw.pointwise
def chain(a, b):
    return a * b + (a != b)


def calls(dtype):
    """For each way of addressing. Only sm_90 has tensor maps."""
    x = torch.empty(256, 256, dtype=getattr(torch, dtype))
    odd = torch.empty(256, 257, dtype=x.dtype)[:, :256]
    return {
        "contiguous": (x, x),
        "rows": (x, x[0]),
        "elements": (x[:, ::2], x[:, 1::2]),
        "tiles": (x, odd.T),
        "maps": (x, x.T),
    }


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("dtype", FAMILIES)
def test_each_addressing_has_vector_loads_no_spills_and_no_fma(dump, dtype, architecture):
    modes = calls(dtype)
    if architecture != 90:
        del modes["maps"]
    for mode in sample(modes, 1 if dtype == "float32" else 1 / 5, (dtype, architecture)):
        code = dump(chain.explain(*modes[mode], target="cuda"), architecture)
        assert not re.search(r"\b(FFMA|DFMA|LDL|STL)\b", code), mode
        if mode in ("contiguous", "rows"):
            assert code.count("LDG.E.128") >= 4, mode
            assert "STG.E.128" in code, mode
        assert ("UTMALDG" in code) == (mode == "maps")
        assert ("LDS" in code) == (mode in ("tiles", "maps"))


def test_an_fma_is_there_when_it_is_asked_for(dump):
    x = torch.empty(8)
    assert "FFMA" in dump(lw.fma.explain(x, x, x, target="cuda"), 80)


def test_all_loads_of_a_thread_are_issued_before_the_first_is_used(dump):
    x = torch.empty(1 << 20, dtype=torch.float16)
    code = dump(lw.add.explain(x, x, target="cuda"), 90)
    steps = re.findall(r"LDG.E.128|HADD2.F32", code[code.index("LDG.E.128") :])
    assert steps[:5] == ["LDG.E.128"] * 4 + ["HADD2.F32"]


def instructions_an_element(code, itemsize):
    """On the shortest way through the machine code that makes all its stores of whole vectors."""
    lines = {int(at, 16): text for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.+?) ?;", code)}
    stores = sum("STG.E.128" in text for text in lines.values())
    ways, seen = collections.deque([(0, 0, 1)]), set()
    while True:
        at, stored, length = ways.popleft()
        if (at, stored) in seen:
            continue
        seen.add((at, stored))
        text = lines[at]
        stored += "STG.E.128" in text
        if "EXIT" in text and stored == stores:
            return length / (stores * 16 // itemsize)
        if jump := re.search(r"\bBRA\b.* 0x([0-9a-f]+)", text):
            ways.append((int(jump[1], 16), stored, length + 1))
        if text.startswith("@") or not re.match(r"BRA|EXIT|RET", text):
            ways.append((at + 16, stored, length + 1))


ACTIVATIONS = {
    "gelu": lambda x, _: lw.gelu(x),
    "gelu by tanh": lambda x, _: lw.gelu(x, approximate="tanh"),
    "bias-GELU": lambda x, b: bias_gelu(lw, x, b),
    "gelu of a sum": lambda x, b: lw.gelu(x + b),
    "silu": lambda x, _: lw.silu(x),
    "sigmoid": lambda x, _: lw.sigmoid(x),
    "tanh": lambda x, _: lw.tanh(x),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_in_half_precision_takes_at_most_32_instructions(dump, name, dtype):
    x = torch.empty(1024, 1024, dtype=dtype)
    plan = lw.pointwise(ACTIVATIONS[name]).explain(x, x[0], target="cuda")
    for architecture in sample([80, 90], 1 / 2, (name, dtype)):
        assert 8 < instructions_an_element(dump(plan, architecture), 2) <= 32


@pytest.mark.parametrize("op", ["gelu", "exp", "log", "atan", "rsqrt", "erfc"])
def test_a_plans_count_is_near_that_of_the_machine_code(dump, op):
    for dtype in sample([torch.float32, torch.float64][: 1 if op == "erfc" else 2], 1 / 2, op):
        plan = getattr(lw, op).explain(torch.empty(1 << 20, dtype=dtype), target="cuda")
        code = dump(plan, 90)
        counted = int(re.search(r"about (\d+) instructions", repr(plan))[1])
        # The plan counts an instruction in float64 twice.
        most = 2.2 if "DFMA" in code else 1.35
        assert 0.7 < counted / instructions_an_element(code, dtype.itemsize) < most


def test_every_operation_on_floats_names_its_rounding_so_that_none_can_be_fused():
    x = torch.empty(8)
    formula = lw.pointwise(lambda x: lw.sin(x) * lw.erf(x) + lw.pow(x, x) - x.double() * x)
    ptx = _core.compile_cuda(formula.explain(x, target="cuda").source, 80, True).decode()
    assert {"mul.rn.f32", "add.rn.f32", "mul.rn.f64"} <= set(ptx.split())
    assert not re.search(r"\b(add|sub|mul|mad)\.f(32|64)|\.(approx|ftz)", ptx)


@pytest.mark.parametrize("architecture", [80, 90])
def test_each_op_compiles_without_spills(dump, architecture):
    """In a sample each op has one dtype, which is the first here that it takes."""
    left = set(sample(op_batches.ROWS, 1 / 3, architecture))
    usual = ["float32", "int32"] if architecture == 90 else ["bfloat16", "int8"]
    for dtype in usual + [x for x in FAMILIES if x not in usual]:
        rows = [row for row in op_batches.rows_for(dtype) if SWEEP or row in left]
        left -= set(rows)
        for formula in op_batches.formulas(rows, 1 if SWEEP else 12):
            plan = formula.explain(*op_batches.operands(dtype, 4), target="cuda")
            dump(plan, architecture, ())
    assert not left


def test_other_architectures_wide_indices_and_the_upload_compile(dump, tmp_path):
    wide = torch.empty(65536, 1, dtype=torch.bfloat16), torch.empty(1, 32769, dtype=torch.bfloat16)
    plan = lw.add.explain(*wide, target="cuda")
    assert plan.index_bits == 64
    dump(plan, 75)
    dump(chain.explain(*calls("float32")["tiles"], target="cuda"), 120)
    (tmp_path / "formulas.py").write_text("import lanewise\nneg = lanewise.neg\n")
    bundle = tmp_path / "gpu.lwb"
    options = "--module", tmp_path / "formulas.py", "--dtypes", "float32", "--target", "sm_90"
    done = command("precompile", *options, "-o", bundle, CUDA_VISIBLE_DEVICES="")
    kernels = bundle.read_bytes().count(b"\x7fELF")
    assert f": {kernels} kernels for sm_90" in done.stdout, done.stderr
    assert b"upload_many" in bundle.read_bytes()
    # The processor's kernels are then compiled as they are needed, with no complaint.
    assert run_python("print(lw.neg(np.ones(1)))", LANEWISE_BUNDLE=str(bundle)) == "[-1.]"


@pytest.mark.parametrize(
    ("a", "b", "addressing", "words"),
    [
        (np.ones((128, 1)), np.ones((1, 128)), "linear", "a stride of 0"),
        (np.ones((128, 128)), np.ones((128, 129))[:, :128], "linear", "not a multiple of 16"),
        (np.ones((128, 128)), np.ones((128, 128))[::-1], "linear", "a negative stride"),
        (np.ones((4,) * 6)[(slice(2),) * 6], 1.0, "linear", "6 dimensions"),
        (np.ones((128, 128)), np.ones((128, 128)), "block", "copied by a tensor map"),
        (np.ones((128, 128)), np.ones((128, 128)).T, "block", "tensor map, and transposed"),
        (np.ones((128, 128)), np.ones((128, 129))[:, :128].T, "block", "in shared memory"),
        (np.ones((128, 3)), np.ones((3, 128)).T, "linear", "sides of 16 or more"),
    ],
)
def test_the_tensor_maps_limits_decide_each_call_alone(a, b, addressing, words):
    plan = lw.add.explain(a, b, config=BLOCK, target="cuda")
    assert (plan.target, plan.addressing) == ("cuda", addressing)
    assert words in repr(plan)
    held = lw.Config(prefer_block=True, limits="cuda")
    assert np.array_equal(lw.add(a, b, config=held), a + b)


def test_a_formulas_name_is_no_part_of_its_source():
    def negated(x):
        return -x

    negated.__name__ = '*/ "\n#error'
    assert "error\n" not in lw.pointwise(negated).explain(np.ones(2), target="cuda").source + "\n"


def test_limits_are_refused_by_name():
    def long(x):
        for _ in range(20_000):
            x = x * x
        return x

    with pytest.raises(ValueError, match="past the limit of 20000 for a CUDA kernel"):
        lw.pointwise(long).explain(np.ones(2), target="cuda")
    scattered = np.ones((2,) * 18, np.int8)
    many = [scattered, *[scattered.T] * 250]
    with pytest.raises(ValueError, match="18 dimensions that cannot be merged"):
        lw.pointwise(lambda *all: sum(all)).explain(*many, target="cuda")


def test_a_failed_compile_has_nvrtcs_name_for_it():
    with pytest.raises(RuntimeError, match=r"NVRTC_ERROR_COMPILATION.*is undefined"):
        _core.compile_cuda("__global__ void f() { g(); }", 80, False)
    with pytest.raises(RuntimeError, match=r"sm_999 failed with NVRTC_ERROR_INVALID_OPTION"):
        _core.compile_cuda("", 999, False)


@pytest.mark.parametrize("target", ["sm_70", "sm_90a", "sm_", "sm_090", "cuda"])
def test_precompile_refuses_what_is_no_architecture(tmp_path, target):
    done = command("precompile", "none", "-o", tmp_path / "b", "--target", target)
    assert done.returncode == 2
    assert repr(target) in done.stderr


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex64"])
def test_a_lookup_and_a_draw_stay_in_registers(dump, dtype):
    formula = lw.pointwise(lambda table, i: table[i] * (lw.rand(seed=1, dtype="f4") < 0.5))
    plan = formula.explain(np.ones(9, dtype), np.zeros(4096, np.int32), target="cuda")
    assert "LDG" in dump(plan, 90)


#: For each kind of kernel that reduces: a shape, its axes, and words of its plan.
ROWS = {
    "short": ((4096, 3), 1, "on 1 thread, held"),
    "held": ((4096, 512), 1, "threads, held"),
    "long": ((2, 1 << 20), 1, "chunks"),
    "scattered": ((64, 64, 49), (0, 2), "rows of 3136"),
    "wide": ((1, 1 << 31), 1, "64-bit"),
}
#: Each fold, and each number of passes.
FOLDED = ["sum", "prod", "amin", "argmax", "all", "var", "softmax", "nanargmin"]


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("kind", ROWS)
def test_each_kind_of_reduction_has_shuffles_and_no_atomics_or_spills(dump, kind, architecture):
    shape, axes, words = ROWS[kind]
    cases = [
        (name, dtype)
        for name in FOLDED
        for dtype in FAMILIES
        if dtype != "complex64" or name in ("sum", "var", "all")
    ]
    for name, dtype in [("argmax", "float32"), *sample(cases, 1 / 60, (kind, architecture))]:
        trace = _core.reduction_trace(
            name, mask_of(np.atleast_1d(axes).tolist(), len(shape)), False, None
        )
        x = (
            np.broadcast_to(np.empty((), dtype), shape)
            if kind == "wide"
            else np.empty(shape, dtype)
        )
        plan = bare(trace).explain(x, *[0.0] * (name == "var"), target="cuda")
        code = dump(plan, architecture)
        assert words in repr(plan)
        assert "SHFL.BFLY" in code
        assert not re.search(r"\b(ATOM|ATOMG|ATOMS|RED)\b", code)
        assert kind not in ("held", "long") or dtype != "float32" or "LDG.E.128" in code
