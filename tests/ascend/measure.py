"""The benchmark, as a step of `prove.py`. It fails on a wrong result, not on a missed target."""

from bench.npu import report

import npu
import proof

proof.write_findings(report(is_simulated=npu.IS_FAKE))
