"""The benchmark, as a step of `prove.py`. It fails on a wrong result, not on a missed target."""

from bench.gpu import reports

import gpu
import proof

for table in reports(is_simulated=gpu.IS_FAKE):
    proof.write_findings(table)
