"""Under `enable`, each op gives what eager gives: values, dtypes, strides, errors and warnings."""

import itertools
import json
import math
import platform
import random
from functools import partial

import pytest
import torch
from torch import bfloat16, float16, tensor
from torch.nn import functional

import lanewise as lw
from lanewise._torch.overloads import to_override

from eager import assert_as_eager, both, form_of
from support import ROOT, assert_same, python, tensor_values
from sweeps import SWEEP

NAN, LEAST = math.nan, -(2**63)
CHANNELS_LAST = torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
SQUARE = tensor([[0, 1], [2, 3]])


def test_a_sample_of_opinfo():
    done = python(
        ROOT / "tests/python/helpers/opinfo.py", "--sample=30", "--dtypes=1", "--inputs=4"
    )
    assert done.returncode == 0, done.stderr + done.stdout
    assert json.loads(done.stdout)["ops"] == 30


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.copysign, (torch.randn(6, 5).T, torch.randn(5, 6))),
        (torch.mul, (CHANNELS_LAST, torch.rand(3, 1, 1))),
        (torch.mul, (torch.rand(3, 1, 1), CHANNELS_LAST)),
        (torch.add, (torch.rand(65)[1:], torch.rand(64))),
        (torch.add, (tensor(1), tensor(2.5))),
        (lambda x: torch.sub(x, x * 0.001, out=x), (torch.rand(99),)),
        (torch.mul, (SQUARE, 2.0)),
        (torch.mul, (SQUARE, tensor(2, dtype=torch.float64))),
        (torch.mul, (tensor([0.01], dtype=float16), 65536)),
        (torch.div, (tensor([3388], dtype=float16), 524288.0)),
        (torch.remainder, (tensor([1.703125, -1.703125], dtype=bfloat16), 1.7)),
        (torch.lt, (tensor([1], dtype=torch.uint8), 256)),
        (torch.maximum, (tensor([NAN, -1]), tensor([0, NAN]))),
        (torch.clamp, (tensor([NAN, 1]), 0, 2)),
        (torch.clamp, (tensor([NAN, 1]), NAN, 2)),
        (torch.remainder, (torch.arange(6).view(2, 3), tensor([16, 16, 16]))),
        (torch.bitwise_left_shift, (tensor([255], dtype=torch.uint8), 32)),
        (torch.bitwise_right_shift, (tensor([-2]), 70)),
        (torch.pow, (tensor([123456789]), 2)),
        (torch.tanh, (tensor([50.0]),)),
        (partial(functional.gelu, approximate="tanh"), (torch.arange(8, 16, 0.5).bfloat16(),)),
        (torch.expm1, (tensor([-88.0, 90]),)),
        (torch.sigmoid, (tensor([-8], dtype=float16),)),
        (torch.sin, (tensor([1e9, 1e10]),)),
        (torch.mul, (tensor([-6e4, 6e4], dtype=float16), tensor([2, 2], dtype=float16))),
        (lambda x: x * x - x * x, (tensor([0.1]),)),
        (lambda x: x.half().float(), (tensor([0.1, 1e5]),)),
        (lambda x: x.to(bfloat16, memory_format=torch.contiguous_format), (CHANNELS_LAST,)),
        (torch.Tensor.copy_, (torch.zeros(3, 4).T, torch.arange(3))),
        (torch.Tensor.fill_, (torch.zeros(4, 6)[:, ::2], 2)),
        (torch.zeros_like, (CHANNELS_LAST[:, :, ::2],)),
    ],
)
def test_inputs_that_broke_other_engines(function, args):
    assert_as_eager(function, *args)


