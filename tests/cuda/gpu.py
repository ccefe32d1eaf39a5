"""Importing this makes a GPU ready: the real one, or with FAKE_CUDA the stand-ins."""

import os
import textwrap

import pytest
import torch

from support import assert_same, run_python

IS_FAKE = "FAKE_CUDA" in os.environ
if IS_FAKE:
    from stand_in import driver, torch_cuda  # noqa: F401
else:
    driver = None

needs_fake = pytest.mark.skipif(not IS_FAKE, reason="it needs the fake driver")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")


def moved(x, device="cuda"):
    """With its strides, its offset and its gaps."""
    if not isinstance(x, torch.Tensor):
        return x
    whole = torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage()).to(device)
    return whole.view(x.dtype).as_strided(x.shape, x.stride(), x.storage_offset())


def assert_as_on_cpu(formula, *args, device="cuda:0", **options):
    """The GPU gives the CPU's dtypes, strides and bits."""
    ours = formula(*(moved(x, device) for x in args), **options)
    expected = formula(*args, **options)
    pairs = zip(ours, expected, strict=True) if isinstance(ours, tuple) else [(ours, expected)]
    for place, (result, wanted) in enumerate(pairs):
        assert (result.device, result.stride()) == (torch.device(device), wanted.stride())
        wide = (
            torch.float32 if wanted.is_floating_point() and wanted.itemsize == 1 else wanted.dtype
        )
        try:
            assert_same(result.cpu().to(wide), wanted.to(wide))
        except AssertionError as error:
            raise AssertionError(f"result {place} of {formula.__name__} differs") from error


def run_on_gpu(code, **environment):
    """As `run_python`, with `torch` and a GPU too."""
    path = os.pathsep.join(
        [os.path.dirname(__file__), os.path.dirname(run_python.__code__.co_filename)]
    )
    return run_python("import torch, gpu\n" + textwrap.dedent(code), PYTHONPATH=path, **environment)
