"""Living beside NumPy and PyTorch, and beside other copies of LLVM."""

import shutil
import subprocess

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise import _core

from support import assert_same, run_python, run_with_torch


def test_pytorch_is_optional_and_never_imported():
    code = "import sys; print(lw.add(np.ones(1), 1), lw.add(1, 1), 'torch' in sys.modules)"
    assert run_python(code) == "[2.] 2 False"


@pytest.mark.parametrize(
    "call", ["lw.add(1, 2, out=torch.zeros(()))", "lw.add.explain(t, t).shape"]
)
def test_the_bridge_loads_at_the_first_tensor_wherever_that_stands(call):
    assert run_with_torch(f"t = torch.ones(3); print({call})") in ("tensor(3.)", "(3,)")


def test_a_bridge_that_cannot_be_built_says_what_to_do(tmp_path):
    code = """
        torch.__version__ = "2.13.0a0+another"
        try:
            lw.neg(torch.ones(1))
        except RuntimeError as error:
            print(error, lw.neg(np.ones(1)))
    """
    printed = run_with_torch(code, CXX=str(tmp_path / "absent"), XDG_DATA_HOME=str(tmp_path))
    assert printed.endswith("install g++, or set CXX [-1.]")


def test_the_extension_exports_nothing_of_llvm():
    listed = subprocess.check_output([shutil.which("nm"), "-D", _core.__file__], text=True)
    assert "PyInit__core" in listed
    assert "llvm" not in listed.lower()


def test_a_write_bumps_the_version_so_autograd_notices():
    weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * saved).sum()
    lw.neg(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_parameters_are_taken_when_no_gradient_is_recorded():
    weight = torch.nn.Parameter(torch.ones(3))
    with torch.no_grad():
        assert lw.mul(weight, 2, out=weight) is weight
    with torch.inference_mode():
        result = lw.neg(weight)
        assert lw.neg(result, out=result).is_inference()
    assert result.tolist() == [2, 2, 2]


def test_an_empty_out_tensor_is_resized():
    x = torch.arange(6.0).reshape(2, 3).T
    out = x[:0]
    assert lw.neg(x, out=out) is out
    assert out.stride() == (1, 3)
    assert_same(out, -torch.arange(6.0).reshape(2, 3).T)
    assert x[2, 1] == 5


def test_a_write_ends_copy_on_write_sharing():
    original = torch.ones(100)
    clone = original._lazy_clone()
    lw.neg(clone, out=clone)
    assert (original.sum(), clone.sum()) == (100, -100)


def test_a_memory_mapped_array_is_an_array(tmp_path):
    mapped = np.memmap(tmp_path / "numbers", np.float32, "w+", shape=(9,))
    lw.add(mapped, 2, out=mapped).flush()
    assert np.fromfile(tmp_path / "numbers", np.float32).tolist() == [2] * 9


def test_a_first_tensor_as_out_beside_arrays_is_named_as_mixed():
    code = """
        try:
            lw.neg(np.ones(3), out=torch.ones(3))
        except TypeError as error:
            print(error)
    """
    assert "'input' is from NumPy, but 'out' is from PyTorch" in run_with_torch(code)
