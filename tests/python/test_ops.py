"""Each op on each dtype and pair of dtypes, against NumPy and PyTorch."""

import contextlib
import itertools
from fractions import Fraction

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._probes import interpret

from peers import FAMILIES, INEXACT, NUMPY_NAMES, TAMED, AbsentError, numpy_op, safe_for, torch_op
from strategies import ARITIES, OPS
from support import ARRAY_DTYPES, TENSOR_DTYPES, assert_same, tensor_values, values

pytestmark = pytest.mark.filterwarnings("ignore:.*divide by zero", "ignore:Using a target size")

BINARY = [op for op, arity in ARITIES.items() if arity == 2]
IN_NUMPY = [op for op in BINARY if hasattr(np, NUMPY_NAMES.get(op, op))]
SCALARS = [True, 3, -2, 300, 2**40, 0.1, -0.0, 70000.0, float("nan")]
SIZE = 75
# The manual lists where Lanewise departs from a framework. These are those ops.
#: They take dtypes that a framework refuses.
LENIENT = {"sign", "heaviside", "addcdiv", "gcd", "lcm", "isclose", "frexp", "ldexp", "relu"}
LENIENT |= {"relu6", "tanhshrink", "hardtanh", "imag", "complex", "polar", "prelu", "glu", "rrelu"}
#: PyTorch's are meant for operands of one float dtype.
SAME_FLOATS = {op for op, family in FAMILIES.items() if family.startswith(("Losses", "Backward"))}
LENIENT |= SAME_FLOATS | {op for op in FAMILIES if "polynomial" in op}
#: They have a result where a framework overflows on the way to it.
STURDY = {"remainder", "fmod", "ldexp", "sinc", "sinh", "cosh", "gelu", "gelu_and_mul"}
#: Which zero they give is not the same in all of a framework's loops.
TIES = {"minimum", "maximum", "clamp", "fmin", "fmax", "nextafter"}


def departs(op, args, expected):
    half = "float16" in str(expected.dtype)
    integers = not any(map(is_floating, args))
    if op in SAME_FLOATS and not is_floating(args[0]):
        return True
    return {
        "angle": isinstance(args[0], np.ndarray),
        "complex": "complex32" in str(expected.dtype),
        "i0": integers and isinstance(expected, np.ndarray),
        "conj": isinstance(expected, np.ndarray) and np.result_type(args[0]) == np.bool_,
        "floor_divide": half and isinstance(expected, torch.Tensor),
        "isclose": any("float16" in str(getattr(x, "dtype", "")) for x in args),
        "lcm": isinstance(expected, torch.Tensor),
        "ldexp": isinstance(args[0], int),
        "reciprocal": integers and isinstance(expected, np.ndarray),
        "round": half and integers,
        "spacing": half,
    }.get(op, False)


def in_one_rounding(op, args, peer, dtype, place):
    """The peer's result, computed in at least float32 from arguments of the promoted dtype."""
    wide = torch.float64 if FAMILIES[op] in TAMED else torch.promote_types(dtype, torch.float32)
    tensors = [torch.as_tensor(x, dtype=torch.float64) for x in args]
    widened = [x.to(dtype).to(wide) for x in tensors]
    result = peer(op, *(x if peer is torch_op else x.numpy() for x in widened))
    return torch.as_tensor(result[place] if isinstance(result, tuple) else result).to(dtype)


def compare(op, args, peer, place, ours, expected):
    if departs(op, args, expected):
        return
    assert ours.dtype == expected.dtype
    ours, expected = (
        torch.as_tensor(ours),
        torch.as_tensor(np.array(expected) if peer is numpy_op else expected),
    )
    inexact = op in INEXACT and (expected.is_floating_point() or expected.is_complex())
    if inexact and op not in ("ldexp", "polar"):
        expected = in_one_rounding(op, args, peer, expected.dtype, place)
    if op in STURDY and expected.is_floating_point():
        expected = expected.where(expected.isfinite(), ours)
    if op == "gelu_and_mul":  # Its tail has an absolute error, which a large factor shows.
        expected = expected.where(torch.as_tensor(args[0], dtype=torch.float64) > -4, ours)
    if inexact:
        tolerance = {"rtol": 2e-2, "atol": 1e-3} if op == "ldexp" or op.endswith("_mul") else {}
        if op.startswith(("bessel", "airy")):  # PyTorch's float64 has about six digits.
            tolerance = {"rtol": 1e-3, "atol": 1e-5}
        torch.testing.assert_close(ours, expected, equal_nan=True, **tolerance)
    else:
        assert_same(ours, expected, signed_zeros=op not in TIES)


