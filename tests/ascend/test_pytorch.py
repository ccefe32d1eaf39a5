"""`enable`, the compile backend and `tune`, on torch_npu's tensors."""

import json

import pytest
import torch

import lanewise as lw
from lanewise import _tuning
from lanewise._command import main
from lanewise._torch import tuner

from npu import moved, needs_fake

X = torch.linspace(-3, 3, 64 * 80).view(64, 80)
CALLS = {
    "add": lambda x: torch.add(x, x[0], alpha=2),
    "mul": lambda x: x.clone().mul_(0.5),
    "where": lambda x: torch.where(x > 0, x, 0.25),
    "sub": lambda x: torch.tensor(2.0) - x,
    "sigmoid": lambda x: torch.sigmoid(x, out=torch.empty(0, device=x.device)),
}


def outcome(op, *tensors, **options):
    lw.report(reset=True)
    with lw.use(include=op, **options):
        result = getattr(torch, op)(*tensors)
    torch.testing.assert_close(result.cpu(), getattr(torch, op)(*(x.cpu() for x in tensors)))
    calls = lw.report()[op]
    return "ran" if calls.ran else " ".join(calls.fell_back.keys() - {"excluded"})


@pytest.mark.parametrize("op", CALLS)
def test_enable_agrees_with_eager(op):
    x = moved(X)
    lw.report(reset=True)
    with lw.use(include=op, fallback="never"):
        ours = CALLS[op](x)
    assert lw.report()[op].ran >= 1
    assert ours.device == x.device
    torch.testing.assert_close(ours.cpu(), CALLS[op](X))


def test_moves_between_devices_and_their_errors_are_left_to_pytorch():
    x = moved(X)
    with lw.use(fallback="never"):
        back, there = x.to("cpu", torch.float16), X.to("npu", torch.float16)
        with pytest.raises(RuntimeError, match="same device"):
            x + X
    assert (back.device.type, there.device.type) == ("cpu", "npu")
    assert torch.equal(back, X.half())


@needs_fake
def test_float64_is_left_to_pytorch():
    assert outcome("neg", moved(X.double()), fallback="never") == "unsupported"


def test_what_the_scalar_unit_would_run_is_left_unless_it_is_never_to_fall_back(tmp_path):
    x = moved(X.int().abs())
    with lw.record(tmp_path / "which waives the wait.jsonl"):
        assert outcome("pow", x, x) == "slower"
        assert outcome("pow", x, x, fallback="never") == "ran"


def test_a_compile_must_be_earned_and_thresholds_hold_for_their_chip(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "mine.json"))
    file = _tuning.path("ascend")
    _tuning.write(_tuning.path(), [])
    _tuning.write(file, [_tuning.Range("abs", "*", "*", 0, 100)], "ascend")
    x = moved(X)
    assert outcome("abs", x) == "rare"
    with lw.record(tmp_path / "which waives the wait.jsonl"):
        assert outcome("abs", x) == "ran"
        assert outcome("abs", x[0]) == "slower"
        assert outcome("abs", X[0]) == "ran"
        file.write_text(file.read_text().replace('"processor": "', '"processor": "Another '))
        assert outcome("abs", x[0]) == "ran"
    file.write_text(_tuning.path().read_text())
    with pytest.warns(UserWarning, match="not from an NPU.*`lanewise tune --device ascend`"):
        lw.use()


def test_tune_writes_the_npus_own_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "mine.json"))
    monkeypatch.setattr(tuner, "_GPU_SIZES", (1 << 8,))
    monkeypatch.setattr(tuner, "_LEAST_GPU_CALLS", 1)
    for name in ("_TIE", "_LASTING_WIN"):  # So that every race counts as lost.
        monkeypatch.setattr(tuner, name, 0.0)
    assert not main(["tune", "--device", "ascend", "--ops", "neg", "--dtypes", "float32"])
    written = json.loads((tmp_path / "mine.ascend.json").read_text())
    assert written["machine"]["processor"] == torch.npu.get_device_name(0)
    assert {row["layout"] for row in written["native"]} >= {"contiguous", "strided"}
    assert not (tmp_path / "mine.json").exists()


def test_a_compiled_model_may_call_a_formula():
    formula = lw.pointwise(lambda x: x * x)
    compiled = torch.compile(lambda x: formula(x + 1) * 2, backend="lanewise", fullgraph=True)
    torch.testing.assert_close(compiled(moved(X)).cpu(), (X + 1) ** 2 * 2)
