"""What is missing, too old, unknown or broken; and stored code."""

import os
import sys

import pytest
import torch

import lanewise as lw

from npu import IS_FAKE, acl, needs_fake, run_on_npu, torch_npu
from support import command, run_python


def test_a_full_device_raises_and_the_next_call_works():
    x = torch.ones(1).npu()
    huge = x.expand(1 << 40)
    with pytest.raises(RuntimeError, match="out of memory"):
        lw.neg(huge)
    with pytest.raises(MemoryError, match=r"207001, out of memory\); free some"):
        # A call that can fail is never dropped, so its result needs memory.
        lw.prepare(lambda x: len(lw.floor_divide(x, x)), x.int().expand(1 << 40))
    assert lw.neg(x).tolist() == [-1]


@needs_fake
def test_a_failed_launch_has_the_code_its_meaning_and_the_step_and_writes_nothing():
    x = torch.ones(3).npu()
    words = "aclrtLaunchKernelWithHostArgs gave 507035, a vector core's exception"
    with acl.failing(words.split()[0], 507035), pytest.raises(RuntimeError, match=words):
        lw.neg(x, out=x)
    assert x.tolist() == [1] * 3


@needs_fake
@pytest.mark.parametrize("words", ["507015, an AICore exception", "507014, an AICore timeout"])
def test_a_devices_error_comes_at_a_synchronize(words):
    stream = lw.Stream("ascend")
    failing = acl.failing("aclrtSynchronizeStream", int(words[:6]))
    with failing, pytest.raises((RuntimeError, TimeoutError), match=words):
        stream.synchronize()


@needs_fake
def test_a_failed_compile_harms_no_capture_and_under_enable_pytorch_runs():
    x, graph = torch.ones(3).npu(), torch.npu.NPUGraph()
    lw.report(reset=True)
    with acl.failing("aclrtcCompileProg", 176003), torch.npu.graph(graph):
        with pytest.raises(RuntimeError, match=r"(?s)176003.*has made this compile fail"):
            lw.exp2(x)
        with lw.use(include="exp2", fallback="never"):
            y = x.exp2()
    graph.replay()
    assert y.tolist() == [2] * 3
    assert lw.report()["exp2"].fell_back["failed"] >= 1
    assert "176003" in lw.report()["exp2"].failure


DOCTOR = """
    import sys
    sys.modules["torch"] = None  # Which takes long to import.
    from lanewise._command import main
    print(main(["doctor"]))
"""


@needs_fake
@pytest.mark.parametrize(
    ("home", "chip", "words"),
    [
        (".", "Ascend910B3", "ascend:0 is Ascend910B3 (dav-2201), with CANN 9.0"),
        ("8.5", "Ascend910B3", "its programs use the AICPU's handshake"),
        (".", "Ascend123", "ascend: missing. aclrtGetSocName gives the chip 'Ascend123'"),
        ("none", "", "ascend: missing. CANN cannot be loaded"),
        ("old", "", "ascend: missing. CANN is too old (207000"),
    ],
)
def test_doctor_says_what_it_finds(home, chip, words):
    printed = run_python(DOCTOR, ASCEND_HOME_PATH=str(acl.FOLDER / home), FAKE_ASCEND_CHIP=chip)
    assert words in printed
    assert printed.endswith("agree with NumPy\n0")


@needs_fake
def test_doctor_finds_a_compiler_that_lacks_a_function(tmp_path):
    (tmp_path / "lib64").mkdir()
    for name in ("libacl_rt.so", "libacl_rtc.so"):
        (tmp_path / "lib64" / name).symlink_to(acl.FOLDER / "lib64/libacl_rt.so")
    printed = run_python(DOCTOR, ASCEND_HOME_PATH=str(tmp_path))
    assert "CANN's compiler has no aclrtcCreateProg; install CANN's toolkit" in printed


REFUSED_BUT_ENABLED = """
    x = torch.ones(2).npu()
    try:
        lw.neg(x)
    except RuntimeError as error:
        print(error)
    with lw.use(include="neg", fallback="never"):
        y = -x
    calls = lw.report()["neg"]
    print(y.tolist(), [*calls.fell_back.keys() - {"excluded"}], calls.failure)
"""