def check(op, args, peer, run=interpret):
    """Holds `run` to the peer's result, or to its refusal."""
    formula, args = getattr(lw, op), safe_for(op, args)
    try:
        expected = peer(op, *args)
    except AbsentError:
        return
    except (TypeError, OverflowError, RuntimeError, ValueError) as refusal:
        # A kernel that PyTorch merely lacks is no rule of its promotion.
        lacking = "not implemented for" in str(refusal) and not (
            "bitwise" in op and any(map(is_floating, args))
        )
        if not lacking and op not in LENIENT:
            with pytest.raises((TypeError, OverflowError, ValueError)):
                run(formula, *args)
        return
    ours = run(formula, *args)
    pairs = zip(ours, expected, strict=True) if isinstance(ours, tuple) else [(ours, expected)]
    for place, pair in enumerate(pairs):
        compare(op, args, peer, place, *pair)


def is_floating(x):
    return "float" in str(getattr(x, "dtype", type(x)))


def compiled(formula, *args):
    return formula(*args)


@pytest.mark.parametrize("op", ARITIES)
def test_each_op_for_each_dtype(op):
    for make, dtypes, peer in (
        (values, ARRAY_DTYPES, numpy_op),
        (tensor_values, TENSOR_DTYPES, torch_op),
    ):
        for dtype in dtypes:
            check(op, [make(dtype, SIZE, i) for i in range(ARITIES[op])], peer)


@pytest.mark.parametrize("op", OPS)
def test_each_op_compiled_agrees_with_the_interpreter(op):
    # A float is compiled for each op, and the other dtypes take turns.
    turn = list(OPS).index(op)
    for dtype in ("float32", "float64", *(TENSOR_DTYPES[(turn + i) % 13] for i in (0, 4, 8))):
        args = safe_for(op, [tensor_values(dtype, SIZE, i) for i in range(OPS[op])])
        with contextlib.suppress(TypeError, OverflowError):
            expected = interpret(getattr(lw, op), *args)
            assert_same(getattr(lw, op)(*args), expected)


@pytest.mark.parametrize("op", [*IN_NUMPY, "where"])
def test_promotion_of_arrays(op):
    mask = [values("bool", SIZE)] * (op == "where")
    for a, b in itertools.product(ARRAY_DTYPES, repeat=2):
        for shape in (SIZE, ()):
            check(op, [*mask, values(a, SIZE, 1), values(b, shape, 2)], numpy_op)


@pytest.mark.parametrize(
    "op", [*(op for op in BINARY if "logical" not in op and op not in SAME_FLOATS), "where"]
)
def test_promotion_of_tensors(op):
    mask = [tensor_values("bool", SIZE)] * (op == "where")
    for a, b in itertools.product(TENSOR_DTYPES, repeat=2):
        for shape in (SIZE, ()):
            check(op, [*mask, tensor_values(a, SIZE, 1), tensor_values(b, shape, 2)], torch_op)


@pytest.mark.parametrize("op", [*(op for op in IN_NUMPY if "logical" not in op), "where"])
def test_python_scalars_beside_arrays(op):
    mask = [values("bool", SIZE)] * (op == "where")
    for dtype, scalar in itertools.product(ARRAY_DTYPES, SCALARS):
        check(op, [*mask, values(dtype, SIZE), scalar], numpy_op)
        check(op, [*mask, scalar, values(dtype, SIZE)], numpy_op)


@pytest.mark.parametrize(
    "op", ["add", "sub", "rsub", "mul", "div", "eq", "lt", "bitwise_and", "where", "copysign"]
)
def test_python_scalars_beside_tensors(op):
    mask = [tensor_values("bool", SIZE)] * (op == "where")
    for dtype, scalar in itertools.product(TENSOR_DTYPES, SCALARS):
        args = [*mask, tensor_values(dtype, SIZE), scalar]
        check(op, args, lambda name, *xs: getattr(torch, name)(*xs))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16", "float32"])
