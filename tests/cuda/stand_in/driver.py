"""The fake driver, as a test or a stand-in calls it."""

import contextlib
import ctypes
import os
from ctypes import byref, c_long, c_void_p
from pathlib import Path

FOLDER = Path(os.environ["FAKE_CUDA"])
os.environ.setdefault("LANEWISE_NVRTC", str(FOLDER / "fake_for_python/libcuda.so.1"))
# Once it is loaded, the loader finds it by its name.
library = ctypes.CDLL(str(FOLDER / "fake_for_python/libcuda.so.1"), ctypes.RTLD_GLOBAL)
HostFunction = ctypes.CFUNCTYPE(None, c_void_p)


def call(name, *arguments, device=0):
    context = c_void_p()
    assert library.cuInit(0) == library.cuDevicePrimaryCtxRetain(byref(context), device) == 0
    library.cuCtxPushCurrent_v2(context)
    try:
        result = getattr(library, name)(*(c_void_p(x) if type(x) is int else x for x in arguments))
    finally:
        library.cuCtxPopCurrent_v2(byref(context))
    if result != 0:
        raise RuntimeError(f"CUDA error {result} from {name}")


def make(name, *arguments, device=0):
    """For a function whose first parameter takes a new handle."""
    handle = c_void_p()
    call(name, byref(handle), *arguments, device=device)
    return handle.value


def is_capturing(stream, device=0):
    status = ctypes.c_int()
    call("cuStreamGetCaptureInfo_v3", stream, byref(status), 0, 0, 0, 0, 0, device=device)
    return status.value != 0


def wait(stream, other, device=0):
    event = make("cuEventCreate", 0, device=device)
    call("cuEventRecord", event, other, device=device)
    call("cuStreamWaitEvent", stream, event, 0, device=device)


def count(name):
    return library.fake_count(name.encode())


def calls_of(function, *arguments):
    """The name of each call of the driver that the function makes, in order."""
    library.fake_heard.restype = ctypes.c_char_p
    library.fake_listen()
    function(*arguments)
    return library.fake_heard().decode().split()


@contextlib.contextmanager
def failing(name, result):
    """The next call of this function gives this result."""
    library.fake_fail(name.encode(), c_long(count(name)), result)
    try:
        yield
    finally:
        library.fake_fail(b"", c_long(0), 0)
