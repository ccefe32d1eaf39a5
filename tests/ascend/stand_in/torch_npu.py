"""Importing this gives PyTorch the device "npu", and a little of `torch.npu` and `torch_npu`."""

import atexit
import contextlib
import ctypes
import os
import sys
import types

import torch

from stand_in import acl, tasks
from stand_in_device import Device, index_of, load

__version__ = os.environ.get("FAKE_TORCH_NPU_VERSION", "2.7.1+stand.in")
sys.modules["torch_npu"] = sys.modules[__name__]
LIBRARY = acl.FOLDER / "stand_in/libtorch_npu.so"
_native = load(os.environ.get("FAKE_TORCH_NPU_LIBRARY", LIBRARY))
_drain = ctypes.CFUNCTYPE(None)(tasks.drain)
_native.stand_in_connect(ctypes.byref(tasks.length), _drain)
_native.stand_in_handle.argtypes = [ctypes.c_int64, ctypes.c_int]
_native.stand_in_handle.restype = ctypes.c_void_p
_native.stand_in_set_format.argtypes = [ctypes.c_void_p, ctypes.c_int64]
atexit.register(tasks.drain)
_captured = []
_GLOBAL_MODE = 0


class Stream:
    def __init__(self, device=None, stream_id=None):
        self.device_index = _index(device)
        if stream_id is None:
            stream_id = acl.make("aclrtCreateStream", device=self.device_index)
        self.stream_id = stream_id
        self._handle = _native.stand_in_handle(stream_id, self.device_index)

    @property
    def npu_stream(self):
        tasks.drain()
        return self._handle

    def synchronize(self):
        acl.call("aclrtSynchronizeStream", self.npu_stream, device=self.device_index)

    def wait_stream(self, other):
        acl.wait(self.npu_stream, other.npu_stream, self.device_index)

    def is_capturing(self):
        return acl.is_capturing(self._handle, self.device_index)

    def defers(self, op, tensors):
        """Outside a capture, an op that the host would wait for drains the queue, and then runs.

        So does one on integers, which might raise at the values that they have for now.
        """
        is_elementwise = torch.Tag.pointwise in op.tags or op.__name__.startswith(_WRITES)
        return self.is_capturing() or (
            is_elementwise
            and torch.Tag.data_dependent_output not in op.tags
            and all(not x.is_cpu and x.is_floating_point() for x in tensors)
        )

    def call(self, function):
        def task():
            if self.is_capturing():
                _captured.append(acl.HostFunction(lambda _: function()))
                arguments = self._handle, _captured[-1], 0
                acl.call("aclrtLaunchHostFunc", *arguments, device=self.device_index)
            else:
                acl.call("aclrtSynchronizeStream", self._handle, device=self.device_index)
                function()

        tasks.put(task)


_WRITES = ("fill_.", "zero_.", "copy_.")


def _index(device):
    return current_device() if device is None else index_of(device)


def current_device():
    return _native.stand_in_device()


def set_device(device):
    _native.stand_in_set_device(index_of(device))


def device_count():
    count = ctypes.c_uint32()
    acl.library.aclrtGetDeviceCount(ctypes.byref(count))
    return count.value


def is_available():
    return device_count() > 0


def get_device_name(device=None):
    acl.library.aclrtGetSocName.restype = ctypes.c_char_p
    return acl.library.aclrtGetSocName().decode()


def current_stream(device=None):
    return Stream(device, _native.stand_in_streams()[_index(device)])


def default_stream(device=None):
    return Stream(device, 0)


def stream(chosen):
    return _device.on_stream(chosen.device_index, chosen.stream_id)


def is_current_stream_capturing():
    return current_stream().is_capturing()


def synchronize(device=None):
    tasks.drain()
    acl.call("aclrtSynchronizeDevice", device=_index(device))


class NPUGraph:
    model = None

    def replay(self):
        acl.call("aclmdlRIExecuteAsync", self.model, current_stream().npu_stream)

    def reset(self):
        acl.call("aclmdlRIDestroy", self.model)


@contextlib.contextmanager
def graph(recorded, stream=None):
    """In the global mode, which is the strictest."""
    synchronize()
    own, model = stream or Stream(), ctypes.c_void_p()
    acl.call("aclmdlRICaptureBegin", own.npu_stream, _GLOBAL_MODE)
    try:
        with _device.on_stream(own.device_index, own.stream_id):
            yield
    finally:
        acl.call("aclmdlRICaptureEnd", own.npu_stream, ctypes.byref(model))
    recorded.model = model.value


@contextlib.contextmanager
def failed_queue():
    """The stand-in's own. torch_npu gives a null stream when it cannot wait for its queue."""
    _native.stand_in_fail_queue(True)
    try:
        yield
    finally:
        _native.stand_in_fail_queue(False)


def npu_format_cast(tensor, acl_format):
    """It marks a copy, whose elements stay where they were."""
    copy = tensor.clone()
    _native.stand_in_set_format(copy._cdata, acl_format)
    return copy


npu = types.ModuleType("torch.npu")
npu.config = types.SimpleNamespace(allow_internal_format=False)
for _each in (
    *(Stream, current_stream, default_stream, stream, synchronize),
    *(current_device, set_device, device_count, is_available, get_device_name),
    *(NPUGraph, graph, is_current_stream_capturing),
):
    setattr(npu, _each.__name__, _each)
torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
torch.utils.generate_methods_for_privateuse1_backend()
_device = Device("PrivateUse1", _native, current_stream)
