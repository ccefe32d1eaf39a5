"""Living beside NumPy and PyTorch, and beside other copies of LLVM."""

import shutil
import subprocess

import lanewise as lw
import numpy as np
import pytest
import torch
from lanewise import _core
from support import assert_same, run_python


def test_pytorch_is_optional_and_never_imported():
    code = "import sys; print(lw.add(np.ones(1), 1), lw.add(1, 1), 'torch' in sys.modules)"
    assert run_python(code) == "[2.] 2 False"


@pytest.mark.parametrize(
    "call", ["lw.add(1, 2, out=torch.zeros(()))", "lw.add.explain(t, t).shape"]
)
def test_the_bridge_loads_at_the_first_tensor_wherever_that_stands(call):
    assert run_python(f"import torch; t = torch.ones(3); print({call})") in ("tensor(3.)", "(3,)")


def test_a_bridge_that_cannot_be_built_says_what_to_do(tmp_path):
    code = """
        import torch
        torch.version.git_version = "another build"
        try:
            lw.neg(torch.ones(1))
        except RuntimeError as error:
            print(error, lw.neg(np.ones(1)))
    """
    printed = run_python(code, CXX=str(tmp_path / "absent"), XDG_DATA_HOME=str(tmp_path))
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


def test_tensors_that_carry_more_than_their_memory_are_refused():
    with pytest.raises(TypeError, match="'input' is not a plain strided tensor"):
        torch.vmap(lambda row: lw.neg(row))(torch.ones(2, 3))
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(ValueError, match="'input' has a forward gradient"):
            lw.neg(dual)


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
