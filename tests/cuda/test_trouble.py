"""What is missing, too old, full or broken; and stored code."""

import pytest
import torch

import lanewise as lw

from gpu import driver, needs_fake, run_on_gpu
from support import RUNNABLE_ISAS, command


def test_a_full_device_raises_and_the_next_call_works():
    x = torch.ones(1).cuda()
    huge = x.expand(1 << 40)
    with pytest.raises(torch.OutOfMemoryError):
        lw.neg(huge)
    with pytest.raises(MemoryError, match=r"gave CUDA_ERROR_OUT_OF_MEMORY\); free some"):
        # A call that can fail is never dropped, so its result needs memory.
        lw.prepare(lambda x: len(lw.floor_divide(x, x)), x.long().expand(1 << 40))
    assert lw.neg(x).tolist() == [-1]


@needs_fake
def test_a_failed_launch_has_the_drivers_name_and_writes_nothing():
    x = torch.ones(3).cuda()
    with driver.failing("cuLaunchKernel", 700), pytest.raises(RuntimeError) as raised:
        lw.neg(x, out=x)
    assert "cuLaunchKernel gave CUDA_ERROR_ILLEGAL_ADDRESS" in str(raised.value)
    assert "must be restarted" in str(raised.value)
    assert x.tolist() == [1] * 3


@needs_fake
def test_a_failed_compile_harms_no_capture_and_under_enable_pytorch_runs(monkeypatch):
    x, graph = torch.ones(3).cuda(), torch.cuda.CUDAGraph()
    monkeypatch.setenv("FAKE_COMPILE_ERROR", "the words of the log")
    lw.report(reset=True)
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match=r"NVRTC_ERROR_COMPILATION.*the words of the log"):
            lw.exp2(x)
        with lw.use(include="exp2", fallback="never"):
            y = x.exp2()
    graph.replay()
    assert y.tolist() == [2] * 3
    assert lw.report()["exp2"].fell_back["failed"] >= 1
    assert "NVRTC_ERROR_COMPILATION" in lw.report()["exp2"].failure


@needs_fake
def test_a_cubin_that_the_compiler_does_not_hand_over_is_a_failed_compile(monkeypatch):
    x = torch.ones(3).cuda()
    formula = lw.pointwise(lambda a: a * a - 4.625 * a)
    monkeypatch.setenv("FAKE_LOST_CUBIN", "1")
    with pytest.raises(RuntimeError, match=r"the compile for sm_\d+ failed with NVRTC_ERROR"):
        formula(x)
    monkeypatch.delenv("FAKE_LOST_CUBIN")
    assert formula(x).tolist() == [-3.625] * 3


@needs_fake
@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (
            {"FAKE_DRIVER_VERSION": "12020"},
            "too old (CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER): it runs CUDA 12.2",
        ),
        ({"FAKE_ARCHITECTURES": ""}, "cuInit gave CUDA_ERROR_NO_DEVICE); check that nvidia-smi"),
        (
            {"FAKE_DRIVER_VERSION": "12040", "LANEWISE_NVRTC": ""},
            "pip install nvidia-cuda-nvrtc-cu12",
        ),
    ],
)
def test_doctor_says_what_is_missing(setting, words):
    path = str(driver.FOLDER / "fake_for_python")
    done = command("doctor", LD_LIBRARY_PATH=path, **setting)
    assert words in done.stdout
    assert "passed: contiguous" in done.stdout


WORKLOAD = """
    import os
    formula = lw.pointwise(lambda a, b: a * b + 1)
    x = torch.arange(64.0 * 64).view(64, 64)
    cases = [(x, x), (x, x.T), (x, x[0, 1])] + [(x[:, ::2], x[:, :1])] * ("MORE" in os.environ)
    for a, b in cases:
        assert torch.equal(formula(gpu.moved(a), gpu.moved(b)).cpu(), a * b + 1)
    step = lw.prepare(formula, x.cuda(), x.cuda())
    assert torch.equal(step(x.cuda(), x.cuda()).cpu(), x * x + 1)
    print(lw.stats()["compiles"])
"""


