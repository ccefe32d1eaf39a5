"""Importing this makes an NPU ready: the real one, or with FAKE_ASCEND the stand-ins."""

import functools
import os

import pytest
import torch

import on_device
from sweeps import SWEEP

IS_FAKE = "FAKE_ASCEND" in os.environ
if IS_FAKE:
    from stand_in import acl, torch_npu
else:
    import torch_npu  # noqa: F401

    acl = None

EVERYTHING = not IS_FAKE or SWEEP
needs_fake = pytest.mark.skipif(not IS_FAKE, reason="it needs the fake ACL")
needs_two = pytest.mark.skipif(torch.npu.device_count() < 2, reason="it needs two NPUs")


def moved(x, device="npu"):
    return on_device.moved(x, device)


assert_as_on_cpu = functools.partial(on_device.assert_as_on_cpu, device="npu:0")
run_on_npu = functools.partial(on_device.run_with, __file__)
