"""The tests of any device, on a GPU."""

import torch

import gpu  # noqa: F401
from device_tests import AnyDevice


class TestCuda(AnyDevice):
    kind, module, Graph = "cuda", torch.cuda, torch.cuda.CUDAGraph