def test_the_disk_cache_and_a_bundle_spare_the_compiler(tmp_path):
    cache = {"LANEWISE_CACHE_DIR": str(tmp_path), "LANEWISE_CACHE_BYTES": str(1 << 26)}
    record, bundle = tmp_path / "calls.jsonl", tmp_path / "calls.lwb"
    assert run_on_gpu(WORKLOAD, LANEWISE_RECORD=str(record), **cache) == "5"
    without_compiler = """
    x = torch.ones(2).cuda()
    try:
        lw.neg(x)
    except RuntimeError as error:
        print(error)
    with lw.use(include="neg", fallback="never"):
        print((-x).tolist(), lw.report()["neg"].failure)
    """
    lines = run_on_gpu(WORKLOAD + without_compiler, LANEWISE_NVRTC="/none", **cache).splitlines()
    assert lines[0] == "0"
    assert "NVRTC cannot be loaded from LANEWISE_NVRTC" in lines[1]
    assert lines[2].startswith("[-1.0, -1.0] NVRTC cannot be loaded")

    done = command("precompile", record, "-o", bundle, "--target", lw._core.describe_gpu("cuda")[1])
    assert done.returncode == 0, done.stderr
    strict = {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1", "LANEWISE_NVRTC": "/none"}
    lines = run_on_gpu(WORKLOAD + without_compiler.partition("    with")[0], MORE="", **strict)
    assert lines.startswith("0\n")
    assert "`lanewise precompile --target sm_" in lines


REDUCTIONS = """
    for shape in {}:
        x = torch.linspace(-2, 3, int(np.prod(shape))).view(shape)
        there, dims = gpu.moved(x), (0, x.dim() - 1)[3 - x.dim() :]
        torch.testing.assert_close(lw.softmax(there, dims).cpu(), lw.softmax(x, dims))
    step = lw.prepare(lambda x: lw.softmax(x, dims), there)
    torch.testing.assert_close(step(there).cpu(), lw.softmax(x, dims))
    print(lw.stats()["compiles"])
"""


def test_a_bundle_serves_a_reduction_of_any_size_on_the_gpu_and_the_cpu(tmp_path):
    record, bundle = tmp_path / "calls.jsonl", tmp_path / "calls.lwb"
    with lw.record(record):
        for x, dims in [(torch.ones(2, 9), 1), (torch.ones(2, 2, 9), (0, 2))]:
            lw.softmax(x.cuda(), dims)
    targets = lw._core.describe_gpu("cuda")[1], RUNNABLE_ISAS[0]
    done = command("precompile", record, "-o", bundle, "--target", *targets)
    assert done.returncode == 0, done.stderr
    strict = {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1", "LANEWISE_NVRTC": "/none"}
    shapes = [(9, 3), (2, 500), (3, 2, 7), (1, 33_333)]
    assert run_on_gpu(REDUCTIONS.format(shapes), **strict) == "0"


@needs_fake
def test_a_bundle_serves_later_gpus_of_its_own_major_number_alone(tmp_path):
    record, bundle = tmp_path / "calls.jsonl", tmp_path / "calls.lwb"
    with lw.record(record):
        lw.neg(torch.ones(2))
    done = command("precompile", record, "-o", bundle, "--target", "sm_80")
    assert done.returncode == 0, done.stderr
    code = """
        print(lw.neg(torch.ones(2, device="cuda:0")).tolist())
        try:
            lw.neg(torch.ones(2, device="cuda:1"))
        except RuntimeError as error:
            print(error)
    """
    strict = {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1"}
    served, refused = run_on_gpu(code, FAKE_ARCHITECTURES="86 90", **strict).splitlines()
    assert served == "[-1.0, -1.0]"
    assert "`lanewise precompile --target sm_90" in refused


@needs_fake
def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx_and_no_tensor_map():
    code = """
        x = torch.arange(64.0 * 64).view(64, 64)
        for device in ("cuda:0", "cuda:1"):
            there = gpu.moved(x, device)
            assert "tensor map" not in repr(lw.add.explain(there, there.T))
            assert torch.equal(lw.add(there, there.T).cpu(), x + x.T)
        print(lw.stats()["compiles"])
    """
    assert run_on_gpu(code, FAKE_ARCHITECTURES="130 100") == "2"


def test_a_forked_child_is_told_and_its_cpu_calls_work():
    printed = run_on_gpu("""
        import os
        x = torch.ones(2).cuda()
        lw.neg(x, out=x)
        if os.fork() == 0:
            try:
                lw.Stream("cuda")
            except RuntimeError as error:
                print(error, lw.neg(np.ones(1)), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert printed.endswith("start this process by 'spawn' [-1.]")