@pytest.mark.parametrize("source", ["float16", "bfloat16", "float32", "float64"])
def test_a_float_that_no_integer_holds_is_cast_as_eager_casts_it(source):
    ends = [
        sign * (2.0**bits + step)
        for bits in (7, 8, 16, 31, 32, 63)
        for sign in (1, -1)
        for step in (-300, -1, -0.5, 0, 1, 300)
    ]
    x = torch.cat(
        [tensor_values(source, 300), tensor(ends, dtype=torch.float64).to(getattr(torch, source))]
    )
    for name in ("uint8", "int8", "int16", "uint16", "int32", "int64", "uint32", "uint64"):
        dtype = getattr(torch, name)
        runs_here = platform.machine() == "x86_64" and name not in ("uint32", "uint64")
        assert_as_eager(torch.Tensor.to, x, dtype, runs_here=runs_here)
        assert_as_eager(torch.Tensor.copy_, torch.zeros_like(x, dtype=dtype), x, runs_here=False)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=str)
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (a + b, a - b, torch.rsub(a, b), a * b, a.abs()),
        lambda a, b: (a + 2, 1j - a, a.real + 1j, a + b.real, torch.sub(a, b, alpha=2)),
        lambda a, b: (a * 2, a.real * 1j, a * b.real.contiguous()),
    ],
)
def test_complex_arithmetic_at_the_edges_is_eagers(function, dtype):
    """The length is a multiple of any vector's, since eager's scalar `mul` has other NaNs."""
    parts = 0.0, -0.0, 1.5, -2.0, math.inf, -math.inf, NAN, 1e-40
    z = tensor([complex(*pair) for pair in itertools.product(parts, parts)], dtype=dtype)
    a, b = z.repeat_interleave(len(z)), z.repeat(len(z))
    native, ours = both(function, a, b)
    assert ours.launches >= len(ours.results)
    assert form_of(ours) == form_of(native)
    for pair in zip(ours.results, native.results, strict=True):
        result, expected = (torch.view_as_real(x) if x.is_complex() else x for x in pair)
        torch.testing.assert_close(result, expected, equal_nan=True)
        assert torch.equal(result[expected == 0].signbit(), expected[expected == 0].signbit())


def test_the_size_of_a_complex_number_has_eagers_strides():
    z = torch.randn(4, 5, 6, 1, dtype=torch.complex64)
    for view in (z.permute(2, 0, 3, 1), z.permute(2, 0, 3, 1)[::2], z[:1].expand(3, 5, 6, 1)):
        assert_as_eager(torch.abs, view)
        assert_as_eager(torch.abs, view, out=torch.empty(0))
    assert assert_as_eager(torch.abs_, z, runs_here=False).error


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (lambda a: a.add_(a.T), (SQUARE,)),
        (torch.Tensor.add_, (torch.ones(1).expand(3), 1)),
        (torch.Tensor.add_, (SQUARE, 0.5)),
        (torch.add, (torch.ones(2), torch.ones(3))),
        (torch.floor_divide, (SQUARE, SQUARE)),
        (torch.pow, (SQUARE, -1)),
        (torch.neg, (SQUARE > 0,)),
        (torch.Tensor.fill_, (SQUARE.byte(), 300)),
        (torch._foreach_add, ([SQUARE], [SQUARE, SQUARE])),
    ],
)
def test_errors_are_eagers(function, args):
    assert assert_as_eager(function, *args, runs_here=None).error is not None


def test_a_resized_out_warns_as_in_eager():
    assert assert_as_eager(torch.neg, SQUARE, out=torch.zeros(3).long(), runs_here=None).warned


def test_nothing_is_launched_for_no_elements():
    assert_as_eager(torch.add, torch.ones(0, 3), torch.ones(1, 3), runs_here=False)


