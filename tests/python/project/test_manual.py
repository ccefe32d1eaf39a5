"""The README and docs/: each example, each link, and each name and path that they give."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import lanewise as lw
from lanewise import _core, _ops, _tuning
from lanewise._command import main

from manual import BLOCKS, FENCED, PAGES, for_each_block, run_example
from support import ROOT

FOLDERS = "bench|cmake|docs|examples|include|python|requirements|src|tests|tools"
MANUAL = "\n".join(page.read_text() for page in PAGES)
for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text())


@functools.cache
def sources(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return "\n".join(x.read_text() for x in paths if x.suffix in (".cpp", ".hpp", ".py", ".txt"))


def test_each_kind_of_block_has_a_test():
    diagram = ""
    written = {x.language for x in BLOCKS if not x.place.startswith("reference.md")}  # Doctests.
    assert written <= {"python", "cpp", "cmake", "json", "sh", diagram}


@for_each_block("python")
def test_python_runs(block, capsys):
    run_example(block, capsys)


@for_each_block("cpp", "cmake")
def test_cpp_is_from_a_file_that_is_built(block):
    """`make test-install` runs those of examples/cpp."""
    built = " ".join(sources("examples/cpp", "src").split())
    is_excerpt = " ".join(block.code.split()) in built
    assert is_excerpt


@for_each_block("json")
def test_json_is_read(block, tmp_path):
    line = json.loads(block.code)
    if line.get("format") == "lanewise record":
        (tmp_path / "record").write_text(block.code)
        assert main(["precompile", f"{tmp_path}/record", "-o", f"{tmp_path}/bundle", "-j1"]) == 0
    else:
        file = json.loads((_tuning.DEFAULTS / "sse2.json").read_text()) | {"native": [line]}
        _, (found,) = _tuning.parse(json.dumps(file).encode())
        assert found._asdict() == line


@for_each_block("sh", having="lanewise ")
def test_the_command_takes_these_options(block, monkeypatch):
    commands = re.findall(r"^lanewise (.*)", block.code, re.MULTILINE)
    assert commands
    for arguments in (shlex.split(line, comments=True) for line in commands):
        monkeypatch.setattr(f"lanewise._command.{arguments[0]}.run", lambda options: 0)
        assert main(arguments) == 0


@for_each_block("sh", having="examples/service.py")
def test_a_workload_goes_into_a_bundle(block, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    printed = subprocess.check_output(
        ["sh", "-ec", block.code], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert re.findall(r"Kernels compiled: (\d+)", printed) == ["1", "0"]


def test_make_has_each_target():
    rules = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    commands = [*re.findall(r"`(.+?)`", MANUAL), *(x.code for x in BLOCKS if x.language == "sh")]
    named = set(re.findall(r"\bmake ([\w-]+)", "\n".join(commands)))
    assert "demo" in named
    assert named <= set(" ".join(rules).split())


def anchors(page):
    """As a git host makes them. `make docs` checks those of MkDocs."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@for_each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_each_page():
    listed = re.findall(r"^\| \[.+?\]\(docs/(.+?)\)", prose(PAGES[0]), re.MULTILINE)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@functools.cache
def tree():
    """Each path of the repository on a line, from a slash, and with one after a folder."""
    paths = [*ROOT.iterdir(), *(x for top in FOLDERS.split("|") for x in (ROOT / top).rglob("*"))]
    return "".join(f"/{x.relative_to(ROOT)}{'/' * x.is_dir()}\n" for x in paths)


def missing_paths(text):
    """A path starts at the root. In backquotes, a source file or a folder may be any one's end."""
    whole = re.findall(rf"(?<![\w/.])(?:{FOLDERS})/[\w/.-]*[\w/]", text)
    ends = re.findall(r"`(?!build/|dist/)(\w[\w/.-]*(?:/|\.(?:[ch]pp|py|cmake|yml)))`", text)
    return {x for x in whole if not (ROOT / x).exists()} | {
        x for x in ends if f"/{x}\n" not in tree()
    }


@for_each_page
def test_paths_exist(page):
    assert missing_paths(page.read_text()) == set()


@pytest.mark.parametrize("path", ["src/plan/gone.hpp", "tests/gone", "gone.py", "ir/cuda/"])
def test_that_check_knows_a_missing_path(path):
    assert missing_paths(f"See `src/plan/` and `{path}`.") == {path}


def test_the_architecture_names_what_the_code_has():
    named = set(re.findall(r"`(?:\w+::)?(\w+)`", prose(ROOT / "docs/architecture.md")))
    assert "kBackends" in named
    assert (
        named - set(re.findall(r"\w+", sources("include", "python", "src", "tests/cpp"))) == set()
    )


def test_each_public_name_is_described():
    """By a guide, and not only by a generated page."""
    names = set(lw.__all__) - set(_ops.__all__)
    guides = "\n".join(page.read_text() for page in PAGES if page.name != "reference.md")
    assert names - set(re.findall(r"\blw\.(\w+)", guides)) == set()
    assert {*lw.stats(), *_core.backend_names()} - set(re.findall(r'`"?(\w+)', MANUAL)) == set()


def test_each_environment_variable_is_described():
    read = set(re.findall(r'"(LANEWISE_\w+)"', sources("python", "src")))
    assert set(re.findall(r"`(LANEWISE_\w+)`", prose(ROOT / "docs/running.md"))) == read
