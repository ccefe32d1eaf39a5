"""The manual's examples, the generated files, and the order of the layers."""

import re
import tomllib

import pytest

import lanewise as lw

import generate_ops
from support import ROOT

LAYERS = ["base", "ir", "ops", "plan", "codegen", "runtime", "engine", "api", "bridge", "python"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_manuals_examples_hold(code):
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"[^[]\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_generated_files_match_the_op_table():
    for path, text in generate_ops.generated().items():
        assert path.read_text() == text, f"{path.name} is stale; run `make ops`"


def test_a_layer_includes_only_those_before_it():
    for path in (ROOT / "src").rglob("*.?pp"):
        layer = path.relative_to(ROOT / "src").parts[0]
        allowed = ["base"] if layer == "runtime" else LAYERS[: LAYERS.index(layer)]
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= {*allowed, layer, "lanewise"}, path


def test_the_package_and_the_library_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert lw.__version__ == project["version"]
