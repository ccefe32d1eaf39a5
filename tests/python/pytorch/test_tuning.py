"""The thresholds of `enable`, their file, and `lanewise tune`."""

import itertools
import json
import warnings

import pytest
import torch

import lanewise as lw
from lanewise import _command, _core, _tuning
from lanewise._command import doctor
from lanewise._torch import draws, takeover, tuner
from lanewise._torch.sample_calls import specimen

from eager import both
from support import ROOT

STORED = (ROOT / "tests/data/tuning-v1.json").read_bytes()
RANGES = (("add", "float32", "contiguous", 256, 2896), ("neg", "*", "strided", 0, None))


def local(**changes):
    return json.dumps(json.loads(STORED) | {"machine": _tuning.machine()} | changes, indent=1)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "tuning.json"))
    return tmp_path / "tuning.json"


def outcome(op, *args, fallback="auto"):
    """That of a call that has become frequent."""
    with lw.use(fallback=fallback):
        for _ in range(300):
            getattr(torch, op)(*args)
        lw.report(reset=True)
        getattr(torch, op)(*args)
    return next(iter(lw.report()[op].fell_back), "ran")


def test_a_file_of_version_1_opens_whole():
    assert _tuning.parse(STORED)[1] == RANGES


def test_the_choice_follows_op_dtype_layout_and_size(file):
    file.write_text(local())
    x = torch.ones(4096)
    sizes = [outcome("add", x[:size], 1) for size in (255, 256, 2895, 2896)]
    assert sizes == ["ran", "slower", "slower", "ran"]
    assert outcome("add", x[:300].double(), 1) == "ran"
    assert outcome("add", x[:600:2], 1) == "ran"
    assert [outcome("neg", y) for y in (x, x[::2], x.long()[::2])] == ["ran", "slower", "slower"]
    assert outcome("neg", x[::2], fallback="never") == "ran"


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\n"),
    ],
)
def test_an_editors_habits_change_nothing(file, edit):
    file.write_bytes(edit(local()).encode())
    assert _tuning.load().ranges == RANGES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Expecting value"),
        (STORED[:150], "line 6"),
        (b"\xff\x00\x81", "decode"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "not a tuning file"),
        (STORED, "from another machine"),
        (local(version=2).encode(), "its version is 2"),
        (local(native=[{"op": "add", "dtype": "real"}]).encode(), "entry 1 .* 'real' for 'dtype'"),
        (local().replace('"below"', '"Below"').encode(), "entry 1 .* unknown field 'Below'"),
        (local().replace("2896", "256").encode(), "entry 1 .* not above its 'least'"),
        (local().replace('"dtype"', '"op"').encode(), "two values for 'op'"),
    ],
    ids=range(11),
)
def test_a_bad_file_gives_one_warning_and_the_defaults(file, content, cause):
    file.write_bytes(content)
    with pytest.warns(UserWarning, match=cause) as caught:
        lw.use()
    assert [(str(file) in str(x.message), x.filename) for x in caught] == [(True, __file__)]
    with warnings.catch_warnings(action="error"):
        assert _tuning.load().ranges == _tuning.defaults()


@pytest.mark.parametrize("op", ["Add", "add ", "aten::add"])
def test_an_entry_for_no_op_is_named_in_a_warning_and_the_rest_hold(file, op):
    file.write_text(local().replace('"add"', f'"{op}"'))
    with pytest.warns(UserWarning, match=f"entries for '{op}', .* did you mean") as caught:
        lw.use()
    assert [(str(file) in str(x.message), x.filename) for x in caught] == [(True, __file__)]
    assert outcome("neg", torch.ones(600)[::2]) == "slower"


@pytest.mark.parametrize("model", [80, "", None, ["H100"]])
def test_a_gpus_file_that_names_no_model_never_holds_for_the_cpu(file, model):
    _tuning.write(file, [])
    _tuning.path("cuda").write_text(local(machine={"processor": model, "isa": "sm_90"}))
    with pytest.warns(UserWarning, match="it is not from a GPU"):
        assert outcome("add", torch.ones(256), 1) == "ran"


