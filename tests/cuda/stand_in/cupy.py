"""As much of CuPy as Lanewise and its tests use, over the fake driver.

Its own work is NumPy's, on the host, after the current stream's. As CuPy's compiled code does, it
reads the memory of a subclass's instance without asking it.
"""

import contextlib
import ctypes
import functools
import operator
import types

import numpy as np

from lanewise import _core

from stand_in import driver

__name__ = "cupy"
__version__ = "14.0.0"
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


class _Memory:
    """As in CuPy's pool, it is freed in the order of the stream that it was made on."""

    def __init__(self, size):
        self.ptr, self._stream = driver.make("cuMemAlloc_v2", max(size, 1)), _current_stream().ptr
        ctypes.memset(self.ptr, 0xFF, size)

    def __del__(self):
        driver.call("cuMemFreeAsync", self.ptr, self._stream)


def _pointer(address, memory):
    return types.SimpleNamespace(ptr=address, mem=memory, device_id=0)


def _alloc(size):
    memory = _Memory(size)
    return _pointer(memory.ptr, memory)


def _current_stream():
    return _streams[-1] if _streams else Stream(ptr=0)


cuda = types.SimpleNamespace(
    Device=Device,
    Stream=Stream,
    alloc=_alloc,
    get_current_stream=_current_stream,
    runtime=types.SimpleNamespace(getDevice=lambda: 0, is_hip=False),
)


class _Base:
    __slots__ = ("__weakref__", "_base", "_data", "_host")


def _filled_in(array, host, memory, base):
    fields = {"_host": host, "_data": _pointer(host.ctypes.data, memory), "_base": base}
    for name, value in fields.items():
        object.__setattr__(array, name, value)
    return array


def _on_host(value):
    if type(value) in (tuple, list):
        return type(value)(map(_on_host, value))
    return value._host if isinstance(value, _Base) else value


def _by_numpy(function, order="C"):
    """`order` is that of a new result."""

    def call(*args, **kwargs):
        _current_stream().synchronize()
        with np.errstate(all="ignore"):
            made = function(*_on_host(args), **{key: _on_host(x) for key, x in kwargs.items()})
        if not isinstance(made, np.ndarray | np.generic):
            return made
        for x in (*args, *kwargs.values()):
            if isinstance(x, _Base) and made is x._host:
                return x
            if isinstance(x, _Base) and np.may_share_memory(made, x._host):
                return _view_of(x, made, ndarray)
        return asarray(np.asarray(made), order=order)

    call.__name__ = getattr(function, "__name__", "attribute")
    return call


def _view_of(array, host, kind):
    base = array if array._base is None else array._base
    return _filled_in(object.__new__(kind), host, array._data.mem, base)


class ndarray(_Base):  # noqa: N801
    __slots__ = ()
    __hash__ = None
    device = Device()
    base, data = property(lambda self: self._base), property(lambda self: self._data)

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        form = np.empty(shape, dtype)
        memptr = memptr or _alloc(form.nbytes)
        facts = {"data": (memptr.ptr, False), "shape": form.shape, "strides": strides}
        interface = facts | {"typestr": form.dtype.str, "version": 3}
        host = np.asarray(types.SimpleNamespace(__array_interface__=interface))
        _filled_in(self, host, memptr.mem, None)

    def view(self, type=None):
        return _view_of(self, self._host[...], type or ndarray)

    def __getitem__(self, key):
        parts = key if type(key) is tuple else (key,)
        is_element = len(parts) == self.ndim and all(type(x) is int for x in parts)
        return _by_numpy(operator.getitem)(self, (*parts, ...) if is_element else key)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __len__(self):
        return len(self._host)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        kwargs = {key: x[0] if key == "out" else x for key, x in kwargs.items()}
        return _by_numpy(getattr(ufunc, method))(*inputs, **kwargs)

    def __array_function__(self, function, _, args, kwargs):
        return __getattr__(function.__name__)(*args, **kwargs)

    def get(self):
        _current_stream().synchronize()
        return self._host.copy()

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        # Unlike CuPy, and as XLA does, it takes -1 for a stream's handle.
        if (stream or 1) != (_current_stream().ptr or 1):
            driver.wait(stream, _current_stream().ptr)
        capsule = self._host.__dlpack__()
        pointer = ctypes.pythonapi.PyCapsule_GetPointer
        pointer.argtypes, pointer.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p
        # The kind of device follows the address of the data.
        ctypes.c_int.from_address(pointer(capsule, b"dltensor") + 8).value = 2
        return capsule


def _add_members():
    for name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"):
        setattr(ndarray, name, property(operator.attrgetter(f"_host.{name}")))
    ndarray.T = property(_by_numpy(operator.attrgetter("T")))
    binary = ("add", "sub", "mul", "truediv", "floordiv", "pow", "and", "or", "xor")
    special = [form + name for name in binary for form in ("", "r", "i")]
    special += "lt le gt ge eq ne neg abs invert matmul setitem bool float repr".split()  # noqa: SIM905
    plain = "clip dot fill max ravel reshape squeeze sum swapaxes transpose".split()  # noqa: SIM905
    for name in (*plain, *(f"__{x}__" for x in special)):
        setattr(ndarray, name, _by_numpy(getattr(np.ndarray, name)))
    ndarray.astype, ndarray.copy = (_by_numpy(x, "K") for x in (np.ndarray.astype, np.ndarray.copy))
    ndarray.__deepcopy__ = lambda self, _: self.copy()


_add_members()


def asarray(values, dtype=None, order="C"):
    if isinstance(values, _Base):
        return values.astype(dtype or values.dtype, copy=False)
    values = np.array(values, dtype, order=order)
    made = ndarray(values.shape, values.dtype, strides=values.strides)
    made._host[...] = values
    return made


def from_dlpack(array):
    (address, dtype, shape, strides, *_), keeper = _core.read_capsule(array.__dlpack__())
    return ndarray(tuple(shape), dtype, _pointer(address, keeper), tuple(strides))


@functools.cache
def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    if isinstance(value := getattr(np, name), type) or not callable(value):
        return value
    keeps_order = name.endswith("_like") or name in ("copy", "empty")
    globals()[name] = _by_numpy(value, "K" if keeps_order else "C")
    return globals()[name]
