"""What the tracer needs to know of each library whose arrays it may be given."""

from __future__ import annotations

import numbers
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lanewise import _core
from lanewise._base import libraries
from lanewise._trace import prepared

#: Gives `lanewise._torch.adapter`. The package sets it, so that nothing here imports PyTorch.
load_pytorch: Callable[[], Any] = NotImplemented


class Type(NamedTuple):
    """All that promotion looks at."""

    dtype: str
    #: "array", "0-d", "typed" for a NumPy scalar, or "weak" for a Python number.
    standing: str

    @property
    def is_inexact(self) -> bool:
        return "float" in self.dtype or "complex" in self.dtype

    @property
    def is_half(self) -> bool:
        return self.dtype in ("float16", "bfloat16")


class Form(NamedTuple):
    """What a trace may know of an array."""

    kind: type
    type: Type
    #: The framework's own object, for those whose arrays have a device.
    device: Any = "cpu"
    is_tensor: bool = False
    requires_grad: bool = False
    #: Its bytes are in the other order than the machine's, as in FITS and netCDF files.
    is_swapped: bool = False


_WEAK = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
_SYMBOLS = {"SymBool": bool, "SymInt": int, "SymFloat": float}


def number_class(value: object) -> type | None:
    """The class of a number, or of the number that a stand-in or a symbol of PyTorch's is for."""
    kind = value.__class__
    if issubclass(kind, (*_WEAK, np.number, np.bool_)):
        return kind
    if issubclass(kind, np.generic):
        return kind if kind.__module__ == "ml_dtypes" else None
    return _SYMBOLS.get(kind.__name__) if kind.__module__ == "torch" else None


def number_type(kind: type) -> Type:
    if issubclass(kind, np.generic):
        return Type(np.dtype(kind).name, "typed")
    return Type(next(name for base, name in _WEAK.items() if issubclass(kind, base)), "weak")


def is_array(value: object) -> bool:
    kind = type(value)
    return not isinstance(value, numbers.Number | np.generic | type) and (
        issubclass(kind, np.ndarray | prepared.Array)
        or hasattr(kind, "__dlpack__")
        or libraries.is_instance(value, "pandas", "Series")
        or libraries.is_instance(value, "dask.array", "Array")
        or libraries.is_instance(value, "xarray", "DataArray", "Dataset", "Variable")
    )


def form_of(array: Any) -> Form:
    """A dtype that Lanewise lacks keeps its name, for the error that comes later."""
    dtype: Any
    if libraries.is_instance(array, "xarray", "Dataset"):
        dtype, rank = np.result_type(np.bool_, *array.dtypes.values()), 1
    elif libraries.is_instance(array, "pandas", "DataFrame"):
        dtypes = set(array.dtypes)
        dtype, rank = dtypes.pop() if len(dtypes) == 1 else "mixed", 2
    else:
        dtype, rank = getattr(array, "dtype", "float64"), getattr(array, "ndim", 1)
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        return Form(type(array), Type(dtype.name, "array" if rank else "0-d"), is_swapped=True)
    name = str(dtype).rpartition(".")[2]
    own = Type(name, "array" if rank else "0-d")
    is_tensor = type(dtype).__module__ == "torch"
    if isinstance(array, prepared.Array):
        kind = sys.modules["torch"].Tensor if is_tensor else np.ndarray
        return Form(kind, own, array.device if is_tensor else "cpu", is_tensor)
    if is_tensor:
        return Form(type(array), own, array.device, True, array.requires_grad)
    return Form(type(array), own)


def is_masked(kind: type) -> bool:
    """NumPy imports `numpy.ma` only when it is first used."""
    return issubclass(kind, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def is_supported(dtype: str) -> bool:
    return dtype in _core.DTYPES


#: The methods of NumPy's arrays that write to them. PyTorch's end in an underscore.
WRITING_METHODS = {"fill", "partition", "put", "resize", "setfield", "setflags", "sort", "byteswap"}
_RANDOM = re.compile(
    r"_?(rand(n|int|perm|om)?(_like)?|normal|uniform|bernoulli|poisson|multinomial|exponential|cauchy"
    r"|geometric|log_normal|binomial|standard_gamma|sample_dirichlet|gumbel_softmax|r?sample|rvs"
    r"|(manual_)?seed|shuffle|\w+_dropout|dropout\dd)_?"
)


def is_random(name: str) -> bool:
    """By the name of a function or a method of NumPy, SciPy or PyTorch."""
    return _RANDOM.fullmatch(name) is not None


def is_deferred(value: object) -> bool:
    """Whether it is `prepare`'s stand-in for a number, which may pose as a bool."""
    return type(value) is prepared.Number


def call_method(name: str, owner: object, /, *args: object, **kwargs: object) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def copy_of(array: Any) -> Any:
    return array.clone() if libraries.is_tensor(array) else array.copy()


_OWN_CALLS = {
    *("apply", "is_grad_enabled", "tensor", "as_tensor", "result_type"),
    *("is_floating_point", "is_complex", "is_signed"),
}


def call_of_torch(watcher: Any, read: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any] | None:
    """The result, if it is one of PyTorch's calls that a trace has to make itself."""
    name = getattr(read.value, "__name__", "")
    if name not in _OWN_CALLS:
        return None
    is_torchs = (getattr(read.value, "__module__", None) or "torch").startswith("torch")
    return load_pytorch().call(watcher, read, args, kwargs) if is_torchs else None
