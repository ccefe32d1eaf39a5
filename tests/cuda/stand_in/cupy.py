"""As much of CuPy as Lanewise and its tests use, over the fake driver."""

import contextlib
import ctypes
import types

import numpy as np

from lanewise import _core

from stand_in import driver

_streams = []


class Device(contextlib.nullcontext):
    def __init__(self, id=0):
        super().__init__()
        self.id = id


class Stream:
    def __init__(self, non_blocking=True, ptr=None):
        self.ptr = driver.make("cuStreamCreate", 1) if ptr is None else ptr

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    def synchronize(self):
        driver.call("cuStreamSynchronize", self.ptr)


def _alloc(size):
    return types.SimpleNamespace(ptr=driver.make("cuMemAlloc_v2", max(size, 1)))


def _current_stream():
    return _streams[-1] if _streams else Stream(ptr=0)


cuda = types.SimpleNamespace(
    Device=Device, Stream=Stream, alloc=_alloc, get_current_stream=_current_stream
)


class ndarray:  # noqa: N801
    __module__ = "cupy"
    device = Device()

    def __init__(self, shape, dtype, memptr, strides):
        self.shape, self.dtype, self.data, self.strides = shape, np.dtype(dtype), memptr, strides

    def _on_host(self):
        facts = {"data": (self.data.ptr, False), "shape": self.shape, "strides": self.strides}
        interface = facts | {"typestr": self.dtype.str, "version": 3}
        return np.asarray(types.SimpleNamespace(__array_interface__=interface))

    def __getitem__(self, key):
        view = self._on_host()[key]
        memory = types.SimpleNamespace(ptr=view.ctypes.data)
        return ndarray(view.shape, view.dtype, memory, view.strides)

    def get(self):
        _current_stream().synchronize()
        return self._on_host().copy()

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        # Unlike CuPy, and as XLA does, it takes -1 for a stream's handle.
        if (stream or 1) != (_current_stream().ptr or 1):
            driver.wait(stream, _current_stream().ptr)
        capsule = self._on_host().__dlpack__()
        pointer = ctypes.pythonapi.PyCapsule_GetPointer
        pointer.argtypes, pointer.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p
        # The kind of device follows the address of the data.
        ctypes.c_int.from_address(pointer(capsule, b"dltensor") + 8).value = 2
        return capsule


def asarray(values):
    made = ndarray(values.shape, values.dtype, _alloc(values.nbytes), values.copy().strides)
    made._on_host()[...] = values
    return made


def from_dlpack(array):
    (address, dtype, shape, strides, *_), keeper = _core.read_capsule(array.__dlpack__())
    memory = types.SimpleNamespace(ptr=address, keeper=keeper)
    return ndarray(tuple(shape), dtype, memory, tuple(strides))