@needs_fake
def test_an_unknown_chip_is_named_and_under_enable_pytorch_runs():
    refusal, enabled = run_on_npu(REFUSED_BUT_ENABLED, FAKE_ASCEND_CHIP="Ascend123").splitlines()
    assert "'Ascend123', which is not known (207000" in refusal
    assert enabled.startswith("[-1.0, -1.0] ['failed'] aclrtGetSocName gives the chip 'Ascend123'")


@needs_fake
def test_an_old_torch_npu_is_named_though_it_came_after_the_bridge():
    code = """
    import torch
    lw.enable(include="neg", fallback="never")
    lw.disable()
    import npu
    x = torch.ones(2).npu()
    for meet in (lambda: lw.neg(x), lw.enable):
        try:
            meet()
        except RuntimeError as error:
            print(error)
    print((-x).tolist())
    """
    path = os.pathsep.join(sys.path)
    printed = run_python(code, PYTHONPATH=path, FAKE_TORCH_NPU_VERSION="2.6.0.post5")
    refusal = "Lanewise cannot serve torch_npu 2.6.0.post5. Install a torch_npu from 2.7.1 to 2.16"
    by_formula, by_enable, result = printed.splitlines()
    assert by_formula.endswith(f"'input' is on an NPU, and {refusal}")
    assert (by_enable, result) == (refusal, "[-1.0, -1.0]")


@needs_fake
def test_a_library_that_lacks_a_function_is_left_alone_though_it_came_after_enable(tmp_path):
    library = tmp_path / "libtorch_npu.so"
    library.write_bytes(
        torch_npu.LIBRARY.read_bytes().replace(b"get_npu_format", b"not_npu_format")
    )
    code = """
    import torch
    lw.enable(include="exp")
    import npu
    """
    path = os.pathsep.join(sys.path)
    printed = run_python(
        code + REFUSED_BUT_ENABLED, PYTHONPATH=path, FAKE_TORCH_NPU_LIBRARY=library
    )
    assert printed.endswith("install a release of torch_npu\n[-1.0, -1.0] ['unsupported'] None")


@needs_fake
def test_nothing_is_launched_past_a_task_queue_that_has_failed():
    x = torch.ones(2).npu()
    with torch_npu.failed_queue(), pytest.raises(RuntimeError, match="cannot drain its task queue"):
        lw.neg(x, out=x)
    assert lw.neg(x).tolist() == [-1, -1]


WORKLOAD = """
    import os
    formula = lw.pointwise(lambda a, b: a * b + 1)
    x = torch.arange(64.0 * 64).view(64, 64)
    for a, b in [(x, x), (x, x[0])]:
        assert torch.equal(formula(npu.moved(a), npu.moved(b)).cpu(), a * b + 1)
    try:
        step = lw.prepare(formula, x.npu(), x.npu())
        assert torch.equal(step(x.npu(), x.npu()).cpu(), x * x + 1)
        assert "LANEWISE_STRICT" not in os.environ
    except RuntimeError as error:
        assert "LANEWISE_STRICT" in os.environ and "no bundle holds them" in str(error)
    print(lw.stats()["compiles"])
"""
#: The fake ACL is loaded by then, so it is only the compiler that this hides.
WITHOUT_COMPILER = """
    import os
    if npu.IS_FAKE:
        os.environ["ASCEND_HOME_PATH"] = os.devnull
"""


def test_the_disk_cache_and_a_bundle_spare_the_compiler(tmp_path):
    cache = {"LANEWISE_CACHE_DIR": str(tmp_path), "LANEWISE_CACHE_BYTES": str(1 << 26)}
    record, bundle = tmp_path / "calls.jsonl", tmp_path / "calls.lwb"
    assert int(run_on_npu(WORKLOAD, LANEWISE_RECORD=str(record), **cache)) > 0
    lines = run_on_npu(WITHOUT_COMPILER + WORKLOAD + REFUSED_BUT_ENABLED, **cache).splitlines()
    assert lines[0] == "0"
    if IS_FAKE:
        assert "libacl_rtc.so" in lines[1]
        assert lines[2].startswith("[-1.0, -1.0] ['failed'] CANN's compiler cannot be loaded")

    target = lw._core.describe_npu("ascend")[1]
    done = command("precompile", record, "-o", bundle, "--target", target)
    assert done.returncode == 0, done.stderr
    strict = {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1"}
    direct = REFUSED_BUT_ENABLED.partition("    with")[0]
    printed = run_on_npu(WITHOUT_COMPILER + WORKLOAD + direct, **strict)
    assert printed.startswith("0\n")
    assert f"`lanewise precompile --target {target}" in printed
