"""The tests of any device, on an NPU."""

import torch

import npu  # noqa: F401
from device_tests import AnyDevice


class TestAscend(AnyDevice):
    kind, module, Graph = "ascend", torch.npu, torch.npu.NPUGraph
