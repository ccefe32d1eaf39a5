"""The fake ACL, as a test or a stand-in calls it."""

import contextlib
import ctypes
import os
from ctypes import byref, c_int, c_long, c_void_p
from pathlib import Path

FOLDER = Path(os.environ["FAKE_ASCEND"]).absolute()
os.environ["ASCEND_HOME_PATH"] = str(FOLDER)
library = ctypes.CDLL(str(FOLDER / "lib64/libacl_rt.so"), ctypes.RTLD_GLOBAL)
HostFunction = ctypes.CFUNCTYPE(None, c_void_p)
EVENT_SYNC = 1
# As a framework has done by the time that Lanewise is called.
library.aclInit(None)


def call(name, *arguments, device=0):
    last = c_void_p()
    library.aclrtGetCurrentContext(byref(last))
    assert library.aclrtSetDevice(device) == 0
    try:
        result = getattr(library, name)(*(c_void_p(x) if type(x) is int else x for x in arguments))
    finally:
        if last:
            library.aclrtSetCurrentContext(last)
    if result != 0:
        raise RuntimeError(f"ACL error {result} from {name}")


def make(name, *arguments, device=0):
    """For a function whose first parameter takes a new handle."""
    handle = c_void_p()
    call(name, byref(handle), *arguments, device=device)
    return handle.value


def is_capturing(stream, device=0):
    status = c_int()
    call("aclmdlRICaptureGetInfo", stream, byref(status), byref(c_void_p()), device=device)
    return status.value != 0


def wait(stream, other, device=0):
    event = make("aclrtCreateEventExWithFlag", EVENT_SYNC, device=device)
    call("aclrtRecordEvent", event, other, device=device)
    call("aclrtStreamWaitEvent", stream, event, device=device)


def count(name):
    return library.fake_ascend_count(name.encode())


@contextlib.contextmanager
def failing(name, result):
    """Each call of this function gives this result."""
    library.fake_ascend_fail(name.encode(), c_long(0), result)
    try:
        yield
    finally:
        library.fake_ascend_reset()
