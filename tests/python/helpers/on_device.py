"""What the tests of each kind of device share."""

import os
import textwrap
from pathlib import Path

import torch

from support import assert_same, run_python


def moved(x, device):
    """With its strides, its offset and its gaps."""
    if not isinstance(x, torch.Tensor):
        return x
    whole = torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage()).to(device)
    return whole.view(x.dtype).as_strided(x.shape, x.stride(), x.storage_offset())


def assert_as_on_cpu(formula, *args, device, **options):
    """The device gives the CPU's dtypes, strides and bits."""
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


def run_with(module, code, **environment):
    """As `run_python`, with `torch`, and the module at this path, which makes a device ready."""
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    path = os.pathsep.join([os.path.dirname(module), os.path.dirname(__file__), *inherited])
    script = f"import torch, {Path(module).stem}\n{textwrap.dedent(code)}"
    return run_python(script, PYTHONPATH=path, **environment)
