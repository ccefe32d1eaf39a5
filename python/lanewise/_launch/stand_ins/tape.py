"""What the stand-ins of one `prepare` share."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

from lanewise import _core
from lanewise._base.libraries import is_tensor
from lanewise._launch.stand_ins.arrays import NumPyArray
from lanewise._launch.stand_ins.base import StandIn
from lanewise._launch.stand_ins.memory import FixedMemory, Layout, Memory, Viewing
from lanewise._trace import frameworks, prepared

_ADVICE = (
    "Do that before or after the launch, and pass or return what it needs. Or use @lw.fuse, which "
    "hands such work to the framework"
)


class ArrayTape(prepared.Tape):
    #: Puts stand-ins for the real and the watched arrays in nested arguments. The watcher sets it.
    lift: Callable[[Any], Any]

    def __init__(self, name: str) -> None:
        # The recorder is hidden from the garbage collector, so it must not refer to its tape.
        super().__init__(_core.Recorder(name, functools.partial(_wrap, weakref.ref(self))))
        #: For each elementwise call of the framework's, by its function and its settings.
        self.formulas: dict[Hashable, _core.Pointwise] = {}
        #: How many of the recorded kernels write to an array that they were given.
        self.writes = 0
        #: A number for each distinct elementwise call, by its formula, `writes` and its operands.
        self.recipes: dict[Hashable, int] = {}
        #: The first hand-over, which stands even if the function catches it.
        self.refusal: Exception | None = None

    def end(self) -> None:
        self.recorder.end()
        self.known.clear()
        self.formulas.clear()
        self.recipes.clear()
        self.lift, self.refusal = _refuse_escaped, None

    def refuse(self, construct: str, name: str, advice: str = _ADVICE) -> NoReturn:
        quoted = construct if " " in construct else f"'{construct}'"
        error = TypeError(
            f"{quoted} works on {name} outside a kernel, so a launch would not repeat it. {advice}"
        )
        self.refusal = self.refusal or error
        raise error

    def call_torch(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return frameworks.load_pytorch().PreparedTensor._call(self, function, args, kwargs)

    def fixed(self, real: Any, name: str, *, writable: bool = True) -> StandIn:
        """The stand-in for an array that stays where it is."""
        kind = class_for(real)
        layout = kind._layout_of(real)
        layout = layout._replace(writable=layout.writable and writable)
        memory = FixedMemory(self.recorder, layout, kind._device_of(real), real)
        memory.name = name
        return kind(self, memory, layout, Viewing(None, None, real))


def class_for(real: object) -> type[StandIn]:
    return frameworks.load_pytorch().PreparedTensor if is_tensor(real) else NumPyArray


def _wrap(
    tape: Callable[[], Any],
    operand: _core.StandIn,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    writable: bool,
    dtype: str,
    framework: str,
    device: str,
) -> StandIn:
    """For an argument, or the new output of a kernel."""
    kind: Any = NumPyArray if framework == "NumPy" else frameworks.load_pytorch().PreparedTensor
    layout = Layout(dtype, kind._dtype_named(dtype).itemsize, shape, strides, 0, writable)
    return kind(tape(), Memory(tape().recorder, layout, device, operand), layout)  # type: ignore[no-any-return]


def _refuse_escaped(_: object) -> NoReturn:
    raise TypeError("a stand-in is used outside the prepare that made it; return it instead")