def test_the_least_integer_over_minus_one_does_not_trap():
    with lw.use(fallback="never"):
        assert (tensor([LEAST]) // -1).tolist() == [LEAST]
        assert (tensor([LEAST]) % -1).tolist() == [0]


def test_a_result_does_not_depend_on_the_length():
    for length in range(1, 71):
        a, zero, large = torch.arange(length), torch.zeros(length), torch.full((length,), 560.0)
        with lw.use(fallback="never"):
            results = a // (a + 2 - 1), torch.minimum(zero, -zero), large.bfloat16() // 3
        assert_same(results[0], a * 0)
        assert_same(results[1], -zero)
        assert_same(results[2], torch.full((length,), 186, dtype=bfloat16))


def laid_out(chance, shape, dtype):
    """Any order of dimensions, perhaps with gaps. The numbers are in nearly every domain."""
    order = chance.sample(range(len(shape)), len(shape))
    step = chance.choice([1, 1, 2]) if shape else 1
    numbers = 0.05 + 0.9 * torch.rand([shape[i] * step for i in order])
    numbers = (numbers if dtype.is_floating_point else (numbers * 4 + 0.7).floor()).to(dtype)
    numbers = numbers > 0.5 if dtype == torch.bool else numbers
    return numbers[(slice(None, None, step),) * len(shape)].permute(
        [order.index(i) for i in range(len(shape))]
    )


def random_call(chance, schema):
    shape = chance.choice([(3, 4), (2, 1, 5), (2, 3, 4, 5), (4, 1, 1, 3)])
    dtype = chance.choice([torch.float32, torch.float32, torch.float64, torch.int32])

    def draw(argument):
        kind, is_written = str(argument.type), argument.alias_info is not None
        if kind.startswith("List"):
            return [draw_one(argument.name, kind[5:-1], True) for _ in range(2)]
        if argument.has_default_value() and argument.name != "reduction" and chance.random() < 0.5:
            return argument.default_value
        if argument.is_out and chance.random() < 0.5:
            return torch.empty(0, dtype=dtype)
        return draw_one(argument.name, kind.removeprefix("Optional[").rstrip("]"), is_written)

    def draw_one(name, kind, is_whole):
        if kind == "Tensor":
            thin = [chance.choice([1, size]) for size in shape[chance.randrange(len(shape) + 1) :]]
            own = torch.bool if name in ("condition", "mask") else dtype
            return laid_out(chance, shape if is_whole or chance.random() < 0.7 else thin, own)
        named = {
            "reduction": [0],
            "approximate": ["none", "tanh"],
            "rounding_mode": [None, "trunc", "floor"],
            "dtype": [torch.float64, torch.bool],
            "memory_format": [torch.preserve_format, torch.contiguous_format],
            **{name: [None] for name in ("layout", "device", "pin_memory")},
        }
        typed = {"number": [1, 2, 0.25], "float": [0.25], "int": [1, 2], "bool": [False]}
        return chance.choice(named.get(name) or typed[kind])

    drawn = [(argument, draw(argument)) for argument in schema.arguments]
    return [x for a, x in drawn if not a.kwarg_only], {a.name: x for a, x in drawn if a.kwarg_only}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", range(8))
def test_each_overload_on_random_layouts(part):
    with lw.use():
        overloads = to_override()[part::8]
    launches = 0
    for overload in overloads:
        names = overload.name, overload.overload_name
        function = torch._C._get_operation_overload(*names)[0]
        for seed in range(60 if SWEEP else 1):
            chance = random.Random(f"{names} {seed}")
            torch.manual_seed(seed)
            args, kwargs = random_call(chance, torch._C._get_schema(*names))
            if names == ("aten::gelu", "out"):  # See the next test.
                kwargs["out"] = kwargs["out"].contiguous()
            try:
                launches += assert_as_eager(function, *args, **kwargs, runs_here=None).launches
            except AssertionError as error:
                raise AssertionError(f"{names}, seed {seed}") from error
    assert launches > len(overloads) / 3


def test_gelu_into_a_transposed_out_is_right_where_eager_ignores_its_strides():
    x = torch.rand(4, 3)
    with lw.use(fallback="never"):
        result = torch.ops.aten.gelu.out(x, out=torch.zeros(3, 4).T)
    torch.testing.assert_close(result, functional.gelu(x))


def test_a_degree_past_the_limit_of_a_formula_is_eagers():
    x, degree = tensor([1.0, -1.0]), tensor(100_001.0)
    with lw.use(fallback="never"):
        assert torch.special.legendre_polynomial_p(x, degree).tolist() == [1, -1]
        assert torch.special.chebyshev_polynomial_t(x, degree).tolist() == [1, -1]
