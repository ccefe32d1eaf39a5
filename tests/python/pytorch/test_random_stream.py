"""PyTorch's own random numbers on the CPU, as Lanewise draws them."""

import contextlib
import itertools
import platform
import threading
import warnings

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func

import lanewise as lw
from lanewise._torch import draws

from support import run_python

FLOATS = torch.float16, torch.bfloat16, torch.float32, torch.float64
COMPLEX = torch.complex64, torch.complex128
INTEGERS = torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64
OPS = [distribution.op for distribution in draws.Distribution]
#: As the manual states it.
MOST_ULP_OF_NORMALS = 8
#: The one release whose generator is known to be Lanewise's in each of its ops.
IS_KNOWN = torch.__version__.startswith("2.13.")

#: Shapes, and views of them. The sizes lie around a vector, a state and a thread's share.
LAYOUTS = [
    *(((size,), lambda x: x) for size in (1, 15, 16, 17, 311, 312, 624, 625, 66_003)),
    ((), lambda x: x),
    ((37, 41), lambda x: x.T),
    ((3, 4, 5, 6), lambda x: x.permute(0, 3, 1, 2)),
    ((9, 1, 40), lambda x: x[1:, :, 3:37:2]),
    ((6, 7, 20), lambda x: x.permute(2, 0, 1)[::3, 1:]),
]


def name_of(value):
    return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else None


def outcome(function, scope):
    """What a call gives or raises, its warnings, and the state that it leaves the generator in."""
    torch.manual_seed(7)
    torch.randn(3)  # This leaves a normal cached.
    torch.rand(1)
    with warnings.catch_warnings(record=True, action="always") as caught, scope:
        try:
            result = function()
        except RuntimeError as error:
            result = str(error).partition("\n")[0]
    return result, [str(each.message) for each in caught], torch.get_rng_state()


def compare(function, op, why=None):
    """Returns our result and eager's. `why` is the reason for which PyTorch is to draw."""
    theirs, their_warnings, their_state = outcome(function, contextlib.nullcontext())
    lw.report(reset=True)
    ours, our_warnings, our_state = outcome(function, lw.use(include=OPS, fallback="never"))
    assert our_warnings == their_warnings
    assert torch.equal(our_state, their_state)
    calls = lw.report()[op]
    if IS_KNOWN:
        assert (calls.ran > 0, set(calls.fell_back)) == (not why, {why} - {None})
    return ours, theirs


def assert_same_bits(ours, theirs):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same_bits(*pair)
    elif isinstance(theirs, str):
        assert ours == theirs
    else:
        assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride())
        assert torch.equal(
            *(x.detach().reshape(-1).clone().view(torch.uint8) for x in (ours, theirs))
        )


def assert_fills_as_eager(op, dtype, *draws_in_place):
    """It compares whole tensors, so that a write between a view's elements shows."""

    def function():
        wholes = []
        for (shape, view), draw in itertools.product(LAYOUTS, draws_in_place):
            wholes.append(torch.zeros(shape, dtype=dtype))
            draw(view(wholes[-1]))
        return tuple(wholes)

    assert_same_bits(*compare(function, op))


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=name_of)
def test_bernoulli_has_eagers_bits(dtype):
    assert_fills_as_eager(
        "bernoulli", dtype, *(lambda x, p=p: x.bernoulli_(p) for p in (0, 0.9, 1))
    )


def test_bernoulli_compares_all_53_bits():
    """The probability is the very number that is drawn, or the next."""
    drawn = torch.rand(9, dtype=torch.float64, generator=torch.Generator().manual_seed(3))
    for place, number in enumerate(drawn.tolist()):
        for p, expected in ((number, 0), (number + 2**-53, 1)):

            def toss(p=p):
                return torch.empty(9).bernoulli_(p, generator=torch.Generator().manual_seed(3))

            ours, theirs = compare(toss, "bernoulli")
            assert ours[place] == theirs[place]
            assert theirs[place] == expected or not IS_KNOWN


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_bernoulli_takes_a_probability_for_each_element(dtype):
    def chances(shape):
        return torch.linspace(0, 1, shape.numel(), dtype=torch.float64).to(dtype).view(shape)

    assert_fills_as_eager(
        "bernoulli",
        torch.float32,
        lambda x: x.bernoulli_(chances(x.shape)),
        lambda x: x.bernoulli_(chances(x.shape[-1:])),
    )
    assert_same_bits(*compare(lambda: chances(torch.Size((9, 8))).T.bernoulli(), "bernoulli"))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX, ids=name_of)
