"""ACL through ctypes, for what a probe does behind Lanewise's back. A device must be set first."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_size_t, c_void_p

EVENT_SYNC, EVENT_TIME_LINE = 1, 8
CAPTURE_GLOBAL = 0
DEVICE_TO_DEVICE = 3


@functools.cache
def library():
    return ctypes.CDLL("libacl_rt.so")


def attempt(name, *args):
    """Returns ACL's code."""
    return getattr(library(), name)(*args)


def call(name, *args):
    code = attempt(name, *args)
    assert code == 0, f"{name} gave {code}"


def chip():
    function = library().aclrtGetSocName
    function.restype = ctypes.c_char_p
    return function().decode()


def release():
    text = ctypes.create_string_buffer(128)
    is_known = hasattr(library(), "aclsysGetVersionStr")
    is_known = is_known and attempt("aclsysGetVersionStr", b"runtime", text) == 0
    return text.value.decode() if is_known else "of an unknown release"


@contextlib.contextmanager
def _owned(create, destroy, *args):
    handle = c_void_p()
    call(create, byref(handle), *args)
    try:
        yield handle
    finally:
        attempt(destroy, handle)


def stream():
    return _owned("aclrtCreateStream", "aclrtDestroyStream")


def event(flags=EVENT_SYNC):
    """With None for the flags, it is of the older kind, which has none."""
    if flags is None:
        return _owned("aclrtCreateEvent", "aclrtDestroyEvent")
    return _owned("aclrtCreateEventExWithFlag", "aclrtDestroyEvent", flags)


def query(of):
    """Returns ACL's code."""
    return attempt("aclrtQueryEventStatus", of, byref(ctypes.c_int()))


def copy(to, source, on):
    """Between two tensors. Returns ACL's code."""
    size = c_size_t(source.nbytes)
    places = c_void_p(to.data_ptr()), size, c_void_p(source.data_ptr()), size
    return attempt("aclrtMemcpyAsync", *places, DEVICE_TO_DEVICE, on)


class Graph:
    """Captures a stream within `with`, in the strictest mode."""

    def __init__(self, on):
        self.stream, self.model = on, c_void_p()
        #: ACL's code for the end of the capture.
        self.ending = None

    def __enter__(self):
        call("aclmdlRICaptureBegin", self.stream, CAPTURE_GLOBAL)
        return self

    def __exit__(self, *_):
        self.ending = attempt("aclmdlRICaptureEnd", self.stream, byref(self.model))

    def replay(self):
        assert self.ending == 0, f"aclmdlRICaptureEnd gave {self.ending}"
        call("aclmdlRIExecuteAsync", self.model, self.stream)
        call("aclrtSynchronizeStream", self.stream)

    def reset(self):
        if self.ending == 0:
            call("aclmdlRIDestroy", self.model)
