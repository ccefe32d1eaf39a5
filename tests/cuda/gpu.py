"""Importing this makes a GPU ready: the real one, or with FAKE_CUDA the stand-ins."""

import functools
import os

import pytest
import torch

import on_device

IS_FAKE = "FAKE_CUDA" in os.environ
if IS_FAKE:
    from stand_in import driver, torch_cuda  # noqa: F401
else:
    driver = None

needs_fake = pytest.mark.skipif(not IS_FAKE, reason="it needs the fake driver")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")


def moved(x, device="cuda"):
    return on_device.moved(x, device)


assert_as_on_cpu = functools.partial(on_device.assert_as_on_cpu, device="cuda:0")
run_on_gpu = functools.partial(on_device.run_with, __file__)
