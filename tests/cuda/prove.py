"""Tests and times the CUDA back end, and writes a report. Run with `make gpu`."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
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


def run(title, command, environment):
    start = time.monotonic()
    try:
        done = subprocess.run(
            command,
            env=os.environ | environment,
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=None if "SWEEP_EXAMPLES" in os.environ else 480,
            check=False,
        )
        passed, output = done.returncode == 0, done.stdout + done.stderr
    except subprocess.TimeoutExpired as error:
        passed, output = False, f"{error.stdout}\nIt ran out of time."
    print(f"== {title}\n{output}", flush=True)
    row = f"| {title} | {'passed' if passed else 'FAILED'} | {time.monotonic() - start:.0f} s |"
    return passed, row, "" if passed else f"\n## {title}\n\n```\n{output[-20_000:]}\n```\n"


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

    try:
        model, architecture, version = _core.describe_gpu("cuda")
        compiler = _core.describe_nvrtc(version)
        torch.zeros(1, device="cuda")
    except (RuntimeError, AssertionError) as error:
        return f"This needs a GPU, and a PyTorch that is built for CUDA: {error}"
    with ThreadPoolExecutor() as pool:
        planned = steps(options.built, gpu.IS_FAKE).items()
        verdicts, rows, logs = zip(*pool.map(lambda x: run(x[0], *x[1]), planned), strict=True)
    try:
        table = benchmark.report(is_simulated=gpu.IS_FAKE)
    except Exception as error:
        verdicts, table = (False,), f"FAILED: {error!r}"
    report = [
        f"# Lanewise {_core.VERSION} on {model} ({architecture})\n",
        f"A driver for CUDA {version // 1000}.{version % 1000 // 10}; {compiler}; "
        f"PyTorch {torch.__version__}.\n",
        *["SIMULATED: nothing here ran on a GPU.\n"] * gpu.IS_FAKE,
        "| Tests | Result | Time |\n|---|---|---|",
        *rows,
        f"\n## Speed\n\n{table}",
    ]
    options.report.write_text("\n".join([*report, "".join(logs)]))
    print(*report, f"\nWrote {options.report}", sep="\n")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