def test_uniform_has_eagers_bits(dtype):
    bounds = (0, 1), (-0.3, 17.1), (-3e-7, 0), (1000, 1000.01), (2, 2)
    assert_fills_as_eager("uniform", dtype, *(lambda x, b=b: x.uniform_(*b) for b in bounds))


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=name_of)
def test_integers_have_eagers_bits(dtype):
    bounds = [(), (2,), (0, 1), (0, None)]
    bounds += [(-100, 101)] * dtype.is_signed
    if dtype in (torch.int32, torch.int64, torch.float64):
        bounds += [(2**28 - 1,), (2**28,), (-(2**31), 2**31)]
    bounds += [(-(2**63), 2**63 - 1), (5, 3 * 2**61)] * (dtype == torch.int64)
    assert_fills_as_eager("random", dtype, *(lambda x, b=b: x.random_(*b) for b in bounds))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64], ids=name_of)
def test_unsigned_integers_have_eagers_bits(dtype):
    high = min(torch.iinfo(dtype).max + 1, 2**63 - 1)
    assert_same_bits(*compare(lambda: torch.randint(high, (700,), dtype=dtype), "random"))


def ulp_apart(ours, theirs, mean=0):
    """In units of the last place of the result, or of its distance from the mean if greater."""
    ours, theirs = (torch.view_as_real(x) if x.is_complex() else x for x in (ours, theirs))
    info, exact = torch.finfo(theirs.dtype), theirs.double()
    size = torch.maximum(exact.abs(), (exact - mean).abs()).clamp(min=info.tiny)
    return ((ours.double() - exact).abs() / (size.log2().floor().exp2() * info.eps)).max().item()


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX, ids=name_of)
@pytest.mark.parametrize(("mean", "std"), [(0, 1), (-2.5, 0.3), (1, 0)])
def test_normals_are_within_a_few_ulp(dtype, mean, std):
    def function():
        sizes = 16, 17, 31, 624, 70_005
        return torch.cat([torch.empty(size, dtype=dtype).normal_(mean, std) for size in sizes])

    most = 1 if dtype.itemsize == 2 else MOST_ULP_OF_NORMALS
    assert ulp_apart(*compare(function, "normal"), mean) <= most


def attention(x):
    return F.scaled_dot_product_attention(x, x, x, dropout_p=0.2)


CALLS = {
    "rand": ("uniform", lambda x: torch.rand(5, 300)),
    "rand_like": ("uniform", torch.rand_like),
    "uniform": ("uniform", lambda x: x.clone().uniform_(-2, 3)),
    "randint": ("random", lambda x: torch.randint(-3, 50, (x.shape[0], 300))),
    "randint_like": ("random", lambda x: torch.randint_like(x, 9)),
    "contiguous": ("uniform", lambda x: torch.rand_like(x, memory_format=torch.contiguous_format)),
    "bernoulli": ("bernoulli", lambda x: torch.bernoulli(x, 0.4)),
    "native_dropout": ("bernoulli", lambda x: torch.native_dropout(x, 0.1, True)),
    "dropout": ("bernoulli", lambda x: F.dropout(x, 0.5)),
    "dropout2d": ("bernoulli", lambda x: F.dropout2d(x, 0.5)),
    "alpha_dropout": ("bernoulli", lambda x: F.alpha_dropout(x, 0.3, training=True)),
    "attention": ("bernoulli", attention),
}


def sample(layout):
    x = torch.linspace(-3, 3, 4 * 6 * 8 * 10).view(4, 6, 8, 10)
    return {"plain": x, "permuted": x.permute(0, 3, 1, 2), "sliced": x.mT[:, ::2]}[layout]


@pytest.mark.parametrize("layout", ["plain", "permuted", "sliced"])
@pytest.mark.parametrize("name", CALLS)
def test_the_ops_that_draw_have_eagers_bits(name, layout):
    op, function = CALLS[name]
    assert_same_bits(*compare(lambda: function(sample(layout)), op))