@pytest.mark.parametrize("isa", [*_core.isa_table(), "avx2-amd", "avx512-amd"])
def test_the_defaults_name_real_ops(isa):
    _, ranges = _tuning.parse((_tuning.DEFAULTS / f"{isa}.json").read_bytes())
    lw.use()
    assert ranges
    assert {each.op for each in ranges} <= {_tuning.ANY, *takeover.ops()}


def test_on_aarch64_the_defaults_guess_at_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(_core, "host_isa", lambda: "neon")
    monkeypatch.setattr(_tuning, "defaults", _tuning.defaults.__wrapped__)
    assert outcome("tanh", torch.ones(5000)) == "slower"
    assert outcome("tanh", torch.ones(5000), fallback="never") == "ran"
    assert "leaves ops on single CPU tensors to PyTorch" in "".join(doctor._thresholds())


@pytest.mark.parametrize(
    ("processor", "expected"), [("AMD EPYC 7763", "ran"), ("Intel(R) Xeon(R)", "slower")]
)
def test_mkls_lead_is_heeded_only_on_intel(monkeypatch, tmp_path, processor, expected):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(_core, "host_isa", lambda: "avx2")
    monkeypatch.setattr(_tuning, "processor", lambda: processor)
    monkeypatch.setattr(_tuning, "defaults", _tuning.defaults.__wrapped__)
    assert outcome("log10", torch.ones(1 << 20)) == expected


def test_aarch64_processors_are_told_apart():
    cpuinfo = "processor\t: 0\nCPU implementer\t: 0x48\nCPU part\t: 0xd01\n\nprocessor\t: 1\n"
    assert _tuning.name_processor(cpuinfo) == "AArch64 (implementer 0x48, part 0xd01)"


def test_tune_replaces_what_it_measured_and_keeps_the_rest(file, capsys):
    wrong = dict(zip(_tuning.Range._fields, ("tanh", "float32", "rows", 1, 2), strict=True))
    file.write_text(local(native=[*json.loads(STORED)["native"], wrong]))
    assert _command.main(["tune", "--ops", "tanh", "--dtypes", "float32"]) == 0
    assert "100%" in capsys.readouterr().err
    assert RANGES[0] in _tuning.read(file).ranges
    assert tuple(wrong.values()) not in _tuning.read(file).ranges


def test_lost_sizes_become_ranges_that_end_between_sizes(monkeypatch):
    monkeypatch.setattr(
        tuner, "_losses", lambda op, dtype, layout, device: [0, 3, 4] * (layout == "rows")
    )
    assert [each[2:] for each in tuner.measure("add", "int8")] == [
        ("rows", 0, 256),
        ("rows", 23170, None),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--ops", "tnah"], "did you mean 'tanh'"), (["-o", "/"], "not a regular file")],
)
def test_tune_refuses_before_it_measures(file, capsys, arguments, cause):
    file.write_text("kept")
    assert _command.main(["tune", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert file.read_text() == "kept"


def test_each_op_has_a_call_to_time():
    with lw.use():
        ops = sorted(set(takeover.ops()) - {x.op for x in draws.Distribution})
    for op, dtype in itertools.product(ops, _core.DTYPES):
        assert specimen(op, "contiguous", 64, getattr(torch, dtype))
    for op in ops:
        calls = (specimen(op, "rows", 128, dtype) for dtype in (torch.float32, torch.int32))
        assert any(both(f, *args, **kwargs)[1].launches for f, args, kwargs, _ in calls), op


def test_no_call_to_time_has_pytorch_divide_an_integer_by_zero():
    function, args, kwargs, _ = specimen("smooth_l1_loss_backward", "contiguous", 1024, torch.int32)
    assert function(*args, **kwargs).dtype == torch.int32
