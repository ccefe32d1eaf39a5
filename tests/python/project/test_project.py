"""The generated files, and the order of the layers."""

import re
import tomllib

import pytest

import lanewise as lw

import generate_ops
import generate_reference
from support import ROOT

LAYERS = [
    "base",
    "ir",
    "ops",
    "plan",
    "graph",
    "codegen",
    "store",
    "runtime",
    "binder",
    "backends",
    "call",
    "stream",
    "program",
    "api",
    "bridge",
    "takeover",
    "python",
]
# These know nothing of formulas.
APART = {"runtime": ["base"], "binder": ["base", "runtime"]}
# A vendor's driver, and what the CPU's is made of.
RAW_DRIVER = re.compile(
    r"\b(cu[A-Z]\w+|cuda[A-Z]\w+|nvrtc[A-Z]\w+|acl(rt|mdl)\w+|pthread_create|syscall|sched_yield)\("
    r'|std::j?thread\b(?!::id)|#include "runtime/cpu/(capture|executor|queue)\.hpp"'
    r'|#include "runtime/\w+/api\.hpp"|\bapi\(\)\.'
)


def test_the_generated_files_match_the_op_table():
    for path, text in generate_ops.generated().items():
        assert path.read_text() == text, f"{path.name} is stale; run `make ops`"


def test_the_python_reference_matches_the_docstrings():
    assert generate_reference.PAGE.read_text() == generate_reference.page(), "run `make ops`"


def out_of_order(path, text):
    """The includes of a file of src/ that lead into a layer which it may not know."""
    layer = path.parts[0]
    allowed = {layer, *APART.get(layer, LAYERS[: LAYERS.index(layer)])}
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
        start = path.parent if name.startswith(".") else ""
        target = (ROOT / "src" / start / name).resolve()
        if any(target.is_relative_to((ROOT / "src" / x).resolve()) for x in {*LAYERS} - allowed):
            yield name


def test_a_layer_includes_only_those_before_it():
    for file in (ROOT / "src").rglob("*.?pp"):
        assert not list(out_of_order(file.relative_to(ROOT / "src"), file.read_text())), file


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("ir/a.cpp", '#include "ops/b.hpp"'),
        ("ir/a.cpp", "#  include <ops/b.hpp>"),
        ("ops/math/a.cpp", '#include "../../plan/b.hpp"'),
        ("ops/a.cpp", '#include "ir/../plan/b.hpp"'),
        ("binder/a.cpp", '#include "ir/b.hpp"'),
    ],
)
def test_that_check_knows_an_include_out_of_order(file, line):
    assert list(out_of_order((ROOT / file).relative_to(ROOT), line))


def test_only_a_back_end_asks_which_back_end_a_call_is_on():
    asks = re.compile(r"is_host\(|Target::Cpu|[=!]= Target::|backends(/|::)(cpu|cuda|ascend)\b")
    askers = {
        path.relative_to(ROOT / "src")
        for path in (ROOT / "src").rglob("*.?pp")
        if asks.search(path.read_text())
    }
    own = {"backends", "bridge", "cpu", "cuda", "ascend"}
    others = {path.as_posix() for path in askers if not own & {*path.parent.parts, path.stem}}
    assert others == {"base/place.hpp"}


def test_raw_driver_calls_stay_in_the_runtimes_back_end_folders():
    callers = {
        path.parent.relative_to(ROOT)
        for folder in ("src", "include")
        for path in (ROOT / folder).rglob("*.?pp")
        if RAW_DRIVER.search(path.read_text())
    }
    assert {folder.parent.as_posix() for folder in callers} == {"src/runtime"}


@pytest.mark.parametrize(
    "line",
    [
        "cuEventQuery(e)",
        "aclrtMalloc(&p, n, 0)",
        "api().EventQuery(e)",
        "std::thread t",
        '#include "runtime/cpu/queue.hpp"',
    ],
)
def test_that_check_knows_a_raw_call(line):
    assert RAW_DRIVER.search(line)


def test_the_architecture_page_has_the_layers_in_their_order():
    _, table = (ROOT / "docs/architecture.md").read_text().split("\n## Layers\n")
    assert re.findall(r"^\| `(\w+)` \|", table.partition("\n## ")[0], re.MULTILINE) == LAYERS
    assert {folder.name for folder in (ROOT / "src").iterdir()} == set(LAYERS)


def test_the_package_and_the_library_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert lw.__version__ == project["version"]