@pytest.mark.parametrize(
    ("op", "why", "draw"),
    [
        ("bernoulli", "refused", lambda x: x.bernoulli_(1.5)),
        ("bernoulli", "refused", lambda x: x.bernoulli_(float("nan"))),
        ("bernoulli", "refused", lambda x: x.bernoulli_(torch.linspace(0, 1.1, 40))),
        ("bernoulli", "refused", lambda x: x.bernoulli_(torch.zeros(3))),
        ("bernoulli", "refused", lambda x: x.bernoulli_(x.long())),
        ("bernoulli", "refused", lambda x: x.cfloat().bernoulli_(0.5)),
        ("bernoulli", "refused", lambda x: x[:1].expand(9).bernoulli_(0.5)),
        ("bernoulli", "empty", lambda x: x[:0].bernoulli_(0.5)),
        ("uniform", "refused", lambda x: x.unfold(0, 4, 2).uniform_()),
        ("uniform", "refused", lambda x: x.uniform_(1, 0)),
        ("uniform", "refused", lambda x: x.long().uniform_()),
        ("uniform", "settings", lambda x: x.uniform_(-3e38, 3e38)),
        ("uniform", "settings", lambda x: x.half().uniform_(0, 1e5)),
        ("normal", "refused", lambda x: x.normal_(0, -1)),
        ("normal", "settings", lambda x: x.normal_(float("inf"), 1)),
        ("normal", "settings", lambda x: x[:15].normal_()),
        ("normal", "settings", lambda x: x[::2].normal_()),
        ("random", "refused", lambda x: x.random_(3, 3)),
        ("random", "refused", lambda x: x.char().random_(200)),
        ("random", "refused", lambda x: x.random_(2**24 + 2)),
        ("random", "refused", lambda x: x.to(torch.uint16).random_()),
        ("random", "settings", lambda x: x.to(torch.uint32).random_()),
        ("random", "settings", lambda x: x.long().random_(-(2**63), None)),
        ("bernoulli", "lacking", lambda x: torch.bernoulli(x + 0.5, out=x)),
        ("normal", "lacking", lambda x: torch.normal(x, x + 1)),
        ("normal", "lacking", lambda x: torch.normal(x, -1)),
        ("exponential", "lacking", lambda x: x.exponential_(2)),
        ("multinomial", "lacking", lambda x: (x + 1).multinomial(3)),
        ("randperm", "lacking", lambda x: torch.randperm(len(x))),
        ("standard_gamma", "lacking", lambda x: torch.distributions.Gamma(x + 2, 1).sample()),
        ("rrelu_with_noise", "lacking", lambda x: F.rrelu(x - 1, training=True)),
    ],
)
def test_what_is_not_drawn_here_is_eagers_to_the_error(op, why, draw):
    assert_same_bits(*compare(lambda: draw(torch.zeros(40)), op, why))


@pytest.mark.skipif(not IS_KNOWN, reason="another release may have other random ops")
def test_each_cpu_kernel_that_draws_is_served_or_counted():
    listed = {f"{op.op}_.{x}" for op, overloads in draws.IN_PLACE.items() for x in overloads}
    listed |= {f"{op}.{x}" for op, overloads in draws._LACKING.items() for x in overloads}
    others = set()
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("CPU"):
        op, _, overload = name.removeprefix("aten::").partition(".")
        if name.startswith("aten::") and f"{op}.{overload}" not in listed:
            tags = getattr(getattr(torch.ops.aten, op), overload or "default").tags
            others |= {op} if torch.Tag.nondeterministic_seeded in tags else set()
    # Dropout calls `bernoulli_`, and the CPU's fused attention refuses to drop anything.
    attention = {"_fused_sdp_choice", "_scaled_dot_product_flash_attention_for_cpu"}
    assert others == {"native_dropout", *attention}


def test_a_given_generator_moves_alone():
    def function():
        own = torch.Generator().manual_seed(11)
        return torch.rand(1000, generator=own), own.get_state()

    assert_same_bits(*compare(function, "uniform"))


