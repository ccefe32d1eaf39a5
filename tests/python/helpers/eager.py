"""Runs a function as PyTorch would, and again with Lanewise, and says how the two differ."""

import functools
import warnings
from dataclasses import dataclass

import torch
from torch.utils._pytree import tree_leaves, tree_map

import lanewise as lw

# Those of `torch.testing.assert_close`.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
    torch.complex64: (1.3e-6, 1e-5),
    torch.complex128: (1e-7, 1e-7),
}


@dataclass
class Run:
    results: list
    error: tuple | None
    warned: list
    #: Of each tensor that it was given.
    versions: list
    launches: int


def twin(value, storages):
    """A copy of a tensor with its layout. Copies share memory where the originals do."""
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    storage = value.untyped_storage()
    if storage._cdata not in storages:
        storages[storage._cdata] = storage.clone()
    if id(value) not in storages:
        layout = value.storage_offset(), value.shape, value.stride()
        storages[id(value)] = value.new_empty(0).set_(storages[storage._cdata], *layout)
    return storages[id(value)]


def run(function, args, kwargs, scope):
    args, kwargs = tree_map(functools.partial(twin, storages={}), (args, kwargs))
    given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    results, error, before = [], None, lw.stats()["launches"]
    with warnings.catch_warnings(record=True) as caught, scope:
        warnings.simplefilter("always")
        try:
            results = function(*args, **kwargs)
        except Exception as raised:
            error = type(raised), str(raised)
    return Run(
        [
            x
            for x in tree_leaves(given if results is None else results)
            if isinstance(x, torch.Tensor)
        ],
        error,
        sorted(str(warning.message) for warning in caught),
        [x._version for x in given],
        lw.stats()["launches"] - before,
    )


def both(function, *args, **kwargs):
    """Eager's run and ours, each on copies of the tensors."""
    native = run(function, args, kwargs, torch.enable_grad())
    ours = run(function, args, kwargs, lw.use(fallback="never"))
    if ours.warned != native.warned:  # Some are given only once.
        native = run(function, args, kwargs, torch.enable_grad())
    return native, ours


def form_of(run):
    """All but the values."""
    layouts = [(x.dtype, tuple(x.shape), x.stride()) for x in run.results]
    return layouts, run.error, run.warned, run.versions


def far(ours, expected, dtype=None):
    """Where they differ by more than the tolerance of `dtype`, by default that of the first."""
    dtype = dtype or ours.dtype
    if dtype not in TOLERANCES:
        if dtype.is_floating_point or dtype.is_complex:
            wide = torch.complex64 if dtype.is_complex else torch.float32
            return ~torch.isclose(ours.to(wide), expected.to(wide), 0, 0, equal_nan=True)
        return ours != expected
    wide = torch.complex128 if dtype.is_complex else torch.float64
    return ~torch.isclose(ours.to(wide), expected.to(wide), *TOLERANCES[dtype], equal_nan=True)


def assert_as_eager(function, *args, runs_here=True, **kwargs):
    native, ours = both(function, *args, **kwargs)
    assert form_of(ours) == form_of(native)
    for result, expected in zip(ours.results, native.results, strict=True):
        wrong = far(result, expected)
        assert not wrong.any(), (result[wrong][:4], expected[wrong][:4])
    assert runs_here is None or (ours.launches > 0) == runs_here
    return ours
