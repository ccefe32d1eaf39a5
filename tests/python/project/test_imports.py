"""The order of the package's modules, what it exports, and what importing it loads."""

import ast
import graphlib

import pytest

import lanewise as lw

from support import ROOT, run_python

PACKAGE = ROOT / "python/lanewise"
#: A part imports only from itself and from the rows above its own, even inside a function.
LAYERS = [
    ["_core"],
    ["_base", "_report"],
    ["_trace", "_tuning"],
    ["_formula"],
    ["_fuse", "_ops", "_pickling"],
    ["_launch"],
    ["_deploy"],
    ["_torch"],
    ["_enable", "_hooks", "optim"],
    ["__init__"],
    ["_command"],
    ["__main__"],
]
DEPTHS = {name: depth for depth, row in enumerate(LAYERS) for name in row}


def imports(tree):
    """The dotted names that it imports, anywhere."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{x.name}" for x in node.names)


def is_in_order(part, imported):
    package, name, *_ = *imported.split("."), ""
    if package != "lanewise":
        return package != ""  # A relative import would hide where it leads.
    return name == part or DEPTHS[name if name in DEPTHS else "__init__"] < DEPTHS[part]


def test_a_part_imports_only_those_before_it():
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert part in DEPTHS, f"{part} needs a place in LAYERS"
        for imported in imports(ast.parse(file.read_text())):
            assert is_in_order(part, imported), f"{file} imports {imported}"


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(x.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): x
        for x in PACKAGE.rglob("*.py")
    }

    def modules_of(file):
        for name in imports(ast.parse(file.read_text())):
            yield name if name in files or name == "lanewise._core" else name.rpartition(".")[0]

    graph = {module: {*modules_of(file)} & files.keys() for module, file in files.items()}
    assert "lanewise._torch.adapter" in graph["lanewise._hooks"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "code",
    [
        "from lanewise._formula.source import Source",
        "from lanewise import _core, _launch",
        "from lanewise import add",
        "import lanewise",
        "from . import _ops",
        "def late():\n    import lanewise._torch.op",
    ],
)
def test_that_check_knows_an_import_out_of_order(code):
    assert not all(is_in_order("_trace", imported) for imported in imports(ast.parse(code)))


def test_each_public_name_is_exported_on_purpose():
    """`optim` is not in `__all__`, so that a star import loads no PyTorch."""
    assert {x for x in vars(lw) if not x.startswith("_")} - {"optim"} == set(lw.__all__)


def test_importing_loads_no_other_large_package():
    code = "import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    heavy = {"cloudpickle", "dask", "pandas", "torch", "tqdm", "xarray"}
    assert not heavy & set(run_python(code).split())