def test_threads_that_share_a_generator_draw_each_number_once():
    def function():
        drawn = []
        work = lambda: drawn.extend(torch.randint(2**62, (700,)) for _ in range(50))  # noqa: E731
        threads = [threading.Thread(target=work) for _ in range(4)]
        torch.manual_seed(0)
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return torch.cat(drawn).sort().values

    expected = function()
    lw.enable(include="randint")
    try:
        assert torch.equal(function(), expected)
    finally:
        lw.disable()


@pytest.mark.parametrize("threads", [1, 3])
def test_the_numbers_do_not_depend_on_the_threads(threads):
    def function():
        return torch.randn(150_001), torch.rand(150_001, dtype=torch.float64)

    expected, before = outcome(function, lw.use(include=OPS)), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        found = outcome(function, lw.use(include=OPS))
    finally:
        torch.set_num_threads(before)
    assert_same_bits((found[0], found[2]), (expected[0], expected[2]))


def test_a_draw_in_place_bumps_the_version_once():
    x = torch.zeros(10, 10)
    with lw.use(fallback="never"):
        x[:, ::2].uniform_()
        x.bernoulli_(0.5)
    assert x._version == 2


def test_exclude_takes_pytorchs_names():
    lw.report(reset=True)
    with lw.use(exclude=["randn", "dropout"]):
        F.dropout(torch.randn(100))
    assert [lw.report()[op].fell_back for op in ("normal", "bernoulli")] == [{"excluded": 1}] * 2


def test_a_compiled_graph_draws_eagers_numbers():
    names = [name for name in CALLS if name not in ("attention", "alpha_dropout")]
    left = []

    def function(x):
        return (*(CALLS[name][1](x) for name in names), torch.randn(x.shape))

    def compile_aten(module, _):
        draws.substitute(module)
        tags = ((x.target, getattr(x.target, "tags", ())) for x in module.graph.nodes)
        left.extend(op.namespace for op, own in tags if torch.Tag.nondeterministic_seeded in own)
        return make_boxed_func(module.forward)

    torch.compiler.reset()
    compiled, eager = (
        torch.compile(function, backend=backend, dynamic=True)
        for backend in (aot_autograd(fw_compiler=compile_aten), "aot_eager")
    )
    for layout in ("permuted", "sliced"):
        x = sample(layout)
        lw.report(reset=True)
        ours, _, our_state = outcome(lambda: compiled(x), contextlib.nullcontext())  # noqa: B023
        # `dropout2d` draws too few elements.
        assert sum(calls.ran for calls in lw.report().values()) == len(names) or not IS_KNOWN
        theirs, _, their_state = outcome(lambda: eager(x), contextlib.nullcontext())  # noqa: B023
        assert_same_bits((*ours[:-1], our_state), (*theirs[:-1], their_state))
        assert ulp_apart(ours[-1], theirs[-1]) <= MOST_ULP_OF_NORMALS
    assert set(left) == {"lanewise"}


def test_another_generator_runs_natively_and_is_reported():
    """A kernel of the test's own stands for one like MKL's. Both sides use their plainest loops."""
    run_python(
        """
        import torch, warnings
        assert torch.backends.cpu.get_cpu_capability() == "DEFAULT"
        def toss(x, p=0.5, *, generator=None):
            return x.copy_(torch.rand(x.shape, generator=generator) < p)
        library = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings(action="ignore"):
            library.impl("bernoulli_.float", toss, "CPU")
        def draw():
            torch.manual_seed(0)
            x = torch.empty(3, 5000)
            return x[0].bernoulli_(0.3), x[1].uniform_(-0.3, 7), x[2].normal_()
        theirs = draw()
        with lw.use():
            ours = draw()
        assert torch.equal(ours[0], theirs[0]) and torch.equal(ours[1], theirs[1])
        torch.testing.assert_close(ours[2], theirs[2], rtol=1e-6, atol=0)
        report = lw.report()
        assert report["bernoulli"].fell_back == {"differs": 1}, report
        assert "draws other random numbers" in str(report)
        assert report["uniform"].ran == report["normal"].ran == 1, report
        """,
        ATEN_CPU_CAPABILITY="default",
        LANEWISE_ISA="sse2" if platform.machine() == "x86_64" else "neon",
    )