def test_clamp_with_python_bounds(dtype):
    for low, high in itertools.product([None, -1, 2, 2.5, 300, float("nan")], repeat=2):
        if low is not None or high is not None:
            check("clamp", [values(dtype, SIZE), low, high], numpy_op)
            check("clamp", [tensor_values(dtype, SIZE), low, high], torch_op)


@pytest.mark.parametrize("source", TENSOR_DTYPES)
def test_casts(source):
    for target in TENSOR_DTYPES:
        x = tensor_values(source, 300)
        if x.is_floating_point() and "int" in target:
            x = x.nan_to_num().clamp(0, 127)  # The frameworks define no more than this.
        assert_same(lw.cast(x, target), x.to(getattr(torch, target)))
        if "bfloat16" not in (source, target):
            assert_same(lw.cast(x.numpy(), target), numpy_op("cast", x.numpy(), target))


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_floats_out_of_an_integers_range(source):
    x = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, -1.9, 300.7], source)
    for target in ("int32", "int64"):
        low, high = np.iinfo(target).min, np.iinfo(target).max
        assert lw.cast(x, target).tolist() == [0, high, low, high, low, -1, 300]
    assert lw.cast(x, "uint64").tolist() == [0, 2**64 - 1, 0, 2**64 - 1, 0, 0, 300]
    assert lw.cast(x[-2:], "uint8").tolist() == [255, 44]


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_every_half_value_and_every_tie_between_two(half):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(half)
    wide = every.float()
    ties = ((wide[:-1].double() + wide[1:].double()) / 2).float()
    near = torch.cat([wide, ties, ties.nextafter(wide[:-1]), ties.nextafter(wide[1:])])
    for run in (compiled, interpret):
        assert_same(run(lw.cast, every, torch.float32), wide)
        assert_same(run(lw.cast, near, half), near.to(half))


def test_float64_reaches_float16_as_each_framework_rounds_it():
    just_past_a_tie = np.array([1 + 2**-11 + 2**-30])
    assert lw.cast(just_past_a_tie, np.float16)[0] == 1 + 2**-10
    assert lw.cast(torch.from_numpy(just_past_a_tie), torch.float16)[0] == 1


def test_fma_rounds_once():
    a, b = np.random.default_rng(0).standard_normal((2, SIZE))
    expected = [
        float(Fraction(x) * Fraction(y) - Fraction(x * y)) for x, y in zip(a, b, strict=True)
    ]
    assert lw.fma(a, b, -(a * b)).tolist() == expected
    assert lw.fma(np.array([100], np.int8), 2, 1).tolist() == [-55]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("divisor", [255, 127.5, 3, -7, 256, 65535, 0, 1e-42, np.inf, np.nan])
def test_small_integers_over_a_constant_are_divided_exactly(dtype, divisor):
    every = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)
    formula = lw.pointwise(lambda x: x / divisor)
    assert_same(formula(every), numpy_op("div", every, divisor))
    tensor = torch.from_numpy(every)
    assert_same(formula(tensor), tensor.float() / divisor)


def test_pixels_over_255_need_no_division():
    assert (
        "div" not in lw.pointwise(lambda x: x / 255).explain(torch.zeros(4, dtype=torch.uint8)).ir
    )


def test_any_nonzero_byte_is_true():
    odd = np.array([0, 1, 2, 255] * 20, np.uint8).view(bool)
    assert lw.logical_not(odd).tolist() == [True, False, False, False] * 20
    assert lw.where(odd, 1, 0).tolist() == [0, 1, 1, 1] * 20


def test_values_that_a_conversion_on_the_way_would_lose():
    assert lw.ldexp(np.float32(1e-45), np.float32(100.5)) == pytest.approx(
        2**-48.5, rel=2e-7, abs=0
    )
    assert not lw.isclose(torch.tensor([1700000001]), torch.tensor([1700000060]), 0.0, 0.0)
    assert lw.legendre_polynomial_p(torch.tensor([-1.0]).bfloat16(), 257) == -1
    assert lw.chebyshev_polynomial_t(np.float16([-1, 0.5]), np.int64([2049])).tolist() == [-1, -1]
