"""Each package, in a new environment outside the checkout. Run with `make test-dist`."""

import itertools
import zipfile

import pytest

from environment import ROOT, TENSORS, Environment, built_wheel, pins

#: Each has an LLVM of its own, and is made to use it.
NEIGHBOURS = {
    "lanewise": "import lanewise; assert lanewise.add(numpy.ones(2), 1)[0] == 2",
    "numba": "import numba; assert numba.njit(lambda x: x + 1)(1) == 2",
    "jax": "import jax; assert jax.jit(lambda x: x + 1)(1) == 2",
    "triton": "import triton._C.libtriton as t; t.llvm.init_targets(); t.llvm.context()",
}


@pytest.fixture(scope="module")
def wheel():
    return built_wheel()


@pytest.fixture(scope="module")
def with_wheel(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("wheel"), wheel)


def test_the_wheel_has_its_types_and_no_copy_of_pytorch(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {"lanewise/py.typed", "lanewise/_core.pyi"} <= set(names)
    assert not [name for name in names if "libtorch" in name or "libc10" in name]


def test_the_wheel_does_the_main_job(with_wheel):
    assert with_wheel.does_the_main_job()


def test_the_wheel_imports_beside_other_compilers_in_any_order(with_wheel):
    with_wheel.install("numba", "jax", "triton", *pins("peers"))
    for order in itertools.permutations(NEIGHBOURS.values()):
        code = "\n".join(["import numpy", *order, "print(lanewise.sub(numpy.ones(1), 3))"])
        assert with_wheel.run("python", "-c", code, LANEWISE_CACHE_BYTES="0") == "[-2.]\n"


def test_the_wheel_serves_pytorch(with_wheel):
    with_wheel.install("torch", *pins("build"))
    assert with_wheel.run("python", "-c", TENSORS + "print('served')") == "served\n"


def test_the_source_package_does_the_main_job(tmp_path):
    (source,) = ROOT.glob("dist/*.tar.gz")
    assert Environment(tmp_path, source).does_the_main_job()


def test_a_git_url_does_the_main_job(tmp_path):
    assert Environment(tmp_path, f"git+{ROOT.as_uri()}").does_the_main_job()
