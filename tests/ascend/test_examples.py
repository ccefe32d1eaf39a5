"""The manual's examples that need an NPU."""

import npu  # noqa: F401
from manual import for_each_block, run_example


@for_each_block("python", device="npu")
def test_python_runs(block, capsys):
    run_example(block, capsys)
