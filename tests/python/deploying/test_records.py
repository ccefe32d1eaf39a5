"""Writing a record, and reading one that people have edited."""

import json
import os
import re

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._deploy import compiling, lines

from support import run_python


@pytest.fixture
def file(tmp_path):
    return tmp_path / "work.jsonl"


def names(file):
    return [json.loads(line)["name"] for line in file.read_text("utf-8-sig").splitlines() if line]


def recipes(file):
    return [(line.name, line.recipe, line.access) for line in lines.read(file)[0]]


def test_it_has_each_kernel_once_though_it_was_planned_before(file):
    x = np.ones(100)
    lw.neg(x)
    for _ in range(2):
        with lw.record(file):
            for size in (100, 7, 0):
                lw.neg(x[:size])
            lw.add(x, 1)
        lw.sin(x)
    assert names(file) == ["neg", "add"]
    assert json.loads(file.read_text().splitlines()[1]) == {
        "format": "lanewise record",
        "version": 1,
        "name": "add",
        "framework": "NumPy",
        "default_float": "float64",
        "operands": ["float64 array", "int64 weak", "new"],
        "access": ["c-c"],
        "formula": "inputs 2; op add 0 1 _; return 2",
    }


def test_records_nest_and_see_programs_and_streams(file, tmp_path):
    x = np.ones(3)
    with lw.record(file):
        lw.prepare(lw.neg, x).close()
        with lw.record(tmp_path / "inner"), lw.Stream() as stream:
            lw.abs(x)
        stream.synchronize()
    assert (names(file), names(tmp_path / "inner")) == (["neg", "abs"], ["abs"])


def test_enable_records_even_a_rare_op_until_disable(file):
    x = torch.ones(3, dtype=torch.int16)
    lw.enable(include=["bitwise_xor", "neg"], record=file)
    try:
        x ^ x
    finally:
        lw.disable()
    with lw.use(fallback="never"):
        x.neg()
    assert len(names(file)) == 1
    with lw.use(include="neg", record=file):
        x.neg()
    assert [("xor" in name, "neg" in name) for name in names(file)] == [
        (True, False),
        (False, True),
    ]


def test_it_has_an_op_that_was_taken_over_before_it_was_opened(file):
    x = torch.ones(3)
    with lw.use(include="neg", fallback="never"):
        x.neg()
        with lw.record(file):
            x.neg()
    assert len(names(file)) == 1


@pytest.mark.parametrize("name", ["größe", 'a"}\n\\é,\n', '{"format": "lanewise record"', "n" * 99])
def test_a_name_is_kept_as_it_is(file, name):
    def formula(x):
        return -x

    formula.__name__ = name
    with lw.record(file):
        lw.pointwise(formula)(np.ones(2))
    assert names(file) == [name] == [line.name for line in lines.read(file)[0]]
    whole = file.read_bytes()
    for size in range(1, len(whole) - 1):
        with pytest.warns(UserWarning, match="line 1 is cut short"):
            assert not list(lines.parse(whole[:size], "it"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/work", "No such file"),
        (".", "Is a directory"),
        ("pipe", "not a regular file"),
        ("notes", "something other than a Lanewise record"),
    ],
)
def test_a_bad_path_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "notes").write_text("mine")
    os.mkfifo(tmp_path / "pipe")
    for start in (lw.record, lambda path: lw.enable(record=path)):
        with pytest.raises((RuntimeError, ValueError), match=f"{tmp_path}.*{cause}"):
            start(tmp_path / name)
    assert (tmp_path / "notes").read_text() == "mine"


def test_forked_processes_share_one(file):
    run_python(
        """
        import os
        x = np.ones(2)
        lw.neg(x)
        for child in range(4):
            if os.fork() == 0:
                for constant in range(child, child + 6):
                    lw.pointwise(eval(f"lambda a: a + {constant}"))(x)
                os._exit(0)
        assert [os.wait()[1] for _ in range(4)] == [0] * 4
        """,
        LANEWISE_RECORD=str(file),
    )
    assert len(names(file)) == len(set(recipes(file))) == 10


