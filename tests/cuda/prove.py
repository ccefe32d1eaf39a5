"""Tests and times the CUDA back end on this host's GPU, and writes a report."""

import json
import os
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests/python/helpers"))

import proof  # noqa: E402
from proof import Step  # noqa: E402

CORES = len(os.sched_getaffinity(0))


def steps(launcher_tests, cuda_tests, fake):
    """The most telling come first. `fake` is the driver for the C++ tests, if it is not real."""

    def pytest(*names, is_long=False):
        workers = min(8, CORES) if is_long and not fake else 0
        return proof.pytest(*(HERE / f"test_{name}.py" for name in names), workers=workers)

    def gtest(program, pattern):
        return [program, "--gtest_brief=1", f"--gtest_filter={pattern}"]

    # ASan would reserve addresses that the driver needs, and the driver keeps what it allocates.
    native = {"ASAN_OPTIONS": "protect_shadow_gap=0:detect_leaks=0", "LANEWISE_CACHE_BYTES": "0"}
    random = native | {"SWEEP_EXAMPLES": os.environ.get("SWEEP_EXAMPLES", "100")}
    if fake:
        native = random = {
            "LD_LIBRARY_PATH": str(fake.parent),
            "LANEWISE_NVRTC": str(fake),
            "LANEWISE_CACHE_BYTES": "0",
        }
    return [
        Step("calls", "Layouts, streams and autograd", pytest("calls", "examples", is_long=True)),
        Step(
            "pytorch",
            "`enable` and the backend",
            pytest("pytorch", "any_device", "optim", is_long=True),
        ),
        Step("reductions", "Reductions and lookups", pytest("reductions", is_long=True)),
        Step("speed", "Speed", [sys.executable, HERE / "measure.py"]),
        Step("ops", "Each op against the CPU", pytest("ops", "half_precision", is_long=True)),
        Step("programs", "Programs, capture and replay", pytest("queues", "driver_calls")),
        Step("launcher", "The runtime and the binder", gtest(launcher_tests, "Cuda/*"), native),
        Step("kernels", "Random kernels, and C++", gtest(cuda_tests, "Cuda*-Cuda/*"), random),
        Step("trouble", "Errors and stored code", pytest("trouble", is_long=True)),
        Step("arrays", "CuPy's and JAX's arrays", pytest("other_arrays", "fuse"), is_optional=True),
    ]


def inspect():
    status, output = proof.execute([sys.executable, HERE / "inspect_host.py"], seconds=180)
    if status != 0:
        trouble = "did not end in three minutes" if status is None else f"failed:\n\n{output}"
        return [f"a working PyTorch and driver: a look at them {trouble}"], []
    found = json.loads(output.splitlines()[-1])
    os.environ.update(found["environment"])
    return found["lacks"], found["facts"]


def parse(report):
    parser = proof.make_parser(__doc__, report)
    parser.add_argument("--fake", type=Path, metavar="FOLDER", help="of a fake driver to run on")
    return parser.parse_args()


def prove(options, chosen, inspect):
    if options.fake:
        os.environ["FAKE_CUDA"] = str(options.fake.absolute())
    # A real GPU is left to one step at a time.
    return proof.prove(options, chosen, "Lanewise on a GPU", inspect, CORES if options.fake else 1)


if __name__ == "__main__":
    options, built = parse(ROOT / "build/gpu-report.md"), ROOT / "build/sanitize/tests"
    fake = options.fake and options.fake.absolute() / "fake_sanitized/libcuda.so.1"
    chosen = steps(built / "cpp/launcher_tests", built / "cuda/cuda_tests", fake)
    sys.exit(prove(options, chosen, inspect))
