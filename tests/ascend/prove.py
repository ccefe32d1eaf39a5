"""Tests, probes and times the Ascend back end on this host's NPU, and writes a report."""

import os
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests/python/helpers"))

import proof  # noqa: E402
from proof import Step  # noqa: E402

HEADERS, PROBES = HERE / "test_headers.py", HERE / "test_probes.py"
#: CANN compiles a kernel in seconds, and the tests need hundreds.
MOST_SECONDS = 3600


def steps():
    others = [f"--ignore={path}" for path in (HEADERS, PROBES)]
    workers = min(4, len(os.sched_getaffinity(0)))
    return [
        Step("headers", "Signatures, structs and constants", proof.pytest(HEADERS)),
        Step("calls", "Ops, PyTorch and queues", proof.pytest(*others, HERE, workers=workers)),
        Step("probes", "The probes", proof.pytest(PROBES)),
        Step("speed", "Speed", [sys.executable, HERE / "measure.py"]),
    ]


def inspect():
    if not {"ASCEND_HOME_PATH", "FAKE_ASCEND"} & os.environ.keys():
        return ["CANN: source its set_env.sh, which sets ASCEND_HOME_PATH"], []
    status, output = proof.execute([sys.executable, HERE / "inspect_host.py"], seconds=180)
    if status != 0:
        words = output.strip().rpartition("\n")[2] or "a look at them did not end in three minutes"
        return [f"an NPU, or the torch_npu for its PyTorch: {words}"], []
    return [], output.partition("== facts\n")[2].splitlines()


if __name__ == "__main__":
    parser = proof.make_parser(__doc__, ROOT / "build/npu-report.md")
    parser.add_argument("--fake", action="store_true", help="against the fake ACL")
    parser.add_argument("--built", type=Path, default=ROOT / "build/sanitize/tests")
    options = parser.parse_args()
    if options.fake:
        os.environ["FAKE_ASCEND"] = str(options.built.absolute() / "ascend")
    # In turn, since a probe must have the device to itself.
    sys.exit(proof.prove(options, steps(), "Lanewise on an NPU", inspect, seconds=MOST_SECONDS))
