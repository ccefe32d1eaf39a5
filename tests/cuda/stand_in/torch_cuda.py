"""Importing this gives PyTorch's CPU build the device "cuda", and a little of `torch.cuda`.

An op runs PyTorch's CPU kernel on the same memory, once its stream is idle. Under capture it is
queued as a host function.
"""

import contextlib
import ctypes
import sys

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import lanewise as lw

from stand_in import driver

_native = ctypes.PyDLL(str(driver.FOLDER / "stand_in.so"))
_native.stand_in_bytes.argtypes = [ctypes.c_int64, ctypes.c_int]
_native.stand_in_bytes.restype = ctypes.c_void_p
_native.stand_in_streams.restype = ctypes.POINTER(ctypes.c_int64)
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_captured = []


class Stream:
    def __init__(self, device=0, handle=None):
        self.index = _index(device)
        if handle is None:
            handle = driver.make("cuStreamCreate", 1, device=self.index)
        self.cuda_stream = handle

    def synchronize(self):
        driver.call("cuStreamSynchronize", self.cuda_stream, device=self.index)

    def wait_stream(self, other):
        driver.wait(self.cuda_stream, other.cuda_stream, self.index)

    def is_capturing(self):
        return driver.is_capturing(self.cuda_stream, self.index)


def _index(device):
    return device if isinstance(device, int) else torch.device(device or "cuda").index or 0


def current_stream(device=0):
    return Stream(device, _native.stand_in_streams()[_index(device)])


@contextlib.contextmanager
def stream(chosen):
    streams = _native.stand_in_streams()
    last, streams[chosen.index] = streams[chosen.index], chosen.cuda_stream
    try:
        yield
    finally:
        streams[chosen.index] = last


def synchronize(device=0):
    driver.call("cuCtxSynchronize", device=_index(device))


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


def _empty_strided(size, stride, dtype=None, layout=None, device=None, pin_memory=None):
    dtype = dtype or torch.get_default_dtype()
    span = 0 if 0 in size else 1 + sum((n - 1) * step for n, step in zip(size, stride, strict=True))
    address = _native.stand_in_bytes(span * dtype.itemsize, _index(device))
    if address is None:
        raise torch.OutOfMemoryError("CUDA out of memory.")
    made = ctypes.cast(address, ctypes.py_object).value
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(made))
    with torch._C._AutoDispatchBelowADInplaceOrView():
        return made.view(dtype).as_strided(size, stride)


def _empty(size, dtype=None, layout=None, device=None, pin_memory=None, memory_format=None):
    model = torch.empty(size, device="meta", memory_format=memory_format or torch.contiguous_format)
    return _empty_strided(size, model.stride(), dtype, device=device)


def _on_host(x):
    if not x.is_cuda:
        return x
    storage = x.untyped_storage()
    same = torch._C._construct_storage_from_data_pointer(
        storage.data_ptr(), torch.device("cpu"), storage.nbytes()
    )
    return torch.empty(0, dtype=x.dtype).set_(same, x.storage_offset(), x.shape, x.stride())


def _fallback(op, *args, **kwargs):
    given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    devices = {x.device for x in given if x.is_cuda} or {torch.device(kwargs["device"])}
    if op is not torch.ops.aten.copy_.default and (
        len(devices) > 1 or any(x.is_cpu and x.dim() != 0 for x in given)
    ):
        raise RuntimeError("Expected all tensors to be on the same device")
    device = given[0].device if given and given[0].is_cuda else min(devices, key=str)
    queue = current_stream(device)
    is_capturing = queue.is_capturing()
    for each in () if is_capturing and all(x.is_cuda for x in given if x.dim()) else devices:
        current_stream(each).synchronize()
    named = dict(zip((x.name for x in op._schema.arguments), args, strict=False)) | kwargs
    writes = [x.name for x in op._schema.arguments if x.alias_info and x.alias_info.is_write]
    targets = tree_leaves([named[name] for name in writes])
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")

    def compute(hosted):
        """Changes copies of what the op writes. Returns those, or else its results."""
        copies = {id(x): hosted[id(x)].clone() for x in targets}
        local = tree_map_only(torch.Tensor, lambda x: (hosted | copies)[id(x)], (args, kwargs))
        with _natively():
            results = op(*local[0], **local[1])
        return [copies[id(x)] for x in targets] if targets else results

    hosted = {id(x): _on_host(x) for x in given}
    with torch._C._DisableTorchDispatch():
        results = compute(hosted)
    if targets:
        returned = None if not op._schema.returns else targets[0] if len(targets) == 1 else targets
        for target, result in zip(targets, results, strict=True):
            if target.shape != result.shape:
                target.resize_(result.shape)
    else:
        returned = tree_map_only(
            torch.Tensor,
            lambda x: _empty_strided(x.shape, x.stride(), x.dtype, device=device),
            results,
        )
    places = [_on_host(x) for x in targets or tree_leaves(returned) if isinstance(x, torch.Tensor)]

    def write(results):
        for place, result in zip(places, tree_leaves(results), strict=False):
            with _natively():
                place.copy_(result)

    if not is_capturing:
        write(results)
    elif not places:
        queue.synchronize()  # Which spoils the capture, as reading a value would.
    else:
        _captured.append(driver.HostFunction(lambda _: write(compute(hosted))))
        driver.call("cuLaunchHostFunc", queue.cuda_stream, _captured[-1], 0, device=queue.index)
    return returned


def _natively():
    takeover = sys.modules.get("lanewise._torch.takeover")
    return (
        lw.use(include=[]) if takeover and takeover._state.installed else contextlib.nullcontext()
    )


_VIEWS = "as_strided view _reshape_alias resize_ set_.source_Storage_storage_offset view_as_real "
_VIEWS += "view_as_complex unfold"
_ops = torch.library.Library("aten", "IMPL")
_ops.impl("empty_strided", _empty_strided, "CUDA")
_ops.impl("empty.memory_format", _empty, "CUDA")
_ops.impl("copy_", lambda *args: _fallback(torch.ops.aten.copy_.default, *args), "CUDA")
for _name in _VIEWS.split():
    _base, _, _overload = _name.partition(".")
    _op = getattr(getattr(torch.ops.aten, _base), _overload or "default")
    _ops.impl(_name, lambda *args, op=_op, **kwargs: op.redispatch(_CPU, *args, **kwargs), "CUDA")
_rest = torch.library.Library("_", "IMPL")
_rest.fallback(_fallback, "CUDA")

torch.cuda._lazy_init = lambda: None
torch.cuda.current_device = lambda: 0
torch.cuda.device_count = lambda: 2
for _each in (Stream, current_stream, stream, synchronize, CUDAGraph, graph):
    setattr(torch.cuda, _each.__name__, _each)
