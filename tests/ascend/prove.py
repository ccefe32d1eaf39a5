"""Tests, probes and times the Ascend back end, and writes a report. Run with `make npu`."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
HEADERS, PROBES = (ROOT / f"tests/ascend/test_{name}.py" for name in ("headers", "probes"))


def pytest(*arguments):
    return [sys.executable, "-m", "pytest", *arguments], {}


def steps(results):
    workers = str(min(4, len(os.sched_getaffinity(0))))
    others = [f"--ignore={path}" for path in (HEADERS, PROBES)]
    return {
        "Signatures, structs and constants": pytest(HEADERS),
        "Ops, broadcasts, PyTorch and queues": pytest("-n", workers, *others, PROBES.parent),
        "The probes": pytest(PROBES, f"--junitxml={results}"),
    }


def observations(results):
    """A table of the probes, from pytest's XML."""
    rows = ["| Probe | Result | Observed |", "|---|---|---|"]
    for case in ElementTree.parse(results).iter("testcase"):
        name = case.get("name").removeprefix("test_").replace("_", " ")
        tags = {part.tag for part in case}
        result = "not run" if "skipped" in tags else "passed"
        result = "FAILED" if tags & {"failure", "error"} else result
        seen = " ".join(each.get("value") for each in case.iter("property"))
        rows.append(f"| {name} | {result} | {seen} |")
    return "\n".join(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fake", action="store_true", help="against the fake ACL")
    parser.add_argument("--built", type=Path, default=ROOT / "build/sanitize/tests")
    parser.add_argument("--report", type=Path, default=ROOT / "build/npu-report.md")
    options = parser.parse_args()
    sys.path += [str(ROOT), str(ROOT / "tests/python")]
    if options.fake:
        os.environ["FAKE_ASCEND"] = str(options.built.absolute() / "ascend")
    elif "ASCEND_HOME_PATH" not in os.environ:
        return "This needs CANN: source its set_env.sh, which sets ASCEND_HOME_PATH."
    import torch

    import lanewise as lw
    from bench import npu as benchmark

    import proof
    import raw_acl

    try:
        import npu

        npu.moved(torch.zeros(1))
        chip, release = raw_acl.chip(), raw_acl.release()
    except (ImportError, OSError, RuntimeError) as error:
        return f"This needs an NPU, and the torch_npu for PyTorch {torch.__version__}: {error}"
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "probes.xml")
        # In turn, since a probe must have the device to itself.
        *outcomes, probes = (proof.run(title, *step) for title, step in steps(results).items())
        if results.exists():
            probes = probes._replace(findings=observations(results))
    speed = proof.measure(benchmark, is_simulated=npu.IS_FAKE)
    simulated = "SIMULATED: nothing here ran on an NPU, and the headers are from torch-npu's wheel."
    opening = [
        f"# Lanewise {lw.__version__} on {chip}",
        f"CANN {release}; PyTorch {torch.__version__}; torch_npu {npu.torch_npu.__version__}.",
        *[simulated] * npu.IS_FAKE,
    ]
    return proof.write_report(options.report, opening, [*outcomes, probes, speed])


if __name__ == "__main__":
    sys.exit(main())