def test_lines_wait_while_the_disk_is_full(file):
    printed = run_python(f"""
        import os, resource
        def leave_room(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        x, path = np.ones(2), {str(file)!r}
        record = lw.record(path)
        lw.neg(x)
        size = os.path.getsize(path)
        leave_room(size + 50)
        lw.abs(x)
        assert os.path.getsize(path) == size
        leave_room(resource.RLIM_INFINITY)
        lw.sin(x)
        leave_room(os.path.getsize(path) + 50)
        lw.cos(x)
        try:
            record.close()
        except RuntimeError as error:
            print(error)
    """)
    assert printed == f"the record '{file}' cannot be written: File too large"
    assert names(file) == ["neg", "abs", "sin"]


@pytest.fixture
def two_lines(file):
    with lw.record(file):
        lw.neg(np.ones(2))
        lw.abs(np.ones(2))
    return file.read_bytes()


@pytest.mark.parametrize("missing", [2, 60, 195])
def test_a_line_that_a_killed_process_left_is_dropped(file, two_lines, missing):
    file.write_bytes(two_lines[:-missing])
    with pytest.warns(UserWarning, match="line 2 is cut short"):
        assert len(recipes(file)) == 1
    with lw.record(file):
        lw.abs(np.ones(2))
    assert file.read_bytes() == two_lines
    file.write_bytes(two_lines[:-missing] + two_lines)
    with pytest.warns(UserWarning, match="line 2 is cut short"):
        assert len(recipes(file)) == 3


@pytest.mark.parametrize("end", [b"", b"\r", b"\r\n"])
def test_files_may_be_joined_whatever_they_begin_and_end_with(file, two_lines, end):
    expected = recipes(file)
    file.write_bytes((b"\xef\xbb\xbf" + two_lines[:-1] + end) * 3)
    assert recipes(file) == expected * 3


def test_a_last_line_with_a_slip_in_it_is_not_taken_for_a_torn_one(file, two_lines):
    edited = two_lines.replace(b'"abs"', b"abs")[:-2]
    file.write_bytes(edited)
    lw.record(file).close()
    assert file.read_bytes() == edited
    with pytest.raises(ValueError, match="line 2: it is not JSON"):
        recipes(file)


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
        lambda data: data[:-1],
        lambda data: data[:-1] + b" \r",
    ],
)
def test_what_editors_do_changes_nothing(file, two_lines, edit):
    expected = recipes(file)
    file.write_bytes(edit(two_lines))
    assert recipes(file) == expected
    with lw.record(file):
        lw.neg(np.ones(2))
        lw.abs(np.ones(2))
        lw.sin(np.ones(2))
    assert names(file) == ["neg", "abs", "sin"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"name"', "name", "it is not JSON: Expecting property name"),
        ("lanewise record", "other", "it is not a line of a Lanewise record"),
        ('"version": 1', '"version": 3', "its version is 3, and this release reads 1 to 2"),
        ('"formula"', '"hoisted": [0], "formula"', "'hoisted' is [0]; expected lists"),
        ('"formula"', '"stage": -1, "formula"', "'stage' is -1; expected a stage's number"),
        ('"formula"', '"stage": 1, "formula"', "the stage is 1; expected 0 to 0"),
        ('"formula"', '"f"', "'formula' is missing"),
        ('["cc"]', '"cc"', "'access' is 'cc'; expected a list of ASCII text"),
        ('["cc"]', '["cb"]', "the access 'cb' is not valid"),
        ("NumPy", "JAX", "'JAX' is not a framework"),
        ("float64 array", "float65 array", "operand 1: dtype float65 is not supported"),
        (', "new"', "", "there are 1 operands, and the formula has 2"),
        ("op abs", "op abz", "clause 2 of the formula: there is no op named 'abz'"),
        ("op abs", "op bitwise_not", "bitwise_not"),
        ("return 1", "lookup last 0 1; return 2", "an index"),
        ('"abs"', "[" * 100_000, "it is nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_line_is_named_with_its_cause(file, two_lines, old, new, cause):
    first, second = two_lines.decode().splitlines(keepends=True)
    file.write_text(first + second.replace(old, new))
    with pytest.raises(ValueError, match=re.escape(f"{file}, line 2: ") + ".*" + re.escape(cause)):
        compiling.plan(lines.read(file)[0], ["sse2"])
