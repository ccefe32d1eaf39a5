"""Tests and times the CUDA back end, and writes a report. Run with `make gpu`."""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def steps(built, is_fake):
    """Each with its command, and what it adds to the environment."""
    # ASan would reserve addresses that the driver needs, and the driver keeps what it allocates.
    native = {"ASAN_OPTIONS": "protect_shadow_gap=0:detect_leaks=0", "LANEWISE_CACHE_BYTES": "0"}
    if is_fake:
        library = built / "cuda/fake_sanitized/libcuda.so.1"
        native = {
            "LD_LIBRARY_PATH": str(library.parent),
            "LANEWISE_NVRTC": str(library),
            "LANEWISE_CACHE_BYTES": "0",
        }
    else:
        from lanewise import _core

        found = _core.describe_nvrtc(_core.describe_gpu("cuda")[2])
        # For `precompile` too, which would take the newest.
        os.environ["LANEWISE_NVRTC"] = found.partition(", from ")[2]
        # Some tests block one stream and wait for another, which must have a queue of its own.
        os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "32"
    workers = str(min(4, len(os.sched_getaffinity(0))))
    pytest = [sys.executable, "-m", "pytest", "--numprocesses", workers, ROOT / "tests/cuda"]
    return {
        "Ops, layouts, PyTorch, capture and replay": (pytest, {}),
        "Conformance, and the binder's faults and captures": (
            [built / "cpp/launcher_tests", "--gtest_brief=1", "--gtest_filter=Cuda*"],
            native,
        ),
        "Random kernels, and the C++ interface": (
            [built / "cuda/cuda_tests", "--gtest_brief=1"],
            native,
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fake", action="store_true", help="against the fake driver")
    parser.add_argument("--built", type=Path, default=ROOT / "build/sanitize/tests")
    parser.add_argument("--report", type=Path, default=ROOT / "build/gpu-report.md")
    options = parser.parse_args()
    sys.path += [str(ROOT), str(ROOT / "tests/python")]
    if options.fake:
        os.environ["FAKE_CUDA"] = str(options.built / "cuda")
    import torch

    from bench import gpu as benchmark
    from lanewise import _core

    import gpu
    import proof

    try:
        model, architecture, version = _core.describe_gpu("cuda")
        compiler = _core.describe_nvrtc(version)
        torch.zeros(1, device="cuda")
    except (RuntimeError, AssertionError) as error:
        return f"This needs a GPU, and a PyTorch that is built for CUDA: {error}"
    outcomes = proof.run_together(steps(options.built, gpu.IS_FAKE))
    speed = proof.measure(benchmark, is_simulated=gpu.IS_FAKE)
    opening = [
        f"# Lanewise {_core.VERSION} on {model} ({architecture})",
        f"A driver for CUDA {version // 1000}.{version % 1000 // 10}; {compiler}; "
        f"PyTorch {torch.__version__}.",
        *["SIMULATED: nothing here ran on a GPU."] * gpu.IS_FAKE,
    ]
    return proof.write_report(options.report, opening, [*outcomes, speed])


if __name__ == "__main__":
    sys.exit(main())
