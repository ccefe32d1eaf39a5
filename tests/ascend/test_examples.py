"""The manual's examples that need an NPU."""

import sys

from manual import for_each_block, run_example
from npu import torch_npu


@for_each_block("python", device="npu")
def test_python_runs(block, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_npu", torch_npu)  # It may be the stand-in.
    run_example(block, capsys)
