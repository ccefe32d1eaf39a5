"""The order of the package's modules, what it exports, and what importing it loads."""

import ast

import pytest

import lanewise as lw

from support import ROOT, run_python

PACKAGE = ROOT / "python/lanewise"
#: As it loads, a module imports only from its own folder and from the rows above its own. An import
#: inside a function may reach down, as to `_torch`, which only a tensor should load.
LAYERS = [
    ["_core", "_checks", "_devices", "_files", "_libraries"],
    ["_bare", "_config", "_deploying", "_probes", "_report", "_stand_ins", "_submit_trace"],
    ["_containers", "_enable", "_streams", "_tracing", "_tuning"],
    ["_intrinsics", "_source"],
    ["_cast", "_ops", "_pickling", "_programs"],
    ["_interop"],
    ["__init__"],
    ["_ahead", "_torch"],
    ["_command"],
    ["__main__"],
]
DEPTHS = {name: depth for depth, row in enumerate(LAYERS) for name in row}


def imports(node):
    """The dotted names that it imports outside any function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            yield from (f"{'.' * child.level}{child.module}.{x.name}" for x in child.names)
        elif not isinstance(child, ast.FunctionDef):
            yield from imports(child)


def is_in_order(module, imported):
    package, name, *_ = *imported.split("."), ""
    if package == "torch":
        return module == "_torch"
    if package != "lanewise":
        return package != ""  # A relative import would hide where it leads.
    return name == module or DEPTHS[name if name in DEPTHS else "__init__"] < DEPTHS[module]


def test_a_module_imports_only_those_before_it():
    for file in PACKAGE.rglob("*.py"):
        module = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert module in DEPTHS, f"{module} needs a place in LAYERS"
        for imported in imports(ast.parse(file.read_text())):
            assert is_in_order(module, imported), f"{file} imports {imported}"


@pytest.mark.parametrize(
    "code",
    [
        "from lanewise._source import pointwise",
        "from lanewise import _core, _streams",
        "from lanewise import add",
        "import lanewise",
        "from . import _ops",
        "if True:\n    import torch.fx",
    ],
)
def test_that_check_knows_an_import_out_of_order(code):
    assert not all(is_in_order("_tracing", imported) for imported in imports(ast.parse(code)))


def test_each_public_name_is_exported_on_purpose():
    assert {name for name in vars(lw) if not name.startswith("_")} == set(lw.__all__)


def test_importing_loads_no_other_large_package():
    code = "import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    heavy = {"cloudpickle", "dask", "pandas", "torch", "tqdm", "xarray"}
    assert not heavy & set(run_python(code).split())
