"""The ops of a stand-in for a device of PyTorch's, whose memory is the host's.

An op runs PyTorch's CPU kernel on the same memory, once its stream is idle. If the stream's
`defers` says so, as under capture, it is given to the stream's `call` instead.
"""

import contextlib
import ctypes
import functools
import sys
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_VIEWS = "as_strided view _reshape_alias resize_ set_.source_Storage_storage_offset view_as_real "
_VIEWS += "view_as_complex unfold"


def load(path):
    """The library that holds the device's guard and allocator."""
    native = ctypes.PyDLL(str(path))
    native.stand_in_bytes.argtypes = [ctypes.c_int64, ctypes.c_int]
    native.stand_in_bytes.restype = ctypes.c_void_p
    native.stand_in_streams.restype = ctypes.POINTER(ctypes.c_int64)
    return native


def index_of(device):
    return device if isinstance(device, int) else torch.device(device or "cpu").index or 0


def _on_host(x):
    if x.is_cpu:
        return x
    storage = x.untyped_storage()
    same = torch._C._construct_storage_from_data_pointer(
        storage.data_ptr(), torch.device("cpu"), storage.nbytes()
    )
    return torch.empty(0, dtype=x.dtype).set_(same, x.storage_offset(), x.shape, x.stride())


@functools.cache
def _empty_scope(takeover):
    return takeover.make_scope([], None, None, "never")


def _natively():
    takeover = sys.modules.get("lanewise._torch.takeover")
    if takeover and takeover._state.installed:
        return takeover.use(_empty_scope(takeover))
    return contextlib.nullcontext()


def _on_cpu(op, *args, **kwargs):
    return op.redispatch(_CPU, *args, **kwargs)


def _op_named(name):
    base, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, base), overload or "default")


def _ops_with_kernels(key):
    """Those that this build of PyTorch has for the real device."""
    if key != "CUDA" or torch.version.cuda is None:
        return []
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return [name.removeprefix("aten::") for name in names if name.startswith("aten::")]


class Device:
    """Registers the ops for a dispatch key, for as long as it lives."""

    def __init__(self, key, native, current_stream):
        self._native, self._current_stream = native, current_stream
        # A fallback is not asked where there is a kernel, so each of those is replaced.
        run = ["copy_", *_ops_with_kernels(key)]
        kernels = {name: functools.partial(self._run, _op_named(name)) for name in run}
        kernels |= {name: functools.partial(_on_cpu, _op_named(name)) for name in _VIEWS.split()}
        kernels |= {"empty_strided": self._empty_strided, "empty.memory_format": self._empty}
        self._ops = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, kernel in kernels.items():
                self._ops.impl(name, kernel, key)
        self._rest = torch.library.Library("_", "IMPL")
        self._rest.fallback(self._run, key)

    @contextlib.contextmanager
    def on_stream(self, index, handle):
        streams = self._native.stand_in_streams()
        last, streams[index] = streams[index], handle
        try:
            yield
        finally:
            streams[index] = last

    def _empty_strided(self, size, stride, dtype=None, layout=None, device=None, pin_memory=None):
        dtype = dtype or torch.get_default_dtype()
        reaches = ((n - 1) * step for n, step in zip(size, stride, strict=True))
        span = 0 if 0 in size else 1 + sum(reaches)
        address = self._native.stand_in_bytes(span * dtype.itemsize, index_of(device))
        if address is None:
            raise torch.OutOfMemoryError("The device is out of memory.")
        made = ctypes.cast(address, ctypes.py_object).value
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(made))
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return made.view(dtype).as_strided(size, stride)

    def _empty(self, size, dtype=None, device=None, memory_format=None, **_):
        order = memory_format or torch.contiguous_format
        model = torch.empty(size, device="meta", memory_format=order)
        return self._empty_strided(size, model.stride(), dtype, device=device)

    def _run(self, op, *args, **kwargs):
        given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        devices = {x.device for x in given if not x.is_cpu} or {torch.device(kwargs["device"])}
        reads_host = any(x.is_cpu and x.dim() != 0 for x in given)
        if op is not torch.ops.aten.copy_.default and (len(devices) > 1 or reads_host):
            raise RuntimeError("Expected all tensors to be on the same device")
        device = given[0].device if given and not given[0].is_cpu else min(devices, key=str)
        queue = self._current_stream(device)
        is_deferred = queue.defers(op, given)
        for each in () if is_deferred and not reads_host else devices:
            self._current_stream(each).synchronize()
        named = dict(zip((x.name for x in op._schema.arguments), args, strict=False)) | kwargs
        writes = [x.name for x in op._schema.arguments if x.alias_info and x.alias_info.is_write]
        targets = tree_leaves([named[name] for name in writes])
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")

        def compute():
            """Changes copies of what the op writes. Returns those, or else its results."""
            copies = {id(x): hosted[id(x)].clone() for x in targets}
            local = tree_map_only(torch.Tensor, lambda x: (hosted | copies)[id(x)], (args, kwargs))
            with _natively():
                results = op(*local[0], **local[1])
            return [copies[id(x)] for x in targets] if targets else results

        hosted = {id(x): _on_host(x) for x in given}
        with torch._C._DisableTorchDispatch():
            results = compute()
        if targets:
            returned = targets[0] if len(targets) == 1 else targets
            returned = returned if op._schema.returns else None
            for target, result in zip(targets, results, strict=True):
                if target.shape != result.shape:
                    target.resize_(result.shape)
        else:
            returned = tree_map_only(
                torch.Tensor,
                lambda x: self._empty_strided(x.shape, x.stride(), x.dtype, device=device),
                results,
            )
        written = targets or tree_leaves(returned)
        places = [_on_host(x) for x in written if isinstance(x, torch.Tensor)]

        def write(results):
            for place, result in zip(places, tree_leaves(results), strict=False):
                with _natively():
                    place.copy_(result)

        if not is_deferred:
            write(results)
        elif not places:
            queue.synchronize()  # Which spoils a capture, as reading a value would.
        else:
            queue.call(lambda: write(compute()))
        return returned
