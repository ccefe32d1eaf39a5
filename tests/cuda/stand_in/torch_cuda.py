"""Importing this gives PyTorch a stand-in for the device "cuda", and a little of `torch.cuda`."""

import contextlib
import ctypes

import torch

from stand_in import driver
from stand_in_device import Device, index_of, load

_native = load(driver.FOLDER / "stand_in.so")
_captured = []


class Stream:
    def __init__(self, device=0, handle=None):
        self.index = index_of(device)
        if handle is None:
            handle = driver.make("cuStreamCreate", 1, device=self.index)
        self.cuda_stream = handle

    def synchronize(self):
        driver.call("cuStreamSynchronize", self.cuda_stream, device=self.index)

    def wait_stream(self, other):
        driver.wait(self.cuda_stream, other.cuda_stream, self.index)

    def is_capturing(self):
        return driver.is_capturing(self.cuda_stream, self.index)

    def defers(self, op, tensors):
        return self.is_capturing()

    def call(self, function):
        _captured.append(driver.HostFunction(lambda _: function()))
        driver.call("cuLaunchHostFunc", self.cuda_stream, _captured[-1], 0, device=self.index)


def current_stream(device=0):
    return Stream(device, _native.stand_in_streams()[index_of(device)])


def stream(chosen):
    return _device.on_stream(chosen.index, chosen.cuda_stream)


def synchronize(device=0):
    driver.call("cuCtxSynchronize", device=index_of(device))


def get_device_name(device=0):
    name = ctypes.create_string_buffer(256)
    driver.call("cuDeviceGetName", name, len(name), index_of(device))
    return name.value.decode()


class CUDAGraph:
    executable = None

    def replay(self):
        driver.call("cuGraphLaunch", self.executable, current_stream().cuda_stream)

    def reset(self):
        driver.call("cuGraphExecDestroy", self.executable)


@contextlib.contextmanager
def graph(recorded):
    """In the global mode, which is the strictest, and on a stream of its own."""
    synchronize()
    own, nodes = Stream(), ctypes.c_void_p()
    driver.call("cuStreamBeginCapture_v2", own.cuda_stream, 0)
    try:
        with stream(own):
            yield
    finally:
        driver.call("cuStreamEndCapture", own.cuda_stream, ctypes.byref(nodes))
    recorded.executable = driver.make("cuGraphInstantiateWithFlags", nodes, 0)
    driver.call("cuGraphDestroy", nodes)


_device = Device("CUDA", _native, current_stream)
if torch.version.cuda:
    # As the CPU build answers. This one would ask NVIDIA's runtime, which refuses the fake driver.
    torch.cuda.is_available = lambda: False
torch.cuda._lazy_init = lambda: None
torch.cuda.current_device = lambda: 0
torch.cuda.device_count = lambda: 2
for _each in (Stream, current_stream, stream, synchronize, get_device_name, CUDAGraph, graph):
    setattr(torch.cuda, _each.__name__, _each)
